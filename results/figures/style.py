"""The look that all figures share, and how they are saved."""

import io
import textwrap
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from vigen.log import log
from vigen.names import fold
from vigen.results import paper
from vigen.results.text_tables import latex_text, one_line

INK = "#222222"
# Okabe and Ito's colours for the paper's algorithms, and Paul Tol's for all others.
_PAPER_COLOURS = (
    *("#E69F00", "#56B4E9", "#009E73", "#F0E442"),
    *("#0072B2", "#D55E00", "#CC79A7", "#999999"),
)
_OTHER_COLOURS = ("#332288", "#882255", "#117733", "#999933", "#661100")
_SPARE_COLOURS = (
    *("#44AA99", "#AA4499", "#000000", "#CC6677", "#DDCC77"),
    *("#6699CC", "#EE3377", "#555555", "#BBCC33"),
)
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
_IN_A_PAPER: dict[Any, Any] = {
    "axes.linewidth": 0.6,
    "axes.titlesize": 8,
    "font.size": 7.5,
    "hatch.linewidth": 0.5,
    "lines.linewidth": 1.2,
}
INCHES = {"column": 3.25, "page": 6.75}
_NOTE_POINTS = 7.5
_NOTE_CHARACTERS_AN_INCH = 17.5
_TITLE_INCHES = 0.35
_LEGEND_CHARACTERS_AN_INCH = 15
_MISSING_GLYPHS = "A name has characters that the font lacks; the CSV and LaTeX have them."


@dataclass(frozen=True)
class FigureStyle:
    """In a paper, a figure has a fixed width, and its title and notes go into the caption."""

    inches: float | None = None  # that width; None for a screen

    @property
    def in_paper(self) -> bool:
        return self.inches is not None

    @property
    def is_narrow(self) -> bool:
        return (self.inches or INCHES["page"]) < 1.3 * INCHES["column"]


SCREEN = FigureStyle()


def colours(methods: Iterable[str]) -> dict[str, str]:
    """A colour of its own for each. It follows the name, so that it is the same in most figures."""
    chosen = {name: _COLOURS.get(fold(name), "") for name in sorted(set(methods))}
    for name in (name for name in chosen if not chosen[name]):
        start = zlib.crc32(fold(name).encode()) % len(_OTHER_COLOURS)
        liked = (*_OTHER_COLOURS[start:], *_OTHER_COLOURS[:start], *_SPARE_COLOURS, *_PAPER_COLOURS)
        chosen[name] = next((each for each in liked if each not in chosen.values()), liked[0])
    return chosen


def bar_colours(methods: Iterable[str]) -> dict[str, str]:
    """As `colours`, but the only variant of one of the paper's algorithms takes that one's colour.

    Its hatching tells it from the published bar beside it.
    """
    chosen = colours(methods)
    variants = [name for name in chosen if fold(name) not in _COLOURS]
    parents = {name: paper.algorithm_of(name) for name in variants}
    for name, parent in parents.items():
        if parent and list(parents.values()).count(parent) == 1:
            chosen[name] = _COLOURS[fold(parent)]
    return chosen


@contextmanager
def page(
    title: str, notes: Sequence[str], width: float, height: float, look: FigureStyle = SCREEN
) -> Iterator[Figure]:
    """A figure with `height` inches for its panels. On a screen they are `width` inches wide."""
    settings = matplotlib.style.context(
        ["default", _SETTINGS, _IN_A_PAPER if look.in_paper else {}]
    )
    with settings, warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        if look.inches:
            yield Figure((look.inches, height), layout="constrained")
        else:
            yield _with_words(title, notes, width, height)
    messages = (str(warning.message) for warning in caught)
    for message in dict.fromkeys(_MISSING_GLYPHS if "Glyph" in m else m for m in messages):
        log.warning(f"vigen: {message}")


def _with_words(title: str, notes: Sequence[str], width: float, height: float) -> Figure:
    lines = textwrap.wrap(one_line(" ".join(notes)), int(width * _NOTE_CHARACTERS_AN_INCH))
    footer = (len(lines) * 1.3 + 1) * _NOTE_POINTS / 72
    height += footer + _TITLE_INCHES
    figure = Figure((width, height), layout="constrained")
    layout: Any = figure.get_layout_engine()
    layout.set(rect=(0, footer / height, 1, 1 - footer / height))
    figure.suptitle(title, fontsize=10, fontweight="bold", wrap=True)
    figure.text(0.1 / width, 0.06 / height, "\n".join(lines), size=_NOTE_POINTS, va="bottom")
    return figure


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]], look: FigureStyle) -> None:
    """In a paper it stands above the panels, and the figure grows by its height."""
    handles, labels = [handle for handle, _ in entries], [one_line(label) for _, label in entries]
    options: dict[str, Any] = {"loc": "outside right center"}
    if look.inches:
        room = int(look.inches * _LEGEND_CHARACTERS_AN_INCH)
        labels = [textwrap.fill(label, room - 6) for label in labels]

        def fits(columns: int) -> bool:
            rows = -(-len(labels) // columns)
            starts = range(0, len(labels), rows)
            return sum(max(map(len, labels[k : k + rows])) + 3 for k in starts) <= room

        columns = max(filter(fits, range(1, len(labels) + 1)), default=1)
        rows = -(-len(labels) // columns)
        figure.set_figheight(figure.get_figheight() + 0.14 * rows)
        options = {"loc": "outside upper center", "ncols": -(-len(labels) // rows), "fontsize": 7}
        options |= {"handlelength": 1.3, "handletextpad": 0.4, "columnspacing": 0.9}
        options |= {"labelspacing": 0.25, "borderpad": 0}
    legend = figure.legend(handles, ["-"] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # given directly, a name like _x would be dropped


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


def latex_figure(stem: str, caption: Sequence[str], look: FigureStyle) -> str:
    """The float that shows `stem`.pdf."""
    kind = "figure" if look.is_narrow else "figure*"
    width = rf"\ifdim\linewidth<{look.inches:g}in\linewidth\else {look.inches:g}in\fi"
    lines = [
        r"% \usepackage{graphicx}, and \graphicspath{{THIS FOLDER/}}",
        rf"\begin{{{kind}}}[tbp]",
        r"\centering",
        rf"\includegraphics[width={width}]{{{stem}.pdf}}",
        rf"\caption{{{latex_text(' '.join(caption))}}}",
        rf"\label{{fig:{stem}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
