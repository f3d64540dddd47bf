"""The leaderboard as one page that loads nothing else."""

import base64
from collections.abc import Collection, Sequence
from pathlib import Path

from vigen.results import paper
from vigen.results.leaderboard.board import LINKS, LeaderboardRow, is_web_link
from vigen.results.leaderboard.display import OVERVIEW_NOTE, heading_of, notes_on
from vigen.results.leaderboard.overview import Overview, overviews
from vigen.results.output import page_environment
from vigen.results.scoring.scores import grouped
from vigen.results.statistics import as_interval
from vigen.results.tables.wording import suite_title
from vigen.results.text_tables import interval_text

PICTURES = Path(__file__).with_name("pictures")  # SUITE/LEVEL.webp


def leaderboard_page(entries: Sequence[LeaderboardRow], outdated: Collection[str] = ()) -> str:
    shown = overviews(entries, outdated)
    methods = dict.fromkeys(method for overview in shown for method in overview.methods)
    levels = {(overview.suite, level) for overview in shown for level in overview.levels}
    pictures = [p for p in sorted(PICTURES.glob("*/*.webp")) if (p.parent.name, p.stem) in levels]
    environment = page_environment(Path(__file__).parent)
    environment.filters |= {"suite": suite_title, "heading": heading_of}
    environment.filters |= {"interval": _interval, "percent": _percent}
    environment.tests["web_link"] = is_web_link
    return environment.get_template("page.html").render(
        suites=grouped(shown, lambda overview: overview.suite),
        numbers={method: number for number, method in enumerate(methods)},
        pictures={(p.parent.name, p.stem): number for number, p in enumerate(pictures)},
        encoded=[base64.b64encode(path.read_bytes()).decode() for path in pictures],
        notes=[OVERVIEW_NOTE, *notes_on([e for each in shown for e in each.entries], outdated)],
        links=LINKS,
        credit=paper.CREDIT,
    )


def _interval(entry: LeaderboardRow) -> str:
    return interval_text(as_interval(entry.ci_low, entry.ci_high))


def _percent(score: float, overview: Overview) -> str:
    """Of a cell's width. All levels share one scale, so that the drop can be seen."""
    most = max(0, *(entry.score for entry in overview.entries), *overview.floors.values()) or 1
    return f"{100 * min(max(score / most, 0), 1):.1f}%"
