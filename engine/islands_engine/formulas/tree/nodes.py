"""A formula is a row of words in postfix order, one word a node.

A constant is its own bits. Any other node is a NaN whose spare bits hold its code, its arity, the
length of its subtree and, for a variable, its column. So a subtree is one slice of one array.
"""

import numpy as np

from islands_engine.chance import mix
from islands_engine.formulas.tree.operators import BINARY, CUBE, FIXED, PART, SQUARE
from islands_engine.jit.intrinsics import as_float, as_word, scratch
from islands_engine.jit.kernels import Ints, helper
from islands_engine.programs import copy_words

Tree = Ints  # exactly as long as the formula

MAX_NODES = 255
MAX_PARTS = 16  # of a fixed outer form
ROOM = 1024  # words in a buffer where a tree is put together, and may be too long for a while
CONSTANT, VARIABLE = 254, 255  # codes, beside those of the operators

TAG = 0x7FFC
TAG_SHIFT, ARITY_SHIFT, COLUMN_SHIFT, SPAN_SHIFT = 48, 40, 24, 8
CODE_MASK, FIELD_MASK = 0xFF, 0xFFFF


@helper
def code_of(node: int) -> int:
    return node & CODE_MASK if node >> TAG_SHIFT == TAG else CONSTANT


@helper
def is_constant(node: int) -> bool:
    return node >> TAG_SHIFT != TAG


@helper
def arity_of(node: int) -> int:
    return node >> ARITY_SHIFT & CODE_MASK if node >> TAG_SHIFT == TAG else 0


@helper
def span_of(node: int) -> int:
    """The number of nodes in its subtree."""
    return node >> SPAN_SHIFT & FIELD_MASK if node >> TAG_SHIFT == TAG else 1


@helper
def column_of(node: int) -> int:
    return node >> COLUMN_SHIFT & FIELD_MASK


@helper
def variable(column: int) -> int:
    return TAG << TAG_SHIFT | column << COLUMN_SHIFT | 1 << SPAN_SHIFT | VARIABLE


@helper
def start_of(tree: Ints, root: int) -> int:
    return root + 1 - span_of(tree[np.uint64(root)])


@helper
def first_child(tree: Ints, root: int) -> int:
    """The last child is always at `root - 1`."""
    return start_of(tree, root - 1) - 1 if arity_of(tree[np.uint64(root)]) == 2 else root - 1


@helper
def toward(tree: Ints, ancestor: int, index: int) -> int:
    """The child of `ancestor` whose subtree holds `index`."""
    last = start_of(tree, ancestor - 1)
    return ancestor - 1 if index >= last else last - 1


@helper
def value_at(tree: Ints, index: int) -> float:
    """A constant's value; NaN for any other node."""
    return as_float(tree[np.uint64(index)])


@helper
def size_of(tree: Tree) -> int:
    """Operators, names and numbers in its text, where a square is written `**2`."""
    size = len(tree)
    for node in tree:
        size += (code_of(node) in (SQUARE, CUBE)) - (code_of(node) in (PART, FIXED))
    return size


@helper
def number_at(tree: Ints, index: int) -> float:
    """As `value_at`, also for a number under a mark of an outer form."""
    return value_at(tree, index - (code_of(tree[index]) in (FIXED, PART)))


@helper
def find_parts(tree: Tree, roots: Ints) -> int:
    """Lists the roots of the subtrees that evolve: the whole, unless there is an outer form."""
    roots[0], count = len(tree) - 1, 0
    for index in range(len(tree)):
        if code_of(tree[index]) == PART:
            roots[count], count = index - 1, count + 1
    return max(count, 1)


@helper
def part_root(tree: Tree, part: int) -> int:
    roots = scratch(MAX_PARTS, np.int64)
    find_parts(tree, roots)
    return roots[part]


@helper
def mark_evolving(tree: Tree, marks: Ints) -> None:
    """Marks the nodes that belong to no outer form."""
    roots = scratch(MAX_PARTS, np.int64)
    for index in range(len(tree)):
        marks[index] = False
    for part in range(find_parts(tree, roots)):
        for index in range(start_of(tree, roots[part]), roots[part] + 1):
            marks[index] = True


@helper
def shape_key(tree: Tree) -> int:
    """The same for formulas that differ only in their constants."""
    key = 0
    for node in tree:
        key = mix(key, 0 if is_constant(node) else node)
    return key


# Each `push` appends to the first `end` words of a buffer, and returns the new end.


@helper
def push(out: Ints, end: int, code: int) -> int:
    """An operator, over the one or two subtrees before it."""
    arity = 1 + (BINARY >> code & 1)
    start = start_of(out, end - 1)
    start = start_of(out, start - 1) if arity == 2 else start
    out[end] = TAG << TAG_SHIFT | arity << ARITY_SHIFT | (end + 1 - start) << SPAN_SHIFT | code
    return end + 1


@helper
def push_constant(out: Ints, end: int, value: float) -> int:
    out[end] = as_word(value if value == value else np.nan)
    return end + 1


@helper
def push_node(out: Ints, end: int, node: int) -> int:
    """A node from another tree, whose children may have changed."""
    if arity_of(node):
        return push(out, end, code_of(node))
    out[end] = node
    return end + 1


@helper
def push_subtree(out: Ints, end: int, tree: Ints, root: int) -> int:
    return copy_words(tree, start_of(tree, root), root + 1, out, end)


@helper
def splice(tree: Tree, root: int, graft: Tree, out: Ints) -> int:
    """Writes `tree` with `graft` in place of a subtree, and returns the length."""
    end = copy_words(tree, 0, start_of(tree, root), out, 0)
    end = copy_words(graft, 0, len(graft), out, end)
    growth, ancestor = end - root - 1, len(tree) - 1
    end = copy_words(tree, root + 1, len(tree), out, end)
    while ancestor != root:
        out[ancestor + growth] += growth << SPAN_SHIFT
        ancestor = toward(tree, ancestor, root)
    return end
