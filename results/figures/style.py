"""The look that all figures share, and how they are saved."""

import io
import sys
import textwrap
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from vigen.names import fold
from vigen.results import paper
from vigen.results.text_tables import one_line

INK = "#222222"
# Okabe and Ito's colours for the paper's algorithms, and Paul Tol's for all others.
_PAPER_COLOURS = (
    *("#E69F00", "#56B4E9", "#009E73", "#F0E442"),
    *("#0072B2", "#D55E00", "#CC79A7", "#999999"),
)
_OTHER_COLOURS = ("#332288", "#882255", "#44AA99", "#999933", "#AA4499", "#117733", "#CC6677")
_COLOURS = dict(zip(map(fold, paper.ALGORITHMS), _PAPER_COLOURS, strict=True))
_SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#E6E6E6",
    "hatch.linewidth": 0.7,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a name with $ stays text
}
_NOTE_POINTS = 7.5
_NOTE_CHARACTERS_AN_INCH = 17.5
_TITLE_INCHES = 0.35
_MISSING_GLYPHS = "A name has characters that the font lacks; the CSV and LaTeX have them."


def colour(algorithm: str) -> str:
    """Depends on the name alone, so that it is the same in every figure."""
    name = fold(algorithm)
    return _COLOURS.get(name) or _OTHER_COLOURS[zlib.crc32(name.encode()) % len(_OTHER_COLOURS)]


@contextmanager
def page(title: str, notes: Sequence[str], width: float, height: float) -> Iterator[Figure]:
    """A figure with `height` inches for its panels, between its title and its notes."""
    lines = textwrap.wrap(one_line(" ".join(notes)), int(width * _NOTE_CHARACTERS_AN_INCH))
    footer = (len(lines) * 1.3 + 1) * _NOTE_POINTS / 72
    height += footer + _TITLE_INCHES
    look = matplotlib.style.context(["default", _SETTINGS])
    with look, warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        layout: Any = figure.get_layout_engine()
        layout.set(rect=(0, footer / height, 1, 1 - footer / height))
        figure.suptitle(title, fontsize=10, fontweight="bold", wrap=True)
        figure.text(0.1 / width, 0.06 / height, "\n".join(lines), size=_NOTE_POINTS, va="bottom")
        yield figure
    messages = (str(warning.message) for warning in caught)
    for message in dict.fromkeys(_MISSING_GLYPHS if "Glyph" in m else m for m in messages):
        print(f"vigen: {message}", file=sys.stderr)


def images(figure: Figure) -> dict[str, bytes]:
    """The same figure gives the same bytes. Call it within `page`."""
    options: dict[str, dict[str, Any]] = {
        "png": {"dpi": 200},
        "pdf": {"metadata": {"CreationDate": None}},
    }
    files = {}
    for suffix, settings in options.items():
        content = io.BytesIO()
        figure.savefig(content, format=suffix, **settings)
        figure.set_layout_engine("none")  # it is laid out now, and doing so is slow
        files[suffix] = content.getvalue()
    return files
