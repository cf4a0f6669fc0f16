"""What a run has to say of the user's code. Each warning has a topic, so that it is said once."""

import time
from collections.abc import Callable
from typing import cast

from islands.kinds.base import Spec
from islands_engine.jit.endless import FEW_TURNS, MOST_TURNS, is_endless
from islands_engine.metered import Metered
from islands_engine.problem import FITNESS, Problem

Warnings = dict[str, str]
Warn = Callable[[str, str], None]  # takes a topic and a text; an empty text takes it back

NOISY, CRASHED = "noisy", "crashed"
OVERDUE = "overdue"  # the start of a topic that stands while one call takes unusually long
_HUNG = 2.0  # seconds for which such a topic has stood
_WORRYING = 60  # seconds, after which it is said although the run goes on


def post(standing: Warnings, topic: str, text: str) -> None:
    if text:
        standing[topic] = text
    else:
        standing.pop(topic, None)


def fitness_name(spec: Spec) -> str:
    name = getattr(spec.code[FITNESS], "__name__", FITNESS)
    return "your fitness" if name == FITNESS or not name.isidentifier() else f"your fitness {name}"


def found_here(spec: Spec, problem: Problem) -> Warnings:
    """What the calls in this process have shown."""
    found = {
        f"endless {name}": f"your function {name} was still looping after {MOST_TURNS:,} turns, so"
        f" it now gives NaN wherever it needs more than {FEW_TURNS:,}"
        for name, function in spec.code.items()
        if is_endless(function)
    }
    if problem.is_metered and cast(Metered, problem).judge.is_noisy:
        found[NOISY] = (
            f"{fitness_name(spec)} is noisy: it gave two losses for one formula. The losses shown"
            " are means of fresh calls, and the run will not repeat"
        )
    return found


class WarningLog:
    """The warnings of a whole run."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say = say
        self.lasting: Warnings = {}
        self.overdue: Warnings = {}
        self._since: dict[str, float] = {}

    def hear(self, standing: Warnings) -> None:
        self.overdue = {t: text for t, text in standing.items() if t.startswith(OVERDUE)}
        self._since = {topic: self._since.get(topic, time.monotonic()) for topic in self.overdue}
        self.keep({t: text for t, text in standing.items() if not t.startswith(OVERDUE)})
        if call := self._overdue_for(_WORRYING):
            self.keep({OVERDUE: f"{call} in {_WORRYING} s; the run waits for it"})

    def keep(self, warnings: Warnings) -> None:
        for topic, text in warnings.items():
            if topic not in self.lasting:
                self.lasting[topic] = text
                self.say(text)

    @property
    def hung(self) -> str | None:
        """Names a call that shows no sign of returning."""
        return self._overdue_for(_HUNG)

    def _overdue_for(self, seconds: float) -> str | None:
        now = time.monotonic()
        long = (topic for topic, since in self._since.items() if now - since >= seconds)
        return next((self.overdue[topic] for topic in long), None)
