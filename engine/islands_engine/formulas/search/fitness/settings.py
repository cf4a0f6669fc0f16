"""The settings are those of formulas. Work is counted in calls of the fitness."""

from typing import Any

from islands_engine.formulas.settings import Settings

__all__ = ["RECIPES", "Settings"]

_COMMON = {
    "operators": (
        *("add", "sub", "mul", "div", "square", "sqrt", "exp", "log"),
        *("sin", "cos", "tanh", "abs"),
    ),
    "max_size": 40,
    "first_depth": 3,
    # These variations are guided by a table.
    **{f"{name}_odds": 0 for name in ("product", "ratio", "replace", "regrow", "powers")},
    "batch": 16,
    "first_epoch": 2,
    "epoch_growth": 1.05,
    "longest_epoch": 4000,
    "silence": 3600,  # one call may take minutes
}
RECIPES: dict[str, dict[str, Any]] = {
    "pools": {
        **_COMMON,
        "pool_size": 64,
        "feed": 16,
        # A score falls by 2% for each factor of e in the loss.
        "promising_score": 0.98,
        "academy_score": 0.9,
        "crown_margin": 0.002,
        "restart_after": 4000,
        "recall_every": 4,
        "patience_per_size": 1000,
    },
    "random": {**_COMMON, "scheme": "random", "restart_after": 0},
}
