"""Figures of the search itself, which are the same for every kind of program."""

import math
from collections import Counter
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator

from islands.archipelago.state import ID_BITS, Moment
from islands.archipelago.topology import (
    ACADEMY,
    PROMISING,
    RANDOM,
    ROLE_NAMES,
    SUPERSTAR,
    role_of,
    senders,
)
from islands.kinds.base import Stored
from islands.outputs.report.drawing import (
    BLUE,
    GREY,
    HALF,
    PALE,
    RED,
    WHOLE,
    canvas,
    chart,
    drawn,
    loss_axis,
)
from islands_engine.programs import unpack

_PLACES = {
    RANDOM: (0.8, 0.45),
    ACADEMY: (0.8, 2.85),
    PROMISING: (3.9, 0.45),
    SUPERSTAR: (3.9, 2.85),
}
_MOST_TROOPS = 24  # that are drawn
_BEND = 0.1  # keeps apart the two arrows between a pair of pools


def front_chart(front: list[Any], chosen: Any) -> Markup:
    axes = chart("size", "loss")
    sizes, losses = [row.size for row in front], [row.loss for row in front]
    loss_axis(axes, losses)
    axes.plot(sizes, losses, "o-", drawstyle="steps-post", color=BLUE, markersize=4, linewidth=1)
    axes.plot(chosen.size, chosen.loss, "o", markersize=11, color=RED, markerfacecolor="none")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return drawn(axes, "Loss against size")


def history_chart(history: list[Moment]) -> Markup | None:
    moments = [moment for moment in history if math.isfinite(moment.best_loss)]
    if not moments:
        return None
    seconds, losses = [m.seconds for m in moments], [m.best_loss for m in moments]
    left, right = Figure(WHOLE, layout="constrained").subplots(1, 2, sharex=True)
    loss_axis(left, losses)
    if 0 < 100 * seconds[0] < seconds[-1]:
        left.set_xscale("log")
        left.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
        left.minorticks_off()
    line = {"color": BLUE, "marker": "o" * (len(moments) < 30), "markersize": 3}
    left.plot(seconds, losses, drawstyle="steps-post", **line)
    right.plot(seconds, [moment.mean_size for moment in moments], linewidth=0.8, **line)
    left.set(xlabel="seconds of search", ylabel="best loss")
    right.set(xlabel="seconds of search", ylabel="mean size", ylim=(0, None))
    return drawn(left, "Loss and mean size over time")


def migration(stored: Stored) -> Counter[tuple[int, int]]:
    """For pools A and B, how many of B's members were born in A or have a parent that was."""
    settings, flows = stored.checkpoint.plan.settings, Counter[tuple[int, int]]()
    for island, state in enumerate(stored.checkpoint.state.islands):
        info, home = unpack(state.members, stored.problem.width).info, role_of(island, settings)
        for family in np.transpose([info["id"], info["mother"], info["father"]]).tolist():
            origins = {role_of(number >> ID_BITS, settings) for number in family if number >= 0}
            flows.update((origin, home) for origin in origins - {home})
    return flows


def pool_chart(stored: Stored, pools: list[dict[str, Any]]) -> Markup | None:
    if len(pools) < len(_PLACES):
        return None
    axes, boxes = canvas(*HALF), {}
    for role, place in _PLACES.items():
        members = next(pool["members"] for pool in pools if pool["pool"] == ROLE_NAMES[role])
        boxes[role] = _node(
            axes, place, f"{ROLE_NAMES[role]}\n{members:,} members", "round,pad=0.8"
        )
    flows = migration(stored)
    for (origin, home), count in flows.items():
        _arrow(axes, boxes[origin], boxes[home], 0.8 + 3 * math.sqrt(count / max(flows.values())))
        start, step = np.array(_PLACES[origin]), np.subtract(_PLACES[home], _PLACES[origin])
        aside = np.array([step[1], -step[0]]) * (_BEND * 0.46 + 0.16 / np.hypot(*step))
        axes.text(*start + 0.36 * step + aside, f"{count:,}", ha="center", va="center", color=BLUE)
    return drawn(axes, "Migration between the pools")


def troop_chart(stored: Stored) -> Markup | None:
    count = len(stored.checkpoint.state.progress.troops)
    if not 1 < count <= _MOST_TROOPS:
        return None
    axes, centre = canvas(*HALF), np.divide(HALF, 2)
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    places = centre + 1.35 * np.transpose([-np.cos(angles), np.sin(angles)])
    nodes = [_node(axes, at, f"{i + 1}", "circle,pad=0.35") for i, at in enumerate(places)]
    for troop, node in enumerate(nodes):
        for sender in senders(troop, count, stored.checkpoint.plan.settings.topology):
            _arrow(axes, nodes[sender], node, 0.8)
    return drawn(axes, "The routes between troops")


def _node(axes: Any, place: Any, text: str, shape: str) -> Any:
    box = {"boxstyle": shape, "facecolor": PALE, "edgecolor": GREY, "linewidth": 0.7}
    return axes.text(*place, text, ha="center", va="center", bbox=box, linespacing=1.4)


def _arrow(axes: Any, start: Any, end: Any, width: float) -> None:
    arrow = FancyArrowPatch(
        start.get_position(),
        end.get_position(),
        patchA=start.get_bbox_patch(),
        patchB=end.get_bbox_patch(),
        arrowstyle=f"simple,tail_width={width},head_width={4 + 1.5 * width},head_length=7",
        connectionstyle=f"arc3,rad={_BEND}",
        color=BLUE,
        linewidth=0,
        zorder=4,  # after the boxes, whose outlines are only known once they are drawn
    )
    axes.add_patch(arrow)
