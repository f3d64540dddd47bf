"""Tell whether a snapshot lies in a fork whose acting code differs from the original's.

A pickle holds a class's name and tensors, and not its methods. Hydra keeps its runs inside the
project, so the source is usually in a folder above the snapshot. It is parsed, and never run.

A snapshot is a pickled agent, and a fork is a user's copy of the project that saved it. vigen plays
a snapshot on its own copy of the original network, which would silently miss a fork's edits.
"""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A hash of each function that acts, in every revision of DrQ-v2, RL-ViGen, DMC-GB and DMC-GB2.
_ORIGINALS = Path(__file__).with_name("original_functions.json")
_ENTRY_METHODS = ("act", "select_action", "forward")
_SOURCE_FOLDERS = (".", "algos", "src", "src/algos")  # where those projects import from


@dataclass(frozen=True)
class ActingFunction:
    """This is a function of the fork's source that takes part in choosing an action."""

    name: str  # such as Encoder.forward
    file: Path
    project: Path  # the folder above the snapshot that holds the file
    digest: str  # of its code, whatever its comments, docstring and layout


def edited_function(snapshot: Path, classes: Iterable[str]) -> ActingFunction | None:
    """Return the first acting function that differs from the original projects'.

    Return None if none does, or no source is found. `classes` are named as `module.Class`.
    """
    originals = _originals()
    for function in acting_functions(snapshot, classes):
        if function.digest not in originals.get(function.name, ()):
            return function
    return None


def acting_functions(snapshot: Path, classes: Iterable[str]) -> Iterator[ActingFunction]:
    """Yield the methods through which these pickled classes act, and what those call."""
    for qualified in sorted(set(classes)):
        module, _, name = qualified.rpartition(".")
        for project in snapshot.resolve().parents:
            if lineage := _lineage(project, module, name):
                yield from _reached_functions(lineage, project)
                break


@dataclass(frozen=True)
class _Class:
    definition: ast.ClassDef
    module: ast.Module
    file: Path


def _lineage(project: Path, module: str, name: str, depth: int = 10) -> list[_Class]:
    """Return the class and then its bases, as far as the project defines them."""
    for folder in _SOURCE_FOLDERS:
        file = project / folder / f"{module.replace('.', '/')}.py"
        tree = _parse(file)
        definitions = [n for n in tree.body if isinstance(n, ast.ClassDef) and n.name == name]
        if not definitions or not depth:
            continue
        lineage = [_Class(definitions[-1], tree, file)]
        for base in definitions[-1].bases:
            lineage += _lineage(project, *_resolve_base(base, tree, module), depth - 1)
        return lineage
    return []


def _resolve_base(base: ast.expr, tree: ast.Module, own_module: str) -> tuple[str, str]:
    """Return the module and the name of the class that `base` refers to."""
    module, _, name = ast.unparse(base).rpartition(".")
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and not module:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    package = own_module.split(".")[: -node.level] if node.level else []
                    return ".".join([*package, node.module or ""]), alias.name
    return module or own_module, name


def _reached_functions(lineage: list[_Class], project: Path) -> Iterator[ActingFunction]:
    """Follow the calls from the entry methods to other methods, and to their modules' functions."""
    pending = [(name, True) for name in _ENTRY_METHODS]  # each name, and whether it is a method's
    seen: set[tuple[str, bool]] = set()
    while pending:
        wanted = pending.pop()
        if wanted in seen:
            continue
        seen.add(wanted)
        name, is_method = wanted
        for owner in lineage:
            scope = owner.definition if is_method else owner.module
            for node in scope.body:
                if isinstance(node, ast.FunctionDef) and node.name == name:
                    label = f"{owner.definition.name}.{name}" if is_method else name
                    yield ActingFunction(label, owner.file, project, _digest(node))
                    pending += _names_used(node)


def _names_used(function: ast.FunctionDef) -> Iterator[tuple[str, bool]]:
    """Yield each name, and whether it is an attribute of `self`."""
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self":
            yield node.attr, True
        elif isinstance(node, ast.Name):
            yield node.id, False


def _digest(function: ast.FunctionDef) -> str:
    statements = function.body[1:] if ast.get_docstring(function) else function.body
    text = "\n".join(map(ast.unparse, [function.args, *statements]))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _parse(file: Path) -> ast.Module:
    """Return the file's syntax tree, which is empty if the file is missing or is no Python."""
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


@cache
def _originals() -> dict[str, list[str]]:
    return json.loads(_ORIGINALS.read_bytes())
