"""Show rankings in a terminal, or as one self-contained page."""

from collections.abc import Collection, Sequence
from html import escape
from pathlib import Path
from string import Template

from vigen.results import paper
from vigen.results.cells import DISTILLED_NOTE, MARK_NOTES, METRIC_LABELS, OUTDATED, labelled
from vigen.results.leaderboard.board import Entry, rank, rankings
from vigen.results.statistics import as_interval
from vigen.results.text_tables import (
    interval_text,
    number_text,
    one_line,
    share_text,
    terminal_notes,
    terminal_table,
)

_HEADINGS = ("rank", "method", "score", "95% interval", "over", "IQM", "success", "seeds")
_FACETS = ("suite", "level", "task", "track", "source")
_NOTES = (
    "Each ranking is one protocol. Scores from different rankings cannot be compared.",
    "Rows whose intervals overlap may be tied; vigen compare tests a pair. An interval over "
    "episodes describes one checkpoint, not its method.",
    "Floor: an agent that does nothing (zero) or acts at random.",
)


def rankings_text(entries: Sequence[Entry], outdated: Collection[str] = ()) -> str:
    tables = [
        f"{one_line(_title(ranking[0], outdated))}\n{terminal_notes([_provenance(ranking[0])])}\n"
        + terminal_table(_HEADINGS, [_cells(entry, ranking) for entry in ranking])
        for ranking in _ordered(entries, outdated)
    ]
    return "\n\n".join([*tables, terminal_notes(_notes(entries, outdated))])


def rankings_page(entries: Sequence[Entry], outdated: Collection[str] = ()) -> str:
    ordered = _ordered(entries, outdated)
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(
        notes="".join(f"<li>{escape(note)}</li>" for note in _notes(entries, outdated)),
        filters="\n".join(_filter(name, ordered) for name in _FACETS),
        rankings="\n".join(_section(each, _title(each[0], outdated)) for each in ordered),
    )


def _ordered(entries: Sequence[Entry], outdated: Collection[str]) -> list[list[Entry]]:
    return sorted(rankings(entries), key=lambda ranking: ranking[0].protocol_id in outdated)


def _title(entry: Entry, outdated: Collection[str]) -> str:
    return f"{entry.test} ({OUTDATED})" if entry.protocol_id in outdated else entry.test


def _notes(entries: Sequence[Entry], outdated: Collection[str]) -> list[str]:
    distilled = [DISTILLED_NOTE] * any(entry.kind == "reference" for entry in entries)
    marks = [note for mark, note in MARK_NOTES.items() if any(e.marks == mark for e in entries)]
    return [*_NOTES, *distilled, *marks, *[MARK_NOTES[OUTDATED]] * bool(outdated)]


def _provenance(entry: Entry) -> str:
    origin = f"{entry.setup}; assets: {entry.assets or 'none'}"
    origin = paper.CREDIT if entry.source == "published" else origin
    metric = METRIC_LABELS.get(entry.metric, entry.metric)
    return f"{entry.source} {metric}, protocol {entry.protocol_id} ({origin})"


def _cells(entry: Entry, ranking: Sequence[Entry]) -> list[str]:
    return [
        str(rank(entry, ranking)),
        labelled(entry.method, entry.kind) + f" ({entry.marks})" * bool(entry.marks),
        number_text(entry.score),
        interval_text(as_interval(entry.ci_low, entry.ci_high)),
        entry.ci_over or "too few seeds",
        number_text(entry.iqm),
        share_text(entry.success),
        str(entry.seeds),
    ]


def _filter(name: str, ordered: Sequence[Sequence[Entry]]) -> str:
    values = dict.fromkeys(escape(getattr(ranking[0], name)) for ranking in ordered)
    options = "".join(f'<option value="{value}">{value}</option>' for value in values)
    options = f'<option value="">any</option>{options}'
    return f'<label>{name} <select name="{name}">{options}</select></label>'


def _section(ranking: Sequence[Entry], title: str) -> str:
    first = ranking[0]
    ends = [end for e in ranking for end in (0, e.score, e.ci_low, e.ci_high) if end is not None]
    headings = "".join(
        f'<th scope="col"><button>{escape(name)}</button></th>' for name in _HEADINGS
    )
    rows = "\n".join(_row(entry, ranking, min(ends), max(ends)) for entry in ranking)
    facets = " ".join(f'data-{name}="{escape(getattr(first, name))}"' for name in _FACETS)
    return (
        f'<section {facets}>\n<h2>{escape(title)} <span class="{first.source}">'
        f"{first.source}</span></h2>\n<p>{escape(_provenance(first))}</p>\n"
        f'<div class="scroll"><table><thead><tr>{headings}<th scope="col" class="axis">'
        f"<span>{number_text(min(ends))}</span><span>{number_text(max(ends))}</span></th></tr>"
        f"</thead>\n<tbody>\n{rows}\n</tbody></table></div></section>"
    )


def _row(entry: Entry, ranking: Sequence[Entry], low: float, high: float) -> str:
    def place(value: float) -> float:
        return 100 * (value - low) / (high - low or 1)

    numbers = {2: entry.score, 3: entry.ci_low, 5: entry.iqm, 6: entry.success}
    numbers |= {0: rank(entry, ranking), 7: entry.seeds}
    cells = [
        f'<td data-number="{"" if numbers[i] is None else numbers[i]}">{escape(text)}</td>'
        if i in numbers
        else f"<td>{escape(text)}</td>"
        for i, text in enumerate(_cells(entry, ranking))
    ]
    marks = f'<i class="mean" style="left:{place(entry.score):.1f}%"></i>'
    if interval := as_interval(entry.ci_low, entry.ci_high):
        left, right = map(place, interval)
        marks += f'<i class="interval" style="left:{left:.1f}%;width:{right - left:.1f}%"></i>'
    return f'<tr>{"".join(cells)}<td class="plot" aria-hidden="true"><div>{marks}</div></td></tr>'
