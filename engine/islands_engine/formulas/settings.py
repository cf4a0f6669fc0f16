"""The settings for formulas, and the recipes that preset them."""

from typing import Annotated, Any, Literal

import msgspec

from islands_engine.setting import Odds, about

Number = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    operators: Annotated[tuple[str, ...], about("what formulas are made of")] = (
        *("add", "sub", "mul", "div", "square", "sqrt", "pow", "exp", "log"),
        *("sin", "cos", "tanh", "arcsin", "arctan", "abs"),
    )
    max_size: Annotated[int, about("the most operators, names and numbers", 1, 2047)] = 128
    max_depth: Annotated[int, about("the most levels in its tree; 0 for any", 0, 340)] = 0
    max_constants: Annotated[
        int, about("the most numbers, whole exponents aside; -1 for any", -1, 2047)
    ] = -1
    costs: Annotated[
        tuple[str, ...], about("what counts for more or less than 1 against max_size, as sin=3")
    ] = ()
    never_inside: Annotated[
        tuple[str, ...], about("pairs OUTER:INNER that may not nest, as sin:cos")
    ] = ()
    form: Annotated[str, about("an outer form whose parts evolve, as exp(-f(t))*g(x, y)")] = ""
    rising: Annotated[tuple[str, ...], about("inputs along which it must never fall")] = ()
    falling: Annotated[tuple[str, ...], about("inputs along which it must never rise")] = ()
    constants_have_units: Annotated[
        bool, about("with --units, whether a constant may make up for missing units")
    ] = True
    loss: Annotated[
        str,
        about(
            "squared, absolute, total-absolute, huber, relative, logarithmic, logistic or your own"
        ),
    ] = "squared"
    huber_delta: Annotated[
        Number, about("the error past which huber is linear; 0 for 2% of the target's spread")
    ] = 0
    solved_below: Annotated[
        float, about("the loss that solves it; 0 for right on every row, to rounding", 0)
    ] = 0
    fit: Annotated[bool, about("scale, fit, prune and simplify every formula")] = True

    growth: Annotated[
        Literal["ramped", "full", "grow", "taper"],
        about("the shape of random trees; in `taper`, operators thin out with depth"),
    ] = "ramped"
    first_depth: Annotated[int, about("the greatest depth of a random tree", 1, 30)] = 5
    prune_depth: Annotated[
        int, about("a child's operator at this depth becomes a leaf; 0 for never", 0, 255)
    ] = 0
    constants: Annotated[
        tuple[Number, ...], about("the constants of random trees; if none, they are drawn")
    ] = ()
    constant_range: Annotated[Number, about("drawn constants lie within this of zero")] = 5

    random_odds: Annotated[Odds, about("fresh formula: a random tree")] = 1
    sum_odds: Annotated[Odds, about("fresh formula: a sum of terms, or a function of one")] = 4
    product_odds: Annotated[Odds, about("fresh formula: a product of powers")] = 3
    ratio_odds: Annotated[Odds, about("fresh formula: a ratio of two sums")] = 2

    crossover_odds: Annotated[Odds, about("child: a subtree, mostly an operator, from a mate")] = 2
    swap_odds: Annotated[Odds, about("child: one of two from swapping any two subtrees")] = 0
    subtree_odds: Annotated[Odds, about("child: a random tree in place of a subtree")] = 1
    stray_odds: Annotated[Odds, about("child: the same, of a random member, not a winner")] = 0
    point_odds: Annotated[Odds, about("child: one node replaced")] = 2
    constant_odds: Annotated[Odds, about("child: one constant changed")] = 1
    hoist_odds: Annotated[Odds, about("child: a subtree replaced by a part of itself")] = 2.5
    copy_odds: Annotated[Odds, about("child: a copy")] = 0
    graft_odds: Annotated[
        Odds, about("child: the term that helps most, added or multiplied in")
    ] = 6
    replace_odds: Annotated[Odds, about("child: the term that best replaces a subtree")] = 5
    regrow_odds: Annotated[Odds, about("child: a subtree found anew by regression")] = 5
    powers_odds: Annotated[Odds, about("child: a subtree times fitted powers of the inputs")] = 2
    loosen_odds: Annotated[Odds, about("child: every coefficient and exponent set free")] = 1


_UNGUIDED = dict.fromkeys(
    (f"{name}_odds" for name in "sum product ratio graft replace regrow powers loosen".split()), 0
)
_TEXTBOOK = {
    **_UNGUIDED,
    **dict.fromkeys(("point_odds", "constant_odds", "hoist_odds"), 0),
    "scheme": "population",
    "restart_after": 0,
    "loss": "total-absolute",
    "fit": False,
    "first_epoch": 2e5,
}
RECIPES: dict[str, dict[str, Any]] = {
    "pools": {
        "batch": 16,
        # Wide pools and no tournament: a right part is often in a formula that fits poorly.
        "pool_size": 512,
        "tournament": 1,
        "promising_score": 0.4,
        # Most laws are reached from a record holder.
        "work_shares": (3, 3, 1, 1),
        "promising_parents": (6, 2, 1, 1),
        "crown_margin": 0.1,
        "first_epoch": 2.4e5,
        "epoch_growth": 1.021,
        "restart_after": 5e7,
        "recall_every": 4,
        # A large exact formula may be an approximation, or have a much smaller form.
        "patience_per_size": 1e6,
        "trusted_size": 18,
        "most_patience": 7e6,
    },
    "classic": {
        **_TEXTBOOK,
        "operators": ("add", "sub", "mul", "pdiv"),
        "constants": (1, 2, 3, 4, 5),
        "first_depth": 6,
        "prune_depth": 6,
        "solved_below": 0.01,
        "tournament": 2,
        "elite": 0.19,
        "crossover_odds": 80,
        "subtree_odds": 0,
        "stray_odds": 1,
    },
    "mutant": {
        **_TEXTBOOK,
        "operators": ("add", "sub", "mul"),
        "growth": "taper",
        "first_depth": 30,
        "max_size": 255,
        "solved_below": 0.1,
        "tournament": 7,
        "distinct": False,
        "crossover_odds": 0,
        "subtree_odds": 50,
        "swap_odds": 25,
        "copy_odds": 25,
    },
    "random": {**_UNGUIDED, "scheme": "random", "restart_after": 0, "fit": False, "batch": 1024},
}
