"""Gives a stored run another width or other settings, and keeps its front or says why not."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from islands.archipelago.checkpoint import Plan
from islands.archipelago.island.records import hall_of
from islands.archipelago.regrouping import regroup, require_whole_troops
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import Holder, RunState
from islands.kinds.base import Stored
from islands.kinds.settings import DEFAULT_RECIPE, resolve
from islands.outputs.terminal.summary import one_line
from islands_engine.errors import InputError
from islands_engine.problem import Problem
from islands_engine.programs import Programs, blank, join, pack, part, unpack, words

_SAME_LOSS = 1e-6  # relative; constants are fitted again on the way


def changed(stored: Stored, islands: int | None, chosen: Mapping[str, Any]) -> Stored:
    """It asks the problem under the new settings, so it need not know what any setting does."""
    plan, state, old = stored.checkpoint.plan, stored.checkpoint.state, stored.problem
    kind = stored.spec.kind
    chosen = kind.plain_settings(chosen, stored.spec.typed_data())
    current = plan.kind_settings | asdict(plan.settings)
    before, _ = resolve(kind, DEFAULT_RECIPE, current)
    kind_settings, settings = resolve(kind, DEFAULT_RECIPE, current | chosen)
    require_whole_troops(islands := islands or plan.islands, settings)
    if (kind_settings, settings, islands) == (before, plan.settings, plan.islands):
        return stored
    if not state.progress.epochs:
        raise InputError("the run has not finished an epoch; start a new one in place of it")
    spec = stored.spec._replace(settings=kind_settings)
    new = old if kind_settings == before else spec.build()
    if new is not old:
        state = _under(new, old, state)
    stay = new is old and _islands_fit(plan, settings)
    plan = replace(
        plan,
        kind_settings=kind_settings,
        settings=settings,
        islands=islands,
        stop_at=new.good_enough if plan.stop_at == old.good_enough else plan.stop_at,
    )
    state = regroup(state, settings, islands, plan.seed, stay)
    checkpoint = replace(stored.checkpoint, plan=plan, state=state)
    return stored._replace(checkpoint=checkpoint, spec=spec, problem=new)


def _islands_fit(plan: Plan, new: SearchSettings) -> bool:
    """Whether the stored islands and their mail are of any use under these settings."""
    old = plan.settings
    roomy = all(getattr(new, n) >= getattr(old, n) for n in ("population", "pool_size", "feed"))
    return roomy and (new.scheme, new.lag) == (old.scheme, old.lag)


def _under(new: Problem, old: Problem, state: RunState) -> RunState:
    """The state with only those programs that the new problem accepts."""
    if new.facts.get("loss") != old.facts.get("loss"):
        raise _refusal("its losses were measured in another way")
    hall = unpack(state.progress.hall, old.width)
    front = old.answer(hall).front
    _require_allowed(front, new)
    kept = [_confirmed(each, old, new) for each in _accepted(hall, old, new)]
    hall = hall_of(join([blank(0, new.width), *kept]))
    new_front = new.answer(hall).front
    _require_allowed(new_front, new)
    for row in front:
        if not any(_is_as_good(other, row, old) for other in new_front):
            raise _refusal(f"it would lose {one_line(row['program'])}")
    holders: list[Holder] = [
        holder for holder in state.holders if _accepted(unpack(holder.program, old.width), old, new)
    ]
    progress = replace(state.progress, hall=pack(hall))
    return replace(state, progress=progress, holders=holders)


def _require_allowed(front: list[dict[str, Any]], problem: Problem) -> None:
    for row in front:
        if objection := _objection(row["program"], problem):
            reason = objection.removeprefix("the guess ")
            raise _refusal(f"{one_line(row['program'])} is not allowed: {reason}")


def _objection(text: str, problem: Problem) -> str | None:
    try:
        problem.parse(text)
    except InputError as error:
        return str(error)
    return None


def _accepted(programs: Programs, old: Problem, new: Problem) -> list[Programs]:
    accepted = []
    for index, size in enumerate(programs.info["size"]):
        text = old.text(words(programs, index))
        # An unfinished program may break a rule that its finished form keeps.
        if size > new.max_size or (_objection(text, new) and not _objection(text, old)):
            continue
        one = part(programs, [index])
        try:
            new.check(one := unpack(pack(one), new.width))
        except InputError:
            continue
        if new.text(words(one, 0)) == text:  # the user's operators are known by their order
            accepted.append(one)
    return accepted


def _confirmed(program: Programs, old: Problem, new: Problem) -> Programs:
    """The program as it is, unless the new problem judges it otherwise than the old one."""
    then, now = (unpack(pack(program), problem.width) for problem in (old, new))
    old.confirm(then)
    new.confirm(now)
    was, loss = float(then.info["loss"][0]), float(now.info["loss"][0])
    same_code = np.array_equal(words(then, 0), words(now, 0))
    if same_code and math.isfinite(loss) and not math.isclose(was, loss, rel_tol=_SAME_LOSS):
        raise _refusal(f"a loss of {was:.6g} would become {loss:.6g}")
    return program if pack(then) == pack(now) else now


def _is_as_good(row: dict[str, Any], wanted: dict[str, Any], problem: Problem) -> bool:
    loss, bar = (math.inf if each["loss"] is None else each["loss"] for each in (row, wanted))
    good = max(bar * (1 + _SAME_LOSS), problem.good_enough if bar <= problem.good_enough else 0)
    return row["size"] <= wanted["size"] and loss <= good


def _refusal(reason: str) -> InputError:
    return InputError(
        f"these settings cannot keep the run's front: {reason}. "
        "Start a new run, with --guess for the programs to build on"
    )
