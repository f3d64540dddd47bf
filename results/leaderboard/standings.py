"""Work out what a leaderboard shows beside each score: its floor, marks and standing.

The leaderboard's file does not store these. Each row (an entry) is recomputed from its records, the
evaluation runs kept beside the file, and passed through `scores/table.py`. That gives its floor
(the better score of zero and random actions), its marks (warnings) and its standing ("best", "tied"
with the best, or neither).
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from vigen.errors import InputError
from vigen.results.catalog import Catalog
from vigen.results.leaderboard.board import LeaderboardRow
from vigen.results.leaderboard.checking import Sources, differences
from vigen.results.leaderboard.entries import listed_scores
from vigen.results.records.standards import is_test_level
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import ALL_TASKS, Score
from vigen.results.scores.table import tabulate
from vigen.results.sources import paper
from vigen.results.sources.cells import FLOOR, SAW_A_TEST
from vigen.results.sources.tables import evidence_of_score_tables, read_score_table


def with_standings(entries: Sequence[LeaderboardRow], sources: Sources) -> list[LeaderboardRow]:
    """Return the rows with `tabulated` filled in. The floor agents' own rows are left out.

    A row whose score cannot be recomputed from its records keeps None there, and so is unranked.
    """
    shipped = Floors()
    own_floors = [
        _score_of(entry, sources)
        for entry in entries
        if entry.kind == FLOOR and entry.task != ALL_TASKS
        if not shipped.has_protocol(entry.protocol_id)
    ]
    floors = Floors([cell for score in own_floors if score for cell in score.cells])
    methods = [(entry, _score_of(entry, sources)) for entry in entries if entry.kind != FLOOR]
    scores = [score for _, score in methods if score]
    rows = {row.score: row for row in tabulate(scores, floors)}
    return [replace(entry, tabulated=rows[score] if score else None) for entry, score in methods]


def cited_entries(catalog: Catalog) -> list[LeaderboardRow]:
    """Return the scores that other papers report on DMC-GB, as rows.

    They are shown beside a leaderboard, and never stored in it.
    """
    evidence = evidence_of_score_tables([read_score_table(paper.DMC_GB_TABLE)], catalog)
    return [LeaderboardRow.of(score) for score in listed_scores(evidence.cells)]


def _score_of(entry: LeaderboardRow, sources: Sources) -> Score | None:
    """Return the score that the row's sources give, or None if they do not bear the row out."""
    if entry.source == "cited":
        return entry.pooled
    with suppress(InputError, OSError):  # `--check` tells of missing records
        computed = sources.recomputed(entry)
        if not computed.pooled or differences(entry, computed, ["score"]):
            return None
        # The submitter may have stated a training level that the checkpoints do not.
        if any(is_test_level(entry.suite, level) for level in entry.trained_on.split(", ")):
            cells = computed.pooled.cells
            return Score(tuple(replace(cell, marks=cell.marks | {SAW_A_TEST}) for cell in cells))
        return computed.pooled
    return None
