"""The portable renderer's error against OpenGL, at every task, level and arm."""

import argparse
from pathlib import Path

from vigen.benchmark.bench import options

_MOST_ERROR, _LEAST_PSNR, _MOST_FOREGROUND_ERROR = 1.0, 38.0, 2.0
_DIFFERENCE_GAIN = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser, levels=None)
    parser.add_argument("--states", type=options.positive, default=50, help="(default: 50)")
    parser.add_argument("--sheet", type=Path, metavar="PNG", help="save frames side by side")


def run(args: argparse.Namespace) -> int:
    import numpy as np
    from PIL import Image

    from vigen.benchmark.bench.fidelity import frame_pairs, pixel_error
    from vigen.tasks.render import describe_renderer

    cases = list(options.selected(args))
    print(f"{args.states} states each, against {describe_renderer('gl')}. Errors are out of 255.")
    print(f"{'task':20} {'level':25} {'error':>6} {'robot':>6} {'PSNR':>5} {'worst':>5}")
    sheet: dict[str, list[np.ndarray]] = {}
    passed = True
    for task, level, variant in cases:
        pairs = list(frame_pairs(task, level, variant, args.assets, args.states))
        error = pixel_error(pairs)
        print(
            f"{task.name:20} {f'{level.name} {variant}':25} {error.mean:6.3f} "
            f"{error.foreground:6.3f} {error.psnr:5.1f} {error.worst_psnr:5.1f}",
            flush=True,
        )
        passed &= error.mean <= _MOST_ERROR and error.psnr >= _LEAST_PSNR
        passed &= error.foreground <= _MOST_FOREGROUND_ERROR
        portable, gl = pairs[0].portable, pairs[0].gl
        difference = np.minimum(abs(portable - gl.astype(int)) * _DIFFERENCE_GAIN, 255)
        sheet.setdefault(task.id, []).append(np.vstack([gl, portable, difference]))
    if args.sheet:
        picture = np.vstack([np.hstack(columns) for columns in sheet.values()])
        args.sheet.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture.astype(np.uint8)).save(args.sheet, format="PNG")
    print(
        f"Limits: error {_MOST_ERROR}, robot and objects {_MOST_FOREGROUND_ERROR}, "
        f"PSNR {_LEAST_PSNR} dB: {'all hold' if passed else 'NOT MET'}."
    )
    return 0 if passed else 1
