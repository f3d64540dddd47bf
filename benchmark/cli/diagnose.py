"""`vigen diagnose`: find out why an agent fails."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.cli.scoring_flags import add_scoring_flags, build_request

if TYPE_CHECKING:
    from vigen.benchmark.diagnosis.run import Diagnosis


def add_arguments(add: Flags) -> None:
    add("--agent A...", "as for vigen-eval; several give a line for each method", required=True)
    add("--task T...", "such as dmc/walker-walk (default: the agent's own)")
    add("--suite S", "needed only where two suites have the task")
    add("--level L", "take the factors from it (default: each from its hardest)")
    add("--factor F...", "only these factors, such as light roll distraction")
    add("--intensity X...", "the strengths (default: 0.25 0.5 1)", type=float)
    add("--episodes N", "start states (default: 10, or 5 in CARLA)", type=int)
    add("--out DIR", "the report's folder (default: under figures/)")
    add.shared("--json", "--style", "--width")
    add_scoring_flags(add)


def run(args: argparse.Namespace) -> None:
    from vigen.benchmark.diagnosis.ablations import CLEAN
    from vigen.benchmark.diagnosis.run import diagnose, find_agents
    from vigen.benchmark.diagnosis.several import diagnose_several
    from vigen.results.figures.style import figure_style

    levels = [args.level or CLEAN]
    request = build_request(args, suite=args.suite or "", levels=levels, checks_logs=False)
    look = figure_style(args.style, args.width)
    with redirect_stdout(sys.stderr):  # an agent's code may print
        subjects = find_agents(request)
        if len(subjects) > 1:
            sweep = diagnose_several(request, [subject.entry for subject in subjects], look)
            as_json = json.dumps({"folder": str(sweep.folder), "rows": sweep.rows}, indent=2)
            text = as_json if args.json else sweep.to_text()
        else:
            diagnosis = diagnose(request, subjects[0], look)
            text = _as_json(diagnosis) if args.json else _as_text(diagnosis)
    print(text)


def _as_text(diagnosis: "Diagnosis") -> str:
    from vigen.benchmark.diagnosis import tables
    from vigen.benchmark.diagnosis.run import REPORT_FILE
    from vigen.results.render.text import one_line, terminal_notes, terminal_table

    findings = diagnosis.findings
    parts = [one_line(findings.title), terminal_notes(list(map(str, diagnosis.statements)))]
    if findings.input_check and findings.input_check.helping:
        parts.append(terminal_table(*tables.transform_table(findings.input_check, findings.metric)))
    if findings.results:
        parts.append(terminal_table(*tables.factor_table(findings)))
    return "\n\n".join([*parts, f"Report: {diagnosis.folder / REPORT_FILE}"])


def _as_json(diagnosis: "Diagnosis") -> str:
    from vigen.benchmark.diagnosis.run import REPORT_FILE
    from vigen.benchmark.diagnosis.tables import records

    findings = diagnosis.findings
    best_fix = findings.input_check.best_fix if findings.input_check else None
    summary = {
        "report": str(diagnosis.folder / REPORT_FILE),
        "verdict": list(map(str, diagnosis.statements)),
        "beats_floors": findings.beats_floors,
        "harmful_factors": findings.harmful_factors,
        "restored_by": str(best_fix) if best_fix else None,
        "frames_match": not findings.frames.problem if findings.frames else None,
        "rows": records(findings),
    }
    return json.dumps(summary, indent=2)
