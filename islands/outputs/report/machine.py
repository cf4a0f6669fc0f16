"""What machine code leaves in memory, at each record."""

from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from islands.kinds.base import Entries, Stored
from islands.outputs.report.drawing import BLUE, RED
from islands.outputs.terminal.memory import left_by
from islands_engine.assembly.exercise import as_exercise
from islands_engine.programs import unpack

BLOCKS = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
_STILL_WANTED = "#c9d2df"
_MOST_LISTED = 25_000  # instructions of record holders, the latest first


def parts(row: Entries, stored: Stored) -> dict[str, Any]:
    problem, wanted = stored.problem, as_exercise(stored.spec.data).cases[0]["wanted_memory"]
    holders = [
        problem.answer(unpack(holder.program, problem.width)).front[0]
        for holder in stored.checkpoint.state.holders
    ]
    later = np.cumsum([holder["size"] for holder in reversed(holders)])[::-1]
    return {
        "memory": _memory(row, wanted),
        "memories": [_memory(holder, wanted) for holder in holders],
        "listed": (later <= _MOST_LISTED).tolist(),
    }


def _memory(row: Entries, wanted: np.ndarray) -> Markup | str:
    return _picture(row, wanted) if "picture" in row else "\n".join(left_by(row))


def _picture(row: Entries, wanted: np.ndarray) -> Markup:
    width, left = row["picture"], np.array(row["memory"], int)
    wanted, height = wanted[: len(left)], max(-(-len(left) // width), 1)
    layers = {
        BLUE: (left == wanted) & (left > 0),
        RED: (left != wanted) & (left > 0),
        _STILL_WANTED: (left == 0) & (wanted > 0),
    }
    paths = [
        f'<path fill="{fill}" d="{_squares(cells, width)}"/>' for fill, cells in layers.items()
    ]
    return Markup(
        '<svg class="picture" role="img" aria-label="Memory as a picture"'
        f' viewBox="0 0 {width} {height}">{"".join(paths)}</svg>'
    )


def _squares(cells: np.ndarray, width: int) -> str:
    return "".join(f"M{at % width} {at // width}h1v1h-1z" for at in np.flatnonzero(cells))
