"""The portable renderer's error against OpenGL, at every task, level and arm."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.perf import options

if TYPE_CHECKING:
    import numpy as np

    from vigen.benchmark.perf.fidelity import PixelError

# The portable renderer is vigen's own, which runs on the CPU. It must keep within these limits.
_MOST_ERROR = 1.0  # mean absolute error, out of 255
_LEAST_PSNR = 38.0  # dB
_LEAST_ADROIT_PSNR = 35.0
_MOST_FOREGROUND_ERROR = 2.0  # over the robot and the objects; checked in Robosuite only
_DIFFERENCE_GAIN = 16  # multiplies the difference, to show it in the picture of --sheet


def add_arguments(add: Flags) -> None:
    options.add_selection(add)
    add("--states N", type=positive, default=50)
    add("--sheet PNG", "save frames side by side", type=Path)


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from vigen.benchmark.perf.fidelity import frame_pairs, pixel_error
    from vigen.tasks.render import describe_renderer

    cases = options.selected(args)
    print(f"{args.states} states each, against {describe_renderer('gl')}. Errors are out of 255.")
    print(f"{'task':29} {'level':25} {'error':>6} {'robot':>6} {'PSNR':>5} {'worst':>5}")
    sheet: dict[str, list[np.ndarray]] = {}
    passed = True
    for task, level, variant in cases:
        pairs = list(frame_pairs(task, level, variant, args.assets, args.states))
        error = pixel_error(pairs)
        holds = _is_within_limits(task.suite, error)
        passed &= holds
        print(
            f"{task.id:29} {f'{level.name} {variant}':25} {error.mean:6.3f} "
            f"{error.foreground:6.3f} {error.psnr:5.1f} {error.worst_psnr:5.1f}"
            f"{'' if holds else '  NOT MET'}",
            flush=True,
        )
        portable, gl = pairs[0].portable, pairs[0].gl
        difference = np.minimum(abs(portable - gl.astype(int)) * _DIFFERENCE_GAIN, 255)
        sheet.setdefault(task.id, []).append(np.vstack([gl, portable, difference]))
    if args.sheet:
        _save_sheet(args.sheet, list(sheet.values()))
    print(
        f"Limits: error {_MOST_ERROR}, PSNR {_LEAST_PSNR} dB ({_LEAST_ADROIT_PSNR} in Adroit), "
        f"robot and objects {_MOST_FOREGROUND_ERROR} (in Robosuite): "
        f"{'all hold' if passed else 'NOT MET'}."
    )
    return 0 if passed else 1


def _save_sheet(path: Path, tiles: "list[list[np.ndarray]]") -> None:
    """Save a picture with a row for each task, and a tile in it for each level."""
    import numpy as np
    from PIL import Image

    rows = [np.hstack(row) for row in tiles]
    width = max(row.shape[1] for row in rows)  # suites differ in their number of levels
    padded = [np.pad(row, [(0, 0), (0, width - row.shape[1]), (0, 0)]) for row in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.vstack(padded).astype(np.uint8)).save(path, format="PNG")


def _is_within_limits(suite: str, error: "PixelError") -> bool:
    least_psnr = _LEAST_ADROIT_PSNR if suite == "adroit" else _LEAST_PSNR
    robot_holds = suite != "robosuite" or error.foreground <= _MOST_FOREGROUND_ERROR
    return bool(error.mean <= _MOST_ERROR and error.psnr >= least_psnr and robot_holds)
