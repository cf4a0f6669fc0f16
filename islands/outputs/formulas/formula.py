"""A formula from a result, read back from its text to be evaluated or exported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.custom import is_unknown, read_custom, switches_for
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.tree.expression import NO_CUSTOM, Custom, walk
from islands_engine.formulas.tree.latex import latex, symbols
from islands_engine.formulas.tree.nodes import VARIABLE
from islands_engine.formulas.tree.parsing import parse, read, variable_names
from islands_engine.headings import without_units
from islands_engine.jit.intrinsics import aligned
from islands_engine.jit.lanes import WIDTH
from islands_engine.problem import Code

_CACHED_CELLS = 1 << 16  # of the inputs, copied at a time


class Formula:
    def __init__(
        self,
        program: str,
        variables: Mapping[str, str],
        target: str = "y",
        custom: Custom = NO_CUSTOM,
    ) -> None:
        """`variables` gives the heading of each input by its name, in the table's order."""
        self.program, self.variables, self.target = program, dict(variables), target
        self.names, self.custom = list(variables), custom
        if not self.names or variable_names(self.names) != self.names:
            raise InputError("the result's variables are not a formula's names")
        self.expression = read(program, self.names, custom)
        self.used = sorted({int(n.value) for n in walk(self.expression) if n.code == VARIABLE})

    @classmethod
    def of(
        cls, result: Mapping[str, Any], row: Mapping[str, Any], code: Code | None = None
    ) -> "Formula":
        """An operator of the user's that is no formula has values only if `code` holds it."""
        custom = read_custom(result.get("own_operators", {}), code or {}, result.get("code", {}))
        return cls(row["program"], result["variables"], result["target"], custom)

    def values(self, columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
        """`columns` are the inputs that it uses, in the order of `used`."""
        custom = {node.code: node.custom for node in walk(self.expression) if node.custom}
        for operator in filter(is_unknown, custom.values()):
            raise InputError(
                f"the formula needs your function {operator.name!r}; name the file that defines it"
                " with --code FILE.py"
            )
        tree = parse(self.program, [self.names[place] for place in self.used], self.custom)
        height = max(len(columns), 1)
        step = -(-min(rows + 1, _CACHED_CELLS // height) // WIDTH) * WIDTH
        block, values = aligned(height, step), np.empty(rows)
        for start in range(0, rows, step):
            count = min(step, rows - start)
            for copy, column in zip(block, columns, strict=False):
                copy[:count] = column[start : start + count]
            values[start : start + count] = values_on(tree, block, switches_for(custom))[:count]
        return values

    def latex(self, digits: int | None = None) -> str:
        return latex(self.expression, symbols(self.names), digits)

    def short_names(self) -> list[str]:
        """Of the inputs and then the target: `t` for `t (s)`, unless the units tell two apart."""
        bare = [without_units(heading) for heading in [*self.variables.values(), self.target]]
        return variable_names(bare if len(set(bare)) == len(bare) else [*self.names, self.target])

    def equation(self, digits: int | None = None) -> str:
        """As `latex` with short names, after the target and an equals sign."""
        *inputs, target = symbols(self.short_names())
        return f"{target} = {latex(self.expression, inputs, digits)}"
