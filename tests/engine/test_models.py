"""Every loss, cycle and term goes through the same engine, and is as right as least squares."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

import fastknots as fk

methods = pytest.mark.parametrize("method", [fk.fit, fk.smooth])
GRID = np.linspace(0.02, 0.98, 2000)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@methods
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_heavy_tailed_costs_grow_no_needles(method, loss, rng):
    x = rng.random(3000)
    ratio = method(x, (100 + 200 * x) * rng.lognormal(-1.125, 1.5, 3000), loss=loss)(GRID) / (100 + 200 * GRID)
    assert ratio.min() > 0.4 and ratio.max() < 2.2


def test_rare_events_buy_no_knots_for_noise(rng):
    table = rng.random((4000, 3))
    model = fk.additive(table, rng.random(4000) < expit(2 * table[:, 0] - 4.5), loss="binomial")
    assert model.edf < 12 and rms(model(table) - expit(2 * table[:, 0] - 4.5)) < 0.015


@methods
def test_a_quantile_of_replicated_doses(method, rng):
    doses = 2.0 ** np.arange(8)
    x = np.repeat(doses, 25)
    fit = method(x, 10 * x / (x + 10) + rng.normal(0, 0.5, 200), quantile=0.9)
    assert rms(fit(doses) - 10 * doses / (doses + 10) - 0.64) < 0.35


@methods
def test_whole_numbers_are_no_outliers(method, rng):
    x = rng.random(500)
    fit = method(x, np.round(3 * x + rng.normal(0, 0.4, 500)), loss="robust")
    assert fit.outliers.mean() < 0.01 and rms(fit(GRID) - 3 * GRID) < 0.12


@pytest.mark.parametrize("options", [{"loss": "robust"}, {"quantile": 0.5}, {"loss": "gamma"}], ids=str)
def test_one_strong_group_gets_its_effect(options, rng):
    x, is_strong = rng.random(800), rng.random(800) < 0.1
    y = (5 + x + 500 * is_strong) * rng.lognormal(0, 0.05, 800)
    model = fk.additive({"x": x, "group": np.where(is_strong, "b", "a")}, y, **options)
    assert model({"x": [0.5, 0.5], "group": ["a", "b"]}) == pytest.approx([5.5, 505.5], rel=0.08)


@methods
def test_the_units_of_counts_and_weights_do_not_matter(method, rng):
    x = np.linspace(0, 1, 300)
    y, truth = rng.poisson(np.exp(2 + np.sin(9 * x))), np.exp(2 + np.sin(9 * GRID))
    rates = method(x, y / 1e5, loss="poisson", weights=np.full(300, 1 / 300))
    assert rms(rates(GRID) * 1e5 / truth - 1) < 0.15
    assert rates(GRID) * 1e5 == pytest.approx(method(x, y, loss="poisson")(GRID), rel=0.06)


def test_a_table_of_frequencies_is_its_rows(rng):
    x = np.linspace(0, 1, 40)
    ones = rng.binomial(200, expit(np.sin(8 * x)))
    fit = fk.fit(np.tile(x, 2), np.repeat([1, 0], 40), weights=np.append(ones, 200 - ones), loss="binomial")
    assert rms(fit(x) - expit(np.sin(8 * x))) < 0.03


def test_a_cycle_under_slow_noise_has_one_peak(rng):
    day = np.arange(3650.0)
    y = 12 * np.cos(2 * np.pi * day / 365.25) + lfilter([1], [1, -0.75], rng.normal(0, 3, 3650))
    fit = fk.fit(day, y, period=365.25)
    slopes = np.sign(fit(np.linspace(100, 465.25, 2000), nu=1))
    assert np.count_nonzero(np.diff(slopes)) == 2 and fit.correlation == pytest.approx(0.75, abs=0.06)


def test_a_trend_under_slow_noise_is_forecast_calmly(rng):
    hour = np.arange(24.0 * 120)
    y = 30 + hour / 1000 + 5 * np.sin(2 * np.pi * hour / 24) + lfilter([1], [1, -0.9], rng.normal(0, 0.5, len(hour)))
    model, later = fk.additive({"t": hour, "day": hour}, y, period={"day": 24}), hour[:480] + len(hour)
    assert len(model.terms["t"].knots) < 15
    assert model({"t": later, "day": later}).mean() == pytest.approx(30 + later.mean() / 1000, abs=2.5)


def test_reflection_repeats_the_last_rise(wave):
    fit = fk.fit(*wave, extrapolate="reflect")
    (low, high), steps = fit.domain, np.array([0.5, 1.0, 2.0])
    near = 0.03 * np.ptp(wave[1])
    assert fit(high + steps) == pytest.approx(2 * fit(high) - fit(high - steps), abs=near)
    assert fit(low - steps) == pytest.approx(2 * fit(low) - fit(low + steps), abs=near)
    x = np.linspace(high - 1, high + 3, 20001)
    assert fit.integral(x[0], x[-1]) == pytest.approx(4 * np.mean(fit(x)[1:] + fit(x)[:-1]) / 2, abs=1e-5)
    assert fit.basis(x) @ fit.spline.c[: fit.basis(x).shape[1]] == pytest.approx(fit(x))


def test_a_factor_with_many_levels_is_shrunk_unless_it_is_linear(rng, tmp_path):
    effects, level = rng.normal(0, 0.4, 100), np.arange(400) % 100
    table, y = {"zone": pd.Categorical(level)}, effects[level] + rng.normal(0, 1, 400)
    shrunk, plain = fk.additive(table, y), fk.additive(table, y, linear=["zone"])
    assert plain.fitted[:100] == pytest.approx(y.reshape(4, 100).mean(axis=0), abs=0.03)
    assert rms(shrunk.fitted - effects[level]) < 0.85 * rms(plain.fitted - effects[level])
    shrunk.save(tmp_path / "model.json")
    assert fk.load(tmp_path / "model.json")({"zone": [100]}) == shrunk({"zone": [100]}) == shrunk.intercept
    with pytest.raises(ValueError, match="has not seen"):
        plain({"zone": [100]})


def test_the_order_of_a_tables_rows_does_not_matter(rng):
    table, order = rng.random((400, 2)), rng.permutation(400)
    y = np.sin(6 * table[:, 0]) + table[:, 1] + rng.normal(0, 0.3, 400)
    assert fk.additive(table[order], y[order])(table) == pytest.approx(fk.additive(table, y)(table), abs=1e-8)


def test_the_default_says_what_won_and_has_few_knots(rng):
    kinds = set()
    for _ in range(12):
        x = np.sort(rng.random(120))
        fit = fk.fit(x, np.sin(5 * x) + np.sin(11 * x) / 3 + rng.normal(0, 0.25, 120))
        kinds.add(kind := min(fit.candidates, key=fit.candidates.get))
        assert f"{kind}, by the lowest score" in fit.summary()
        assert min(fit.criteria, key=fit.criteria.get) == len(fit.knots) <= max(2.5 * fit.edf, 4)
    assert "P-spline" in kinds


def test_the_default_breeds_its_knots_under_the_settings(wave, monkeypatch):
    from fastknots._select import counts

    settings, seen, improved = fk.Settings(population=37), [], counts.improved
    monkeypatch.setattr(counts, "improved", lambda *given: seen.append(given[-1]) or improved(*given))
    assert len(fk.fit(*wave, settings=settings).knots) and set(seen) == {settings}


def test_outliers_that_meet_are_no_feature(rng):
    for _ in range(20):
        x = np.sort(rng.random(400))
        y = np.sin(6 * x) + rng.normal(0, 0.25, 400) + (rng.random(400) < 0.1) * rng.uniform(2, 8, 400)
        assert np.abs(fk.fit(x, y, loss="robust")(x) - np.sin(6 * x))[5:-5].max() < 0.6


def test_many_rows_are_solved_at_their_own_x(rng):
    table = rng.random((12_000, 2))
    truth = np.sin(9 * table[:, 0]) + 5 * table[:, 1]
    model = fk.additive(table, truth + rng.normal(0, 0.01, 12_000))
    assert rms(model(table) - truth) < 0.001 and model.sigma == pytest.approx(0.01, rel=0.03)
