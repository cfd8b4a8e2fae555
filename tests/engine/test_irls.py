import numpy as np
import pytest

from fastknots._engine.irls import NotConverged, Step, irls


def test_steps_that_overshoot_are_shortened():
    def linearise(c):  # Newton's method alone diverges on this hyperbola.
        return float(np.hypot(1, c[0])), lambda: Step(-(c**3), float(c[0] ** 2 * np.hypot(1, c[0])), 1.0)

    assert irls(linearise, np.array([3.0]), 1e-12)[0] == pytest.approx(0, abs=1e-6)


def test_steps_do_not_go_to_and_fro_across_a_kink():
    def linearise(c):  # A whole step lands a hair nearer, on the other side.
        return abs(float(c[0])), lambda: Step(-0.9999 * c, abs(float(c[0])), 1.0)

    assert irls(linearise, np.array([3.0]), 1e-9)[0] == pytest.approx(0, abs=1e-6)


def test_a_loss_with_no_least_value_is_an_error():
    with pytest.raises(NotConverged):
        irls(lambda c: (float(c[0]), lambda: Step(c - 1, 1.0, 1.0)), np.zeros(1), 1e-6)
