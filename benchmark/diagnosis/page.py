"""A diagnosis as one page, with its images inside it and no script."""

import base64
import io
import shlex
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import numpy as np
from PIL import Image

from vigen.benchmark.diagnosis import tables
from vigen.benchmark.diagnosis.figures import Images
from vigen.benchmark.diagnosis.findings import Findings, SceneResult
from vigen.benchmark.diagnosis.pictures import Pictures
from vigen.benchmark.diagnosis.verdict import Statement
from vigen.benchmark.messages import without_home
from vigen.results.render.output import page_environment


def report_page(
    findings: Findings,
    statements: Sequence[Statement],
    figures: Mapping[str, Images],
    pictures: Pictures,
) -> str:
    """Return the report's HTML, from the template `page.html`."""

    def share_lost(scene: SceneResult) -> float:
        """Return the scene's drop as a share, from 0 to 1, of the agent's lead over the floor."""
        lead = (findings.clean - findings.floor).mean()
        return np.clip(scene.drop.mean / lead, 0, 1) if findings.beats_floors else 0

    environment = page_environment(Path(__file__).parent)
    environment.filters |= {"animation": _animation, "png": _png, "share_lost": share_lost}
    return environment.get_template("page.html").render(
        findings=findings,
        statements=statements,
        figures=figures,
        pictures=pictures,
        tables=tables,
        training_frames=_training_frames(findings),
        set_up=_set_up(findings),
    )


def _training_frames(findings: Findings) -> dict[str, np.ndarray]:
    """Return the rows of images that compare the checkpoint's frames with today's, by label."""
    check = findings.frames
    if not check or check.stored is None or check.today is None:
        return {}
    rows = {"stored": check.stored, "today": check.today}
    if check.problem:
        difference = 4 * np.abs(check.stored.astype(int) - check.today)
        rows["difference, times 4"] = difference.clip(max=255).astype(np.uint8)
    return rows


def _set_up(findings: Findings) -> dict[str, str]:
    """Return the lines of the page's last section, by label."""
    entry = findings.subject.entry
    request = findings.request
    packages = ("rl-vigen", *entry.task.simulators)
    if entry.task.needs_server:
        scenes = "CARLA's own"
    else:
        scenes = f"the {request.renderer} renderer and the {request.assets} pack"
    return {
        "agent": f"{without_home(entry.agent.source)}, {entry.checkpoint}",
        "read or assumed": " ".join(findings.subject.notes),
        "input": f"{entry.image_size} pixels, action repeat {findings.action_repeat}",
        "scenes": scenes,
        "evaluation seed": str(request.seed),
        "versions": ", ".join(f"{name} {metadata.version(name)}" for name in packages),
        "command": shlex.join(map(without_home, request.command)),
    }


def _png(image: bytes | np.ndarray) -> str:
    """Return the image as a data URL."""
    if isinstance(image, np.ndarray):
        content = io.BytesIO()
        Image.fromarray(image).save(content, "png")
        image = content.getvalue()
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def _animation(frames: Sequence[np.ndarray]) -> str:
    """Return the frames as the data URL of a looping image."""
    first, *others = map(Image.fromarray, frames)
    content = io.BytesIO()
    first.save(content, "webp", save_all=True, append_images=others, duration=100, quality=85)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"
