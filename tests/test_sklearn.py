import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import SVR
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import fastknots as fk
from fastknots.sklearn import KnotTransformer, SplineClassifier, SplineRegressor

COUNTS_ROWS = {
    "check_sample_weight_equivalence_on_dense_data": "a weight is an inverse variance, and not a count of rows",
}


def test_the_transformer_passes_scikit_learns_checks():
    results = check_estimator(KnotTransformer(), expected_failed_checks=COUNTS_ROWS, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "estimator", [SplineRegressor(), SplineClassifier(), SplineRegressor(missing="keep", interactions="auto")], ids=str
)
def test_the_models_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=COUNTS_ROWS, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize("estimator", [SplineRegressor, SplineClassifier])
@pytest.mark.parametrize("held", [np.array, pd.DataFrame])
def test_pairs_and_missing_values_are_taken(estimator, held, rng):
    X = rng.normal(size=(900, 2))
    y = X[:, 0] * X[:, 1] + rng.normal(0, 0.2, 900) > 0
    X[::10, 0], y[::10] = np.nan, True
    model = estimator(interactions="auto", missing="keep").fit(held(X), y)
    assert get_tags(model).input_tags.allow_nan and not get_tags(estimator()).input_tags.allow_nan
    assert np.mean((model.predict(held(X)) > 0.5) == y) > 0.8 and len(model.knots_) == 2
    assert (estimator(missing="keep").fit(held(X[:, :1]), y).predict(held(X[:1, :1])) > 0.9).all()
    with pytest.raises(ValueError, match="NaN"):
        estimator().fit(held(X), y)


def test_bands_survive_the_loss_of_the_rows(wave):
    model = pickle.loads(pickle.dumps(SplineRegressor(bands=True).fit(wave[0][:, None], wave[1])))
    assert model.fit_.band(3.0) == fk.fit(*wave).band(3.0)


def test_the_regressor_is_fit_with_weights_and_keeps_no_rows(rng):
    x, w = rng.random(5000), rng.uniform(1, 3, 5000)
    y = np.sin(8 * x) + 0.1 * rng.standard_normal(5000)
    for model in (SplineRegressor(4), make_pipeline(KnotTransformer(4), LinearRegression())):
        names = (
            ["sample_weight"] if hasattr(model, "n_knots") else [f"{step}__sample_weight" for step in model.named_steps]
        )
        model.fit(x[:, None], y, **dict.fromkeys(names, w))
        assert model.predict(x[:, None]) == pytest.approx(fk.fit(x, y, weights=w, n_knots=4)(x), abs=1e-6)
        assert len(pickle.dumps(model)) < 5000


def test_grid_search_and_cross_validation(wave):
    X, y = wave[0][:, None], wave[1]
    assert GridSearchCV(SplineRegressor(), {"n_knots": [0, 4]}).fit(X, y).best_params_ == {"n_knots": 4}
    assert cross_val_score(SplineRegressor(), X, y).mean() > 0.95


def test_the_transformer_learns_each_features_knots_and_beats_even_ones(rng):
    X = pd.DataFrame({"a": rng.random(400), "b": rng.random(400), "flag": rng.random(400) < 0.5, "same": 1.0})
    y = 5 * np.abs(X.a - 0.3) + 9 * np.maximum(X.b - 0.8, 0) + X.flag + 0.05 * rng.standard_normal(400)
    ours = KnotTransformer(1, 1, include_bias=False).fit(X, y)
    assert np.concatenate(ours.knots_) == pytest.approx([0.3, 0.8], abs=0.01)
    assert list(ours.get_feature_names_out()) == ["a_sp_0", "a_sp_1", "b_sp_0", "b_sp_1", "flag_sp_0"]
    scores = [
        cross_val_score(make_pipeline(step, LinearRegression()), X, y).mean()
        for step in (ours, SplineTransformer(3, 1))
    ]
    assert scores[0] > scores[1]


def test_the_transformers_extrapolation_and_sparse_output(wave):
    X, y = wave[0][:, None], wave[1]
    sparse = KnotTransformer(sparse_output=True).fit(X, y)
    assert sparse.transform([[99.0]]).toarray() == pytest.approx(sparse.bsplines_[0]([X.max()]))
    with pytest.raises(ValueError, match="outside the range"):
        KnotTransformer(extrapolation="error").fit(X, y).transform([[99.0]])


@pytest.mark.parametrize("hold", [lambda x: x[:, None], lambda x: pd.DataFrame({"when": x})], ids=["array", "frame"])
def test_dates_mean_the_same_in_any_unit(hold, wave):
    dates = np.datetime64("2020-01-01") + (wave[0] * 1e6).astype("m8[s]")
    for model in (SplineRegressor(), make_pipeline(KnotTransformer(), LinearRegression())):
        model.fit(hold(dates), wave[1])
        predicted = model.predict(hold(dates.astype("M8[ms]")))
        assert predicted == pytest.approx(model.predict(hold(dates))) and np.std(predicted - np.sin(wave[0])) < 0.06
        with pytest.raises(TypeError, match="holds numbers"):
            model.predict(hold(wave[0]))


def test_dates_beside_numbers(wave, rng):
    X = pd.DataFrame({"when": pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(wave[0], "D"), "z": rng.random(120)})
    assert make_pipeline(KnotTransformer(), LinearRegression()).fit(X, wave[1] + X.z).score(X, wave[1] + X.z) > 0.97


def test_sparse_output_suits_compiled_models(wave):
    model = make_pipeline(KnotTransformer(sparse_output=True), SVR())
    assert model.fit(wave[0][:, None], wave[1]).score(wave[0][:, None], wave[1]) > 0.95
