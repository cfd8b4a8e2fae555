"""Curves by group, surfaces, and the pairs that are found unasked."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import pyplot
from scipy.signal import lfilter
from scipy.special import expit

import fastknots as fk

LOSSES = {
    "squared_error": lambda eta, rng: (eta + rng.normal(0, 0.3, len(eta)), {}),
    "robust": lambda eta, rng: (eta + 0.2 * rng.standard_t(1.5, len(eta)), {"loss": "robust"}),
    "median": lambda eta, rng: (eta + rng.laplace(0, 0.2, len(eta)), {"quantile": 0.5}),
    "poisson": lambda eta, rng: (rng.poisson(10 * np.exp(eta)) / 10, {"loss": "poisson"}),
    "binomial": lambda eta, rng: (rng.binomial(60, expit(eta)) / 60, {"loss": "binomial"}),
    "gamma": lambda eta, rng: (rng.gamma(10, np.exp(eta) / 10), {"loss": "gamma"}),
}
LINKS = {"identity": lambda mean: mean, "log": np.log, "logit": lambda mean: np.log(mean / (1 - mean))}


def table_of(rng, n=1500):
    table = pd.DataFrame(rng.random((n, 3)), columns=["x", "z", "idle"])
    return table.assign(arm=rng.choice(["a", "b", "c"], n), sex=rng.choice(["f", "m"], n))


def pairs_of(model):
    return {name for name in model.terms if isinstance(name, tuple)}


@pytest.mark.parametrize("loss", LOSSES)
def test_true_pairs_are_found_and_the_band_holds_the_truth(loss, rng):
    table = table_of(rng)
    truth = np.sin(4 * table.x) * (2 * table.z - 1) + (table.arm == "b") * 3 * np.maximum(table.z - 0.5, 0)
    y, options = LOSSES[loss](truth.to_numpy(), rng)
    model = fk.additive(table, y, interactions="auto", **options)
    link, (lower, upper) = LINKS[model.link], model.band(table)
    assert pairs_of(model) == {("x", "z"), ("z", "arm")} and np.std(link(model(table)) - truth) < 0.075
    assert np.mean((link(lower) < truth) & (truth < link(upper))) > 0.85 and model.fitted == pytest.approx(model(table))


@pytest.mark.parametrize("noise", ["uneven", "skewed", "correlated", "none"])
def test_no_pair_is_found_where_effects_add_up(noise, rng):
    table, e = table_of(rng, 800).assign(time=np.arange(800)), rng.normal(size=800)
    table["z"] = np.exp(2 * table.x + table.z)
    noises = {"uneven": e * table.x * table.z, "skewed": np.exp(e), "correlated": lfilter([0.3], [1, -0.9], e)}
    y = np.sin(5 * table.x) + np.log(table.z) + (table.arm == "a") + noises.get(noise, 0.0)
    assert not pairs_of(fk.additive(table, y, interactions="auto"))


def test_each_level_has_knots_of_its_own_where_they_pay(rng):
    table = table_of(rng)[["x", "arm"]]
    y = table.x + (table.arm == "b") * 4 * np.maximum(table.x - 0.7, 0) + rng.normal(0, 0.1, len(table))
    model = fk.additive(table, y, interactions=[("arm", "x")], degree=1)
    curves = model.terms["arm", "x"]
    assert list(curves) == ["a", "b", "c"] and curves["a"](0.3) == 0 and np.abs(curves["c"](table.x)).max() < 0.04
    assert curves["b"].knots == pytest.approx([0.7], abs=0.03) and not len(model.terms["x"].knots)
    assert curves["b"].segments()["slope"] == pytest.approx([0, 4], abs=0.4) and curves["b"].break_test().pvalue < 0.01
    whole = model.intercept + model.terms["x"](0.9) + model.coefficients["arm"]["b"] + curves["b"](0.9)
    assert model({"x": [0.9], "arm": ["b"]}) == pytest.approx(whole)


def test_lines_by_group_are_those_of_least_squares(rng):
    table = table_of(rng, 300)[["x", "arm"]]
    y = table.x * (table.arm == "c") + rng.normal(size=300)
    model, theirs = (
        fk.additive(table, y, linear=["x"], interactions=[("x", "arm")]),
        smf.ols("y ~ x * arm", table.assign(y=y)).fit(),
    )
    ours, names = pd.DataFrame(model.effects())[-2:], ["x:arm[T.b]", "x:arm[T.c]"]
    assert list(ours.term) == [("x", "arm")] * 2 and list(ours.level) == ["b", "c"]
    assert ours[["lower", "upper"]].to_numpy() == pytest.approx(theirs.conf_int().loc[names].to_numpy(), abs=0.02)
    far = table.assign(x=3.0)
    assert model(far) == pytest.approx(theirs.predict(far).to_numpy(), abs=0.03)


def test_a_known_jump_may_differ_by_group(rng):
    table = pd.DataFrame({"day": np.tile(np.arange(200.0), 2), "site": np.repeat(["control", "treated"], 200)})
    y = table.day / 100 + (table.day > 120) * (1 + 2 * (table.site == "treated")) + rng.normal(0, 0.2, 400)
    model = fk.additive(table, y, degree=1, fixed_knots={"day": [120.5] * 2}, interactions=[("day", "site")])
    steps = model.terms["day", "site"]["treated"].segments(0.999)
    assert steps["jump_lower"][1] < 2 < steps["jump_upper"][1] < steps["jump_lower"][1] + 0.8


def test_a_surface_holds_no_main_effect_and_is_constant_beyond_the_data(rng):
    table = table_of(rng)[["x", "z"]].assign(hour=rng.uniform(0, 48, 1500))
    wave = np.cos(table.hour / 24 * 2 * np.pi)
    y = 5 * table.x + 2 * (table.x - 0.5) * wave + rng.normal(0, 0.2, 1500)
    model = fk.additive(table, y, interactions=[("x", "hour")], period={"hour": 24})
    surface = model.terms["x", "hour"]
    assert np.std(surface(table.x, table.hour) - 2 * (table.x - 0.5) * wave) < 0.05
    assert surface(table.x, 3.0).mean() == pytest.approx(0, abs=1e-9) and np.isnan(surface(np.nan, 1))
    assert surface(9, [1e-9, -1e-9, 24]) == pytest.approx(surface(table.x.max(), 0), abs=1e-6)


def test_two_factors_get_their_cells(rng):
    table = table_of(rng)[["arm", "sex"]]
    y = 1.0 * ((table.arm == "c") & (table.sex == "m")) + rng.normal(0, 0.3, 1500)
    model = fk.additive(table, y, interactions="auto")
    assert model(table) == pytest.approx(y.groupby([table.arm, table.sex]).transform("mean"), abs=0.01)
    assert model.terms["arm", "sex"]("c", ["f", "m"]) == pytest.approx([-1 / 3, 1 / 3], abs=0.08)


def test_idle_pairs_are_seldom_significant_and_keep_a_band(rng):
    pvalues = []
    for table in (table_of(rng, 200) for _ in range(30)):
        pairs = [("x", "z"), ("x", "sex"), ("arm", "sex")]
        model = fk.additive(table, np.sin(4 * table.x) + rng.normal(0, 0.5, 200), interactions=pairs)
        pvalues.append(model.effects()["pvalue"][[-4, -2, -1]])
    assert np.mean(np.array(pvalues) < 0.05) < 0.14 and np.abs(np.mean(pvalues, axis=0) - 0.5).max() < 0.2
    assert np.diff(model.interval(lambda m: m.terms["x", "z"](0.9, 0.9))[1:]) > 0.05


def test_the_rows_order_changes_no_pair(rng):
    table = table_of(rng, 600)
    y, order = (table.x * table.z * 4 + rng.normal(0, 0.3, 600)).to_numpy(), rng.permutation(600)
    first, second = (fk.additive(table.iloc[rows], y[rows], interactions="auto") for rows in (np.arange(600), order))
    assert pairs_of(first) and first(table) == pytest.approx(second(table), abs=1e-9)


@pytest.mark.parametrize("bands", [True, False])
def test_pairs_are_saved_and_drawn(bands, rng, tmp_path):
    table = table_of(rng, 500).assign(day=pd.date_range("2020", periods=500), arm=rng.choice(["$a", "_b$"], 500))
    table.loc[::9, "z"], table.loc[::7, "arm"] = np.nan, None
    y = rng.poisson(np.exp(1 + table.x * (table.arm == "$a")))
    pairs = [("x", "arm"), ("day", "z"), ("sex", "arm")]
    model = fk.additive(table, y, loss="poisson", interactions=pairs, missing="keep")
    model.save(tmp_path / "model.json", bands)
    loaded = fk.load(tmp_path / "model.json")
    assert np.array_equal(loaded(table), model(table)) and list(loaded.terms) == list(model.terms)
    if bands:
        assert np.array_equal(loaded.band(table), model.band(table)) and loaded.summary() == model.summary()
        assert np.array_equal(loaded.draws(table[:3]), model.draws(table[:3]))
    for axes in model.plot(), loaded.plot(band=bands):
        axes[0].figure.canvas.draw()
        assert [text.get_text() for text in axes[-3].get_legend().get_texts()] == ["$a", "_b$", "(missing)"]
        assert len(axes) == 9 and axes[-2].get_ylabel() == "z"
    pyplot.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interactions": "all"}, "'auto' or a list of pairs"),
        ({"interactions": ("x", "z")}, "'auto' or a list of pairs"),
        ({"interactions": [("x", "y")]}, "names 'y', which is not a column"),
        ({"interactions": [("x", "x")]}, "pairs x with itself"),
        ({"interactions": [("x", "z")] * 21}, "21 pairs, and the limit is 20"),
        ({"interactions": [("x", "id")]}, "40 levels, and a factor in a pair may have 30"),
        ({"interactions": [("ward", "bed")]}, "750 cells"),
        ({"interactions": [(x, f) for x in "xz" for f in ("ward", "bed")]}, "106 curves for levels"),
        ({"interactions": [("x", "z")], "shape": {"x": "increasing"}}, "would break its shape"),
        ({"missing": "fill"}, "missing must be one of 'drop', 'keep'"),
    ],
)
def test_refusals_name_their_cause(options, message, rng):
    codes = {name: (np.arange(200) % count).astype(str) for name, count in (("id", 40), ("ward", 30), ("bed", 25))}
    with pytest.raises(ValueError, match=message):
        fk.additive(table_of(rng, 200).assign(**codes), rng.random(200), **options)


def test_a_shape_holds_beside_the_pairs_that_are_found(rng):
    table = table_of(rng)
    y = table.x * table.idle + 3 * table.z * table.idle + rng.normal(0, 0.1, 1500)
    model = fk.additive(table, y, interactions="auto", shape={"x": "increasing"})
    assert ("z", "idle") in model.terms and not any("x" in pair for pair in pairs_of(model))
    assert (model(table.assign(x=table.x + 0.01)) >= model(table) - 1e-9).all()
