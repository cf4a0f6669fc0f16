"""The formulas that a run may consider: their names, operators, constraints and units."""

import functools
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.cases import MAX_COLUMNS, TARGET
from islands_engine.formulas.evaluation.custom import (
    describe_own,
    own_code,
    own_operator,
    setup_for,
    unknown_operator,
)
from islands_engine.formulas.evaluation.tape import PLAIN, desk
from islands_engine.formulas.model.constraints import (
    BREACHES,
    TURNS,
    constrain,
    enforce,
    inspect,
    make_probes,
    make_room_for,
)
from islands_engine.formulas.model.dimensions import Dimensions
from islands_engine.formulas.model.grammar import VARIATIONS, make_grammar, printable
from islands_engine.formulas.model.guesses import loosen
from islands_engine.formulas.model.template import (
    Form,
    fold_exponents,
    parts_of,
    unmarked,
    within_parts,
)
from islands_engine.formulas.model.validation import FLAWS, flaw_of
from islands_engine.formulas.objectives.losses import LOSS_CODES, LOSSES, Loss
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import (
    Expression,
    Own,
    call,
    constant,
    from_tree,
    size,
    to_tree,
)
from islands_engine.formulas.tree.nodes import CONSTANT, MAX_NODES, ROOM
from islands_engine.formulas.tree.operators import CODE_COUNT, CODES, CUBE, OWN_LOSS, POW, Operator
from islands_engine.formulas.tree.parsing import read
from islands_engine.formulas.tree.printing import infix
from islands_engine.problem import Code
from islands_engine.programs import Programs, words

_NO_PROBES = np.empty((2, 0))


class Space:
    """Without the user's code it can still check and print, which is all that viewers need."""

    variations = VARIATIONS

    def __init__(self, data: Mapping[str, Any], settings: Settings, code: Code) -> None:
        msgspec.convert(data.get("target", ""), str)  # the data may come from a file
        self.variables = msgspec.convert(data.get("variables", {}), dict[str, str])
        self.settings = settings
        self.names, theirs = list(self.variables), data.get("code", {})
        if not 0 < len(self.names) <= MAX_COLUMNS:
            raise InputError(f"a formula has from 1 to {MAX_COLUMNS:,} variables")
        self.has_code = all(name in code for name in theirs)
        self.own = _own_operators(settings, theirs, code)
        self.loss_code, self.loss, own_loss = _loss(settings.loss, theirs, code)
        self.setup = setup_for(self.own, own_loss) if self.has_code else PLAIN
        self.link = CODES.get(self.loss.link)
        self.max_size = settings.max_size
        # A formula that is about to be trimmed may be over the size limit.
        self.width = MAX_NODES if settings.fit or settings.form else settings.max_size | 1
        self.grammar = make_grammar(settings, len(self.names), self.own)
        constrain(self.grammar, settings, self.own)
        if self.link:
            make_room_for(self.link, self.grammar)
        self.dimensions = Dimensions(data["units"], len(self.names)) if "units" in data else None
        if self.dimensions:
            self.dimensions.teach(self.grammar, settings.constants_have_units)
        self.form = None
        if settings.form and self.has_code:
            self.form = Form(settings.form, self.names, self.own)
            self.form.teach(self.grammar)
        self.ways, self.probes = self._ways(), _NO_PROBES
        self.summary = f"Operators: {', '.join(settings.operators)}; size up to {self.max_size}"
        if self.form:
            self._require_possible(self.form)

    def learn(self, table: np.ndarray) -> None:
        """Takes the signs and ranges of the inputs from cases that are laid out."""
        self.grammar["positive"][: len(self.names)] = table[:TARGET].min(axis=1) >= 0
        if self.ways:
            self.probes, self.grammar["constrained"] = make_probes(table, self.ways), True

    def _ways(self) -> dict[int, int]:
        columns = {heading: column for column, heading in enumerate(self.variables.values())}
        columns |= {name: column for column, name in enumerate(self.names)}
        ways: dict[int, int] = {}
        for way, names in ((1, self.settings.rising), (-1, self.settings.falling)):
            for name in names:
                if name not in columns:
                    raise unknown("input", name, columns)
                if ways.setdefault(columns[name], way) != way:
                    raise InputError(f"{name} cannot be both rising and falling; leave it out")
        return ways

    def _require_possible(self, form: Form) -> None:
        """What the form breaks with its parts at their least, no formula can keep."""
        grammar = self.grammar.copy()
        grammar["max_constants"], grammar["constants_have_units"] = MAX_NODES, True
        grammar["never_inside"] &= ~(1 << CONSTANT % CODE_COUNT)
        if breach := inspect(to_tree(form.blank), grammar, _NO_PROBES, desk())[0]:
            raise InputError(f"the form {BREACHES[breach]}")
        if self.settings.max_constants in range(sum(not each for each in form.takes.values())):
            raise InputError("the form has more constants than max_constants")

    @functools.cached_property
    def finished_grammar(self) -> Any:
        grammar = self.grammar.copy()
        grammar["allowed"] = printable(grammar)
        return grammar

    def enforce(self, programs: Programs, high: np.ndarray | None = None) -> int:
        """Fails the scored programs that break a constraint, and returns the work.

        Given the records, it spares those that do not beat them the costliest check.
        """
        if not self.grammar["constrained"]:
            return 0
        high = np.full(self.max_size + 1, -1.0) if high is None else high
        return enforce(programs, self.grammar, self.probes, high, desk(self.setup))

    def inspect(self, tree: np.ndarray) -> tuple[int, float]:
        """The constraint that a finished formula breaks, if any, and its cost."""
        breach, cost = inspect(tree, self.finished_grammar, self.probes, desk(self.setup))
        return breach, cost + bool(self.link)

    def has_form(self, tree: np.ndarray) -> bool:
        """The outer form, if there is one, and no more nodes than a formula can have."""
        return not flaw_of(tree, self.grammar, ROOM)

    def check(self, programs: Programs) -> None:
        for index in range(len(programs.info)):
            if flaw := flaw_of(words(programs, index), self.grammar, self.max_size):
                raise InputError(f"a stored formula {FLAWS[flaw]}")

    def parse(self, text: str) -> np.ndarray:
        expression = read(text, self.names, self.own)  # first, so that errors quote it as typed
        if self.settings.fit:
            expression = loosen(text, self.names, self.own)
        expression = fold_exponents(expression) if self.dimensions or self.form else expression
        if expression.code == self.link:
            expression = expression.children[0]
        if self.form and not self.has_form(to_tree(expression := self.form.mark(expression))):
            raise InputError(f"the guess does not have the form {self.form.text}")
        expression = within_parts(expression, self._permitted)
        if (nodes := size(expression) + bool(self.link)) > self.max_size:
            raise InputError(f"the guess has size {nodes}, over the limit of {self.max_size}")
        # Whether it rises or falls is known only once it has been fitted.
        if (breach := self.inspect(tree := to_tree(expression))[0]) not in (0, TURNS):
            raise InputError(f"the guess {BREACHES[breach]}")
        return tree

    def _permitted(self, node: Expression) -> Expression:
        allowed = printable(self.grammar)
        if node.code == POW and node.children[1] == constant(3) and allowed >> CUBE & 1:
            node = call(CUBE, node.children[0])
        if node.children and not allowed >> node.code & 1:
            name = node.operator.name
            raise InputError(f"the guess uses {name}, which is not among the operators")
        return node.over([self._permitted(child) for child in node.children])

    def text(self, words: np.ndarray) -> str:
        return self._text(from_tree(words, self.own))

    def _text(self, expression: Expression) -> str:
        expression = unmarked(expression) if self.settings.form else expression
        return infix(call(self.link, expression) if self.link else expression, self.names)

    def describe(self, tree: np.ndarray) -> dict[str, Any]:
        """A finished formula's entries in its row of the front, but for the loss."""
        expression = from_tree(tree, self.own)
        row: dict[str, Any] = {
            "program": self._text(expression),
            "size": size(expression) + bool(self.link),
        }
        if self.settings.costs:
            row["cost"] = self.inspect(tree)[1]
        if self.form:
            texts = [infix(part, self.names) for part in parts_of(expression)]
            row["parts"] = dict(zip(self.form.takes, texts, strict=True))
        return row

    @property
    def facts(self) -> dict[str, Any]:
        return {"own_operators": describe_own(self.own)} if self.own else {}


def _own_operators(settings: Settings, theirs: Mapping[str, Any], code: Code) -> Own:
    """Without its code, an operator may take one argument or two."""
    own: dict[int, Operator] = {}
    for place, name in enumerate(dict.fromkeys(n for n in settings.operators if n in theirs)):
        operators = [unknown_operator(name, arity) for arity in (1, 2)]
        if name in code:
            operators = [own_operator(name, code[name], str(theirs[name]))]
        own |= {own_code(place, operator.arity): operator for operator in operators}
    return own


def _loss(name: str, theirs: Mapping[str, Any], code: Code) -> tuple[int, Loss, Operator | None]:
    """Its code and its record, and the user's function if it is that."""
    if name not in theirs:
        if name not in LOSS_CODES:
            raise unknown("loss", name, LOSS_CODES)
        return LOSS_CODES[name], LOSSES[LOSS_CODES[name]], None
    function = unknown_operator(name, 2)
    if name in code and (function := own_operator(name, code[name], str(theirs[name]))).arity != 2:
        raise InputError(f"your loss {name} must take a prediction and a target")
    return OWN_LOSS, Loss(name, function.value), function
