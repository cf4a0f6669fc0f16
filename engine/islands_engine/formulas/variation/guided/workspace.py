"""All the working memory that guided breeding needs."""

from typing import NamedTuple

from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.optimize.qr import Solver, thread_solver
from islands_engine.formulas.variation.guided.matching_pursuit import Pursuit, pursuits
from islands_engine.formulas.variation.guided.term_library import Library, libraries


class Workspace(NamedTuple):
    library: Library
    pursuit: Pursuit
    tape: Tape
    solver: Solver


def workspace_for(tape: Tape) -> Workspace:
    return Workspace(libraries.record, pursuits.record, tape, thread_solver())
