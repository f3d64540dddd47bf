"""A table's caption is written here, with the sentences for a paper's text and for its appendix.

A `Grid` holds the table's scores (`paper_table.py`), and each of its `rows` is one printed number.
A `Cell` is one trained agent's result (`sources/cells.py`).
"""

from collections.abc import Iterable, Sequence

from vigen.results.grouping import grouped
from vigen.results.scores.pooling import Score
from vigen.results.scores.ranking import contests
from vigen.results.scores.table import ScoreRow
from vigen.results.sources.cells import (
    CREDIT,
    DISTILLED_NOTE,
    MARK_NOTES,
    METRIC_LABELS,
    SAW_A_TEST,
    Cell,
    Setup,
)
from vigen.results.views.paper_table import Grid

SUITE_TITLES = {"dmc": "DMC", "carla": "CARLA"}
TIE_NOTE = (
    "Two scores are tied if Welch's 95% interval of their difference includes 0. A cited score, "
    "which has no seeds, is tied with those within one standard deviation."
)


def suite_title(suite: str) -> str:
    return SUITE_TITLES.get(suite, suite.capitalize())


def origin(cell: Cell) -> str:
    """Say in a few words who vouches for a score."""
    setup = cell.setup
    if setup.source == "published":
        return f"Published by {CREDIT}"
    if setup.source == "measured":
        return f"Measured with vigen on {_assets(setup)}" if setup.assets else "Measured with vigen"
    if setup.assets:
        return f"Supplied, on {_assets(setup)}"
    words = {"cited": "Cited from", "supplied": "Supplied for"}[setup.source]
    return f"{words} {setup.description}" if setup.description else setup.source.capitalize()


def caption(grid: Grid, spread: str, *, best: str = "Bold", tied: str = "italics") -> str:
    """Return at most three sentences: what the numbers are, their emphasis, and the floor.

    `spread` is "std" or "interval". `best` and `tied` name the emphasis that the format uses.
    """
    rows = grid.rows
    levels = _listed(grid.levels)
    task = f" {grid.tasks[0]}" if len(grid.tasks) == 1 else ""
    subject = f"Mean {METRIC_LABELS[grid.metric]} on {suite_title(grid.suite)}{task} at {levels}"
    sentences = [f"{subject}{_spread_words(rows, spread)}."]
    standings = {row.standing for row in rows}
    if "best" in standings:
        among = " among those that took the same test" if _is_ranked_apart(grid) else ""
        ties = f", and {tied} those tied with it" if "tied" in standings else ""
        sentences.append(f"{best} marks the best score{among}{ties}.")
    if any(block.floor(column) is not None for block in grid.blocks for column in grid.columns):
        sentences.append("The floor is the better of zero and random actions.")
    return " ".join(sentences)


def protocol(grid: Grid) -> list[str]:
    """Return sentences for the paper's text, on how the methods were scored and trained."""
    measured = [row for row in grid.rows if row.source == "measured" and len(row.tasks) == 1]
    sentences = [_how_scored(measured)] if measured else []
    sentences += training(grid.rows)
    if len({row.source for row in grid.rows}) > 1:
        sentences.append(
            "The sources ran different code, so a small difference may be due to the test."
        )
    return sentences + remarks(grid)


def training(rows: Sequence[ScoreRow]) -> list[str]:
    """Say how each of the user's own methods was trained, as far as its checkpoints state."""
    own = [row for row in rows if row.source in ("measured", "supplied")]
    methods = grouped(own, lambda row: row.score.label)
    phrases = {name: _training_phrase(of_method) for name, of_method in methods.items()}
    sentences = []
    for phrase, names in grouped(phrases, lambda name: phrases[name]).items():
        if phrase:
            verb = "was" if len(names) == 1 else "were"
            sentences.append(f"{_listed(names)} {verb} trained {phrase}.")
    return sentences


def remarks(grid: Grid) -> list[str]:
    """Explain each mark, and all else that is unusual in the table."""
    sentences = []
    if 0 < len(grid.averaged) < len(grid.tasks):
        sentences.append(f"The average is over {_listed(grid.averaged)}.")
    if any(row.kind == "reference" for row in grid.rows):
        sentences.append(DISTILLED_NOTE)
    marks = {mark for line in grid.lines for mark in line.marks}
    return sentences + [note for mark, note in MARK_NOTES.items() if mark in marks] + grid.notes


def appendix(grid: Grid) -> list[str]:
    """Return what it takes to repeat the table: versions, protocol ids and the rule for ties."""
    measured = [row for row in grid.rows if row.source == "measured" and len(row.tasks) == 1]
    sentences = []
    for rows in grouped(measured, lambda row: row.score.first.setup.description).values():
        cells = [cell for row in rows for cell in row.score.cells]
        # The first item of `control` is the action repeat.
        repeats = _range(int(str(c.conditions.control[0])) for c in cells if c.conditions)
        facts = [cells[0].setup.details, f"action repeat {repeats}" if repeats else ""]
        ids = dict.fromkeys(
            f"{Score(tuple(same)).protocol_id} at {level}"
            for (level, _), same in grouped(cells, lambda cell: (cell.level, cell.setup)).items()
        )
        names = _listed(row.score.label for row in rows)
        sentences.append(f"The set-up of {names} was: {'; '.join(filter(None, facts))}.")
        sentences.append(f"The protocol {'ids are' if len(ids) > 1 else 'id is'} {_listed(ids)}.")
    if any(row.standing == "tied" for row in grid.rows):
        sentences.append(TIE_NOTE)
    return sentences


def _spread_words(rows: Sequence[ScoreRow], spread: str) -> str:
    """Return the caption's clause on what follows each mean, such as a deviation."""
    seeded = [row.score for row in rows if row.source != "cited"]
    seeds = _range(count for score in seeded for count in score.seed_counts if count > 1)
    has_lone_seeds = any(score.seed_counts[0] == 1 for score in seeded)
    parts = []
    if seeds:
        measure = "the standard deviation" if spread == "std" else "a 95% interval"
        parts.append(f"{measure} over {seeds} training seeds")
    if spread == "interval" and any(row.ci_over == "episodes" for row in rows):
        parts.append("a 95% interval over episodes for a single seed")
    if any(row.source == "cited" and row.std is not None for row in rows):
        parts.append("the deviation that a cited source gives")
    words = f", with {' or '.join(parts)}" if parts else ""
    if has_lone_seeds and spread == "std":
        words += "; a score without one is of a single seed" if parts else ", of a single seed"
    return words


def _is_ranked_apart(grid: Grid) -> bool:
    """Tell whether some column holds scores that do not all compete with each other."""
    columns = (block.column(heading) for block in grid.blocks for heading in grid.columns)
    return any(len(contests(row.score for row in column)) > 1 for column in columns)


def _how_scored(rows: Sequence[ScoreRow]) -> str:
    cells = [cell for row in rows for cell in row.score.cells]
    episodes = _range(len(cell.episodes.indices) for cell in cells if cell.episodes)
    unit = "episode" if episodes == "1" else "episodes"
    test = "task, level, variant" if any(cell.variant for cell in cells) else "task, level"
    has_seen_test = any(SAW_A_TEST in row.marks or "adaptive" in row.track for row in rows)
    how = "" if has_seen_test else " zero-shot"
    return (
        f"We scored {_listed(row.score.label for row in rows)}{how} with vigen, an implementation "
        f"of RL-ViGen, over {episodes} {unit} for each {test} and seed."
    )


def _training_phrase(rows: Sequence[ScoreRow]) -> str:
    cells = [cell for row in rows for cell in row.score.cells]
    levels = sorted({cell.trained_on for cell in cells} - {""})
    frames = sorted({cell.train_frames for cell in cells if cell.train_frames})
    given = _listed(words for cell in cells for words in cell.trained_with)
    parts = []
    if levels == ["train"]:
        parts.append("in the unchanged scene")
    elif levels:
        parts.append(f"at the level {_listed(levels)}")
    if frames:
        parts.append(f"for {_range(frames)} frames")
    if given:
        parts.append(f"with {given}")
    return " ".join(parts)


def _assets(setup: Setup) -> str:
    names = {"builtin": "its generated assets", "paper": "the original assets"}
    return names.get(setup.assets, setup.assets)


def _range(numbers: Iterable[int]) -> str:
    """Write the numbers' range as `3 to 5`, or as one number if they are all alike."""
    found = sorted(set(numbers))
    ends = found if len(found) < 2 else [found[0], found[-1]]
    return " to ".join(f"{end:,}" for end in ends)


def _listed(words: Iterable[str]) -> str:
    """Write the distinct words as `a, b and c`."""
    *others, last = dict.fromkeys(words) or [""]
    return f"{', '.join(others)} and {last}" if others else last
