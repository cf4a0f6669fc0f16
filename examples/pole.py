"""Evolves a controller that balances a pole on a cart: `islands run examples/pole.py`.

A candidate is the force on the cart, from the cart's place `x` and speed `v` and the pole's angle
`a` and rate `w`. From each of eight starts it must keep the pole up and the cart on its track for
ten seconds, and bring both to rest in the middle. The fitness is plain Python.
"""

import math

variables = ["x", "v", "a", "w"]
settings = {"solved_below": 1e-3}

GRAVITY, CART, POLE, HALF_LENGTH = 9.81, 1.0, 0.1, 0.5
MOST_FORCE, TRACK, FALLEN = 10.0, 2.4, 0.8
TICK, TICKS = 0.04, 250
STARTS = [
    (0.0, 0.0, 0.3, 0.0),
    (0.0, 0.0, -0.2, -0.6),
    (1.5, 0.0, 0.0, 0.0),
    (-1.5, 0.0, 0.1, 0.0),
    (1.0, 0.8, 0.1, 0.0),
    (-1.0, -0.8, 0.0, -0.3),
    (0.5, -1.0, 0.2, 0.3),
    (-0.5, 1.0, -0.25, 0.0),
]


def attempt(controller, x, v, a, w):
    """From 1 to 2 if it crashes, by how soon; otherwise below 1, by how far it ends from rest."""
    for tick in range(TICKS):
        force = controller(x, v, a, w)
        if math.isnan(force) or abs(x) > TRACK or abs(a) > FALLEN:
            return 2 - tick / TICKS
        force = max(-MOST_FORCE, min(MOST_FORCE, force))
        sin, cos = math.sin(a), math.cos(a)
        push = (force + POLE * HALF_LENGTH * w * w * sin) / (CART + POLE)
        turn = (GRAVITY * sin - cos * push) / HALF_LENGTH / (4 / 3 - POLE * cos**2 / (CART + POLE))
        v += TICK * (push - POLE * HALF_LENGTH * turn * cos / (CART + POLE))
        w += TICK * turn
        x, a = x + TICK * v, a + TICK * w
    unrest = x * x + v * v + a * a + w * w
    return unrest / (1 + unrest)


def fitness(controller):
    return sum(attempt(controller, *start) for start in STARTS) / len(STARTS)
