"""Compile numerical code so that it gives the same bits on every CPU, and only once."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from llvmlite import binding as llvm
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from vigen.files import cache_dir
from vigen.garbage import without_garbage_collection

Function = TypeVar("Function", bound=Callable[..., Any])


class _HelperLibrary(JITCodeLibrary):
    """A helper's code, which is only ever linked into a kernel and is optimised there.

    numba would optimise it and generate machine code, and again for each caller up to the kernel.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._own_module = self._final_module
        # numba writes to the helper's environment variable, so the engine needs that much.
        names = [variable.name for variable in self._own_module.global_variables]
        variables = [f'@"{name}" = common global ptr null' for name in names if "NumbaEnv" in name]
        self._final_module: Any = llvm.parse_assembly("\n".join(variables))
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """With all that the helper calls, each once."""
        module, libraries = self._own_module.clone(), list(dict.fromkeys(self._linking_libraries))
        for library in libraries:
            if isinstance(library, _HelperLibrary):
                module.link_in(library._own_module, preserve=True)
                called = dict.fromkeys(library._linking_libraries)
                libraries += [other for other in called if other not in libraries]
            else:
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"  # so that LLVM drops it once it is inlined
        return module


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


_HELPER = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile without fast-math, so that no operation is fused or reordered."""
    return _compile(function)


def leaf(function: Function, notice: str = "") -> Function:
    """A kernel that allocates nothing, and so can do without reference counts on its arrays.

    `notice` is printed if it has to be compiled.
    """
    return _compile(function, notice, _nrt=False)


def stage(function: Function) -> Function:
    """A large part of a kernel. Call it from other stages: each kind of caller compiles its own."""
    return cast(Function, register_jitable(forceinline=False, **_HELPER)(function))


def inlined(function: Function) -> Function:
    """A small helper of kernels, merged into each caller."""
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


def entry_point(function: Function, *arguments: Any) -> Function:
    """A kernel for arguments of exactly these types, which it no longer checks at each call."""
    types = tuple(map(numba.typeof, arguments))
    # Of several processes that start together, one compiles and the others read its code.
    with FileLock(_code_cache() / f"{function.__name__}.lock"), without_garbage_collection():
        return cast(Function, cast(Any, function).compile(types))


def is_on_disk(function: Any) -> bool:
    """Whether a kernel has been compiled before, for whatever processor."""
    return any(_code_cache().rglob(f"*.{function.__name__}-*.nbi"))


@contextmanager
def caching_compiled_code() -> Iterator[None]:
    """numba reads its cache folder when it wraps a function; restore it for other people's code."""
    folder = str(_code_cache())
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous


class _Cache(FunctionCache):
    """numba's own fails for good on a file that was cut short."""

    notice = ""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            code = super().load_overload(*arguments)
        except Exception:  # a damaged pickle can fail in any way
            code = self.flush()
        if code is None and self.notice:
            print(self.notice, file=sys.stderr, flush=True)
        return code


def _compile(function: Function, notice: str = "", **options: bool) -> Function:
    compiled: Any = numba.njit(error_model="numpy", **options)(function)
    if not numba.config.DISABLE_JIT:
        with caching_compiled_code():
            compiled._cache = _Cache(function)
        compiled._cache.notice = notice
    return cast(Function, compiled)


@cache
def _code_cache() -> Path:
    """A writable folder outside the install, named by the source of all kernels.

    numba notices a change to a kernel's own file, but not to a helper in another one.
    """
    packages = ("vigen.baselines", "vigen.difficulty_presets", "vigen.tasks")
    folders = [Path(str(cast(Any, find_spec(name)).origin)).parent for name in packages]
    paths = [*Path(__file__).parent.glob("*.py"), *(p for f in folders for p in f.rglob("*.py"))]
    sources = {path: path.read_bytes() for path in paths}
    # The renderer's kernels also take constants from modules that have no kernel of their own.
    read = [
        s for path, s in sources.items() if b"vigen.compiled" in s or "render" in path.parts[-3:]
    ]
    digest = hashlib.sha256(b"".join(sorted(read)))
    root = Path(numba.config.CACHE_DIR or cache_dir() / "compiled")
    folder = root / digest.hexdigest()[:12]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    return Path(_temporary_folder().name)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="vigen-")
