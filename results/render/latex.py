"""Escape text for LaTeX, and add a citation after each paper that is in `vigen.bib`."""

import re
from collections.abc import Iterable
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from vigen.results.render.text import one_line

BIBLIOGRAPHY = Path(__file__).with_name("vigen.bib")
# How our own sentences name a paper, and what LaTeX says in its place.
_CITATIONS = {
    "Yuan et al., RL-ViGen, NeurIPS 2023": r"Yuan et al.~\cite{yuan2023rl}",
    "Hansen et al. 2021": r"Hansen et al.~\cite{hansen2021stabilizing}",
    "Bertoin et al. 2022": r"Bertoin et al.~\cite{bertoin2022look}",
    "an implementation of RL-ViGen": r"an implementation of RL-ViGen~\cite{yuan2023rl}",
}
_CITED = re.compile("|".join(map(re.escape, _CITATIONS)))
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's end these would be its options
    | {
        "\\": r"\textbackslash{}",
        "±": r"$\pm$",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def latex_text(text: str) -> str:
    """Escape text. A character that pdfLaTeX has no font for is written as its code point."""
    escaped = one_line(text).translate(_ESCAPES).replace("--", "-{}-")
    return unicode_to_latex(
        escaped, non_ascii_only=True, unknown_char_policy="unihex", unknown_char_warning=False
    )


def latex_prose(text: str) -> str:
    """Escape our own sentences, and cite the papers that they name."""
    return _CITED.sub(lambda found: _CITATIONS[found[0]], latex_text(text))


def latex_appendix(sentences: Iterable[str]) -> str:
    """Return a paragraph that is commented out, so that the author chooses its place."""
    lines = [f"% {latex_prose(sentence)}\n" for sentence in sentences]
    return "".join(["% For an appendix:\n", *lines]) if lines else ""
