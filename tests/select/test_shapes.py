"""Awkward shapes of data, with default options."""

import numpy as np
import pytest

import fastknots as fk
from bench.problems import clear_spline

methods = pytest.mark.parametrize("method", [fk.fit, fk.smooth])
X = np.linspace(0, 1, 150)


@methods
@pytest.mark.parametrize("n", range(2, 11))
def test_a_few_rows_get_a_sensible_fit(method, n, rng):
    x = np.arange(n)
    y = x + 0.3 * rng.standard_normal(n)
    grid = np.linspace(0, n - 1, 50)
    assert method(x, y)(grid) == pytest.approx(grid, abs=1.0)


@methods
def test_three_distinct_x_get_a_parabola_and_refuse_a_cubic(method, rng):
    x = np.repeat([0.0, 1, 2], 20)
    y = x**2 + 0.1 * rng.standard_normal(60)
    assert method(x, y)([0, 1, 2]) == pytest.approx(y.reshape(3, -1).mean(axis=1))
    with pytest.raises(ValueError, match=r"degree=3 needs at least 4 distinct x.*degree=2"):
        method(x, y, degree=3)


@methods
@pytest.mark.parametrize("y", [0 * X, 0 * X + 1e9 / 3, 2 - 3 * X], ids=["zero", "constant", "line"])
def test_exact_polynomials_get_no_knots(method, y):
    fit = method(X, y)
    assert len(fit.knots) == 0 and fit(X) == pytest.approx(y, abs=1e-12, rel=1e-14)
    assert fit.band(0.5) == pytest.approx((fit(0.5), fit(0.5)), abs=1e-9, rel=1e-12)
    assert "nan" not in fit.summary()


def test_a_far_point_on_an_exact_line_gets_no_knots():
    x = np.append(X, 1000)
    assert len(fk.fit(x, 2 - 3 * x).knots) == 0


@methods
@pytest.mark.parametrize("count", [1, 4, 9])
def test_an_exact_spline_gets_its_own_knots(method, count, rng):
    truth = clear_spline(count, rng)
    fit = method(X, truth(X))
    assert fit.knots == pytest.approx(truth.t[4:-4], abs=1e-7) and fit.rss < 1e-20


DESIGNS = {
    "gap": lambda rng: np.append(rng.random(75), 2 + rng.random(75)) / 3,
    "far point": lambda rng: np.append(rng.random(149), 10),
    "very far point": lambda rng: np.append(rng.random(149), -1e7),
    "far on both sides": lambda rng: np.append(rng.random(149), [-50, 300]),
    "far point, many rows": lambda rng: np.append(rng.random(30_000), 1000),
    "log-normal": lambda rng: rng.lognormal(size=200) / 3,
    "mostly one value": lambda rng: np.append(rng.random(100), np.full(900, 0.4)),
    "sparse": lambda rng: rng.random(30),
}


@methods
@pytest.mark.parametrize("design", DESIGNS)
def test_the_curve_stays_near_the_data_and_does_not_swing(method, design, rng):
    for _ in range(2 if "many" in design else 12):
        x = DESIGNS[design](rng)
        truth = np.sin(8 * np.clip(x, 0, 1))
        y = truth + 0.2 * rng.standard_normal(len(x))
        fit = method(x, y)
        curve = fit(
            np.append(np.linspace(x.min(), x.max(), 3000), np.linspace(x.min().clip(0), x.max().clip(0, 1), 3000))
        )
        assert y.min() - 0.2 * np.ptp(y) < curve.min() and curve.max() < y.max() + 0.2 * np.ptp(y)
        assert np.mean((fit(x) - truth) ** 2) < (0.03 if design == "sparse" else 0.012)


def test_a_knot_lands_on_a_kink_and_on_a_step(rng):
    noise = 0.01 * rng.standard_normal(150)
    for y in (2 * X + np.abs(X - 0.3), X > 0.3):
        assert np.abs(fk.fit(X, y + noise).knots - 0.3).min() < 0.025
        assert np.abs(fk.smooth(X, y + noise)(X) - y).max() < 0.03
    assert fk.fit(X, 2 * X + np.abs(X - 0.3), degree=1).knots == pytest.approx([0.3])


def test_smooth_leaves_pure_noise_nearly_flat(rng):
    errors = [
        np.mean(fk.smooth(X, (1 + 19 * X * (i % 2)) * rng.standard_normal(150) / (1 + 11 * (i % 2)))(X) ** 2)
        for i in range(10)
    ]
    assert np.mean(errors) < 4 / 150
