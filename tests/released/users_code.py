"""The functions that the stored runs use. Any change here changes their fingerprints."""

import math

import numpy as np

variables = ["x"]
X = np.linspace(0.5, 3, 12)
SCALE = {"width": 2.0}


def wanted(x):
    return 3 * x * np.sin(x) + 0.25


def fitness(f):
    return np.mean((f(X) - wanted(X)) ** 2)


def gauss(x):
    return math.exp(-(x**2) / SCALE["width"])


def ramp(x):
    return x if x > 1 else 1.0


def pinball(prediction, target):
    return 0.9 * (target - prediction) if target > prediction else 0.1 * (prediction - target)


class Spring:
    stiffness = 4.0

    def __call__(self, f):
        return sum(abs(f(x) + self.stiffness * x) for x in (0.5, 1.0, 2.0))


def importing(f):
    import statistics

    return statistics.fmean((f(x) - x) ** 2 for x in range(4))


spring = Spring()
