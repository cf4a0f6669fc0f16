import numpy as np
import pytest

from islands_engine.chance import spawn
from islands_engine.formulas.model.grammar import VARIATIONS
from islands_engine.formulas.selection.poles import POLE_PENALTY
from islands_engine.formulas.tree.expression import from_tree, size, walk
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import OPERATORS
from islands_engine.programs import NOBODY, blank, unmated, words
from tests.engine.formulas import naive

X = np.random.default_rng(0).uniform(0.5, 2, (2, 40))
UNGUIDED = ("crossover", "swap", "subtree", "stray", "point", "constant", "hoist", "copy")


def problem_with(recipe="classic", only=None, **settings):
    if only:
        settings |= {f"{name}_odds": (name == only and 1) or 0 for name in UNGUIDED}
    return naive.problem_for(X, X[0] * np.sin(X[1]) + X[1], recipe, **settings)


def expressions(programs):
    for index in range(len(programs.info)):
        assert naive.is_sound(words(programs, index), len(X))
    return [from_tree(words(programs, index)) for index in range(len(programs.info))]


def generate(problem, count=300):
    programs = blank(count, problem.width)
    problem.generate(programs, spawn(1), 0)
    return programs


def breed(problem, parents, seed=2):
    count, rng = len(parents.info), np.random.default_rng(seed)
    children, matings = blank(count, problem.width), unmated(count)
    for field in ("mother", "father", "anyone"):
        matings[field] = rng.integers(count, size=count)
    problem.breed(parents, matings, children, spawn(seed), 0)
    for field in ("mother", "father"):  # a parent's index serves as its id
        children.info[field] = matings[field]
    return children


def family(only, **settings):
    """Triples of child, mother and father."""
    problem = problem_with(only=only, first_depth=4, max_depth=0, **settings)
    parents = generate(problem)
    children, elders = breed(problem, parents), [*expressions(parents), None]
    assert set(children.info["variation"]) == {VARIATIONS.index(only)}
    return [
        (child, elders[info["mother"]], elders[info["father"]])
        for child, info in zip(expressions(children), children.info, strict=True)
    ]


def transplants(mother, donors):
    """Every tree that has one subtree of the mother replaced by one of `donors(subtree)`."""
    yield from donors(mother)
    for place, child in enumerate(mother.children):
        for changed in transplants(child, donors):
            yield mother._replace(
                children=(*mother.children[:place], changed, *mother.children[place + 1 :])
            )


def test_full_trees_reach_the_depth_on_every_branch():
    assert {size(tree) for tree in expressions(generate(problem_with(growth="full")))} == {63}


def test_grow_stops_with_the_odds_of_a_leaf():
    trees = expressions(generate(problem_with(growth="grow"), 4000))
    assert np.mean([size(tree) == 1 for tree in trees]) == pytest.approx(7 / (7 + 4), abs=0.03)
    assert max(map(naive.depth_of, trees)) == 6


def test_ramped_trees_have_every_depth_and_only_the_listed_constants():
    trees = expressions(generate(problem_with()))
    assert {size(tree) for tree in trees} >= {1, 3, 7, 15, 31, 63}
    assert {n.value for tree in trees for n in walk(tree) if n.code == CONSTANT} == {1, 2, 3, 4, 5}


def test_mutant_trees_thin_out_with_depth():
    trees = expressions(generate(problem_with("mutant"), 6000))
    second_level = [child for tree in trees for child in tree.children]
    leaves = [node for tree in trees for node in walk(tree) if not node.children]
    assert np.mean([bool(tree.children) for tree in trees]) == pytest.approx(1 / 2, abs=0.03)
    assert np.mean([bool(node.children) for node in second_level]) == pytest.approx(1 / 3, abs=0.03)
    assert np.mean([leaf.code == VARIABLE for leaf in leaves]) == pytest.approx(1 / 2, abs=0.03)
    assert 4.9 < max(abs(leaf.value) for leaf in leaves) <= 5


@pytest.mark.parametrize("variation", ["crossover", "swap"])
def test_a_crossover_child_is_its_mother_with_a_subtree_of_its_father(variation):
    for child, mother, father in family(variation):
        assert child in transplants(mother, lambda _, father=father: walk(father))


def test_swapping_gives_twins_that_share_out_their_parents_nodes():
    triples = family("swap")
    for (first, mother, father), (second, *parents) in zip(
        triples[::2], triples[1::2], strict=True
    ):
        assert parents == [father, mother]
        assert size(first) + size(second) == size(mother) + size(father)


def test_hoisting_puts_part_of_a_subtree_in_its_place():
    for child, mother, father in family("hoist"):
        assert father is None and child in transplants(mother, walk)
        assert size(child) < size(mother) or size(mother) == 1


@pytest.mark.parametrize("variation", ["point", "constant"])
def test_small_mutations_change_one_node(variation):
    changes = [
        [
            (old, new)
            for old, new in zip(walk(mother), walk(child), strict=True)
            if old[::2] != new[::2]
        ]
        for child, mother, _ in family(variation)
    ]
    assert max(map(len, changes)) == 1 and sum(map(len, changes)) > 200
    codes = {node.code for change in changes for pair in change for node in pair}
    assert codes == {CONSTANT} if variation == "constant" else len(codes) == 6


def test_subtree_mutation_and_copying():
    assert all(child == mother for child, mother, _ in family("copy"))
    mutants = family("subtree")
    assert all(
        child in transplants(mother, lambda _, c=child: walk(c)) for child, mother, _ in mutants
    )
    assert sum(child != mother for child, mother, _ in mutants) > 250


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_depth": 3},
        {"max_size": 1},
        {"max_size": 8, "operators": "square", "max_depth": 0},
        {"max_size": 20, "operators": "sin,cos", "max_depth": 0, "first_depth": 30},
        {"max_size": 255, "operators": "add", "max_depth": 0, "growth": "full", "first_depth": 30},
    ],
    ids=str,
)
def test_limits_hold_over_generations(settings):
    problem = problem_with(**settings, **{f"{name}_odds": 1 for name in UNGUIDED})
    programs = generate(problem, 100)
    for generation in range(10):
        programs = breed(problem, programs, generation)
        trees = expressions(programs)
        assert max(map(size, trees)) <= problem.max_size
        assert max(map(naive.depth_of, trees)) <= (problem.settings.max_depth or 255)


@pytest.mark.parametrize(
    "operators", ["add,mul", "sub,div,sin", "exp", "mul,pow", ",".join(naive.ALL)]
)
@pytest.mark.parametrize("max_size", [7, 255])
def test_the_default_search_scores_only_legal_formulas_and_truly(operators, max_size):
    problem = problem_with("pools", operators=operators, max_size=max_size)
    programs, high = generate(problem, 60), np.full(max_size + 1, 0.05)
    for generation in range(4):
        problem.score(programs, high, 0)
        for tree, info in zip(expressions(programs), programs.info, strict=True):
            used = {OPERATORS[node.code].name for node in walk(tree) if node.children}
            assert info["size"] == size(tree) <= max_size and used <= {*operators.split(","), "neg"}
            # A pole counts against a formula.
            if info["loss"] < 1e6 and naive.steady(tree, X, np.random.default_rng(0)).all():
                error = np.mean((naive.values(tree, X) - problem.objective.table[-2, :40]) ** 2)
                losses = (pytest.approx(error * f, rel=1e-4, abs=1e-15) for f in (1, POLE_PENALTY))
                assert info["loss"] in losses
        programs = breed(problem, programs, generation)
    assert (programs.info["mother"] != NOBODY).all()
