import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import fastknots as fk


@pytest.fixture
def fit(wave):
    return fk.fit(*wave)


@pytest.mark.parametrize(
    "options",
    [{}, {"min_points": 0, "n_knots": 9}, {"method": "extrema"}, {"penalty": "curvature", "n_knots": 4}],
    ids=str,
)
@pytest.mark.parametrize("far", [[], [200.0]])
def test_its_own_knots_and_lam_give_the_same_fit(options, far, wave):
    x, y = np.append(wave[0], far), np.append(wave[1], np.sin(far))
    fit = fk.fit(x, y, **options)
    again = fk.fit(x, y, knots=fit.knots, degree=fit.degree, natural=fit.natural, penalty=fit.penalty, lam=fit.lam)
    assert np.array_equal(again.spline.c, fit.spline.c) and again.rss == fit.rss


def test_the_result_has_the_shape_of_x(fit):
    for shape in [(), (0,), (3,), (2, 0), (2, 3, 4)]:
        x = np.full(shape, 5.0)
        assert np.shape(fit(x)) == np.shape(fit.band(x)[0]) == np.shape(fit.integral(1, x)) == shape
    assert isinstance(fit(1), float)
    assert all(np.isnan(fit(np.nan, nu)) for nu in range(6))


def test_derivatives_are_scipys(fit, wave):
    for nu in range(5):
        assert fit(wave[0], nu) == pytest.approx(fit.spline(wave[0], nu), abs=1e-10)


def test_extrapolation(wave):
    fit, x = fk.fit(*wave), np.array([-3.0, 14.0])
    ends = fit.domain
    assert fit(x) == pytest.approx(fit(ends) + (x - ends) * fit(ends, 1))
    assert fit(x, 1) == pytest.approx(fit(ends, 1)) and not fit(x, 2).any()
    assert fit(x, extrapolate="polynomial") == pytest.approx(fit.spline(x))
    flat = fk.fit(*wave, extrapolate="constant")
    assert flat(x) == pytest.approx(fit(ends)) and not flat(x, 1).any()
    assert np.isnan(fk.fit(*wave, extrapolate="nan")(x)).all()


@pytest.mark.parametrize("extrapolate", ["linear", "constant", "polynomial"])
def test_integrals_and_the_basis_follow_the_curve(extrapolate, wave):
    fit = fk.fit(*wave, extrapolate=extrapolate)
    assert fit.integral(-2, 13) == pytest.approx(quad(fit, -2, 13, points=[*fit.knots, *fit.domain])[0])
    assert fit.integral() == pytest.approx(fit.spline.integrate(*fit.domain))
    assert fit.integral(4, 2) == -fit.integral(2, 4)
    x = np.linspace(-2, 13, 40)
    assert fit.basis(x) @ fit.spline.c == pytest.approx(fit(x))


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 10))
def test_roots_and_extrema_are_all_found(seed, degree):
    x, grid = np.linspace(0, 1, 60), np.linspace(0, 1, 200_001)
    fit = fk.fit(x, np.random.default_rng(seed).standard_normal(60), degree=degree, knots=np.arange(1, 8) / 8)
    values, found = fit.spline(grid), fit.extrema()
    assert fit.roots(0.1) == pytest.approx(grid[1:][np.diff(values > 0.1)], abs=1e-5)
    turns = np.diff(np.diff(values) > 0)
    assert found.x == pytest.approx(grid[1:-1][turns], abs=1e-5)
    assert list(found.is_maximum) == list((np.diff(values, 2) < 0)[turns]) and found.y == pytest.approx(fit(found.x))


def test_roots_and_extrema_on_knots_plateaus_and_tangents():
    x = np.linspace(-1, 1, 41)
    for degree, y in [(1, np.abs(x)), (2, x**2), (3, np.abs(x) ** 3)]:
        fit = fk.fit(x, y, degree=degree, knots=[0])
        assert fit.roots() == pytest.approx([0], abs=1e-4) and fit.extrema().x == pytest.approx([0], abs=1e-4)
    assert fk.fit(x, x, knots=[0]).roots() == pytest.approx([0], abs=1e-12)
    assert fk.fit(x, x + 1, knots=[0]).roots() == pytest.approx([-1])
    assert fk.fit(x, np.maximum(x, 0), degree=1, knots=[-0.5, 0]).roots() == pytest.approx([-1, 0])
    steps = fk.fit(x, np.abs(x) < 0.51, degree=0, knots=[-0.52, 0.52])
    assert steps.extrema().x == pytest.approx([0]) and len(steps.roots(0.5)) == 0
    assert len(fk.fit(x, 0 * x + 3, knots=[0.3]).extrema().x) == 0


def test_inverse(fit, rng):
    x = np.linspace(0, 5, 60)
    rising = fk.fit(x, np.log1p(x) + 0.01 * rng.standard_normal(60))
    assert rising.inverse(rising(x.reshape(3, 20))) == pytest.approx(x.reshape(3, 20))
    assert np.isnan(rising.inverse([9, np.nan])).all() and rising.inverse([]).shape == (0,)
    estimate, lower, upper = rising.inverse([1.0, 9.0], level=0.9)
    assert lower[0] < estimate[0] < upper[0] and np.isnan([lower[1], upper[1]]).all()
    assert rising.band(lower[0], 0.9, kind="prediction")[1] == pytest.approx(1, abs=1e-5)
    assert rising.band(upper[0], 0.9, kind="prediction")[0] == pytest.approx(1, abs=1e-5)
    with pytest.raises(ValueError, match=r"Several x give y=0\.5"):
        fit.inverse([5, 0.5])
    assert fit.inverse(0.5, between=(2, 4)) == pytest.approx(5 * np.pi / 6, abs=0.1)


def test_pieces_are_the_curve(fit):
    table = pd.DataFrame(fit.pieces())
    assert list(table.right[:-1]) == list(table.left[1:]) == list(fit.knots)
    for row in table.itertuples():
        u = 0.7 * (row.right - row.left)
        assert row.c0 + row.c1 * u + row.c2 * u**2 + row.c3 * u**3 == pytest.approx(fit(row.left + u))


def test_calculus_on_dates_is_in_dates_and_time_units():
    days = np.datetime64("2020-01-01") + np.arange(101)
    fit = fk.fit(days, 25 - (np.arange(101) - 50.0) ** 2 / 100)
    assert abs(fit.extrema().x[0] - days[50]) < np.timedelta64(1, "s")
    assert (abs(fit.roots(9) - days[[10, 90]]) < np.timedelta64(1, "s")).all()
    assert abs(fit.inverse(9, between=(days[50], None)) - days[90]) < np.timedelta64(1, "s")
    assert fit.integral(days[0], days[50]) == pytest.approx(25 * 50 - 50**3 / 300)


def test_text(wave):
    fit = fk.fit(pd.Series(wave[0], name="$t_0<1$"), pd.Series(wave[1], name="a_b"), n_knots=3)
    assert repr(fit).startswith("<Fit: degree 3, 3 knots, n=120, rss=")
    assert fit.summary().startswith("Spline of degree 3 for a_b against $t_0<1$\n")


def test_results_pickle_with_their_data(fit):
    copy = pickle.loads(pickle.dumps(fit))
    assert np.array_equal(copy.residuals, fit.residuals) and copy.band(2.0) == fit.band(2.0)
    assert copy.spline(2.0) == fit.spline(2.0)
