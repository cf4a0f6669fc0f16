"""Whatever text the readers get, they refuse it or give a sound program that prints."""

import numpy as np

from islands_engine.assembly.machine import listing
from islands_engine.assembly.machine.instructions import INSTRUCTIONS, is_instruction
from islands_engine.errors import InputError
from islands_engine.formulas.model.parameters import as_guess
from islands_engine.formulas.tree.expression import from_tree, to_tree
from islands_engine.formulas.tree.parsing import parse
from islands_engine.formulas.tree.printing import infix
from tests.engine.formulas.naive import is_sound
from tests.fuzzing import mutate_text, seeds

ODD = [*"\0\t\r\n\x0c\x1b\x85\xa0\ufeff\u2028\udc80٣²ßθ−'\"\\", "9" * 30, "9" * 5000, "a" * 5000]
NAMES = ["x", "y", "θ"]
FORMULAS = ["2.5*x**3 - sin(y)/(1 + θ^2)", "-x + 1e-3*pow(y, -2)", "(+ (* 2 x) (- y) (sqrt 1.0))"]
FORMULA_PIECES = [
    *"()+-*/^,.xy 012e_j[]{}:=<#",
    *["**", "pi", "nan", "inf", "1e999", "0x1f", "1_0", "True", "...", "lambda ", " if ", "abs("],
    *["(" * 300, "-" * 3000, "+x" * 200, "**x" * 400, "(- " * 400, "0x" + "f" * 5000, "f'{x}'"],
]
LISTING = "0 : {} R0,#5 ; five\n{} R1,[R0]\n{} [0]\n{} R2,R3\n{}\n"
LISTING_PIECES = [*",#[]():;- R0189", "0x", "65535", "65536", "(#4)", "R" * 150, *INSTRUCTIONS]


def fuzz(count, draw, read, verify):
    faults, accepted = [], 0
    for seed, rng in seeds(count):
        text = draw(rng)
        try:
            try:
                words = read(text)
            except InputError as error:
                assert len(str(error)) < 1000, f"a long message: {error!s:.40}"
                continue
            verify(words)
            accepted += 1
        except Exception as error:
            faults.append(f"{seed}: {text!r:.60}: {error!r:.100}")
    assert not faults, "\n".join(faults[:20])
    assert accepted > count / 100


def test_the_formula_reader():
    def draw(rng):
        return mutate_text(rng.choice(FORMULAS), FORMULA_PIECES + ODD, rng)

    def read(text):
        tree = parse(text, NAMES)
        assert is_sound(to_tree(as_guess(from_tree(tree))), len(NAMES))
        return tree

    def verify(tree):
        assert is_sound(tree, len(NAMES))
        printed = infix(from_tree(tree), NAMES)
        assert infix(from_tree(parse(printed, NAMES)), NAMES) == printed

    fuzz(2000, draw, read, verify)


def test_the_listing_reader():
    lines = []
    for name in INSTRUCTIONS:
        for form in LISTING.splitlines():
            try:
                listing.parse(form.format(name))
                lines.append(form.format(name))
            except InputError:
                continue

    def draw(rng):
        return mutate_text("\n".join(rng.choices(lines, k=2)), LISTING_PIECES + ODD, rng)

    def verify(words):
        assert all(map(is_instruction, words.tolist()))
        assert np.array_equal(listing.parse(listing.listing(words)), words)

    fuzz(4000, draw, listing.parse, verify)
