"""Write the leaderboard as one web page that loads nothing else.

The template is `page.html`, whose filters are defined here. An entry is a `LeaderboardRow`.
"""

import base64
from collections.abc import Sequence
from pathlib import Path

from vigen.results.grouping import grouped
from vigen.results.leaderboard.board import LINKS, LeaderboardRow, is_web_link
from vigen.results.leaderboard.display import OVERVIEW_NOTE, heading_of, notes_on
from vigen.results.leaderboard.overview import Method, Overview, overviews
from vigen.results.render.output import page_environment
from vigen.results.render.text import interval_text
from vigen.results.scores.pooling import ALL_TASKS
from vigen.results.scores.statistics import as_interval
from vigen.results.sources.cells import CREDIT, Cell
from vigen.results.views.wording import TIE_NOTE, suite_title

PICTURES = Path(__file__).with_name("pictures")  # SUITE/TASK/LEVEL.webp
# The task whose pictures stand for a whole suite.
PICTURED_TASKS = {
    "adroit": "door",
    "dmc": "walker-walk",
    "locomotion": "unitree-walk",
    "robosuite": "door",
}
_PAPERS = {
    CREDIT: "https://arxiv.org/abs/2307.10224",
    "Hansen et al. 2021": "https://arxiv.org/abs/2107.00644",
    "Bertoin et al. 2022": "https://arxiv.org/abs/2209.09203",
}
_AUTHORS_CODE = "https://github.com/gemcollector/RL-ViGen"


def leaderboard_page(entries: Sequence[LeaderboardRow], manual: str | None = None) -> str:
    """Return the page for rows from `with_standings`. `manual` is the manual's web address."""
    shown = overviews(entries)
    methods = dict.fromkeys(method for overview in shown for method in overview.methods)
    files = (picture_of(overview, level) for overview in shown for level in overview.levels)
    existing = [file for file in dict.fromkeys(files) if file.is_file()]
    pictures = {file: number for number, file in enumerate(existing)}
    environment = page_environment(Path(__file__).parent)
    environment.filters |= {
        "facts": _facts,
        "heading": heading_of,
        "links": _links,
        "percent": _percent,
        "picture": lambda overview, level: pictures.get(picture_of(overview, level)),
        "spread": _spread,
        "suite": suite_title,
    }
    environment.tests["web_link"] = is_web_link
    return environment.get_template("page.html").render(
        suites=grouped(shown, lambda overview: overview.suite),
        numbers={method: number for number, method in enumerate(methods)},
        encoded=[base64.b64encode(file.read_bytes()).decode() for file in pictures],
        notes=[TIE_NOTE, OVERVIEW_NOTE, *notes_on([e for each in shown for e in each.entries])],
        manual=manual.removesuffix("/") if manual else manual,
        paper=_PAPERS[CREDIT],
    )


def picture_of(overview: Overview, level: str) -> Path:
    """Return the path of a level's example picture. The file may not exist."""
    task = PICTURED_TASKS.get(overview.suite, "") if overview.task == ALL_TASKS else overview.task
    return PICTURES / overview.suite / task / f"{level}.webp"


def _facts(method: Method) -> dict[str, str]:
    """Return what a method's panel says of its source and its training."""
    first = method.first
    cells = _cells(method)
    if first.source == "cited":
        return {"source": f"cited from {first.setup}", "training": "as that paper describes"}
    measured = f"measured: {' | '.join(method.values_of('setup'))}"
    facts = {"source": CREDIT if first.source == "published" else measured, "track": first.track}
    if first.kind == "reference":
        return facts | {"training": "cloned at train from an expert that sees the state"}
    levels = method.values_of("trained_on") or sorted({cell.trained_on for cell in cells} - {""})
    frames = {entry.train_frames for entry in method.entries} | {c.train_frames for c in cells}
    facts["trained on"] = ", ".join(levels) or "not stated"
    counts = [f"{count:,}" for count in sorted(filter(None, frames))]
    facts["training frames"] = "; ".join(counts) or "not stated"
    if given := dict.fromkeys(words for cell in cells for words in cell.trained_with):
        facts["trained with"] = ", ".join(given)
    return facts


def _cells(method: Method) -> list[Cell]:
    """Return the results of single seeds that the method's rows were computed from."""
    return [cell for e in method.entries if e.tabulated for cell in e.tabulated.score.cells]


def _links(method: Method) -> list[tuple[str, str]]:
    """Return the label and address of each of a method's links."""
    first = method.first
    if first.source == "published":
        return [("paper", _PAPERS[CREDIT]), ("code", _AUTHORS_CODE)]
    if first.source == "cited":
        return [("paper", _PAPERS[first.setup])]  # a cited row's `setup` is its citation
    return [(name, link) for name, column in LINKS.items() for link in method.values_of(column)]


def _spread(entry: LeaderboardRow) -> str:
    """Return the row's interval as text, or the deviation of a cited score."""
    if entry.source == "cited" and entry.tabulated and entry.tabulated.std is not None:
        return f"± {entry.tabulated.std:g}"
    interval = as_interval(entry.ci_low, entry.ci_high)
    return interval_text(interval) if interval else ""


def _percent(score: float, overview: Overview) -> str:
    """Return the length of a score's bar, as a percentage of the table cell's width.

    All levels share one scale, so that the drop from one to the next is seen.
    """
    values = [value for entry in overview.entries for value in (entry.score, entry.floor or 0)]
    full_scale = max(0, *values) or 1
    share = min(max(score / full_scale, 0), 1)
    return f"{100 * share:.1f}%"
