"""A table's caption, and the paragraph that states its protocol."""

from collections.abc import Iterable

from vigen.results import paper
from vigen.results.runs.run_info import STANDARD_TRACK
from vigen.results.scoring.cells import (
    DISTILLED_NOTE,
    MARK_NOTES,
    METRIC_LABELS,
    SAW_A_TEST,
    Cell,
    Setup,
)
from vigen.results.scoring.ranking import terms_of
from vigen.results.scoring.scores import Score, grouped
from vigen.results.tables.grid import AVERAGE, Grid

SUITE_TITLES = {"dmc": "DMC", "carla": "CARLA"}


def suite_title(suite: str) -> str:
    return SUITE_TITLES.get(suite, suite.capitalize())


def origin(cell: Cell) -> str:
    """Who vouches for a row, in a few words."""
    setup = cell.setup
    if setup.source == "measured":
        return "measured with vigen" + f" on {_assets(setup)}" * bool(setup.assets)
    if setup.assets:
        return f"supplied, on {_assets(setup)}"
    if setup.source == "published":
        return f"published by {paper.CREDIT}"
    words = {"cited": "cited from", "supplied": "supplied for"}[setup.source]
    return f"{words} {setup.description}" if setup.description else setup.source


def caption(grid: Grid, spread: str) -> str:
    """Without the key to the rows' sources, which each format gives in its own way."""
    rows, levels = grid.rows, _listed(block.level for block in grid.blocks)
    scores = [score for row in rows for score in row.scores.values()]
    seeded = [score for score in scores if not score.is_cited]
    counts = _range(n for score in seeded for n in score.seed_counts if n > 1)
    around = "± standard deviation" if spread == "std" else "and 95% interval"
    one_seed = "no deviation" if spread == "std" else "an interval over episodes, or none"
    sentences = {
        f"{suite_title(grid.suite)} at {levels}: {METRIC_LABELS[grid.metric]}.": True,
        f"Mean {around} over {counts} training seeds.": bool(counts),
        f"A score of one seed has {one_seed}.": any(s.seed_counts[0] == 1 for s in seeded),
        "Cited scores have the deviation that their source gives.": len(seeded) < len(scores),
        f"The average is over {_listed(grid.averaged)}.": 0 < len(grid.averaged) < len(grid.tasks),
        "Bold: the highest mean above the floor.": any(row.best for row in rows),
        "Italics: tied with it.": any(row.tied for row in rows),
        "Rows of other tracks, assets or protocols are ranked apart.": any(
            len({terms_of(score) for score in column}) > 1 for column in _columns(grid)
        ),
        "Floor: the better of zero and random actions, in each column.": any(
            b.floors for b in grid.blocks
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _columns(grid: Grid) -> Iterable[list[Score]]:
    for block in grid.blocks:
        for column in grid.columns:
            yield [row.scores[column] for row in block.rows if column in row.scores]


def protocol_paragraph(grid: Grid) -> str:
    scores = [s for row in grid.rows for column, s in row.scores.items() if column != AVERAGE]
    measured = [score for score in scores if score.first.setup.source == "measured"]
    sentences = [
        _measured(same) for same in grouped(measured, lambda s: s.first.setup.description).values()
    ]
    if len({score.first.setup.source for score in scores}) > 1:
        sentences.append(
            "The rows come from different code and simulator versions, so a small difference "
            "between sources may be due to the test."
        )
    if any(row.tied for row in grid.rows):
        sentences.append(
            "Two scores are tied if Welch's 95% interval of their difference includes 0, or, where "
            "seeds are not known, if they lie within one standard deviation."
        )
    marks = {mark for row in grid.rows for mark in row.marks}
    sentences += [DISTILLED_NOTE] * any(score.first.kind == "reference" for score in scores)
    return " ".join([*sentences, *(MARK_NOTES[m] for m in MARK_NOTES if m in marks), *grid.notes])


def _measured(scores: list[Score]) -> str:
    cells = [cell for score in scores for cell in score.cells]
    tracks = {cell.setup.track for cell in cells} - {STANDARD_TRACK}
    repeats = _range(int(str(c.conditions.control[0])) for c in cells if c.conditions)
    facts = filter(None, [cells[0].setup.description, repeats and f"action repeat {repeats}"])
    setup = "; ".join(facts).replace("episodes", "episodes for each task, level and seed")
    trained_on = _listed(sorted({cell.trained_on for cell in cells} - {""}))
    ids = [
        f"{level}: {Score(tuple(same)).protocol_id}"
        for (level, _), same in grouped(cells, lambda c: (c.level, c.setup)).items()
    ]
    saw_a_test = any(SAW_A_TEST in cell.marks for cell in cells)
    how = "" if saw_a_test or any("adaptive" in track for track in tracks) else " zero-shot"
    return " ".join(
        [
            f"We scored {_listed(score.label for score in scores)}{how} with vigen, an "
            f"implementation of RL-ViGen{f' ({setup})' if setup else ''}.",
            *[f"The checkpoints that state it were trained at {trained_on}."] * bool(trained_on),
            f"Protocol ids, by level: {'; '.join(dict.fromkeys(ids))}.",
        ]
    )


def _assets(setup: Setup) -> str:
    names = {"builtin": "its generated assets", "paper": "the original assets"}
    return names.get(setup.assets, setup.assets)


def _range(numbers: Iterable[int]) -> str:
    found = sorted(set(numbers))
    return " to ".join(map(str, found if len(found) < 2 else (found[0], found[-1])))


def _listed(words: Iterable[str]) -> str:
    *others, last = dict.fromkeys(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last
