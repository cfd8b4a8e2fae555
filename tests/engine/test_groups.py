"""Random intercepts, and missing values that are kept."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fastknots as fk


def visits(rng, subjects):
    who = np.repeat(np.arange(subjects), rng.integers(1, 9, subjects))
    columns = {"time": rng.random(len(who)), "age": rng.random(subjects)[who], "arm": np.array(["a", "b"])[who % 2]}
    return pd.DataFrame(columns).assign(id=who.astype(str)), rng.normal(size=subjects)[who]


@pytest.mark.parametrize("subjects", [60, 250])
def test_a_random_intercept_is_that_of_a_mixed_model(subjects, rng):
    table, own = visits(rng, subjects)
    y = table.time + table.age + (table.arm == "b") + 1.5 * own + rng.normal(size=len(own))
    theirs = smf.mixedlm("y ~ time + age + arm", table.assign(y=y), groups="id").fit(method="powell")
    model, names = fk.additive(table, y, linear=["time", "age"]), ["time", "age", "arm[T.b]"]
    ours, errors = pd.DataFrame(model.effects()).iloc[[0, 1, 3]], theirs.bse[names].to_numpy()
    assert (np.abs(ours.estimate.to_numpy() - theirs.params[names].to_numpy()) < 0.05 * errors).all()
    assert (ours.upper - ours.lower).to_numpy() / 3.92 == pytest.approx(errors, rel=0.05)
    new = {"time": [0], "age": [0], "arm": ["a"], "id": ["unseen"]}
    assert model(new) == pytest.approx(theirs.params["Intercept"], abs=0.05 * theirs.bse["Intercept"])
    assert np.ptp(model.band(new)) / 3.92 == pytest.approx(theirs.bse["Intercept"], rel=0.1)
    total = np.sqrt(theirs.scale + theirs.cov_re.iloc[0, 0] + theirs.bse["Intercept"] ** 2)
    assert np.ptp(model.band(new, kind="prediction")) / 3.92 == pytest.approx(total, rel=0.15)


def test_a_curve_on_a_subjects_own_feature_counts_each_subject_once(rng):
    found = []
    for table, own in (visits(rng, 50) for _ in range(20)):
        model = fk.additive(table, table.time + own + rng.normal(0, 0.2, len(own)))
        lower, upper = model.band(table.assign(id="unseen"))
        found.append([model.terms["age"].edf > 1.5, np.mean((lower < table.time) & (table.time < upper))])
    bent, covered = np.mean(found, axis=0)
    assert bent <= 0.2 and covered > 0.87


@pytest.mark.parametrize("options", [{}, {"loss": "robust"}, {"loss": "gamma"}, {"degree": {"b": 1}}], ids=str)
def test_missing_values_get_an_effect_of_their_own(options, rng):
    (a, b), lost = rng.random((2, 1000)), rng.random((2, 1000)) < 0.2
    site = np.where(lost[1], None, rng.choice(["north", "south"], 1000))
    truth = 4 + np.sin(5 * a) + np.where(lost[0], 2, np.abs(b - 0.5)) - lost[1]
    table, y = {"a": a, "b": np.where(lost[0], np.nan, b), "site": site}, truth + rng.normal(0, 0.2, 1000)
    is_logged = options.get("loss") == "gamma"
    model = fk.additive(table, np.exp(y) if is_logged else y, missing="keep", **options)
    eta = np.log(model(table)) if is_logged else model(table)
    assert model.n_dropped == 0 and np.std(eta - truth) < 0.045 and np.isfinite(model.band(table)).all()
    assert model.missing_effects == pytest.approx({"b": 1.75}, abs=0.07) and None in model.coefficients["site"]
    row = pd.DataFrame(model.effects(0.999)).set_index(["term", "level"]).loc["b", "(missing)"]
    assert row.lower < 1.75 < row.upper < row.lower + 0.2


def test_a_value_that_is_first_missing_in_new_rows_predicts_the_average(rng):
    table = {"x": rng.random(200), "site": rng.choice(["a", "b"], 200), "empty": np.full(200, np.nan)}
    y = 3 * table["x"] + (table["site"] == "a") + rng.normal(0, 0.1, 200)
    model, new = fk.additive(table, y, missing="keep"), {"x": [np.nan], "site": [None], "empty": [1.0]}
    assert model(new) == pytest.approx(y.mean()) and np.isfinite(model.band(new, kind="prediction")).all()
    del table["empty"]
    assert np.isnan([fk.additive(table, y)(new), *fk.additive(table, y).band(new)]).all()
