"""Read a preset's YAML as people save it, and refuse what could be misread."""

import codecs
import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml

from vigen.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000  # after aliases are expanded


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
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
        return super().construct_mapping(node, deep)

    def construct_whole_number(self, node: yaml.ScalarNode) -> int:
        if re.fullmatch(r"[-+]?0\d+|.*:.*", node.value):  # YAML reads these in base 8 and 60
            raise _problem(f"{node.value} has a leading zero or a colon", node)
        return self.construct_yaml_int(node)

    def construct_text(self, node: yaml.ScalarNode) -> str | float:
        text = self.construct_yaml_str(node)
        decimal_comma = re.fullmatch(r"-?(0,\d+|\d+,\d\d?)", text)  # 1,000 stays ambiguous
        return float(text.replace(",", ".")) if decimal_comma else text


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_whole_number)
_Loader.add_constructor("tag:yaml.org,2002:str", _Loader.construct_text)


def _problem(text: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=node.start_mark)


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's mapping, with every key in lower case and `_` for spaces and hyphens."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES} bytes, too large for a level file.")
        document = _with_plain_keys(yaml.load(_text(content), _Loader), [MAX_VALUES])
    except OSError as error:
        raise InputError(f"Cannot read the level file {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "Indent with spaces, and" if b"\t" in content else "To mend it,"
        raise InputError(f"{path}{line}: {error.problem}. {hint} see docs/levels.md.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not a text file. Save the level as UTF-8.") from None
    except (RecursionError, OverflowError):
        raise InputError(f"{path} nests or repeats too much for a level file.") from None
    except InputError:
        raise
    except ValueError as error:  # such as a date with month 13
        raise InputError(f"{path}: {error}. Put the value in quotes if it is text.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no level. See docs/levels.md for an example.")
    return document


def _text(content: bytes) -> str:
    """Undo what editors and pasting add: no-break spaces, a Markdown fence, tabs for indents."""
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")
    text = re.sub(r"(?m)^```.*", "", unicodedata.normalize("NFKC", text))
    mixed = re.search(r"(?m)^ +\S", text)  # then a tab's width is anyone's guess
    return text if mixed else text.expandtabs(2)


def _field_name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _with_plain_keys(value: Any, budget: list[int]) -> Any:
    budget[0] -= 1
    if budget[0] < 0:
        raise OverflowError
    if isinstance(value, dict):
        return {_field_name(str(k)): _with_plain_keys(v, budget) for k, v in value.items()}
    if isinstance(value, list):
        return [_with_plain_keys(item, budget) for item in value]
    return value
