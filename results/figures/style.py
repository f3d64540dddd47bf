"""All figures get their look here, and are saved here."""

import io
import math
import textwrap
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from vigen.errors import InputError
from vigen.log import log
from vigen.names import fold
from vigen.results.render.latex import latex_appendix, latex_prose
from vigen.results.render.text import one_line
from vigen.results.sources import paper

INK = "#222222"
# Okabe and Ito's colours are for the paper's algorithms. A user's own are far darker than any.
_PAPER_COLOURS = (
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#F0E442",
    "#0072B2",
    "#D55E00",
    "#CC79A7",
    "#999999",
)
_OTHER_COLOURS = ("#3B0F9E", "#882255", "#5A1A00", "#1F3D0C", "#111111")
_SPARE_COLOURS = (
    "#44AA99",
    "#AA4499",
    "#999933",
    "#CC6677",
    "#DDCC77",
    "#6699CC",
    "#EE3377",
    "#555555",
    "#BBCC33",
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
INCHES = {"column": 3.25, "page": 6.75}  # the widths that --width knows by name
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


class NotebookFigure(Figure):
    """This figure shows itself in a notebook, which a plain one does only after pyplot is used."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=110)
        return content.getvalue()


@dataclass(frozen=True)
class Drawing:
    """A finished figure, with the contents of the files to write for it."""

    figure: Figure
    files: dict[str, bytes | str]  # by suffix, such as "png" or "csv"


def figure_style(style: str | None, width: str | float | None) -> FigureStyle:
    """Return the style that `--style` and `--width` ask for."""
    if style not in (None, "screen", "paper"):
        raise InputError(f"--style is {style!r}. Give screen or paper.")
    if style != "paper":
        if width:
            raise InputError("--width is for --style paper. Add that, or drop it.")
        return SCREEN
    typed = str(width or "column").lower().removesuffix("in")
    with suppress(ValueError):
        inches = INCHES.get(typed) or float(typed)
        if 2 <= inches <= 20:
            return FigureStyle(inches)
    raise InputError(f"--width is '{width}'. Give column, page, or inches from 2 to 20.")


def colours(methods: Iterable[str]) -> dict[str, str]:
    """Give each method its own colour. That follows its name, so it is the same in most figures."""
    chosen = {
        name: _COLOURS.get(fold(name), "") if paper.algorithm_of(name) else ""
        for name in sorted(set(methods))
    }
    for name in (name for name in chosen if not chosen[name]):
        start = zlib.crc32(fold(name).encode()) % len(_OTHER_COLOURS)
        preferred = (
            *_OTHER_COLOURS[start:],
            *_OTHER_COLOURS[:start],
            *_SPARE_COLOURS,
            *_PAPER_COLOURS,
        )
        unused = (colour for colour in preferred if colour not in chosen.values())
        chosen[name] = next(unused, preferred[0])
    return chosen


def bar_colours(methods: Iterable[str]) -> dict[str, str]:
    """Return `colours`, except that the only variant of a paper's algorithm shares its colour.

    A variant is a user's method whose name shows which of RL-ViGen's algorithms it is based on. Its
    hatching tells it from the published bar beside it.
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
    """Yield a figure with `height` inches for its panels, while our settings are in force.

    On a screen it is `width` inches wide and shows the title and notes. In a paper, `look` gives
    the width, and the words are left to the caption.
    """
    settings = matplotlib.style.context(
        ["default", _SETTINGS, _IN_A_PAPER if look.in_paper else {}]
    )
    with settings, warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        if look.inches:
            yield NotebookFigure((look.inches, height), layout="constrained")
        else:
            yield _screen_figure(title, notes, width, height)
    messages = (str(warning.message) for warning in caught)
    for message in dict.fromkeys(_MISSING_GLYPHS if "Glyph" in m else m for m in messages):
        log.warning(f"vigen: {message}")


def _screen_figure(title: str, notes: Sequence[str], width: float, height: float) -> Figure:
    """Return a figure with the title above the room for its panels, and the notes below."""
    lines = textwrap.wrap(one_line(" ".join(notes)), int(width * _NOTE_CHARACTERS_AN_INCH))
    footer = (len(lines) * 1.3 + 1) * _NOTE_POINTS / 72
    height += footer + _TITLE_INCHES
    figure = NotebookFigure((width, height), layout="constrained")
    layout: Any = figure.get_layout_engine()
    layout.set(rect=(0, footer / height, 1, 1 - footer / height))
    figure.suptitle(title, fontsize=10, fontweight="bold", wrap=True)
    figure.text(0.1 / width, 0.06 / height, "\n".join(lines), size=_NOTE_POINTS, va="bottom")
    return figure


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]], look: FigureStyle) -> None:
    """Add a legend to the right of the panels. In a paper it goes above, and the figure grows."""
    handles = [handle for handle, _ in entries]
    labels = [one_line(label) for _, label in entries]
    options: dict[str, Any] = {"loc": "outside right center"}
    if look.inches:
        room = int(look.inches * _LEGEND_CHARACTERS_AN_INCH)
        labels = [textwrap.fill(label, room - 6) for label in labels]
        rows = _legend_rows(labels, room)
        figure.set_figheight(figure.get_figheight() + 0.14 * rows)
        options = {
            "loc": "outside upper center",
            "ncols": math.ceil(len(labels) / rows),
            "fontsize": 7,
            "handlelength": 1.3,
            "handletextpad": 0.4,
            "columnspacing": 0.9,
            "labelspacing": 0.25,
            "borderpad": 0,
        }
    legend = figure.legend(handles, ["-"] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # given directly, a name like _x would be dropped


def _legend_rows(labels: Sequence[str], room: int) -> int:
    """Return the fewest rows in which the labels fit a width of `room` characters."""

    def fits(columns: int) -> bool:
        rows = math.ceil(len(labels) / columns)
        by_column = (labels[start : start + rows] for start in range(0, len(labels), rows))
        return sum(max(map(len, column)) + 3 for column in by_column) <= room

    columns = max(filter(fits, range(1, len(labels) + 1)), default=1)
    return math.ceil(len(labels) / columns)


def images(figure: Figure) -> dict[str, bytes]:
    """Return the figure as PNG and PDF, with the same bytes each time. Call this within `page`."""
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


def drawing(figure: Figure) -> Drawing:
    """Return the figure together with its image files. Call this within `page`."""
    return Drawing(figure, {**images(figure)})


def latex_figure(
    stem: str, caption: Sequence[str], look: FigureStyle, appendix: Sequence[str] = ()
) -> str:
    """Return the LaTeX figure environment that shows `stem`.pdf, followed by any `appendix`."""
    kind = "figure" if look.is_narrow else "figure*"
    width = rf"\ifdim\linewidth<{look.inches:g}in\linewidth\else {look.inches:g}in\fi"
    lines = [
        r"% \usepackage{graphicx}, and \graphicspath{{THIS FOLDER/}}",
        rf"\begin{{{kind}}}[tbp]",
        r"\centering",
        rf"\includegraphics[width={width}]{{{stem}.pdf}}",
        rf"\caption{{{latex_prose(' '.join(caption))}}}",
        rf"\label{{fig:{stem}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n" + latex_appendix(appendix)
