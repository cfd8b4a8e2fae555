import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastknots as fk
from bench.problems import clear_spline

X = np.linspace(0, 1, 90)
Y = np.sin(X[:, None] * [4, 7, 10]) + 0.1 * np.random.default_rng(0).standard_normal((90, 3))


def assert_each_alone(fits, **options):
    for fit, y in zip(fits, Y.T, strict=True):
        assert np.array_equal(fit.spline.c, fk.fit(X, y, **options).spline.c)


def test_results_come_in_order_and_under_their_names():
    assert_each_alone(fk.fit_many(X, Y))
    assert_each_alone(fk.fit_many([(X, y) for y in Y.T], n_knots=2, seed=4), n_knots=2, seed=4)
    columns = dict(zip("cab", Y.T))
    for arguments in [
        (X, pd.DataFrame(columns)),
        (X, pl.DataFrame(columns)),
        (X, pa.table(columns)),
        (X, columns),
        ({k: (X, y) for k, y in columns.items()},),
    ]:
        fits = fk.fit_many(*arguments)
        assert list(fits) == ["c", "a", "b"]
        assert_each_alone(fits.values())


def test_weights_for_all_or_for_each(rng):
    w = rng.uniform(1, 2, Y.shape)
    assert_each_alone(fk.fit_many(X, Y, weights=w[:, 0]), weights=w[:, 0])
    assert fk.fit_many(X, Y, weights=w)[2].rss == fk.fit(X, Y[:, 2], weights=w[:, 2]).rss


@pytest.mark.parametrize("shared", [False, True])
def test_a_bad_series_is_named_and_the_others_are_kept(shared):
    with pytest.warns(UserWarning, match="1 of 2 series.*'bad': y holds inf"):
        fits = fk.fit_many(X, {"bad": X + np.inf, "good": Y[:, 0]}, shared_knots=shared)
    assert isinstance(fits["bad"], fk.FitFailure) and fits["bad"].name == "bad" and fits["good"].n == 90


def test_mistakes_in_the_call_are_raised_at_once():
    with pytest.raises(ValueError, match="degree"):
        fk.fit_many(X, Y, degree=99)
    with pytest.raises(TypeError, match="nknots"):
        fk.fit_many(X, Y, nknots=3)
    with pytest.raises(ValueError, match="x has 90 rows and Y has 3"):
        fk.fit_many(X, Y.T)


def test_any_executor_gives_the_same_fits():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert_each_alone(fk.fit_many(X, Y, executor=executor))


@pytest.mark.parametrize("width", [3, 60])
@pytest.mark.parametrize("count", [4, None])
def test_shared_knots_find_the_columns_common_ones(width, count, rng):
    knots = clear_spline(4, rng).t[4:-4]
    columns = naive.design(X, knots, 3) @ rng.normal(0, 3, (8, width)) + 0.05 * rng.standard_normal((90, width))
    fits = fk.fit_many(X, columns, shared_knots=True, n_knots=count)
    assert fits[0].knots == pytest.approx(knots, abs=0.02)
    for fit, y in zip(fits, columns.T):
        assert np.array_equal(fit.knots, fits[0].knots) and fit.rss == pytest.approx(naive.rss(X, y, fit.knots))
    assert sum(fit.rss for fit in fits) <= 1.001 * sum(naive.rss(X, y, knots) for y in columns.T)


def test_shared_knots_with_missing_values_and_dates():
    days, holed = np.datetime64("2020-01-01") + np.arange(90), Y.copy()
    holed[:3, 0] = holed[50, 1] = np.nan
    fits = fk.fit_many(days, holed, shared_knots=True, n_knots=4)
    for fit, y in zip(fits, holed.T):
        assert (abs(fit.knots - fits[2].knots) < np.timedelta64(1, "ms")).all()
        assert fit.rss == pytest.approx(fk.fit(days, y, knots=fit.knots).rss) and fit.n_dropped == np.isnan(y).sum()


def test_a_series_that_fails_in_another_process_loses_no_other():
    pairs = [(X, Y[:, 0]), (X.round(1), Y[:, 1]), (X, Y[:, 2])]
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor,
        pytest.warns(UserWarning, match="can't be met"),
    ):
        fits = fk.fit_many(pairs, max_rss=1.2, executor=executor)
    assert fits[0].rss <= 1.2 and fits[2].rss <= 1.2 and "max_rss=1.2" in str(pickle.loads(pickle.dumps(fits[1])))
