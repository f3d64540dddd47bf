"""A diagnosis in sentences, the most urgent first.

The clean scene is the training scene, and the floors are the `zero` and `random` agents. A
transform is a change to the agent's input, such as a flip. The best one is `helping` if it is worth
a mention, and is also the `best_fix` if it restores the score.
"""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vigen.benchmark.diagnosis.ablations import TOGETHER
from vigen.benchmark.diagnosis.findings import Findings
from vigen.benchmark.evaluation.estimates import estimate
from vigen.benchmark.evaluation.input_checks import MANIFEST_FILE, WRAPPER_FILE, InputCheck
from vigen.benchmark.messages import without_home
from vigen.results.render.text import number_text, share_text

_MEANINGS = {
    "color": "other colours on the same surfaces",
    "texture": "other patterns on them",
    "light": "another or a moving light",
    "background": "a video behind the scene",
    "camera": "another viewpoint",
    "roll": "the camera turning about its own axis",
    "shift": "the image sliding sideways or up and down",
    "motion": "a camera that sways",
    "sensor": "a blurred and noisy image",
    "embodiment": "another robot arm",
}


class Statement(NamedTuple):
    headline: str
    detail: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def verdict(findings: Findings, folder: Path) -> list[Statement]:
    """Return the statements that open the report. `folder` is where the report is written."""
    statements = []
    # Some checkpoints store frames from their training, which are compared with today's scene.
    if findings.frames and findings.frames.problem:
        headline = "The checkpoint's training frames do not confirm this set-up."
        statements.append(Statement(headline, findings.frames.problem, is_warning=True))
    if findings.input_check and findings.input_check.helping:
        statements.append(_describe_helping_transform(findings.input_check, folder))
    if not findings.beats_floors:
        headline = "The agent does not clearly beat the floors in the clean scene."
        detail = _describe_clean_score(findings)
        if findings.results:  # the factors were run
            detail += " A small drop then says nothing about its robustness."
        statements.append(Statement(headline, detail, is_warning=True))
    elif findings.results:
        statements += _describe_factors(findings)
    if findings.beats_floors:
        statements.append(
            Statement("It beats the floors in the clean scene.", _describe_clean_score(findings))
        )
    if findings.input_check and not findings.input_check.helping:
        detail = "No flip, channel order, input scale or action repeat clearly raises it."
        statements.append(Statement("No change to its input explains its low clean score.", detail))
    return statements


def _describe_clean_score(findings: Findings) -> str:
    floors = (f"{name} {number_text(scores.mean())}" for name, scores in findings.floors.items())
    return f"Its {findings.metric} is {findings.clean_score}, against {' and '.join(floors)}."


def _describe_helping_transform(input_check: InputCheck, folder: Path) -> Statement:
    assert input_check.helping
    trial = input_check.helping
    transform = trial.transform
    gain = trial.gain
    effect = f"With that, the clean score is {trial.score}, a gain of {gain}."
    if not input_check.best_fix:
        doubt = "That is too little to name it as the cause."
        if gain and not gain.is_positive:  # its 95% interval does not lie above 0
            doubt = "That may be luck: more --episodes would tell."
        return Statement(f"One change may help. {_capitalize(transform)}.", f"{effect} {doubt}")
    fix = f"Run again with --action-repeat {transform.action_repeat}."
    if transform.alteration:  # a change to the pixels, rather than another action repeat
        manifest = shlex.quote(without_home(folder / MANIFEST_FILE))
        fix = f"{WRAPPER_FILE} applies it: run again with --agent {manifest}."
    detail = f"{effect} The factors were not run, since they would measure this mismatch. {fix}"
    return Statement(
        f"One change restores the score. {_capitalize(transform)}.", detail, is_warning=True
    )


def _capitalize(transform: object) -> str:
    return str(transform)[0].upper() + str(transform)[1:]


def _describe_factors(findings: Findings) -> Iterator[Statement]:
    """Yield the statement on which factor lowers the score most, and how the others compare."""
    # Each factor's result at its highest strength. The key `TOGETHER` is for the factors at once.
    strongest = findings.strongest
    harmful = findings.harmful_factors
    together = ""
    if TOGETHER in strongest:
        held = strongest[TOGETHER].condition.level.factor_names
        together = f"With {', '.join(held)} all together, the drop is {strongest[TOGETHER].drop}."
    if not harmful:
        more = f"With more than {len(findings.clean)} --episodes, a smaller drop would show."
        yield Statement("No factor alone clearly lowers the score.", f"{together} {more}".strip())
        return
    first, *others = harmful
    worst = strongest[first]
    sentences = [
        f"It lowers the {findings.metric} by {worst.drop}, which is "
        f"{share_text(findings.share_lost(worst))} of the agent's lead over the floors."
    ]
    # A factor is close to the worst if its scores are not clearly higher, episode by episode.
    close = [f for f in others if not estimate(strongest[f].scores - worst.scores).is_positive]
    if close:
        sentences.append(f"These episodes cannot tell it apart from {' or '.join(close)}.")
    if smaller := [factor for factor in others if factor not in close]:
        sentences.append(f"Smaller but clear drops: {', '.join(smaller)}.")
    if unclear := [factor for factor in strongest if factor not in (*harmful, TOGETHER)]:
        sentences.append(f"No clear drop: {', '.join(unclear)}.")
    if meanings := [f"{name} is {_MEANINGS[name]}" for name in strongest if name in _MEANINGS]:
        sentences.append(f"Here {'; '.join(meanings)}.")
    yield Statement(
        f"The factor that hurts most is {first}.", " ".join([*sentences, together]).strip()
    )
