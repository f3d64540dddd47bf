"""This is the one rule for which scores compete, which of them leads, and which are tied.

A score's standing is "best", "tied" (not significantly below the best) or empty. Its floor is the
better score of zero and random actions on the same test.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import Literal

from vigen.results.grouping import grouped
from vigen.results.scores.differences import difference_of
from vigen.results.scores.pooling import Score
from vigen.results.sources.cells import (
    ALTERED,
    FLOOR,
    INCOMPLETE,
    OFF_PROTOCOL,
    OUTDATED,
    SAW_A_TEST,
    UNSTATED_PROTOCOL,
)

Standing = Literal["best", "tied", ""]
_ORIGINAL_ASSETS = ("", "paper")  # no asset pack, or RL-ViGen's own textures and clips


def rank(floors: Mapping[Score, float | None]) -> dict[Score, Standing]:
    """Return the standing of each score that is best or tied with the best.

    `floors` holds every score, with its floor. Only a score above its floor can have a standing.
    """
    entrants = [
        score
        for score in floors
        if score.first.kind != FLOOR and not score.marks & {INCOMPLETE, ALTERED}
    ]
    standings: dict[Score, Standing] = {}
    for rivals in contests(entrants):
        leading = [score for score in rivals if _is_above(score, floors[score])]
        if len(rivals) < 2 or not leading:
            continue
        top = max(leading, key=lambda score: score.mean)
        for score in leading:
            if score.mean == top.mean:
                standings[score] = "best"
            elif difference_of(top, score).verdict == "tie":
                standings[score] = "tied"
    return standings


def contests(scores: Iterable[Score]) -> list[list[Score]]:
    """Group the scores that took the same test on the same terms."""
    found: list[list[Score]] = []
    for alike in grouped(scores, _test_and_terms).values():
        by_protocol = grouped(alike, _stated_protocol)
        # Another paper's score has no protocol of ours. It competes where there is only one.
        if len(by_protocol.keys() - {""}) > 1:
            found += by_protocol.values()
        else:
            found.append(alike)
    return found


def compete(a: Score, b: Score) -> bool:
    """Tell whether two scores took the same test on the same terms."""
    return len(contests([a, b])) == 1


def _test_and_terms(score: Score) -> Hashable:
    """Return a key that two scores must share to compete.

    The test is what was played. The terms are how: the treatment of negative returns, the agent's
    inputs, whether it trained on a test level, and the asset pack.
    """
    first, setup = score.first, score.first.setup
    test = first.suite, first.level, score.tasks, score.variants, first.metric
    # A score with unusual settings, or of an earlier version, competes only under its protocol id.
    is_own_test = bool(score.marks & {OFF_PROTOCOL, OUTDATED})
    return (
        test,
        first.raised_to_zero,
        setup.track,
        SAW_A_TEST in score.marks,
        "" if setup.assets in _ORIGINAL_ASSETS else setup.assets,
        score.protocol_id if is_own_test else "",
    )


def _stated_protocol(score: Score) -> str:
    """Return the protocol id of a measured or supplied score that has one, or else ""."""
    is_own = score.first.setup.source in ("measured", "supplied")
    return score.protocol_id if is_own and score.protocol_id != UNSTATED_PROTOCOL else ""


def _is_above(score: Score, floor: float | None) -> bool:
    return floor is None or score.mean > floor
