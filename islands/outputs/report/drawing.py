"""How the report's figures look, and how one becomes part of the page."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from islands.outputs.terminal.summary import printable

INK, GREY, PALE, BLUE, RED = "#1d2430", "#7b8494", "#eef2f7", "#1f5fa8", "#c8442c"
HALF, WHOLE = (4.7, 3.3), (9.6, 3.0)  # inches

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "islands",
    "text.parse_math": False,  # a heading may hold dollar signs
    "mathtext.fontset": "cm",
    "font.size": 9.5,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.formatter.limits": (-4, 6),
    "legend.frameon": False,
    "savefig.transparent": True,
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], GREY),
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
}


@contextmanager
def house_style() -> Iterator[None]:
    """The browser draws the text, so letters that Matplotlib's fonts lack do not matter."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def chart(x: str, y: str) -> Any:
    axes = Figure(HALF, layout="constrained").subplots()
    axes.set(xlabel=caption(x), ylabel=caption(y))
    return axes


def canvas(width: float, height: float) -> Any:
    """Blank axes whose unit is the inch."""
    axes = Figure((width, height)).add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    return axes


def caption(text: str) -> str:
    return textwrap.fill(printable(" ".join(text.split())), 44, max_lines=2, placeholder="…")


def loss_axis(axes: Any, losses: Sequence[float] | np.ndarray) -> None:
    """Logarithmic where that shows more, with a place for a loss of exactly 0."""
    positive = [loss for loss in losses if loss > 0]
    if not positive or max(positive) < 20 * min(positive):
        return
    if len(positive) == len(losses):
        axes.set_yscale("log")
    else:
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(min(positive))))
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
    axes.minorticks_off()


def inline(svg: str, description: str, style: str = "") -> Markup:
    """An SVG file as an element, without the addresses that a file of its own needs."""
    opening, _, body = svg[svg.index("<svg") :].partition(">")
    shape = " ".join(re.findall(r'(?:width|height|viewBox)="[^"]*"', opening))
    body = re.sub(r'(?s)<metadata>.*?</metadata>|(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", body)
    label = Markup('role="img" aria-label="{}" style="{}"').format(description, style)
    return Markup(f"<svg {shape} {label}>{body}")


def drawn(axes: Any, description: str) -> Markup:
    svg = io.StringIO()
    axes.figure.savefig(svg, format="svg")
    return inline(svg.getvalue(), description)
