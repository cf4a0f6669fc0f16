"""NumPy's last digits depend on the processor, so these are held against exact values."""

import mpmath
import numpy as np
import pytest

from islands_engine.formulas.evaluation.values import predict
from islands_engine.formulas.tree.parsing import parse


@pytest.mark.parametrize(
    ("name", "error"), [("exp", 2e-15), ("sinh", 8e-16), ("cosh", 5e-16), ("tanh", 5e-16)]
)
def test_exponential_functions_are_right_to_the_last_digits(name, error):
    x = np.hstack([np.linspace(-20, 20, 1000), np.linspace(16, 16.6, 300), 1e-9, 709.7])
    with mpmath.workprec(100):
        exact = [float(getattr(mpmath, name)(value)) for value in x.tolist()]
    np.testing.assert_allclose(predict(parse(f"{name}(x)", ["x"]), [x]), exact, rtol=error)
