"""An additive model's effects, bands and intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit

import fastknots as fk
from fastknots._data.predictor import Predictor
from fastknots._inference.significance import components_of, probing_block, smooth_test
from fastknots._model.term import Term
from fastknots._solve.joint import Block
from fastknots._spline.space import Space


def table_of(rng, n):
    return pd.DataFrame({"x": rng.random(n), "dose": rng.normal(size=n), "site": rng.choice(["a", "b", "c"], n)})


def effects_of(model, level=0.95):
    return pd.DataFrame(model.effects(level)).set_index("term")


@pytest.mark.parametrize("loss", ["squared_error", "binomial", "poisson"])
def test_lines_and_factors_have_a_glms_estimates_and_errors(loss, rng):
    table = table_of(rng, 600)
    design = np.column_stack([np.ones(600), table.x, table.dose, table.site == "b", table.site == "c"])
    eta, mean = design @ [-0.5, 1, 0.5, 0.6, -0.7], {"binomial": expit, "poisson": np.exp}.get(loss, np.positive)
    noises = {"squared_error": eta + rng.choice([-1.0, 1.0], 600), "binomial": rng.random(600) < expit(eta)}
    y, c = noises.get(loss, rng.poisson(np.exp(eta))) * 1.0, np.zeros(5)
    for _ in range(30):
        fitted = mean(design @ c)
        w = {"squared_error": np.ones(600), "binomial": fitted * (1 - fitted), "poisson": fitted}[loss]
        c += (covariance := np.linalg.inv(design.T * w @ design)) @ design.T @ (y - fitted)
    dispersion = 1.0 if loss == "binomial" else np.sum((y - fitted) ** 2 / w) / 595
    errors, rows = (
        np.sqrt(dispersion * np.diag(covariance))[1:],
        effects_of(fk.additive(table, y, loss=loss, linear=["x", "dose"])),
    )
    assert rows.level.tolist()[2:] == ["a", "b", "c"] and rows.estimate.iloc[2] == 0
    rows = rows.iloc[[0, 1, 3, 4]]
    assert rows.estimate.to_numpy() == pytest.approx(c[1:], rel=0.02)
    assert (rows.upper - rows.lower).to_numpy() / 2 / 1.962 == pytest.approx(errors, rel=0.02)
    assert stats.norm.isf(rows.pvalue / 2) == pytest.approx(np.abs(c[1:]) / errors, rel=0.15)


def test_a_term_that_is_left_out_has_the_row_and_the_band_that_it_would_have_had(rng):
    table = table_of(rng, 400).assign(dose=np.resize([-1.0, 0.0, 1.0, 0.5], 400))
    noise = rng.normal(size=400)
    noise -= np.polyval(np.polyfit(table.dose, noise, 3), table.dose)
    model = fk.additive(table, 3 * np.sin(5 * table.x) + noise)
    idle, curve = effects_of(model).loc["dose"], effects_of(model).loc["x"]
    assert model.left_out == ["dose"] and idle.pvalue > 0.3
    assert idle.upper - idle.lower == pytest.approx(2 * 1.97 / 20 / table.dose.std(), rel=0.25)
    assert np.diff(model.terms["dose"].band(-1)) > 0.2 and model.terms["dose"](-1) == 0
    assert np.isnan(curve.estimate) and curve.pvalue < 1e-9 and curve.edf == model.terms["x"].edf
    assert "95% interval" in model.summary() and "<0.0001" in model.summary()


@pytest.mark.parametrize("period", [None, 1.0])
@pytest.mark.parametrize("size", [1, 3, 24])
def test_the_smooth_test_has_its_level(period, size, rng):
    block = probing_block(Block(Predictor.of(rng.random(100)), Term(Space(3, period=period)), None), size)
    components, orders = components_of(block)
    root = components @ rng.normal(size=(block.basis.size, 40))
    pvalues = np.array([smooth_test(root @ rng.normal(size=40), root, orders, 1e9) for _ in range(1500)])
    assert np.mean(pvalues < 0.05) == pytest.approx(0.05, abs=0.022)


def test_noise_that_follows_a_pair_makes_no_surface_significant(rng):
    pvalues = []
    for a, b, noise in rng.normal(size=(50, 3, 600)):
        model = fk.additive({"a": a, "b": b}, np.sin(a) + noise * (0.2 + np.abs(a * b)), interactions=[("a", "b")])
        pvalues.append(model.effects()["pvalue"][-1])
    assert np.sum(np.array(pvalues) < 0.05) <= 9


@pytest.mark.parametrize("kind", ["uneven", "correlated"])
def test_effects_beside_many_levels_allow_for_the_noise(kind, rng):
    t, pvalues = np.arange(900.0), []
    for z, noise in rng.normal(size=(50, 2, 900)):
        groups, idle = rng.integers(150, size=900), z if kind == "uneven" else t // 60 % 2
        noise = noise * (0.2 + np.abs(z) ** 1.5) if kind == "uneven" else lfilter([0.7], [1, -0.7], noise)
        table = {"idle": idle, "t": t, "group": groups.astype(str)}
        pvalues.append(fk.additive(table, rng.normal(size=150)[groups] + noise, linear=["idle"]).effects()["pvalue"][0])
    assert np.sum(np.array(pvalues) < 0.05) <= 9


def test_idle_terms_are_seldom_significant(rng):
    tables = [table_of(rng, 200).assign(idle=rng.random(200)) for _ in range(40)]
    models = [fk.additive(table, np.sin(5 * table.x) + rng.normal(size=200), linear=["dose"]) for table in tables]
    pvalues = np.array([model.effects()["pvalue"][[1, 3, 4, 5]] for model in models])
    assert np.mean(pvalues < 0.05) < 0.12 and np.abs(pvalues.mean(axis=0) - 0.5).max() < 0.17


def test_the_band_the_interval_and_the_effects_agree(rng):
    table = table_of(rng, 800)
    model = fk.additive(table, rng.poisson(np.exp(np.sin(4 * table.x) + 0.4 * (table.site == "b"))), loss="poisson")
    new = {"x": [0.3, 0.3], "dose": [0.0, 0.0], "site": ["a", "b"]}
    ratio, row = model.interval(lambda m: np.divide(*m(new)[::-1])), effects_of(model).loc["site"].iloc[1]
    assert np.log(ratio) == pytest.approx([row.estimate, row.lower, row.upper], abs=0.03)
    (lower, upper), found = model.band(new), model.interval(lambda m: m(new))
    assert np.abs([found.lower - lower, found.upper - upper] / (upper - lower)).max() < 0.15
    assert np.std(np.diff(np.log(model.draws(new)))) == pytest.approx((row.upper - row.lower) / 3.93, rel=0.1)
    assert "Dispersion" in model.summary()


@pytest.mark.parametrize("options", [{}, {"loss": "robust"}], ids=str)
def test_each_kind_of_band_holds_its_share(options, rng):
    table = table_of(rng, 6000)
    truth = np.sin(5 * table.x) + 0.5 * table.dose + (table.site == "c")
    y = truth + rng.normal(0, 0.2 + table.x)
    model = fk.additive(table[:1000], y[:1000], **options)
    (a, b), (c, d), (e, f) = (model.band(table, kind=kind) for kind in ("pointwise", "simultaneous", "prediction"))
    assert (c < a).all() and (b < d).all() and np.mean((c < truth) & (truth < d)) > 0.97
    for part in (table.x < 0.3, table.x > 0.7):
        assert np.mean(((e < y) & (y < f))[part]) == pytest.approx(0.95, abs=0.04)
    assert np.isnan(model.band({"x": [np.nan], "dose": [0], "site": ["a"]})).all()


def test_a_slope_in_time_allows_for_correlated_noise(rng):
    t, noise = np.arange(1500.0), lfilter([0.6], [1, -0.8], rng.normal(size=1500))
    model = fk.additive({"t": t, "dose": (dose := rng.normal(size=1500))}, t / 500 + dose + noise, linear=["t", "dose"])
    widths = np.subtract(model.effects()["upper"], model.effects()["lower"]) / 3.94 * np.sqrt(1500)
    assert widths == pytest.approx([3 / t.std(), 1.0], rel=0.3)


@pytest.mark.parametrize("levels", [30, 300])
def test_subjects_widen_an_effect_between_them(levels, rng):
    subject, effects = np.repeat(np.arange(levels), 6), rng.normal(size=levels)
    table = {"subject": subject.astype(str), "arm": subject % 2}
    row = effects_of(fk.additive(table, effects[subject] + rng.normal(0, 0.3, len(subject)))).loc["arm"]
    assert (row.upper - row.lower) / 3.94 == pytest.approx(2 * effects.std() / np.sqrt(levels), rel=0.2)


def test_features_that_outnumber_the_rows_all_have_a_row_and_a_band(rng):
    model = fk.additive(table := rng.normal(size=(30, 20)), table[:, 0] + rng.normal(size=30))
    assert (model.effects()["pvalue"] >= 0).all()
    assert all(np.diff(term.band(term.domain[0])) > 0.1 for term in model.terms.values())


def test_a_loaded_model_has_the_same_posterior(rng, tmp_path):
    table = table_of(rng, 200)
    model = fk.additive(table, np.sin(5 * table.x) + rng.normal(0, 0.3, 200), shape={"dose": "increasing"})
    model.save(path := tmp_path / "model.json")
    loaded = fk.load(path)
    assert loaded.summary() == model.summary()
    np.testing.assert_array_equal(*(one.band(table, kind="prediction") for one in (loaded, model)))
    model.save(path, bands=False)
    for need in (fk.load(path).effects, lambda: fk.load(path).band(table)):
        with pytest.raises(ValueError, match="Fit the data again"):
            need()


def test_a_plot_has_error_bars_a_rug_and_a_scale_for_each_panel(rng):
    table = table_of(rng, 400).assign(zone=[f"the zone of {i}" for i in rng.integers(0, 10, 400)])
    curve, _, site, zone = fk.additive(table, 30 * table.x**2 + rng.normal(size=400)).plot()
    assert np.ptp(site.get_ylim()) < np.ptp(curve.get_ylim()) / 10 and len(site.collections[0].get_segments()) == 3
    assert len(curve.collections[-1].get_segments()) == 400 and zone.get_xticklabels()[0].get_rotation() > 0


def test_a_step_in_time_does_not_take_a_faint_wave_for_its_own(rng):
    time, pvalues = np.linspace(0, 1, 200), []
    for noise in rng.normal(size=(60, 200)):
        model = fk.additive({"time": time, "after": 1.0 * (time > 0.5)}, 0.4 * np.sin(2 * np.pi * time) + noise)
        pvalues.append(model.effects()["pvalue"][1])
    assert np.mean(np.array(pvalues) < 0.05) < 0.16
