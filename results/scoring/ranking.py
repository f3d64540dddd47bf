"""Decide which scores compete, which of them leads, and which cannot be told from the leader."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from vigen.results.comparison import is_tie
from vigen.results.floors import Floors
from vigen.results.scoring.cells import FLOOR, OFF_PROTOCOL, OUTDATED, SAW_A_TEST
from vigen.results.scoring.scores import Score, grouped

_ORIGINAL_ASSETS = ("", "paper")


@dataclass(frozen=True)
class Ranking:
    best: frozenset[Score]
    tied: frozenset[Score]  # with the best of their terms


def rank(scores: Iterable[Score], floors: Floors) -> Ranking:
    """Rank the scores of one level and set of tasks. Only a score above the floor can stand out."""
    best, tied = set(), set()
    entrants = [score for score in scores if score.first.kind != FLOOR]
    for rivals in grouped(entrants, terms_of).values():
        leading = [score for score in rivals if _is_above_floor(score, floors)]
        if len(rivals) < 2 or not leading:
            continue
        top = max(leading, key=lambda score: score.mean)
        best |= {score for score in leading if score.mean == top.mean}
        tied |= {score for score in leading if score.mean < top.mean and is_tie(top, score)}
    return Ranking(frozenset(best), frozenset(tied))


def terms_of(score: Score) -> Hashable:
    """Return what two scores must share to compete: what the agents were given, and their test."""
    setup = score.first.setup
    is_own_test = bool(score.marks & {OFF_PROTOCOL, OUTDATED})
    return (
        setup.track,
        SAW_A_TEST in score.marks,
        "" if setup.assets in _ORIGINAL_ASSETS else setup.assets,
        score.protocol_id if is_own_test else "",
    )


def _is_above_floor(score: Score, floors: Floors) -> bool:
    floor = floors.highest_under(score)
    return floor is None or score.mean > floor
