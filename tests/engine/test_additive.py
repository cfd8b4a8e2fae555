import dask.dataframe as dd
import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from scipy import stats

import fastknots as fk
from fastknots._solve import joint


@pytest.fixture
def table(rng):
    n = 900
    table = pd.DataFrame({"a": rng.random(n), "b": rng.random(n), "idle": rng.random(n), "dose": rng.random(n)})
    table["b"] = (table.a + table.b) / 2
    table["site"] = rng.choice(["north", "$south"], n)
    return table


def truth_of(table):
    return (np.sin(6 * table.a) + 4 * np.abs(table.b - 0.5) + 2 * table.dose + (table.site == "north")).to_numpy()


@pytest.fixture
def y(table, rng):
    return truth_of(table) + rng.normal(0, 0.2, len(table))


def test_each_term_is_found_and_centred(table, y):
    model = fk.additive(table, y, linear=["dose"])
    assert np.std(model(table) - truth_of(table)) < 0.05 and model.fitted == pytest.approx(model(table))
    assert np.std(model.terms["idle"](table.idle)) < 0.02 and model.coefficients["dose"] == pytest.approx(2, abs=0.1)
    assert model.coefficients["site"]["north"] - model.coefficients["site"]["$south"] == pytest.approx(1, abs=0.05)
    wave, (lower, upper) = np.sin(6 * table.a) - np.sin(6 * table.a).mean(), model.terms["a"].band(table.a, 0.99)
    assert (
        model.terms["a"](table.a).mean() == pytest.approx(0, abs=1e-6)
        and np.mean((lower < wave) & (wave < upper)) > 0.8
    )
    assert model.intercept == pytest.approx(y.mean())


def test_idle_features_are_left_out(rng):
    x = rng.random((500, 12))
    model = fk.additive(x, np.sin(6 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.2, 500))
    assert len(model.left_out) >= 8 and min(model.left_out) > 1 and "left out" in model.summary()


def test_the_solve_is_joint(table, y):
    model = fk.additive(table[["a", "b"]], y, n_knots=2)
    design = np.hstack([naive.design(table[name].to_numpy(), term.knots, 3) for name, term in model.terms.items()])
    assert model.rss == pytest.approx(np.linalg.norm(y - design @ np.linalg.lstsq(design, y)[0]) ** 2, rel=1e-3)


@pytest.mark.parametrize(
    "hold",
    [
        pl.from_pandas,
        pa.table,
        lambda t: t.to_dict("list"),
        lambda t: dd.from_pandas(t, 3),
        lambda t: t.astype({"site": "category"}),
    ],
)
def test_any_table_gives_the_same_model(hold, table, y):
    assert fk.additive(hold(table), y)(hold(table[table.columns[::-1]])) == pytest.approx(fk.additive(table, y)(table))


def test_missing_values_are_left_out_and_counted(table, y):
    table.loc[0, "a"], table.loc[1, "site"], y[2] = np.nan, None, np.nan
    model = fk.additive(table, y)
    assert (
        (model.n, model.n_dropped) == (897, 3) and np.isnan(model.fitted[:3]).all() and np.isnan(model(table)[:2]).all()
    )


@pytest.mark.parametrize("loss", ["robust", "poisson", "binomial", "gamma", "quantile"])
def test_every_loss_works(loss, table, y, rng):
    eta = truth_of(table) - 2
    y, truth = {
        "robust": (np.where(rng.random(900) < 0.07, -9999, y), eta + 2),
        "poisson": (rng.poisson(20 * np.exp(eta)), 20 * np.exp(eta)),
        "binomial": (rng.random(900) < stats.logistic.cdf(2 * eta), stats.logistic.cdf(2 * eta)),
        "gamma": (rng.gamma(20, np.exp(eta) / 20), np.exp(eta)),
        "quantile": (y, eta + 2 + 0.2 * stats.norm.ppf(0.8)),
    }[loss]
    model = fk.additive(table, y, **{"quantile": 0.8} if loss == "quantile" else {"loss": loss})
    assert np.sqrt(np.mean((model(table) - truth) ** 2)) < (0.25 if loss == "binomial" else 0.08) * np.std(truth)
    assert loss != "robust" or model.outliers[y == -9999].all()


def test_a_trend_and_a_season_on_dates_can_be_saved_and_drawn(rng, tmp_path):
    dates = pd.date_range("2000", periods=700, freq="W")
    years = np.arange(700) * 7 / 365.2425
    y = 0.05 * years**2 + np.sin(2 * np.pi * years) + rng.normal(0, 0.1, 700)
    table = {"trend": dates, "season": dates, "site": ["$a", "b"] * 350}
    model = fk.additive(table, y, period={"season": "year"}, shape={"trend": "increasing"})
    assert model.sigma == pytest.approx(0.1, rel=0.1) and np.diff(model.terms["trend"](dates)).min() > -1e-9
    assert np.ptp(model.terms["season"](dates)) == pytest.approx(2, abs=0.1)
    model.save(tmp_path / "model.json")
    loaded = fk.load(tmp_path / "model.json")
    assert np.array_equal(loaded(table), model(table)) and loaded.summary() == model.summary()
    axes = loaded.plot()
    axes[0].figure.draw_without_rendering()
    assert [ax.get_xlabel() for ax in axes] == list(table)
    pyplot.close("all")


def test_constant_repeated_and_too_many_features(rng):
    x = rng.random(200)
    model = fk.additive(np.column_stack([x, x, 0 * x]), np.sin(6 * x) + rng.normal(0, 0.1, 200))
    assert np.std(model.fitted - np.sin(6 * x)) < 0.04 and 2 in model.left_out
    X, new = rng.random((2, 25, 40))
    model = fk.additive(X, 5 * X[:, 0] + rng.normal(0, 0.1, 25))
    assert np.std(model(new) - 5 * new[:, 0]) < 0.6


def test_what_a_prediction_lacks_is_named(table, y):
    model = fk.additive(table, y)
    with pytest.raises(ValueError, match="lacks the column 'dose'"):
        model(table.drop(columns="dose"))
    with pytest.raises(ValueError, match="site holds the level 'east'"):
        model(table.assign(site="east"))
    with pytest.raises(ValueError, match="linear names 'age'"):
        fk.additive(table, y, linear=["age"])


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("linear", [["x"], ["x", "g", "h"]], ids=["shrunk", "unshrunk"])
def test_absorbed_factors_give_the_dense_solve(loss, linear, rng, monkeypatch):
    x, g, h = rng.random(3000), rng.integers(150, size=3000), rng.integers(120, size=3000)
    y = rng.poisson(np.exp(2 + x + rng.normal(0, 0.3, 150)[g] + rng.normal(0, 0.3, 120)[h]))
    table = {"x": x, "g": g.astype(str), "h": h.astype(str)}
    absorbed = fk.additive(table, y, loss=loss, linear=linear)
    monkeypatch.setattr(joint, "MAX_DENSE_LEVELS", 1000)
    dense = fk.additive(table, y, loss=loss, linear=linear)
    assert absorbed.fitted == pytest.approx(dense.fitted, rel=0.01, abs=0.05)
    assert (absorbed.edf, absorbed.intercept) == pytest.approx((dense.edf, dense.intercept), rel=0.02)


def test_a_factor_of_many_levels_is_shrunk_to_its_true_variance(rng):
    effects, g = rng.normal(size=10_000), np.arange(50_000) % 10_000
    model = fk.additive({"g": g.astype(str)}, effects[g] + rng.normal(size=50_000))
    found = np.array([model.coefficients["g"][str(level)] for level in range(10_000)])
    assert np.mean((found - effects) ** 2) == pytest.approx(1 / 6, rel=0.06)
