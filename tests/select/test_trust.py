"""Kinds of real data on which least squares with searched knots goes wrong."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fastknots as fk

methods = pytest.mark.parametrize("method", [fk.fit, fk.smooth])


def between(x):
    distinct = np.unique(x)
    return np.interp(np.linspace(0, len(distinct) - 1, 10 * len(distinct)), np.arange(len(distinct)), distinct)


def excursion(fit, x, y):
    values = fit(between(x))
    return max(values.max() - y.max(), y.min() - values.min()) / np.ptp(y)


@methods
def test_a_short_cycle_is_followed(method, rng):
    x = np.arange(240.0)
    truth = np.cos(x / 1.9)
    assert np.std(method(x, truth + rng.normal(0, 0.4, 240))(x) - truth) < 0.33


@methods
def test_a_random_walk_is_followed(method, rng):
    y = np.cumsum(rng.standard_normal(400))
    assert np.var(method(np.arange(400), y).residuals) < 0.15 * np.var(y)


def test_correlated_noise_is_no_break(rng):
    ys = lfilter([1], [1, -0.6], rng.standard_normal((20, 250)))
    assert sum(len(fk.fit(np.arange(250), y, degree=1).knots) > 0 for y in ys) <= 3


def test_breaks_are_counted(rng):
    x = np.linspace(0, 1, 900)
    ys = np.interp(x, [0, 0.3, 0.5, 0.75, 1], [0, 1, 0, 0, 1]) + rng.normal(0, 0.2, (20, 900))
    assert sum(len(fk.fit(x, y, degree=1).knots) == 3 for y in ys) >= 19


@methods
@pytest.mark.parametrize("rows", [[70], [70, 71], [70, 72]], ids=str)
def test_stray_rows_buy_no_feature(method, rows, rng):
    x = np.linspace(0, 3, 250)
    y = np.cos(2 * x) + rng.normal(0, 0.05, 250)
    y[rows] -= 2
    assert np.abs(method(x, y)(between(x)) - np.cos(2 * between(x))).max() < 0.25


def test_a_stray_row_still_counts_toward_the_mean(rng):
    y = rng.standard_normal(100)
    y[40] = 50
    assert fk.fit(np.arange(100), y).fitted.mean() == pytest.approx(y.mean())


@methods
def test_a_peak_of_a_few_rows_is_kept(method, rng):
    x = np.arange(300.0)
    assert method(x, 4 * np.exp(-(((x - 111) / 2.5) ** 2)) + rng.normal(0, 0.1, 300))(111) == pytest.approx(4, abs=0.5)


@methods
def test_high_last_rows_make_no_hook(method, rng):
    x = np.linspace(0, 10, 200)
    y = 0.1 * x + rng.normal(0, 0.3, 200)
    y[-1] += 1.1
    assert method(x, y)(11) == pytest.approx(1.1, abs=0.7)


@methods
def test_noise_that_grows_with_y_makes_no_swing_in_a_sparse_tail(method, rng):
    misses = []
    for x in rng.lognormal(0, 1.5, (20, 100)):
        fit = method(x, x * rng.lognormal(0, 0.2, 100))
        tail = np.linspace(np.quantile(x, 0.9), 1.1 * x.max(), 100)
        misses.append(np.abs(np.log(np.abs(fit(tail)) / tail)).max())
    assert np.sum(np.array(misses) > 0.8) <= 2


@methods
def test_a_dilution_series_is_read_on_its_own_scale(method, rng):
    x = np.repeat(5.0 ** np.arange(8), 2)
    fit = method(x, x / (x + 200) + rng.normal(0, 0.01, 16))
    assert np.abs(fit(between(x)) - between(x) / (between(x) + 200)).max() < 0.1


@methods
def test_exact_replicates_are_joined_smoothly(method):
    x = np.repeat(2.0 ** np.arange(12), 2)
    assert np.abs(method(x, 1 / x)(between(x)) - 1 / between(x)).max() < 0.05


@methods
@pytest.mark.parametrize("n", [9, 22, 150])
def test_a_clean_jump_is_followed_without_ringing(method, n, rng):
    x = np.sort(rng.random(n))
    y = 50.0 * (x > np.median(x)) + rng.normal(0, 0.2, n)
    fit = method(x, y)
    assert np.abs(fit.residuals).max() < 4 and excursion(fit, x, y) < 0.15


@pytest.mark.parametrize("n", [14, 35, 60])
@pytest.mark.parametrize("bend", [0, 30])
def test_a_clean_jump_never_passes_for_noise(n, bend, rng):
    samples = [(x, 50.0 * (x > x[n // 2]) + bend * x**2 + rng.normal(0, 0.2, n)) for x in np.sort(rng.random((20, n)))]
    assert sum(np.abs(fk.fit(x, y).residuals).max() > 4 for x, y in samples) <= 1


def test_very_uneven_noise_seldom_buys_a_curve(rng):
    assert sum(fk.fit(x, rng.normal(0, 0.02 + x)).edf > 4.5 for x in rng.random((100, 100))) <= 12


def test_a_robust_scale_sees_a_noisy_tail_beside_exact_rows(rng):
    x = np.append(rng.integers(0, 20, 600), rng.uniform(20, 60, 60).round())
    y = (x + (x >= 20) * rng.normal(0, 8, len(x))).round()
    fit = fk.fit(x, y, loss="robust")
    assert fit.outliers.sum() < 15 and np.abs(fit(np.arange(60.0)) - np.arange(60)).max() < 9


@methods
def test_runs_of_zeros_and_ones_are_not_noise_free(method, rng):
    x = np.linspace(-1, 1, 400)
    chance = 1 / (1 + np.exp(-10 * x))
    assert np.std(method(x, rng.random(400) < chance)(x) - chance) < 0.09


def test_rounding_buys_no_knots():
    x = np.linspace(0, 6, 10_000)
    assert len(fk.fit(x, np.cos(x).round(2)).knots) < 30


@methods
def test_replicates_show_their_own_variance(method, rng):
    x = np.repeat(np.arange(1.0, 9), 80)
    lower, upper = method(x, rng.normal(2 * x, 0.1 * x)).band([1, 8], kind="prediction")
    assert (upper - lower) / 2 == pytest.approx([0.196, 1.57], rel=0.35)


@pytest.mark.parametrize(
    "options",
    [{}, {"n_knots": 5}, {"knots": [0.5, 0.6, 2.0]}, {"max_rss": 0.05}, {"max_error": 0.1}, {"method": "quantile"}],
    ids=str,
)
def test_no_call_gives_a_wild_curve(options, rng):
    for _ in range(10):
        x = np.concatenate([[0, 1000], rng.uniform(0.01, 1, 10) ** 3])  # Nearer to 0, x would be a tie.
        y = rng.standard_normal(12)
        fit = fk.fit(x, y, **options)
        assert excursion(fit, x, y) <= 1 and len(fit.knots) == options.get("n_knots", len(fit.knots))
        assert fit.rss <= options.get("max_rss", np.inf)
        assert np.abs(fit.residuals).max() <= options.get("max_error", np.inf)


def test_what_the_default_chose_gives_the_same_fit_again(rng):
    kinds = set()
    for n in (12, 30, 60, 200) * 6:
        x = rng.lognormal(0, rng.uniform(0.1, 2), n)
        y = np.sin(np.log(x) * rng.uniform(0, 3)) + rng.normal(0, 0.1, n)
        fit = fk.fit(x, y)
        again = fk.fit(x, y, knots=fit.knots, degree=fit.degree, natural=fit.natural, penalty=fit.penalty, lam=fit.lam)
        assert again(between(x)) == pytest.approx(fit(between(x)), abs=1e-9)
        kinds.add((fit.degree, fit.natural, fit.penalty))
    assert len(kinds) >= 3


def test_the_default_chooses_only_what_is_left_open(rng):
    x = rng.lognormal(0, 2, 40)
    y = np.log(x) + rng.normal(0, 0.3, 40)
    assert "P-spline" in fk.fit(x, y).candidates and fk.fit(x, 1 + x).degree == 1
    assert fk.fit(x, 1 + x, degree=3).degree == 3
    fit = fk.fit(x, y, natural=False, penalty=None)
    assert not fit.natural and fit.penalty != "bends" and "P-spline" not in fit.candidates


def test_sound_least_squares_mostly_stands(rng):
    fits = [fk.fit(x, np.sin(x) + 0.1 * rng.standard_normal(120)) for x in rng.uniform(0, 10, (30, 120))]
    assert sum((fit.degree, fit.natural, fit.penalty) == (3, False, None) for fit in fits) >= 20


def test_an_exact_polynomial_gets_no_knots_beside_a_far_row(rng):
    for x in rng.lognormal(0, 2, (25, 40)):
        fits = [fk.fit(x, y) for y in (3 + 0 * x, 1 + x, 1 + x * x)]
        assert [(fit.degree, len(fit.knots)) for fit in fits] == [(1, 0), (1, 0), (2, 0)]


def test_a_logarithms_steep_end_is_no_outlier(rng):
    errors = []
    for x in rng.lognormal(0, 2, (40, 40)):
        errors.append(np.std(fk.fit(x, np.log(x) + rng.normal(0, 0.03, 40))(x) - np.log(x)))
    assert np.quantile(errors, 0.88) < 0.035


@methods
@pytest.mark.parametrize("n", [15, 60])
def test_a_rise_toward_a_pole_is_followed(method, n, rng):
    x = np.append(0.02, np.geomspace(0.2, 10, n))
    assert np.abs(method(x, 1 / x + rng.normal(0, 0.01, n + 1))(x) - 1 / x).max() < 0.15


def test_a_parabola_is_found_beside_far_rows(rng):
    x = np.append(rng.lognormal(0, 1, 58), [200, 4500])
    assert np.abs(fk.fit(x, x * x + rng.normal(size=60))(x) - x * x).max() < 4


@methods
@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_a_tall_peak_on_few_rows_is_found_under_a_link(method, loss, rng):
    x = np.linspace(0, 1, 25)
    mean = 5 + 1000 * np.exp(-(((x - 0.4) / 0.04) ** 2))
    y = rng.poisson(mean) if loss == "poisson" else rng.gamma(400, mean / 400)
    assert np.abs(method(x, y, loss=loss)(x) - mean).max() < 350


def test_jumps_under_a_link_are_no_correlation(rng):
    errors = []
    for x in rng.random((20, 100)):
        truth = 0.02 + np.floor(4 * x) / 4
        errors.append(np.abs(fk.smooth(x, rng.gamma(400, truth / 400), loss="gamma")(x) - truth).mean())
    assert np.quantile(errors, 0.9) < 0.02


@methods
def test_a_peak_with_a_sharp_summit_is_found_beside_a_low_one(method, rng):
    x = np.linspace(0, 1, 100)
    truth = 1 / (1 + ((x - 0.3) / 0.01) ** 2) + 0.2 / (1 + ((x - 0.7) / 0.03) ** 2)
    for noise in rng.normal(0, 0.02, (20, 100)):
        assert np.abs(method(x, truth + noise)(x) - truth).max() < 0.2


def test_a_narrow_peak_is_found_in_correlated_noise(rng):
    x = np.arange(100.0)
    truth = np.sin(x / 20) + 4 * np.exp(-(((x - 50) / 2) ** 2))
    summits = [fk.fit(x, truth + lfilter([0.3], [1, -0.7], noise))(50) for noise in rng.normal(size=(40, 100))]
    assert np.sum(np.array(summits) < 2.6) <= 5


def test_a_sawtooth_on_few_rows_is_followed(rng):
    x = np.arange(25.0)
    for noise in rng.normal(0, 0.1, (10, 25)):
        assert np.abs(fk.fit(x, x % 8 + noise)(x) - x % 8).max() < 0.5


def test_a_staircase_is_found_under_a_link(rng):
    for x in rng.random((30, 100)):
        truth = 0.02 + np.floor(4 * x) / 4
        assert np.mean(np.abs(fk.fit(x, rng.gamma(400, truth / 400), loss="gamma")(x) / truth - 1)) < 0.025
