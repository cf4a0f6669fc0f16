"""A formula is a row of words in postfix order, one word a node.

A parameter is its own bits. Any other node is a NaN whose spare bits hold its code, its arity, the
length of its subtree and, for a leaf, an index. So a subtree is one slice of one array.

A constant is a parameter, which is fitted, or a fixed number such as the 1 and the 3 of
`1/(1 + x**3)`, which is part of the formula's shape. The word says which, whatever the value.
"""

import numpy as np

from islands_engine.chance import mix
from islands_engine.formulas.tree.operators import (
    ADD,
    BINARY,
    CODE_COUNT,
    FIXED,
    MUL,
    PART,
    POW,
    SPELT_LONG,
    SUB,
    UNWRITTEN,
)
from islands_engine.jit.intrinsics import as_float, as_word, scratch
from islands_engine.jit.kernels import Ints, helper
from islands_engine.programs import copy_words

Tree = Ints  # exactly as long as the formula

MAX_SIZE, MAX_DEPTH, MAX_PARAMETERS = 2047, 340, 319
MAX_NODES = 2 * MAX_SIZE  # a formula that is about to be trimmed may be over the size limit
MAX_PARTS = 16  # that evolve in a template
# The codes of leaves. The index of a reference is that of a part which comes before it, that of a
# fixed number counts halves up from `-LARGEST_FIXED`, and that of a variable is its column.
REFERENCE, CONSTANT, VARIABLE = 253, 254, 255
LARGEST_FIXED = 2**14

TAG = 0x7FFC
TAG_SHIFT, ARITY_SHIFT, INDEX_SHIFT, SPAN_SHIFT = 48, 40, 24, 8
CODE_MASK, FIELD_MASK = 0xFF, 0xFFFF


@helper
def code_of(node: int) -> int:
    return node & CODE_MASK if node >> TAG_SHIFT == TAG else CONSTANT


@helper
def is_among(code: int, operators: int) -> bool:
    return (code < CODE_COUNT) & (operators >> code % CODE_COUNT & 1 != 0)


@helper
def is_constant(node: int) -> bool:
    return code_of(node) == CONSTANT


@helper
def is_parameter(node: int) -> bool:
    return node >> TAG_SHIFT != TAG


@helper
def is_sum(node: int) -> bool:
    return code_of(node) in (ADD, SUB)


@helper
def is_exponent(tree: Tree, index: int) -> bool:
    return index + 1 < len(tree) and code_of(tree[index + 1]) == POW


@helper
def arity_of(node: int) -> int:
    return node >> ARITY_SHIFT & CODE_MASK if node >> TAG_SHIFT == TAG else 0


@helper
def span_of(node: int) -> int:
    """The number of nodes in its subtree."""
    return node >> SPAN_SHIFT & FIELD_MASK if node >> TAG_SHIFT == TAG else 1


@helper
def index_of(node: int) -> int:
    return node >> INDEX_SHIFT & FIELD_MASK


@helper
def leaf(code: int, index: int) -> int:
    return TAG << TAG_SHIFT | index << INDEX_SHIFT | 1 << SPAN_SHIFT | code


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
def value_of(node: int) -> float:
    """A constant's value; NaN for any other node."""
    fixed = 0.5 * index_of(node) - LARGEST_FIXED
    return fixed if node == leaf(CONSTANT, index_of(node)) else as_float(node)


@helper
def value_at(tree: Ints, index: int) -> float:
    return value_of(tree[np.uint64(index)])


@helper
def number_at(tree: Ints, index: int) -> float:
    """As `value_at`, also for a number under a mark of a template, or behind a reference."""
    if code_of(tree[index]) == REFERENCE:
        return value_at(tree, part_root(tree, index_of(tree[index])))
    return value_at(tree, index - (code_of(tree[index]) in (FIXED, PART)))


@helper
def find_parts(tree: Tree, roots: Ints) -> int:
    """Lists the roots of the subtrees that evolve: the whole, unless there is a template."""
    roots[0], count = len(tree) - 1, 0
    for index in range(len(tree)):
        if code_of(tree[index]) == PART:
            roots[count], count = index - 1, count + 1
    return max(count, 1)


@helper
def part_root(tree: Tree, part: int) -> int:
    for index in range(len(tree)):
        if code_of(tree[index]) == PART:
            if not part:
                return index - 1
            part -= 1
    return len(tree) - 1


@helper
def mark_evolving(tree: Tree, marks: Ints) -> None:
    """Marks the nodes that belong to no template."""
    roots = scratch(MAX_PARTS, np.int64)
    for index in range(len(tree)):
        marks[index] = False
    for part in range(find_parts(tree, roots)):
        for index in range(start_of(tree, roots[part]), roots[part] + 1):
            marks[index] = True


@helper
def _written_size(tree: Tree) -> tuple[int, int]:
    """Without what its references stand for; and how many of those it has."""
    size = references = 0
    for node in tree:
        code = code_of(node)
        size += 1 + is_among(code, SPELT_LONG) - is_among(code, UNWRITTEN)
        references += code == REFERENCE
    return size - references, references


@helper
def size_of(tree: Tree) -> int:
    """Operators, names and numbers in its text, where a square is written `**2`."""
    size, references = _written_size(tree)
    for node in tree[: len(tree) if references else 0]:
        if code_of(node) == REFERENCE:
            root = part_root(tree, index_of(node))
            size += _written_size(tree[start_of(tree, root) : root + 1])[0]
    return size


@helper
def depth_of(tree: Tree) -> int:
    """The levels of its text."""
    depths = scratch(len(tree), np.int64)
    for index in range(len(tree)):
        code, depths[index] = code_of(tree[index]), 1
        if code == REFERENCE:
            depths[index] = depths[part_root(tree, index_of(tree[index]))]
        elif arity_of(tree[index]):
            deepest = max(depths[first_child(tree, index)], depths[index - 1])
            depths[index] = deepest + (not is_among(code, UNWRITTEN))
    return depths[len(tree) - 1]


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
def push_parameter(out: Ints, end: int, value: float) -> int:
    out[end] = as_word(value if value == value else np.nan)
    return end + 1


@helper
def push_fixed(out: Ints, end: int, value: float) -> int:
    """Only whole numbers and halves can be fixed; any other becomes a parameter."""
    if not (abs(value) < LARGEST_FIXED and 2 * value == np.rint(2 * value)):
        return push_parameter(out, end, value)
    out[end] = leaf(CONSTANT, int(2 * (value + LARGEST_FIXED)))
    return end + 1


@helper
def push_constant(out: Ints, end: int, value: float, free: bool) -> int:
    return push_parameter(out, end, value) if free else push_fixed(out, end, value)


@helper
def push_factor(out: Ints, end: int, factor: float) -> int:
    """Multiplies the last subtree by a parameter."""
    return push(out, push_parameter(out, end, factor), MUL)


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
