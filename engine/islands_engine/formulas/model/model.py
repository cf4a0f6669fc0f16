"""A model: the formulas that a run may consider. It has a template, constraints and units."""

import functools
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.cases import MAX_COLUMNS, TARGET
from islands_engine.formulas.evaluation.custom import (
    custom_code,
    custom_operator,
    describe_custom,
    switches_for,
    unknown_operator,
)
from islands_engine.formulas.evaluation.tape import BUILT_IN_ONLY, Tape, tape_for
from islands_engine.formulas.model.constraints import (
    BREACHES,
    TURNS,
    constrain,
    enforce,
    inspect,
    make_probes,
)
from islands_engine.formulas.model.dimensions import Dimensions
from islands_engine.formulas.model.grammar import VARIATIONS, Grammar, make_grammar, printable
from islands_engine.formulas.model.parameters import as_guess, fix_round_numbers
from islands_engine.formulas.model.template import Template, fold_exponents, within_parts
from islands_engine.formulas.model.validation import FLAWS, flaw_of
from islands_engine.formulas.objectives.losses import LOSS_CODES, LOSSES, Loss
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import (
    Custom,
    Expression,
    call,
    fixed,
    from_tree,
    parts_of,
    size,
    to_tree,
    unmarked,
)
from islands_engine.formulas.tree.nodes import CONSTANT, MAX_NODES
from islands_engine.formulas.tree.operators import (
    CODE_COUNT,
    CODES,
    CUBE,
    CUSTOM_LOSS,
    PART,
    POW,
    UNWRITTEN,
    Operator,
)
from islands_engine.formulas.tree.parsing import read
from islands_engine.formulas.tree.printing import infix
from islands_engine.problem import Code
from islands_engine.programs import Programs, words

_NO_PROBES = np.empty((2, 0))


class Model:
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
        self.custom = _custom_operators(settings, theirs, code)
        self.loss_code, self.loss, custom_loss = _loss(settings.loss, theirs, code)
        self.switches = switches_for(self.custom, custom_loss) if self.has_code else BUILT_IN_ONLY
        self.max_size = settings.max_size
        self.grammar = make_grammar(settings, len(self.names), self.custom)
        constrain(self.grammar, settings, self.custom)
        self.template = self._template()
        # A formula that is about to be trimmed may be over the size limit.
        is_roomy = settings.fit or settings.form or self.loss.link
        self.width = int(self.grammar["max_nodes"]) if is_roomy else settings.max_size | 1
        self.dimensions = Dimensions(data["units"], len(self.names)) if "units" in data else None
        if self.dimensions:
            self.dimensions.teach(self.grammar, settings.constants_have_units, self.template)
        self.ways, self.probes = self._ways(), _NO_PROBES
        self.summary = f"Operators: {', '.join(settings.operators)}; size up to {self.max_size}"
        if self.template:
            self._require_possible(self.template)

    def _template(self) -> Template | None:
        """The user's form, under the link of the loss. A plain search needs none."""
        form, link = self.settings.form, self.loss.link
        if form and not self.has_code:  # it may call their operators, so any marks must pass
            self.grammar["known"] |= UNWRITTEN
            return None
        if not (form or link):
            return None
        columns = len(self.names)
        template = (
            Template.read([form], self.names, self.custom) if form else Template.whole(columns)
        )
        template = template.under(CODES[link]) if link else template
        template.teach(self.grammar)
        self.grammar["has_form"] = bool(form)
        return template

    def tape(self) -> Tape:
        return tape_for(self.switches)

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

    def _require_possible(self, template: Template) -> None:
        """What the template breaks with its parts at their least, no formula can keep."""
        grammar = self.grammar.copy()
        grammar["max_constants"], grammar["constants_have_units"] = MAX_NODES, True
        grammar["never_inside"] &= ~(1 << CONSTANT % CODE_COUNT)
        if breach := inspect(to_tree(template.blank), grammar, _NO_PROBES, tape_for())[0]:
            name = "the form" if self.settings.form else f"{self.loss.link}(...)"
            raise InputError(f"{name} {BREACHES[breach]}")
        if self.settings.max_constants in range(sum(not each for each in template.takes.values())):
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
        return enforce(programs, self.grammar, self.probes, high, self.tape())

    def inspect(self, tree: np.ndarray) -> tuple[int, float]:
        """The constraint that a finished formula breaks, if any, and its cost."""
        return inspect(tree, self.finished_grammar, self.probes, self.tape())

    def has_form(self, tree: np.ndarray) -> bool:
        """The template, if there is one, and no more nodes than a formula can have."""
        return not flaw_of(tree, self.grammar, 2 * MAX_NODES)

    def check(self, programs: Programs) -> None:
        for index in range(len(programs.info)):
            self._require_sound(words(programs, index), self.grammar)

    def _require_sound(self, stored: np.ndarray, grammar: Grammar) -> None:
        if flaw := flaw_of(stored, grammar, self.max_size):
            raise InputError(f"a stored formula {FLAWS[flaw]}")

    def migrate(self, programs: Programs, format: int) -> None:
        """In place. Format 1 told fixed numbers by their values, and left the link unwritten."""
        for index, info in enumerate(programs.info):
            tree = words(programs, index)
            self._require_sound(tree, self._unmarked_grammar)
            fix_round_numbers(tree)
            if self.loss.link:
                inner = from_tree(tree)
                tree = to_tree(
                    call(CODES[self.loss.link], inner if parts_of(inner) else call(PART, inner))
                )
                programs.code[index, : len(tree)] = tree
                info["length"], info["size"] = len(tree), info["size"] + 1

    @functools.cached_property
    def _unmarked_grammar(self) -> Grammar:
        grammar = self.grammar.copy()
        grammar["parts"] = 0
        return grammar

    def parse(self, text: str) -> np.ndarray:
        expression = read(text, self.names, self.custom)
        expression = as_guess(expression) if self.settings.fit else expression
        if self.dimensions or self.settings.form:
            expression = fold_exponents(expression)
        if self.loss.link and expression.code != CODES[self.loss.link]:
            expression = call(CODES[self.loss.link], expression)
        if self.template:
            expression = self.template.mark(expression)
        if (nodes := size(unmarked(expression))) > self.max_size:
            raise InputError(f"the guess has size {nodes}, over the limit of {self.max_size}")
        if self.template and not self.has_form(to_tree(expression)):
            raise InputError(f"the guess does not have the form {self.settings.form}")
        expression = within_parts(expression, self._permitted)
        # Whether it rises or falls is known only once it has been fitted.
        if (breach := self.inspect(tree := to_tree(expression))[0]) not in (0, TURNS):
            raise InputError(f"the guess {BREACHES[breach]}")
        return tree

    def _permitted(self, node: Expression) -> Expression:
        allowed = printable(self.grammar)
        if node.code == POW and node.children[1] == fixed(3) and allowed >> CUBE & 1:
            node = call(CUBE, node.children[0])
        if node.children and not allowed >> node.code & 1:
            name = node.operator.name
            raise InputError(f"the guess uses {name}, which is not among the operators")
        return node.over(map(self._permitted, node.children))

    def text(self, words: np.ndarray) -> str:
        return infix(unmarked(from_tree(words, self.custom)), self.names)

    def describe(self, tree: np.ndarray) -> dict[str, Any]:
        """A finished formula's entries in its row of the front, but for the loss."""
        expression = from_tree(tree, self.custom)
        plain = unmarked(expression)
        row: dict[str, Any] = {"program": infix(plain, self.names), "size": size(plain)}
        if self.settings.costs:
            row["cost"] = self.inspect(tree)[1]
        if self.template and self.settings.form:
            texts = [infix(part, self.names) for part in parts_of(expression)]
            row["parts"] = dict(zip(self.template.takes, texts, strict=True))
        return row

    @property
    def facts(self) -> dict[str, Any]:
        return {"own_operators": describe_custom(self.custom)} if self.custom else {}


def _custom_operators(settings: Settings, theirs: Mapping[str, Any], code: Code) -> Custom:
    """Without its code, an operator may take one argument or two."""
    custom: dict[int, Operator] = {}
    for place, name in enumerate(dict.fromkeys(n for n in settings.operators if n in theirs)):
        operators = [unknown_operator(name, arity) for arity in (1, 2)]
        if name in code:
            operators = [custom_operator(name, code[name], str(theirs[name]))]
        custom |= {custom_code(place, operator.arity): operator for operator in operators}
    return custom


def _loss(name: str, theirs: Mapping[str, Any], code: Code) -> tuple[int, Loss, Operator | None]:
    """Its code and its record, and the user's function if it is that."""
    if name not in theirs:
        if name not in LOSS_CODES:
            raise unknown("loss", name, LOSS_CODES)
        return LOSS_CODES[name], LOSSES[LOSS_CODES[name]], None
    function = unknown_operator(name, 2)
    if (
        name in code
        and (function := custom_operator(name, code[name], str(theirs[name]))).arity != 2
    ):
        raise InputError(f"your loss {name} must take a prediction and a target")
    return CUSTOM_LOSS, Loss(name, function.value), function
