"""Intervals and draws agree with the band, and with what is known in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit

import fastknots as fk

GRID = np.linspace(1, 9, 9)


def correlated(rng, n, rho):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=n + 100))[100:]


def share_within(limits, values):
    return np.mean((limits[0] <= values) & (values <= limits[1]))


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (fk.fit, {}),
        (fk.smooth, {}),
        (fk.fit, {"n_knots": 3}),
        (fk.fit, {"loss": "gamma"}),
        (fk.fit, {"period": 2 * np.pi}),
    ],
    ids=["fit", "smooth", "count", "gamma", "cycle"],
)
def test_the_band_the_interval_and_the_draws_agree(method, options, wave):
    fit = method(wave[0], wave[1] + 3, **options)
    (lower, upper), found, draws = fit.band(GRID), fit.interval(lambda curve: curve(GRID)), fit.draws(GRID)
    assert found.estimate == pytest.approx(fit(GRID)) and draws.shape == (1000, 9)
    assert np.abs([found.lower - lower, found.upper - upper] / (upper - lower)).max() < 0.15
    assert 0.93 < share_within((lower, upper), draws) < 0.995
    assert 0.92 < share_within(fit.band(GRID, nu=1), fit.draws(GRID, nu=1)) < 0.999


def test_an_area_under_a_line_has_the_textbook_interval(rng):
    x = np.linspace(0, 2, 101)
    fit = fk.fit(x, y := x + stats.norm.ppf((np.arange(101) * 0.618034 + 0.01) % 1), degree=1, n_knots=0, correlation=0)
    estimate, lower, upper = fit.interval(lambda curve: curve.integral(0, 2), level=0.9)
    assert estimate == pytest.approx(2 * y.mean())
    assert upper - lower == pytest.approx(4 * stats.t.ppf(0.95, 99) * np.sqrt(fit.rss / 99 / 101), rel=0.1)


def test_a_dose_of_half_the_effect_is_covered(rng):
    dose, hits = np.repeat(np.linspace(0, 8, 17), 4), []
    for _ in range(6):
        fit = fk.fit(dose, expit(2 * (dose - 4)) + rng.normal(0, 0.05, 68), shape="increasing")
        _, lower, upper = fit.interval(lambda curve: curve.inverse((curve(0) + curve(8)) / 2))
        hits.append(lower < 4 < upper < lower + 0.6)
    assert sum(hits) >= 4


def test_two_fits_have_independent_draws_even_where_their_rows_rank_alike(rng):
    x = np.arange(30.0)
    first, second = (fk.fit(x, x + rng.normal(0, 0.01, 30), knots=[], degree=1).draws(5.0) for _ in range(2))
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.15


def test_draws_keep_to_the_limits(wave):
    fit = fk.fit(wave[0], wave[0] / 3 + wave[1] / 3, shape="increasing", through=[(0, 0)], bounds=(None, 3))
    draws = fit.draws(np.linspace(0, 10, 200))
    assert np.diff(draws).min() > -1e-9 and np.abs(draws[:, 0]).max() < 1e-9 and draws.max() <= 3 < 30 * draws.std()


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_an_interval_for_a_date_is_dates(zone, rng):
    days = pd.date_range("2020-01-01", periods=200, tz=zone)
    fit = fk.fit(days, np.arange(200) + rng.normal(0, 10, 200), degree=1, n_knots=0)
    estimate, lower, upper = map(pd.Timestamp, fit.interval(lambda curve: curve.inverse(100)))
    assert lower < estimate < upper and (upper - lower) / pd.Timedelta("1D") == pytest.approx(2.8, rel=0.4)


def test_a_function_whose_length_varies_says_so(rng):
    with pytest.raises(ValueError, match="as many values each time"):
        fk.fit(rng.random(50), rng.normal(size=50)).interval(lambda curve: curve.roots())


def test_a_segments_level_agrees_with_the_band(rng):
    x = np.arange(112.0)
    fit = fk.fit(x, rng.poisson(np.where(x < 40, 3.1, 0.9)), degree=0, loss="poisson")
    last, (lower, upper) = pd.DataFrame(fit.segments()).iloc[-1], fit.band(80)
    assert upper - lower < 2.2 * (last.level_upper - last.level_lower)


def test_a_slope_after_a_plateau_is_sure(rng):
    x = rng.uniform(55, 97, 120)
    fit = fk.fit(x, 20 + 4 * np.maximum(x - 76, 0) + rng.normal(0, 15, 120), degree=1, n_knots=1, shape="flat_left")
    flat, rising = (row for _, row in pd.DataFrame(fit.segments(0.99)).iterrows())
    assert 2 < rising.slope_lower < 4 < rising.slope_upper < 7 and abs(flat.slope_upper - flat.slope_lower) < 1e-9


@pytest.mark.parametrize("options", [{}, {"loss": "robust"}, {"quantile": 0.9}], ids=str)
def test_a_prediction_band_holds_skewed_rows_on_each_side(options, rng):
    x = rng.random(12_000)
    y = np.sin(7 * x) + rng.lognormal(0, 0.7, len(x))
    lower, upper = fk.fit(x[:2000], y[:2000], **options).band(x, 0.9, kind="prediction")
    assert np.mean(y < lower) == pytest.approx(0.045, abs=0.03) and np.mean(y > upper) == pytest.approx(0.05, abs=0.02)


def test_a_high_quantile_is_covered_on_many_rows(rng):
    x, grid = rng.random(200_000), np.linspace(0.02, 0.98, 49)
    band = fk.fit(x, np.sin(3 * x) + rng.exponential(1, len(x)), quantile=0.9).band(grid, 0.99)
    assert share_within(band, np.sin(3 * grid) + np.log(10)) > 0.75 and np.median(band[1] - band[0]) < 0.15


def test_a_cycles_band_allows_for_correlated_noise(rng):
    t, phase = np.arange(730.0), np.linspace(0, 365, 30)
    fits = [fk.fit(t, np.sin(t / 365 * 2 * np.pi) + 0.5 * correlated(rng, 730, 0.8), period=365) for _ in range(12)]
    assert np.mean([share_within(fit.band(phase), np.sin(phase / 365 * 2 * np.pi)) for fit in fits]) > 0.85


X = np.linspace(0, 1, 200)
NO_BREAK = {
    "skewed": lambda rng: (X + rng.lognormal(0, 1, 200), {}),
    "uneven": lambda rng: (X + rng.normal(0, 0.1 + 2 * X), {}),
    "sparse": lambda rng: (rng.poisson(np.exp(3 * X - 3)), {"loss": "poisson"}),
    "drifting": lambda rng: (rng.poisson(np.exp(3 + X + 0.25 * correlated(rng, 200, 0.7))), {"loss": "poisson"}),
}


@pytest.mark.parametrize("noise", NO_BREAK)
def test_few_breaks_are_found_where_there_is_none(noise, rng):
    samples = (NO_BREAK[noise](rng) for _ in range(80))
    assert sum(fk.fit(X, y, degree=1, **options).break_test().pvalue < 0.05 for y, options in samples) <= 11


@pytest.fixture(scope="module")
def centiles():
    rng = np.random.default_rng(1)
    age = rng.uniform(0, 18, 4000)
    return fk.quantiles(age, (10 + 3 * age) * rng.lognormal(0, 0.15, 4000), [0.03, 0.25, 0.5, 0.75, 0.97])


def test_a_new_row_gets_its_level(centiles):
    levels = np.array([0.01, 0.1, 0.5, 0.85, 0.99])
    assert isinstance(centiles, dict) and centiles.level(10, centiles[0.25](10)) == pytest.approx(0.25)
    assert centiles.level(10, 40 * np.exp(0.15 * stats.norm.ppf(levels))) == pytest.approx(levels, abs=0.04)
    assert np.isnan(centiles.level([np.nan, 5], [20, np.nan])).all()


def test_centiles_are_saved_and_plotted_together(centiles, tmp_path):
    centiles.save(path := tmp_path / "centiles.json")
    loaded = fk.load(path)
    assert list(loaded) == list(centiles) and loaded.level(7.5, 30) == centiles.level(7.5, 30)
    assert loaded[0.97].band(5) == centiles[0.97].band(5)
    assert [text.get_text() for text in loaded.plot().get_legend().get_texts()] == ["97%", "75%", "50%", "25%", "3%"]
