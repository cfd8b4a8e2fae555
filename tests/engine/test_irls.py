import numpy as np
import pytest

from fastknots._engine.irls import NotConverged, Step, irls


def test_steps_that_overshoot_are_shortened():
    def linearise(c):  # Newton's method alone diverges on this hyperbola.
        return float(np.hypot(1, c[0])), lambda: Step(-(c**3), float(c[0] + c[0] ** 3) ** 2)

    assert irls(linearise, np.array([3.0]), 1e-12)[0] == pytest.approx(0, abs=1e-6)


def test_a_loss_with_no_least_value_is_an_error():
    with pytest.raises(NotConverged):
        irls(lambda c: (float(c[0]), lambda: Step(c - 1, 1.0)), np.zeros(1), 1e-6)
