"""Checks words that came from a file, before any other kernel trusts them."""

import numpy as np

from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.tree.nodes import (
    MAX_DEPTH,
    REFERENCE,
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    depth_of,
    index_of,
    is_parameter,
    leaf,
    push,
    size_of,
    start_of,
)
from islands_engine.formulas.tree.operators import BINARY, CODE_COUNT, FIXED, JOIN, PART
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import helper, kernel

SOUND, MALFORMED, OUT_OF_FORM, TOO_LARGE = range(4)
FLAWS = {
    MALFORMED: "is malformed",
    OUT_OF_FORM: "does not have the outer form",
    TOO_LARGE: "is over the size limit",
}


@helper
def _is_formula(tree: Tree, grammar: Grammar) -> bool:
    """Whether the words are one formula of known operators, with every field right."""
    rebuilt, height, parts = scratch(len(tree), np.int64), 0, 0
    for index in range(len(tree)):
        node, code = tree[index], code_of(tree[index])
        # That a reference is one of the template's own is checked with the form.
        count = grammar.columns if code == VARIABLE else parts if code == REFERENCE else 2**16
        if is_parameter(node) or (
            code >= REFERENCE and index_of(node) < count and node == leaf(code, index_of(node))
        ):
            rebuilt[index], height = node, height + 1
            continue
        if code >= CODE_COUNT or not grammar.known >> code & 1:
            return False
        parts += code == PART
        height -= BINARY >> code & 1
        if height < 1 or rebuilt[push(rebuilt, index, code) - 1] != node:
            return False
    return height == 1


@helper
def _has_form(tree: Tree, grammar: Grammar) -> bool:
    """Walks back through the formula and the form together. A blank part has one node."""
    index, at, part = len(tree) - 1, grammar.blank_length - 1, grammar.parts
    while at >= 0:
        wanted = grammar.blank[at]
        if code_of(tree[index]) != code_of(wanted) if arity_of(wanted) else tree[index] != wanted:
            return False
        if code_of(wanted) == PART:
            part -= 1
            for node in tree[start_of(tree, index) : index]:
                barred = code_of(node) == VARIABLE and not grammar.part_takes[part, index_of(node)]
                if barred or code_of(node) in (JOIN, PART, FIXED, REFERENCE):
                    return False
            index, at = start_of(tree, index), at - 1
        index, at = index - 1, at - 1
    return True


@kernel
def flaw_of(tree: Tree, grammar: Grammar, max_size: int) -> int:
    if len(tree) > grammar.max_nodes:
        return TOO_LARGE
    if not _is_formula(tree, grammar):
        return MALFORMED
    if grammar.parts and not _has_form(tree, grammar):
        return OUT_OF_FORM
    return TOO_LARGE if size_of(tree) > max_size or depth_of(tree) > MAX_DEPTH else SOUND
