"""A hook of MkDocs that fills docs/commands.md with each command's flags, from its parser."""

import argparse
import html
from collections.abc import Iterator
from importlib import import_module

from vigen.benchmark import cli
from vigen.benchmark.cli.flags import Flags

MARKER = "<!-- flags -->"


def on_page_markdown(markdown: str, **context: object) -> str:
    """Replace the marker with every command's table. MkDocs calls this for each page."""
    if MARKER not in markdown:
        return markdown
    lines = [line for name in cli.COMMANDS for line in describe_command(name)]
    return markdown.replace(MARKER, "\n".join(lines))


def describe_command(name: str) -> Iterator[str]:
    """Yield the lines of Markdown of one command: a heading, a summary and a table of flags."""
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"{cli.__name__}.{name}").add_arguments(Flags(parser))
    summary = cli.COMMANDS[name]
    yield f"## vigen {name}\n"
    yield f"{summary[0].upper()}{summary[1:]}.\n"
    yield "| flag | meaning |"
    yield "| --- | --- |"
    formatter = argparse.HelpFormatter(name)
    for action in parser._actions:
        usage = formatter._format_action_invocation(action)
        if isinstance(action, argparse._SubParsersAction):
            meaning = f"one of {', '.join(action.choices)}"
        elif action.help == argparse.SUPPRESS:
            continue
        else:
            meaning = formatter._expand_help(action) if action.help else ""
        yield f"| <code>{_as_text(usage)}</code> | {_as_text(meaning)} |"
    yield ""


def _as_text(text: str) -> str:
    """Keep Markdown from reading a flag's punctuation as a table's or as emphasis."""
    escaped = html.escape(text, quote=False)
    for character in "|*_[":
        escaped = escaped.replace(character, f"&#{ord(character)};")
    return escaped
