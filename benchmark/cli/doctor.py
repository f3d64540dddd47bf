"""`vigen doctor`: check the install, and print what a bug report needs."""

import argparse
import json
import textwrap
from dataclasses import asdict

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.doctor.run import Finding, examine
from vigen.errors import RunError

_WIDTH = 100  # characters


def add_arguments(add: Flags) -> None:
    add("--suite S...", "run a task of these only (default: all)", default=[])
    add("--carla HOST:PORT...", "ask these running servers too", default=[])
    add("--carla-root DIR", "look for CARLA in this folder (default: $CARLA_ROOT)")
    add.shared("--json")


def run(args: argparse.Namespace) -> int:
    findings = []
    for finding in examine(args.suite, args.carla, args.carla_root):
        findings.append(finding)
        if not args.json:
            print(_format_finding(finding), flush=True)
    if args.json:
        print(json.dumps({"checks": list(map(asdict, findings))}, indent=2))
    else:
        print("\nFor a bug report, add this text, your command and its whole output.", flush=True)
    if failed := [finding.check for finding in findings if finding.status == "failed"]:
        raise RunError(f"These checks failed: {', '.join(dict.fromkeys(failed))}.")
    return 0


def _format_finding(finding: Finding) -> str:
    start = f"{finding.status:<8}{finding.check:<13} "
    return textwrap.fill(
        finding.detail,
        _WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )
