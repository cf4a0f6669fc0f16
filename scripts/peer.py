"""Operon, the peer. Its defaults are weak, so it gets settings tuned in its favour."""

from typing import Any

_UNLIMITED = {"n_threads": 1, "generations": 10**9, "max_evaluations": 10**15}
_BY_ERROR = {"model_selection_criterion": "mean_squared_error"}
OPERON = {
    "general": {
        **_BY_ERROR,
        "objectives": ["nmse", "length"],
        "optimizer_iterations": 5,
        "max_length": 30,
        "population_size": 500,
        "epsilon": 1e-9,
        "allowed_symbols": "add,sub,mul,div,sin,cos,exp,log,sqrt,square,tanh,asin,"
        "constant,variable",
    },
    "cubics": {
        **_BY_ERROR,
        "objectives": ["mse", "length"],
        "optimizer_iterations": 10,
        "max_length": 20,
        "population_size": 200,
    },
    "breeding": {"objectives": ["mae"], "optimizer_iterations": 0},
}


def operon(tuning: str, **settings: Any) -> Any:
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(**{**_UNLIMITED, **OPERON[tuning], **settings})
