"""The kernels of the engine's steps, beside their slow twins."""

from math import gcd

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from scipy.interpolate import BSpline
from scipy.ndimage import median_filter
from scipy.optimize import minimize_scalar

from fastknots._data.chunk import Chunk
from fastknots._kernels import charges, losses, runs
from fastknots._kernels.lattice import common_step
from fastknots._kernels.medians import running_median
from fastknots._kernels.places import carry, detrend
from fastknots._kernels.quadrature import recurrence
from fastknots._model.losses.quantile import Quantile
from fastknots._model.losses.robust import Robust
from fastknots._noise.response import LossAlong
from fastknots._search.shelf import KnotSet, Shelf
from fastknots._spline.curve import MANY_PLACES, Basis, Curve
from fastknots._spline.space import Space
from fastknots._spline.table import Table

seeds = st.integers(0, 2**32)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=40), st.integers(1, 31))
def test_a_running_median_is_scipys(values, window):
    values = np.array(values, float)
    expected = median_filter(values, min(window, len(values) - 1) | 1, mode="mirror")
    assert running_median(values, window).tolist() == expected.tolist()


@given(st.lists(st.integers(0, 300), min_size=1, max_size=30), st.sampled_from([1.0, 0.1, 2.5e-7]))
def test_the_common_step_is_the_greatest_divisor(values, unit):
    values = np.sort(values)
    assert common_step(values * unit) == pytest.approx(gcd(*np.diff(values).tolist()) * unit, rel=1e-6)


def test_unrounded_values_have_no_step(rng):
    assert common_step(np.sort(rng.random(100))) == 0


@given(seeds, st.integers(0, 6))
def test_detrending_leaves_the_polynomials_residuals(seed, degree):
    rng = np.random.default_rng(seed)
    x, y, w = np.sort(rng.uniform(-0.5, 0.5, 30)), 1e6 + rng.normal(size=(30, 2)), rng.uniform(0.1, 3, 30)
    fitted = [np.polynomial.Legendre.fit(x, column - 1e6, degree, w=np.sqrt(w))(x) for column in y.T]
    assert detrend(x, y, w, degree) == pytest.approx(y - 1e6 - np.transpose(fitted), abs=1e-8)


def test_carried_knots_are_interpolated_and_a_jump_lies_half_way():
    source, target, half_way = np.arange(5.0), np.array([0.0, 10, 30, 31, 40]), np.empty(0)
    knots = np.array([0.5, 1.2, 1.9, 3.5, 3.5 + 1e-8])
    assert carry(knots, source, target, False, 0, half_way) == pytest.approx(np.interp(knots, source, target), 1e-12)
    assert carry(knots, source, target, True, 0, half_way)[3:].tolist() == [35.5, 35.5]
    assert carry(knots[:3], source, target, True, 2, half_way).tolist() == [5, 20, 20]
    assert carry(knots[:3], source, target, True, 2, np.full(5, 0.25)).tolist() == [5, 15, 15]


def hampel(u):
    """The integral of twice the pull."""
    grid = np.linspace(0, 8, 80_001)
    pull = np.interp(grid, [0, losses.LINEAR, losses.HELD, losses.GONE], [0, losses.LINEAR, losses.LINEAR, 0])
    return np.interp(np.abs(u), grid, np.append(0, np.cumsum(pull[1:] + pull[:-1])) * grid[1])


DEVIANCES = {
    losses.HAMPEL: lambda y, eta: 0.25 * hampel((y - eta) / 0.5),
    losses.HUBER: lambda y, eta: 0.5 * special.huber(losses.LINEAR, (y - eta) / 0.5),
    losses.QUANTILE: lambda y, eta: 0.25 * special.huber(1.0, 2 * (y - eta)),
    losses.POISSON: lambda y, eta: 2 * special.kl_div(y, np.exp(eta)),
    losses.BINOMIAL: lambda y, eta: 2 * (special.rel_entr(y, p := special.expit(eta)) + special.rel_entr(1 - y, 1 - p)),
    losses.TWEEDIE: lambda y, eta: 4 * (np.sqrt(y) - np.exp(eta / 2)) ** 2 / np.exp(eta / 2),
    losses.GAMMA: lambda y, eta: 2 * (y / np.exp(eta) - 1 - np.log(y / np.exp(eta))),
}


@pytest.mark.parametrize("kind", DEVIANCES)
@pytest.mark.parametrize("newton", [False, True])
def test_a_loss_has_its_deviance_and_its_working_rows_have_its_slope(kind, newton, rng):
    y, eta, w = rng.uniform(0.01, 1, 200), rng.uniform(-3, 3, 200), rng.uniform(0.5, 2, 200)
    y = y.round() if kind in (losses.POISSON, losses.BINOMIAL, losses.TWEEDIE) and newton else y
    z, weights, _, deviance = losses.expand(losses.Form(kind), y, w, 0 * w, np.array([0.5]), eta, newton)
    slope = (DEVIANCES[kind](y, eta + 1e-3) - DEVIANCES[kind](y, eta - 1e-3)) / 2e-3
    assert deviance == pytest.approx(w * DEVIANCES[kind](y, eta), abs=1e-6)
    assert weights * (z - eta) == pytest.approx(-w * slope / 2, abs=2e-3)


@pytest.mark.parametrize("share", [0.05, 0.5, 0.8])
def test_a_quantiles_corner_has_the_least_loss(share, rng):
    u, w = np.sort(rng.lognormal(size=200)), rng.uniform(0.5, 2, 200)
    best = minimize_scalar(lambda at: w @ (special.huber(0.3, u - at) / 0.6 + (share - 0.5) * (u - at))).x
    assert losses.corner(u, w, share, 0.3, u[-1]) == pytest.approx((best, w @ (np.abs(u - best) <= 0.3)), abs=1e-5)


def test_the_charges_are_their_formulas(rng):
    h, count, v, away = rng.random(9), rng.integers(1, 4, 9) * 1.0, rng.random(9), rng.lognormal(0, 3, 9)
    share = 4 * h / h.sum()
    each = np.minimum(share / count, 1)
    unsure = 0.6 * share * each / (1.1 - each) + np.minimum(3 * share * away, 45)
    assert charges.leverage_charges(h, 4.0, count, v, away) == pytest.approx((v @ share, v @ unsure))
    expected = [(3 * 6 + 5 * 2) * -np.log(1 - 8 / 50) * 50 / 8, np.inf]
    assert charges.size_charges(50.0, np.array([6.0, 27]), np.array([2.0, 23]), False) == pytest.approx(expected)


def test_runs_start_at_even_ranks_at_the_ends_and_across_a_sparse_tail(rng):
    x = np.sort(rng.lognormal(0, 1, 2000))
    starts = np.flatnonzero(runs.run_starts(x, 40))
    assert {*range(0, 2000, 50), *range(8), *range(1992, 2000)} <= set(starts) and len(starts) <= 40 + 16 + 20
    assert (x[np.append(starts[1:], 2000) - 1] - x[starts]).max() <= np.ptp(x) / 20


def test_pooled_runs_have_their_rows_sums(rng):
    x, (r, w, count, spread), starts = np.sort(rng.random(12)), rng.random((4, 12)), np.array([0, 1, 5, 11])
    for run, found in zip(np.split(np.arange(12), starts[1:]), runs.pool(x, r, w, count, spread, starts).T):
        place, mean = (np.average(column[run], weights=w[run]) for column in (x, r))
        scatter = spread[run].sum() + w[run] @ (r[run] - mean) ** 2
        assert found == pytest.approx([place, mean, w[run].sum(), count[run].sum(), scatter])


def test_a_patterned_run_keeps_its_neighbours_too():
    z = np.resize([1.0, -1.0], 100)
    z[42:48] = 6.0
    assert np.flatnonzero(runs.patterned(z, np.arange(0, 100, 10), 0.0, 3.5)).tolist() == list(range(30, 60))


@pytest.mark.parametrize("distinct", [1, 3, 9])
def test_the_recurrence_is_that_of_the_orthonormal_polynomials(distinct, rng):
    u, y, count = np.linspace(-1, 0.9, distinct), rng.normal(size=distinct), min(distinct, 4)
    powers = np.vander(u, 8, increasing=True)
    jacobi, terms, order = recurrence(np.append(powers.mean(axis=0), y @ powers[:, :4] / distinct)[None], 4)
    q, r = np.linalg.qr(powers[:, :count])
    q *= np.sign(np.diag(r))
    assert order[0] == count and terms[0, :count] == pytest.approx(y @ q / np.sqrt(distinct))
    assert jacobi[0, :count, :count] == pytest.approx(np.tril(q.T * u @ q), abs=1e-9)


@given(seeds, st.integers(0, 5), st.integers(1, 8))
def test_periodic_columns_are_scipys_b_splines_around_the_circle(seed, degree, count):
    knots, x = np.sort(np.random.default_rng(seed).uniform(0.01, 2.99, count)), np.linspace(0, 2.999, 50)
    basis, around = Space(degree, period=3.0).basis(knots, (0, 3)), np.add.outer(3.0 * np.arange(-7, 8), knots).ravel()
    expected = BSpline(around, np.eye(count)[np.arange(len(around)) % count], degree)(x)
    found = Curve(basis, Space(degree, period=3.0).periodic(basis))(x)
    assert np.sort(found, axis=1) == pytest.approx(np.sort(expected, axis=1), abs=1e-9)


@pytest.mark.parametrize("degree", [0, 3])
def test_many_x_get_the_values_that_few_do(degree, rng):
    basis = Basis.on(np.sort(rng.random(30) ** 4), (0.0, 1.0), degree)
    curve, x = Curve(basis, rng.normal(size=basis.size)), np.r_[basis.t, -np.inf, np.inf, np.nan, rng.normal(size=50)]
    np.testing.assert_array_equal(curve(np.resize(x, MANY_PLACES))[: len(x)], curve(x))


def test_a_shelf_keeps_the_best_set_of_each_size(rng):
    shelf, best = Shelf(5), {}
    for size in rng.integers(0, 8, 60).tolist():
        shelf.offer(found := KnotSet(rng.random(), rng.random(size)))
        best[size] = min(found, best.get(size, found), key=lambda one: one.score)
    assert shelf.sizes.tolist() == sorted(size for size in best if size <= 5)
    assert all(shelf[size].knots.tolist() == best[size].knots.tolist() for size in shelf.sizes)


@pytest.mark.parametrize("loss", [Robust(0.9), Quantile(0.8, 0.8, 0.3, 0.1)], ids=["robust", "quantile"])
def test_a_pass_of_reweighting_gives_the_working_rows_of_the_usable_ones(loss, rng):
    x, y, w = rng.random(200), rng.standard_t(2, 200), rng.uniform(0.5, 3, 200)
    x[0], y[1], w[2] = np.nan, np.nan, 0.0
    along = LossAlong(loss, np.array([0.2, 0.5, 0.9]), np.array([0.5, 1.0, 0.7]), 0.6, 1.7)
    line = Table.through(np.array([0.0, 0.4, 1.0]), np.array([0.0, 1.0, -1.0]))
    rows, deviance = along.reweighed(line.rows, Chunk(x, y, w))
    expected = along.on(x[3:], y[3:], w[3:]).expanded(line(x[3:]))
    assert rows.y[3:] == pytest.approx(expected.z) and rows.w[3:] == pytest.approx(1.7 * expected.w)
    assert not rows.w[:3].any() and deviance == pytest.approx(expected.deviance.sum())
