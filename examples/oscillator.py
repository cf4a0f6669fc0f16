"""Recovers a differential equation from a trajectory: `islands run examples/oscillator.py`.

A candidate is the acceleration, from the place `x` and the speed `v`. It is integrated from a few
points of the trajectory, and judged by the places that it predicts. No acceleration is ever
measured, so there is no table to fit. The fitness is compiled, and calls candidates from Numba.
"""

import numba
import numpy as np

variables = ["x", "v"]
settings = {"solved_below": 1e-14}

STEP, STEPS = 0.1, 200
LEG = 10  # steps from one restart to the next, so that a small error cannot grow without bound


@numba.njit
def advance(acceleration, x, v):
    """One step by the classical Runge-Kutta method."""
    a1 = acceleration(x, v)
    v2 = v + STEP / 2 * a1
    a2 = acceleration(x + STEP / 2 * v, v2)
    v3 = v + STEP / 2 * a2
    a3 = acceleration(x + STEP / 2 * v2, v3)
    v4 = v + STEP * a3
    a4 = acceleration(x + STEP * v3, v4)
    return x + STEP / 6 * (v + 2 * v2 + 2 * v3 + v4), v + STEP / 6 * (a1 + 2 * a2 + 2 * a3 + a4)


def observe():
    """Stands in for measurements: a self-excited oscillator on a stiffening spring."""

    def nature(x, v):
        return 0.8 * v - 0.6 * x**2 * v - 1.3 * x - 0.4 * x**3

    states = [(0.2, 0.0)]
    for _ in range(STEPS):
        states.append(advance.py_func(nature, *states[-1]))
    return np.array(states)


TRAJECTORY = observe()


@numba.njit
def fitness(acceleration):
    total = 0.0
    for start in range(0, STEPS, LEG):
        x, v = TRAJECTORY[start]
        for step in range(start + 1, start + LEG + 1):
            x, v = advance(acceleration, x, v)
            total += (x - TRAJECTORY[step, 0]) ** 2
    return total / STEPS
