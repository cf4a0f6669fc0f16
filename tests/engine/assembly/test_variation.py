import itertools
import re
from random import Random

import numpy as np
import pytest

from islands_engine.assembly.machine.instructions import (
    EFFECTS,
    NAMES,
    OPERANDS,
    READS,
    STRIDE,
    TARGET,
    WRITES,
    decode,
)
from islands_engine.assembly.machine.listing import instruction_text, parse
from islands_engine.assembly.variation import cleanup, editing
from islands_engine.chance import spawn
from islands_engine.jit.kernels import Ints, kernel
from islands_engine.programs import NOBODY, blank, from_words, unmated, words
from tests.engine.assembly import naive


@kernel
def clean(code: Ints, outputs: int) -> int:
    return cleanup.clean(code, outputs)


@kernel
def edit(code: Ints, at: int, word: int) -> int:
    """Removes an instruction if `word` is negative."""
    if word < 0:
        return editing.remove(code, len(code) - 1, at)
    return editing.insert(code, len(code) - 1, at, word, True)


def texts(code):
    return [instruction_text(word) for word in code]


def cleaned(lines, outputs):
    code = parse("\n".join(lines))
    return texts(code[: clean(code, outputs)])


def brood(problem, parents=None, era=0, count=2000):
    children, rng = blank(count, problem.width), np.random.default_rng(era)
    if parents is None:
        problem.generate(children, spawn(era), era)
    else:
        couples = rng.integers(len(parents.info), size=(2, count // 4)).repeat(4, axis=1)
        matings = unmated(count)
        matings["mother"], matings["father"] = couples
        problem.breed(parents, matings, children, spawn(era), era)
    return children


def each(programs):
    return [words(programs, index) for index in range(len(programs.info))]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("MOV R0,#1|MOV R0,#2", "MOV R0,#2"),
        ("MOV R1,#1|ADD R0,#0|MOV R0,R0|LSL R0,#1|END", "LSL R0,#1"),
        ("CMP R0,#1|BLT [12]|ADD R1,#1|ADD R0,#1", "ADD R0,#1"),
        (
            "ADD R2,#1|ADD R0,R1|ADD R1,#1|CMP R1,#9|BLT [0]",
            "ADD R0,R1|ADD R1,#1|CMP R1,#9|BLT [0]",
        ),
        ("MOV R1,#3|STRB R1,[0]", "MOV R1,#3|STRB R1,[0]"),
    ],
)
def test_what_is_cleaned_away(before, after):
    assert cleaned(before.split("|"), outputs=1) == after.split("|")


def test_cleaning_changes_nothing_that_is_asked_for():
    random, shrunk = Random(0), 0
    for _ in range(5000):
        lines, inputs = naive.random_lines(random, astray=0), naive.random_inputs(random)
        registers, memory, _, error = naive.run(lines, *inputs, 100)
        if not error:
            fewer = cleaned(lines, outputs=0b11)
            after = naive.run(fewer, *inputs, 100)
            assert (after[0][:2], after[1], after[3]) == (registers[:2], memory, None), lines
            shrunk += len(fewer) < len(lines)
    assert shrunk > 1000


def test_adding_and_removing_keep_branches_pointing_where_they_did():
    random, idle = Random(1), parse("MOV R5,R5")[0]
    for _ in range(1000):
        lines, inputs = naive.random_lines(random, astray=0), naive.random_inputs(random)
        code, at = parse("\n".join([*lines, "END", "END"])), random.randint(0, len(lines))
        longer = texts(code[: edit(code[:-1], at, idle)])
        before = naive.run(lines, *inputs, 50)
        if before[3] != "cycles":
            after = naive.run(longer, *inputs, 100)
            assert (after[:2], after[3]) == (before[:2], before[3])
        assert texts(code[: edit(code, at, -1)]) == lines


@pytest.mark.parametrize("exercise", ["count-8", "sum"])
def test_fresh_programs_have_no_idle_branch_and_no_wasted_write(exercise):
    for code in each(brood(naive.problem_for(exercise))):
        parts = [decode(word) for word in code.tolist()]
        for at, (operation, _, _, number) in enumerate(parts):
            assert OPERANDS[operation] != TARGET or number != STRIDE * (at + 1)
        for (earlier, written, _, _), (later, first, second, _) in itertools.pairwise(parts):
            overwrites = EFFECTS[earlier] & WRITES and EFFECTS[later] & (READS | WRITES) == WRITES
            assert not (overwrites and first == written != second), texts(code)


@pytest.mark.parametrize(
    ("limits", "settings"),
    [
        ({}, {}),
        ({}, {"max_size": 1}),
        ({}, {"max_size": 4, "again": 0.9, "largest_constant": 0}),
        ({"registers": 1, "instructions": ["BNE"]}, {}),
        ({"registers": 2, "instructions": ["END"]}, {}),
        ({"registers": 2}, {"operators": ("sub", "cmp", "blt", "strb"), "largest_constant": 9}),
    ],
)
@pytest.mark.parametrize("cases", [1, 2])
def test_children_are_valid_and_keep_every_limit(limits, settings, cases):
    cases = [{"given": {"R0": n}, "leave": {"R0": 999, "memory": {300: [n]}}} for n in range(cases)]
    problem = naive.problem_for({"cases": cases, **limits}, **settings)
    programs = None
    for era in range(6):
        problem.check(programs := brood(problem, programs, era, count=400))
        parts = [decode(word) for code in each(programs) for word in code.tolist()]
        numbers = [part[3] for part in parts if OPERANDS[part[0]] != TARGET]
        assert max(numbers, default=0) <= settings.get("largest_constant", 65535)


MOTHER = ["STRB R0,[1]", "STRB R0,[2]", "STRB R0,[3]"]
FATHER = ["STR R1,[5]", "STR R1,[7]"]


def children_by(variation):
    odds = tuple(int(name == variation) for name in "replace operands add remove crossover".split())
    problem = naive.problem_for("count-8", variation_odds=odds, again=0)
    parents = from_words([parse("\n".join(lines)) for lines in (MOTHER, FATHER)], problem.width)
    children, matings = blank(3000, problem.width), unmated(3000)
    matings["mother"], matings["father"] = 0, 1
    problem.breed(parents, matings, children, spawn(0), 0)
    assert {problem.variations[index] for index in children.info["variation"]} == {variation}
    assert set(matings["father"]) == {1 if variation == "crossover" else NOBODY}
    return {tuple(texts(code)) for code in each(children)}


def test_replacing_changes_one_instruction_and_revising_only_its_operands():
    for variation, names in ("replace", set(NAMES.values())), ("operands", {"STRB"}):
        children = children_by(variation)
        assert {sum(map(str.__ne__, child, MOTHER)) for child in children} <= {0, 1}
        assert {len(child) for child in children} == {3} and len(children) > 50
        assert {line.split()[0] for child in children for line in child} <= names
        assert variation == "operands" or any("ADD" in "".join(child) for child in children)


def test_adding_keeps_the_rest_and_only_a_branch_brings_company():
    children = children_by("add")
    for child in children:
        remaining = iter(child)
        assert all(line in remaining for line in MOTHER)
        assert len(child) == 4 or re.search(r"CMP.*\|B(EQ|NE|LT|LE|GT|GE)", "|".join(child))
    assert {len(child) for child in children} == {4, 5, 6}


def test_removing_and_crossing_make_all_that_they_should_and_nothing_else():
    assert children_by("remove") == set(itertools.combinations(MOTHER, 2))
    crosses = {(*MOTHER[:head], *FATHER[cut:]) for head in range(4) for cut in range(3)} - {()}
    assert {child for child in children_by("crossover") if len(child) > 1} == {
        child for child in crosses if len(child) > 1
    }
