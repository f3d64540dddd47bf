"""Read a level's or a run's YAML as people save it, and refuse what could be misread."""

import re
import unicodedata
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from vigen import limits
from vigen.errors import InputError
from vigen.files import decoded

_SIZE_LIMIT = f"the limit of {limits.in_megabytes(limits.YAML_BYTES)} for a YAML file"


class _Loader(yaml.SafeLoader):
    """A safe loader that also limits size and nesting, and refuses values that YAML misreads.

    In this class, a level is a level of nesting.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0  # levels above the node that is being read
        self._extents: dict[int, tuple[int, int]] = {}  # characters and levels, by a node's id

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Measure each node with its aliases written out, before anything is built from it."""
        is_alias = self.check_event(yaml.AliasEvent)
        if self._depth > limits.YAML_NESTING:
            raise _too_deep(self.peek_event())
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            self._extents[id(node)] = self._extent(node)
        elif id(node) not in self._extents:  # it is inside itself
            raise _too_deep(node)
        size, levels = self._extents[id(node)]
        if self._depth + levels > limits.YAML_NESTING:
            raise _too_deep(node)
        if size > limits.YAML_BYTES:
            raise _problem(f"with its aliases written out, it is over {_SIZE_LIMIT}", node)
        return node

    def _extent(self, node: yaml.Node) -> tuple[int, int]:
        """Return a node's characters and levels of nesting, with its aliases written out."""
        if isinstance(node, yaml.ScalarNode):
            return 1 + len(node.value), 0
        members = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        extents = [self._extents[id(member)] for member in members]
        size = 1 + sum(size for size, _ in extents)
        return size, 1 + max((levels for _, levels in extents), default=0)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (LookupError, AttributeError, TypeError, OverflowError):  # as in `!!bool maybe`
            kind = node.tag.rpartition(":")[2]
            raise _problem(f"this cannot be read as a value of type {kind}", node) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if isinstance(node, yaml.MappingNode):  # PyYAML refuses any other node
            self._check_fields(node)
        return super().construct_mapping(node, deep)

    def _check_fields(self, node: yaml.MappingNode) -> None:
        """Refuse a field that is given twice, or is empty. Only a description may be empty."""
        seen = set()
        for key, value in node.value:
            name = _field_name(str(key.value))
            if name in seen:  # YAML would keep the last one in silence
                raise _problem(f"'{key.value}' is given twice", key)
            if value.tag.endswith(":null") and not value.value:
                if name == "description":
                    value.tag = "tag:yaml.org,2002:str"
                    continue
                # Most likely an indent was lost, and a factor with it.
                raise _problem(f"'{key.value}' is empty (write null to mean none)", key)
            seen.add(name)

    def construct_whole_number(self, node: yaml.ScalarNode) -> int:
        if re.fullmatch(r"[-+]?0\d+|.*:.*", node.value):  # YAML reads these in base 8 and 60
            raise _problem(f"{node.value} has a leading zero or a colon", node)
        return self.construct_yaml_int(node)

    def construct_text(self, node: yaml.ScalarNode) -> str | float:
        """Read a string. One that is a number with a decimal comma, such as 0,5, is that number."""
        text = self.construct_yaml_str(node)
        decimal_comma = re.fullmatch(r"-?(0,\d+|\d+,\d\d?)", text)  # 1,000 stays ambiguous
        return float(text.replace(",", ".")) if decimal_comma else text


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole_number)
_Loader.add_constructor("tag:yaml.org,2002:str", _Loader.construct_text)


def _problem(text: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=place.start_mark)


def _too_deep(place: Any) -> yaml.MarkedYAMLError:
    return _problem(f"it nests or repeats over the limit of {limits.YAML_NESTING} levels", place)


def read_yaml(path: Path, kind: str = "level", manual: str = "docs/levels.md") -> dict[str, Any]:
    """Return the file's mapping, with every key in lower case and `_` for spaces and hyphens.

    `kind` and `manual` are for error messages: what the file should hold, and the page to read.
    """
    try:
        with path.open("rb") as file:
            content = file.read(limits.YAML_BYTES + 1)
        if len(content) > limits.YAML_BYTES:
            raise InputError(f"{path} is over {_SIZE_LIMIT}. Check the path, or split the file.")
        document = _with_plain_keys(yaml.load(_clean_text(content), _Loader))
    except OSError as error:
        raise InputError(f"Cannot read the {kind} file {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "Indent with spaces, and" if b"\t" in content else "To mend it,"
        raise InputError(f"{path}{line}: {error.problem}. {hint} see {manual}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not a text file. Save the {kind} as UTF-8.") from None
    except InputError:
        raise
    except ValueError as error:  # such as a date with month 13
        raise InputError(f"{path}: {error}. Put the value in quotes if it is text.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no {kind}. See {manual} for an example.")
    return document


def _clean_text(content: bytes) -> str:
    """Undo what editors and pasting add: no-break spaces, a Markdown fence, tabs for indents."""
    text = re.sub(r"(?m)^```.*", "", unicodedata.normalize("NFKC", decoded(content)))
    mixed = re.search(r"(?m)^ +\S", text)  # then a tab's width is anyone's guess
    return text if mixed else text.expandtabs(2)


def _field_name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_field_name(str(k)): _with_plain_keys(v) for k, v in value.items()}
    if isinstance(value, list):
        return [_with_plain_keys(item) for item in value]
    return value
