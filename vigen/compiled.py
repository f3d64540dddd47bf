"""Compile numerical code so that it gives the same bits on every CPU, and only once.

Four decorators wrap numba. Python can call the first two, whose machine code is cached on disk:

    kernel    a compiled function
    leaf      a kernel that allocates no arrays, and is faster for it

The other two mark helpers, which are compiled as part of the kernels that call them:

    stage     a large helper, which may stay a function of its own
    inlined   a small helper, which is merged into each caller
"""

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
        """Set the helper's code aside for linking, and give numba an almost empty module."""
        self._own_module = self._final_module
        # numba writes to the helper's environment variable, so the engine needs that much.
        names = [variable.name for variable in self._own_module.global_variables]
        variables = [f'@"{name}" = common global ptr null' for name in names if "NumbaEnv" in name]
        self._final_module: Any = llvm.parse_assembly("\n".join(variables))
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """Return the helper's code, linked with all that it calls, each once."""
        module = self._own_module.clone()
        libraries = list(dict.fromkeys(self._linking_libraries))
        for library in libraries:  # which grows, as helpers turn out to call others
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
    """numba's compiler, made to put its output into a `_HelperLibrary`."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


_HELPER = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _HelperCompiler}


def kernel(function: Function) -> Function:
    """Compile a function without fast-math, so that no operation is fused or reordered."""
    return _compile(function)


def leaf(function: Function, notice: str = "") -> Function:
    """Compile a kernel that allocates nothing, and so needs no reference counts on its arrays.

    `notice` is printed if it is not in the cache and has to be compiled.
    """
    return _compile(function, notice, _nrt=False)


def stage(function: Function) -> Function:
    """Mark a large part of a kernel.

    Call it from other stages where you can: each kind of caller compiles a copy of its own.
    """
    return cast(Function, register_jitable(forceinline=False, **_HELPER)(function))


def inlined(function: Function) -> Function:
    """Mark a small helper of kernels, to be merged into each caller."""
    return cast(Function, register_jitable(forceinline=True, **_HELPER)(function))


def entry_point(function: Function, *arguments: Any) -> Function:
    """Compile a kernel for the types of these arguments, and return it without its type checks.

    That saves time at each call, but the result must only be called with exactly these types.
    """
    types = tuple(map(numba.typeof, arguments))
    # Of several processes that start together, one compiles and the others read its code.
    with FileLock(_code_cache() / f"{function.__name__}.lock"), without_garbage_collection():
        return cast(Function, cast(Any, function).compile(types))


def is_on_disk(function: Any) -> bool:
    """Return whether a kernel has been compiled before, for whatever processor."""
    return any(_code_cache().rglob(f"*.{function.__name__}-*.nbi"))


@contextmanager
def caching_compiled_code() -> Iterator[None]:
    """Make the functions that numba wraps within this block use our cache folder.

    numba reads the setting when it wraps a function. It is restored for other people's code.
    """
    folder = str(_code_cache())
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        yield
    finally:
        numba.config.CACHE_DIR = previous


class _Cache(FunctionCache):
    """A cache that compiles again if a file is damaged, where numba's own would fail for good."""

    notice = ""  # printed when the code is not in the cache and has to be compiled

    def load_overload(self, *arguments: Any) -> Any:
        try:
            code = super().load_overload(*arguments)
        except Exception:  # a damaged pickle can fail in any way
            self.flush()
            code = None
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
    """Return a writable folder outside the install, named by a hash of the source of all kernels.

    numba notices a change to a kernel's own file, but not to a helper in another one.
    """
    digest = hashlib.sha256(b"".join(sorted(_kernel_sources())))
    root = Path(numba.config.CACHE_DIR or cache_dir() / "compiled")
    folder = root / digest.hexdigest()[:12]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    return Path(_temporary_folder().name)


def _kernel_sources() -> Iterator[bytes]:
    """Yield the content of each source file on which compiled code depends."""
    paths = list(Path(__file__).parent.glob("*.py"))
    for package in ("vigen.baselines", "vigen.difficulty_presets", "vigen.tasks"):
        folder = Path(str(cast(Any, find_spec(package)).origin)).parent
        paths.extend(folder.rglob("*.py"))
    for path in paths:
        source = path.read_bytes()
        # The renderer's kernels also take constants from modules that have no kernel of their own.
        if b"vigen.compiled" in source or "render" in path.parts[-3:]:
            yield source


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """Return a folder that lasts until the process ends, because `cache` holds on to it."""
    return tempfile.TemporaryDirectory(prefix="vigen-")
