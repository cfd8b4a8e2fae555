import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_smoothing_spline
from scipy.linalg import null_space

import fastknots as fk
from fastknots._data.rows import merge_ties
from fastknots._solve.system import System
from fastknots._spline.penalties import steps
from fastknots._spline.space import Space

seeds = st.integers(0, 2**32)


def sample(rng, n=120):
    x = np.append(rng.random(n - 2), [0, 1])
    return x, np.sin(7 * x) + 0.2 * rng.standard_normal(n), rng.uniform(0.2, 2, n)


@settings(max_examples=150)
@given(seeds, st.integers(0, 5), st.integers(0, 6), st.booleans(), st.booleans())
def test_given_knots_give_dense_least_squares(seed, degree, count, tied, double):
    rng = np.random.default_rng(seed)
    x, y, w = sample(rng)
    x = x.round(2) if tied else x
    knots = (np.arange(1, count + 1) + rng.uniform(-0.2, 0.2, count)) / (count + 1)
    knots = np.sort(np.append(knots, knots[:1])) if double and degree else knots
    fit = fk.fit(x, y, weights=w, degree=degree, knots=knots)
    assert fit.rss == pytest.approx(naive.rss(x, y, knots, degree, w), rel=1e-10)
    assert fit.rss == pytest.approx(w @ (y - fit.spline(x)) ** 2, rel=1e-10)
    assert fit.edf == len(knots) + degree + 1
    assert fit.gcv == pytest.approx(fit.rss / 120 / (1 - fit.edf / 120) ** 2)


@settings(max_examples=400)
@given(
    seeds,
    st.sampled_from(["jump", "curvature"]),
    st.integers(0, 5),
    st.floats(-16, 8),
    st.sampled_from([0.03, 1e-4, 1e-6]),
)
def test_penalties_agree_with_dense_qr(seed, penalty, degree, power, apart):
    rng, degree = np.random.default_rng(seed), max(degree, 2 * (penalty == "curvature"))
    x, y, w = sample(rng)
    knots = (np.arange(1, 9) + rng.uniform(-0.2, 0.2, 8)) / 9
    knots = np.sort(np.append(knots, knots[3] + apart))
    fit = fk.fit(3 + 5 * x, y, weights=w, degree=degree, knots=3 + 5 * knots, penalty=penalty, lam=10**power)
    fitted, edf = naive.penalised(x, y, knots, degree, penalty, 10**power, w)
    tolerance = 1e-8 if degree <= 3 and apart >= 1e-4 else 1e-6
    assert np.abs(fit.fitted - fitted).max() <= tolerance
    assert abs(fit.edf - edf) <= tolerance


@pytest.mark.parametrize("lam", [1e-7, 1e-4, 1.0])
def test_a_knot_at_every_x_gives_scipys_smoothing_spline(lam, rng):
    x, y, w = np.sort(rng.uniform(2, 9, 50)), rng.standard_normal(50), rng.uniform(1, 4, 50)
    fit = fk.fit(x, y, weights=w, knots=x[1:-1], penalty="curvature", lam=lam)
    grid = np.linspace(x[0], x[-1], 300)
    assert fit(grid) == pytest.approx(make_smoothing_spline(x, y, w, lam * np.ptp(x) ** 3 * w.mean())(grid), abs=1e-6)


@pytest.mark.parametrize("penalty", ["jump", "curvature"])
@pytest.mark.parametrize("ripple", [0.1, 0.15, 0.2])
def test_lam_is_gcvs_global_minimum(penalty, ripple, rng):
    x = np.linspace(0, 1, 200)  # A ripple on a wave gives GCV two dips.
    y = np.sin(5 * x) + ripple * np.sin(60 * x) + 0.3 * rng.standard_normal(200)
    fit = fk.fit(x, y, method="uniform", penalty=penalty)
    dense = [naive.penalised(x, y, fit.knots, 3, penalty, lam) for lam in np.geomspace(1e-14, 1e3, 100)]
    assert fit.gcv <= min(np.mean((y - fitted) ** 2) / (1 - edf / 200) ** 2 for fitted, edf in dense) * (1 + 1e-7)


def test_a_degree_10_polynomial_keeps_its_digits(rng):
    x = rng.uniform(-9, -3, 82)
    y = np.tanh(x + 6) + 0.003 * rng.standard_normal(82)
    expected = np.sum((y - np.polynomial.Chebyshev.fit(x, y, 10)(x)) ** 2)
    assert fk.fit(x, y, degree=10, n_knots=0).rss == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("count", [9, 14, 30])
def test_given_knots_with_empty_intervals_do_not_swing(count, rng):
    x = np.append(rng.uniform(0, 0.31, 150), rng.uniform(0.69, 1, 150))
    y, knots = np.sin(6 * x) + 0.1 * rng.standard_normal(300), np.linspace(0.05, 0.95, count)
    fit = fk.fit(x, y, knots=knots)
    assert np.abs(fit(np.linspace(0.3, 0.7, 500))).max() < np.abs(y).max() + 0.3 * np.ptp(y)  # As the docs promise.
    assert fit.rss <= 1.03 * naive.rss(x, y, knots)


@pytest.mark.parametrize("degree", [2, 3, 5])
def test_natural_ends_are_a_dense_constrained_solve(degree, rng):
    (x, y, _), knots = sample(rng), np.array([0.2, 0.5, 0.7])
    free = null_space(naive.splines(knots, (0, 1), degree)([0, 1], 2))
    design = naive.design(x, knots, degree) @ free
    fit = fk.fit(x, y, degree=degree, knots=knots, natural=True)
    assert fit.fitted == pytest.approx(design @ np.linalg.lstsq(design, y)[0], abs=1e-9)
    assert fit.edf == pytest.approx(degree + 2) and fit.natural


def test_the_ladder_keeps_its_digits_where_the_normal_equations_would_not(rng):
    rows = merge_ties(*sample(rng))
    system = System(rows, Space(3), np.linspace(0, 1, 9)[1:-1])
    ladder = system.ladder(steps(system.basis), np.array([1e15, 1e20]))
    assert ladder.edf == pytest.approx(1, abs=1e-9)
    assert system.least_rss + ladder.excess == pytest.approx(rows.total, rel=1e-9)
    assert ladder.c + system.level == pytest.approx(np.average(rows.y, weights=rows.w), abs=1e-9)


def test_leverages_and_the_ladder_are_the_dense_ones(rng):
    (x, y, w), knots = sample(rng), np.linspace(0, 1, 9)[1:-1]
    rows = merge_ties(x, y, w)
    system, design = System(rows, Space(3), knots), naive.design(rows.x, knots, 3) * np.sqrt(rows.w)[:, None]
    rough, lams = np.diff(np.eye(11), axis=0), np.array([0.01, 3.0])
    ladder = system.ladder(steps(system.basis), lams)
    for i, lam in enumerate(lams):
        gram = design.T @ design + lam * rough.T @ rough
        hat = design @ np.linalg.solve(gram, design.T)
        trial = system.trial(steps(system.basis).times(lam**0.5))
        assert system.leverages(trial) == pytest.approx(np.diag(hat))
        assert ladder.roughness[i] == pytest.approx(np.sum((rough @ ladder.c[i]) ** 2))
        assert system.least_rss + ladder.excess[i] == pytest.approx(rows.rss(system.curve(trial.c)(rows.x)))
        assert (ladder.edf[i], ladder.logdet[i]) == pytest.approx((np.trace(hat), np.linalg.slogdet(gram)[1]))
        assert system.curve(ladder.c[i])(rows.x) == pytest.approx(hat @ (rows.y * np.sqrt(rows.w)) / np.sqrt(rows.w))


def test_bends_leave_a_line_on_even_knots_free(rng):
    x = np.linspace(0, 1, 50)
    fit = fk.fit(x, x + rng.normal(0, 0.1, 50), method="uniform", penalty="bends", lam=1e12)
    assert fit.fitted == pytest.approx(np.polyval(np.polyfit(x, fit.fitted + fit.residuals, 1), x), abs=1e-6)
