"""The kernels of the guard, the variance function and the joint solve, beside their slow twins."""

import naive
import numpy as np
import pytest
from scipy.optimize import minimize

from fastknots._data.predictor import Predictor
from fastknots._kernels.banded import least_pivot
from fastknots._kernels.piecewise import along
from fastknots._kernels.room import reach, tightest
from fastknots._kernels.turns import PEAK_SHARE, turns
from fastknots._kernels.variance import gamma_regression
from fastknots._solve.columns import Columns, OnColumn, OnPair
from fastknots._spline.curve import Basis, Curve
from fastknots._spline.penalties import Band


def test_the_normal_equations_are_those_of_the_dense_design(rng):
    xs, w, c = [rng.random(40), rng.random(40).round(1), np.arange(40.0)], rng.random(40), rng.normal(size=19)
    bases = [Basis.on(np.quantile(x, [0.3, 0.65]), (x.min(), x.max()), p) for x, p in zip(xs, (5, 1, 3))]
    design = np.column_stack([np.ones(40), *(naive.design(x, one.knots, one.degree) for x, one in zip(xs, bases))])
    columns, gram = Columns(list(map(OnColumn, map(Predictor.of, xs), bases)), 40), design.T * w @ design
    assert columns.own_gram(0, w) == pytest.approx(gram[1:9, 1:9]) and columns.gram(w) == pytest.approx(gram)
    assert columns.sums(w) == pytest.approx(w @ design) and columns.times(c) == pytest.approx(design @ c)
    assert columns.sparse.toarray() == pytest.approx(design)


def test_so_are_those_of_levels_curves_and_of_a_surface(rng):
    (x, z, w), groups = rng.random((3, 60)), np.arange(60) % 3
    z[:9], whole = np.nan, Predictor.of(x)
    parts = [(x, groups == 0, 5), (x, groups == 1, 1), (x, groups >= 1, 2), (z, ~np.isnan(z), 2)]
    terms, designs = [], []
    for values, rows, degree in parts:
        along = whole.within(rows) if values is x else Predictor.of(z)
        terms.append(OnColumn(along, Basis.on(np.array([0.5]), along.ends, degree)))
        designs.append(np.zeros((60, degree + 2)))
        designs[-1][rows] = naive.design(values[rows], [0.5], degree)
    designs.append((designs[2][:, :, None] * designs[3][:, None]).reshape(60, -1))
    columns, design = Columns([*terms, OnPair(*terms[2:])], 60), np.column_stack([np.ones(60), *designs])
    c = rng.normal(size=columns.size)
    assert columns.gram(w) == pytest.approx(design.T * w @ design) and columns.times(c) == pytest.approx(design @ c)
    assert columns.sparse.toarray() == pytest.approx(design)


@pytest.mark.parametrize(("min_points", "min_width"), [(0, 0.0), (1, 0.0), (4, 0.0), (2, 0.2)])
def test_reach_is_the_nearest_run_that_is_allowed(min_points, min_width, rng):
    x, count = np.sort(rng.random(20)), rng.integers(1, 4, 20).astype(float)

    def is_allowed(start, stop):
        is_wide = not min_width or (stop > start and x[stop - 1] - x[start] >= min_width)
        return is_wide and count[start:stop].sum() >= min_points

    ends = [next((stop for stop in range(start, 21) if is_allowed(start, stop)), 21) for start in range(21)]
    starts = [max((start for start in range(stop + 1) if is_allowed(start, stop)), default=0) for stop in range(21)]
    found, cuts = reach(x, count, np.ones(20, bool), min_points, min_width), [0]
    while (following := max(ends[cuts[-1]], cuts[-1] + 1)) <= 20:
        cuts.append(following)
    assert found.tolist() == [ends, starts] and tightest(found).tolist() == cuts[1:-1]


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_sorted_rows_get_scipys_values(degree, rng):
    x, basis = np.linspace(0, 1, 41), Basis.on(np.array([0.25, 0.5, 0.5, 0.51, 0.52]), (0.0, 1.0), degree)
    curve = Curve(basis, rng.normal(size=basis.size))
    assert along(curve.table(), x) == pytest.approx(curve.to_scipy()(x))


def test_the_least_pivot_is_that_of_the_dense_factor(rng):
    r = rng.normal(size=(7, 3))
    dense = Band(r, np.arange(7)).dense(7)
    assert least_pivot(r) == pytest.approx(np.min(np.abs(np.diag(dense)) / np.linalg.norm(dense, axis=0)))


def test_the_variances_regression_has_the_greatest_likelihood(rng):
    places, counts = np.linspace(0, 2, 30), rng.integers(20, 40, 30).astype(float)
    variances = np.exp(np.abs(places - 1) * 2) * rng.chisquare(counts) / counts
    variances /= np.average(variances, weights=counts)

    def deviance(c):
        logs = np.interp(places, [0, 1, 2], c)
        return counts @ (logs + variances * np.exp(-logs))

    best = minimize(deviance, np.zeros(3))
    saved, c = gamma_regression(places, 2, variances, counts)
    assert c == pytest.approx(best.x, abs=5e-3)

    def scatter(c):
        misses = (variances * np.exp(-np.interp(places, [0, 1, 2], c)) - 1) * np.sqrt(counts)
        return (misses @ misses + 2 * max(misses[1:] @ misses[:-1], 0)) / 2 / 27

    tails = max(np.sqrt(scatter(np.zeros(3)) * scatter(best.x)), 1)
    assert saved == pytest.approx((deviance(np.zeros(3)) - best.fun) / tails, rel=0.03)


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
