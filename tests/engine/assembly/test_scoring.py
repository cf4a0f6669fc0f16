from random import Random

import numpy as np
import pytest

from islands.cluster.on_ray.scoring import WORTH_A_TASK
from islands.inputs.exercises.entries import exercise_data
from islands_engine.assembly.evaluation.checking import check
from islands_engine.assembly.exercise import as_exercise
from islands_engine.assembly.machine.listing import parse
from islands_engine.chance import spawn
from islands_engine.errors import InputError
from islands_engine.programs import FAILED, blank, from_words, join, part
from tests.engine.assembly import naive

LOOP = "ADD R0,#1|STRB R0,[R1]|ADD R1,#1|CMP R0,#8|BLT [0]"
STORES = "|".join(f"MOV R0,#{257 * n + 513}|STR R0,[{n}]" for n in (0, 2, 4, 6))


def programs_of(problem, *listings):
    return from_words([parse(text.replace("|", "\n")) for text in listings], problem.width)


def scored(problem, *listings):
    programs = programs_of(problem, *listings)
    problem.score(programs, np.full(problem.max_size + 1, -1.0), 0)
    return programs.info


def test_correctness_counts_first_then_size_then_cycles():
    ranking = [
        LOOP,
        "MOV R0,#513|STR R0,[R1]|ADD R0,#514|ADD R1,#2|CMP R1,#8|BLT [4]",
        "ADD R0,#1|STRB R0,[R1]|MOV R1,R0|CMP R0,#8|BGE [24]|B [0]",
        STORES,
        LOOP.replace("#8", "#7"),
        "MOV R0,#513|STR R0,[0]",
        "MOV R0,#1|STRB R0,[0]",
        "MOV R0,#1|STRB R0,[0]|STRB R0,[99]",
        "STRB R0,[0]",
    ]
    scores = scored(naive.problem_for("count-8"), *ranking)["score"].tolist()
    assert scores == sorted(set(scores), reverse=True) and scores[0] < 1 and scores[-1] == 0


def test_instructions_that_never_acted_are_pruned_unless_other_cases_may_need_them():
    padded = "BNE [12]|ADD R0,#1|STRB R0,[R1]|STRB R0,[R1]|ADD R1,#1|CMP R0,#8|BLT [4]|STRB R2,[9]"
    assert scored(naive.problem_for("count-8"), padded)["size"] == 5
    cases = [{"given": {"R0": n}, "leave": {"R0": min(n, 98) + 1}} for n in range(100)]
    right = "CMP R0,#99|BEQ [12]|ADD R0,#1"
    infos = scored(naive.problem_for({"cases": cases}, sample=1), right, right.replace("#1", "#2"))
    assert infos["size"].tolist() == [3, 1]


def test_a_setting_puts_cycles_before_size():
    assert np.diff(scored(naive.problem_for("count-8", prefer="cycles"), LOOP, STORES)["score"]) > 0


def test_one_right_value_is_the_least_useful_score():
    problem = naive.problem_for("count-8")
    right, wrong = scored(problem, "MOV R0,#1|STRB R0,[0]", "MOV R0,#9|STRB R0,[0]")["score"]
    assert wrong < problem.least_useful <= right


def test_what_a_failed_program_wrote_is_scored_but_it_is_never_correct():
    problem = naive.problem_for("count-8")
    (info,) = scored(problem, LOOP + "|STRB R0,[512]")
    assert info["flags"] & FAILED and info["loss"] > 0
    assert 0.5 < info["score"] < scored(problem, LOOP)["score"][0]


@pytest.mark.parametrize(
    ("address", "correct"), [(99, False), (100, True), (109, True), (110, False)]
)
def test_only_scratch_may_be_spoilt(address, correct):
    case = {"given": {"memory": {99: [5]}}, "leave": {"R0": 7}}
    problem = naive.problem_for({"cases": [case], "scratch": [100, 109]})
    (info,) = scored(problem, f"MOV R0,#7|MOV R3,#1|STRB R3,[{address}]")
    assert (info["loss"] == 0) == correct


def test_a_program_is_correct_exactly_when_the_naive_machine_leaves_what_is_asked():
    random, verdicts = Random(0), []
    for _ in range(600):
        lines, (registers, memory) = naive.random_lines(random), naive.random_inputs(random)
        left, wanted, _, error = naive.run(lines, registers, memory, 50)
        changed = [at for at in range(512) if wanted[at] != memory[at]]
        if fault := random.random() < 0.5:
            wanted[random.choice(changed or [random.randrange(512)])] ^= 1
        given = {f"R{n}": value for n, value in enumerate(registers)} | {"memory": {0: memory}}
        case = {"given": given, "leave": {"R1": left[1], "memory": {0: wanted}}}
        exercise = as_exercise(exercise_data({"cases": [case], "cycles": 50}))
        verdicts.append(check(parse("\n".join(lines)), exercise).complaint is None)
        assert verdicts[-1] == (not fault and not error), lines
    assert 100 < sum(verdicts) < 500


def test_a_program_that_memorises_its_cases_is_not_correct():
    problem = naive.problem_for(
        {"draw": lambda r: {"given": {"R0": (n := r.randint(1, 8))}, "leave": {"R1": n * n}}}
    )
    lines = []
    for n in problem.exercise.searched["registers"][:, 0].tolist():
        lines += [f"CMP R0,#{n}", f"BNE [{4 * len(lines) + 12}]", f"MOV R1,#{n * n}"]
    assert scored(problem, "|".join(lines))["loss"] == 0
    problem.confirm(programs := programs_of(problem, "|".join(lines)))
    best = problem.answer(programs).best
    assert programs.info["loss"] > problem.good_enough and best["loss"] > 0
    assert best["claim"] == "wrong on 2 of 8 cases"


def test_a_rare_edge_case_keeps_a_program_from_being_correct():
    nearly = "MOV R2,R0|AND R2,#1|ADD R1,R2|LSR R0,#1|LSR R1,#1|ADD R0,R1"  # R1 may overflow
    exact = "MOV R2,R0|AND R0,R1|EOR R1,R2|LSR R1,#1|ADD R0,R1"
    problem = naive.problem_for("average")
    problem.confirm(programs := programs_of(problem, nearly, exact))
    assert (programs.info["loss"] > 0).tolist() == [True, False]
    assert (scored(problem, nearly, exact)["loss"] > 0).tolist() == [True, False]


@pytest.mark.parametrize("exercise", ["count-8", "reverse"])
def test_scores_and_work_do_not_depend_on_the_batch(exercise):
    problem, high = naive.problem_for(exercise), np.full(129, 0.2)
    problem.generate(whole := blank(500, problem.width), spawn(0), 3)
    pieces = [part(whole, [index]) for index in range(500)]
    assert problem.score(whole, high, 3) == sum(problem.score(one, high, 3) for one in pieces)
    assert whole.info.tobytes() == join(pieces).info.tobytes() and whole.info["score"].any()


@pytest.mark.parametrize("word", [14, 31, -1, 9 << 16, 1 << 50, 8 << 8, *parse("B [8]\nB [2]")])
def test_a_stored_word_that_is_no_safe_instruction_is_refused(word):
    problem = naive.problem_for("one")
    with pytest.raises(InputError, match="not valid machine code"):
        problem.check(from_words([np.array([word])], problem.width))


@pytest.mark.parametrize(
    "damage", [{"fresh": 1}, {"cycles": 10**9}, {"cases": np.zeros(3)}, {"instructions": []}]
)
def test_a_stored_exercise_is_checked(damage):
    with pytest.raises(InputError):
        as_exercise(exercise_data({"cases": [{"leave": {"R0": 1}}]}) | damage)


def test_checking_a_program_that_seems_right_on_fresh_cases_is_worth_a_task():
    problem = naive.problem_for("clear-lowest-bit")
    programs = programs_of(problem, "MOV R1,R0|SUB R1,#1|AND R0,R1", "SUB R0,#1")
    problem.score(programs, np.zeros(129), 0)
    right, wrong = (problem.confirm_work(part(programs, [index])) for index in range(2))
    assert wrong < WORTH_A_TASK < right
