"""The kernels of the guard, the variance function and the joint solve, beside their slow twins."""

import numpy as np
import pytest
from scipy.optimize import minimize

from fastknots._kernels.gram import accumulate
from fastknots._kernels.turns import PEAK_SHARE, turns
from fastknots._kernels.variance import gamma_regression
from fastknots._spline.curve import Basis, Curve


def test_the_normal_equations_are_those_of_the_dense_design(rng):
    columns = np.sort([rng.choice(9, 3, replace=False) for _ in range(40)], axis=1)
    values, w, z, design = rng.normal(size=(40, 3)), rng.random(40), rng.normal(size=40), np.zeros((40, 9))
    np.put_along_axis(design, columns, values, axis=1)
    gram, moments = np.zeros((9, 9)), np.zeros(9)
    accumulate(columns, values, w, z, gram, moments)
    assert gram == pytest.approx(np.triu(design.T * w @ design)) and moments == pytest.approx(design.T * w @ z)


def test_the_variances_regression_has_the_greatest_likelihood(rng):
    places, counts = np.linspace(0, 2, 30), rng.integers(20, 40, 30).astype(float)
    first = np.minimum(places.astype(np.int64), 1)
    variances = np.exp(np.abs(places - 1) * 2) * rng.chisquare(counts) / counts
    variances /= np.average(variances, weights=counts)

    def deviance(c):
        logs = np.interp(places, [0, 1, 2], c)
        return counts @ (logs + variances * np.exp(-logs))

    best = minimize(deviance, np.zeros(3))
    saved, c = gamma_regression(np.column_stack([first + 1 - places, places - first]), first, variances, counts)
    assert c == pytest.approx(best.x, abs=1e-3)
    assert 0.4 < saved / (deviance(np.zeros(3)) - best.fun) <= 1 + 1e-6


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_turns_are_those_on_a_fine_grid(degree, rng):
    x, basis = np.linspace(0, 1, 12), Basis.on(np.sort(rng.uniform(0.05, 0.95, 8)), (0.0, 1.0), degree)
    curve = Curve(basis, rng.normal(size=basis.size))
    fitted, expected = curve(x), []
    rises = np.pad(np.diff(fitted), 1)
    for i in range(11):
        inside, ends = curve(np.linspace(x[i], x[i + 1], 4001)), fitted[i : i + 2]
        rise, fall = rises[i], -rises[i + 2]
        peak = PEAK_SHARE / (1 / rise + 1 / fall) if rise * fall > 0 else 0.0
        expected.append(max(inside.max() - ends.max() - max(peak, 0), ends.min() - inside.min() + min(peak, 0)))
    assert turns(curve.table(), x, fitted) == pytest.approx(expected, abs=0.03)
