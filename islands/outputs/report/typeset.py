"""A formula as outlines, which look the same whatever fonts the reader has."""

import io
import re

import matplotlib
from markupsafe import Markup
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image

from islands.outputs.formulas.formula import Formula
from islands.outputs.report.drawing import BLUE, GREY, INK, PALE, canvas, drawn, inline
from islands.outputs.terminal.summary import DIGITS
from islands_engine.formulas.tree.expression import Expression
from islands_engine.formulas.tree.nodes import CONSTANT
from islands_engine.formulas.tree.printing import label

_POINTS = 18
_LAST_LETTER = "\u052f"  # Matplotlib's fonts end with Cyrillic
_DEEPEST = 12  # levels of brackets; its parser recurses
_SIGNS = {"*": "×", "-": "−", "/": "÷", "square": "( )²", "sqrt": "√"}
_LETTER, _GAP, _LEVEL = 0.085, 0.34, 0.52  # inches


def equation(formula: Formula) -> list[Markup]:
    """One picture for each term, so that a long sum wraps. Empty if it cannot be typeset."""
    text = formula.equation(DIGITS).replace(r"\frac", r"\dfrac")
    cuts, depth = [0], 0
    for token in re.finditer(r"\\left|\\right|[{}]| [-+] ", text):
        depth += (token[0] in ("{", r"\left")) - (token[0] in ("}", r"\right"))
        cuts += [token.start()] * (depth == 0 and token[0].startswith(" "))
        if depth > _DEEPEST:
            return []
    if max(text) > _LAST_LETTER:
        return []
    return [_picture(text[start:end]) for start, end in zip(cuts, [*cuts[1:], None], strict=True)]


def _picture(latex: str) -> Markup:
    svg, font = io.StringIO(), FontProperties(size=_POINTS)
    spaced = latex[:2] + r"\;" + latex[2:] if latex.startswith(" ") else latex
    with matplotlib.rc_context({"svg.fonttype": "path", "text.parse_math": True}):
        depth = math_to_image(rf"${spaced}\,$", svg, font, format="svg", color=INK)
    return inline(svg.getvalue(), latex.strip(), f"vertical-align:{-depth:.1f}pt")


def tree(formula: Formula) -> Markup:
    """Each subtree has a strip of its own, and an operator stands midway above its arguments."""
    names = formula.short_names()
    nodes: list[tuple[float, int, str, bool]] = []
    edges: list[tuple[float, float, int]] = []

    def place(node: Expression, left: float, level: int) -> tuple[float, float]:
        text = _text(node, names)
        own, right, middles = _GAP + _LETTER * len(text), left, []
        for child in node.children:
            middle, right = place(child, right, level + 1)
            middles.append(middle)
        x = sum(middles) / len(middles) if middles else left + own / 2
        nodes.append((x, level, text, bool(middles)))
        edges.extend((x, middle, level) for middle in middles)
        return x, max(right, left + own)

    width = place(formula.expression, _GAP, 0)[1] + _GAP
    levels = max(level for _, level, _, _ in nodes) + 1
    axes = canvas(width, levels * _LEVEL)
    axes.set_ylim(levels - 0.5, -0.5)
    for above, below, level in edges:
        axes.plot([above, below], [level, level + 1], color=GREY, linewidth=0.8)
    for x, level, text, is_operator in nodes:
        fill, edge, ink = (BLUE, BLUE, "white") if is_operator else (PALE, GREY, INK)
        box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": edge, "linewidth": 0.6}
        axes.text(x, level, text, ha="center", va="center", color=ink, bbox=box)
    return drawn(axes, "The formula as a tree")


def _text(node: Expression, names: list[str]) -> str:
    text = label(node, names)
    if node.children:
        return _SIGNS.get(text, text.replace("pow", "^"))
    if node.code == CONSTANT:
        return "π" if text == "pi" else f"{node.value:.4g}".replace("-", "−")
    return text if len(text) < 24 else f"{text[:22]}…"
