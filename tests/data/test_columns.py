"""Columns as users hold them give the same curve as clean ones, from `fit` and from `smooth`."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import fastknots as fk

methods = pytest.mark.parametrize("method", [fk.fit, fk.smooth])
X = np.arange(80.0)
Y = np.round(40 * np.sin(X / 8) + 3 * np.random.default_rng(0).standard_normal(80))


def assert_same(method, fit, x=X, unit=1.0, shift=0.0):
    """After a search the RSS is the same. The sampler's path turns on rounding, so its curve is only close."""
    clean = method(X, Y)
    assert (fit(x) - shift) / unit == pytest.approx(clean(X), abs=0.02 if method is fk.fit else 1.0)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


HOLDERS = {
    "list": list,
    "tuple": tuple,
    "int": lambda v: v.astype(np.int16),
    "float32": lambda v: v.astype(np.float32),
    "big-endian": lambda v: v.astype(">f8"),
    "strided": lambda v: np.repeat(v, 3)[::3],
    "read-only": read_only,
    "(n, 1)": lambda v: v[:, None],
    "decimals": lambda v: [Decimal(value) for value in v],
    "pandas": lambda v: pd.Series(v, index=np.arange(80)[::-1]),
    "pandas index": pd.Index,
    "pandas frame": pd.DataFrame,
    "nullable": lambda v: pd.Series(v).astype("Int64"),
    "arrow": lambda v: pd.Series(v).astype("double[pyarrow]"),
    "polars": pl.Series,
    "polars frame": lambda v: pl.DataFrame({"v": v}),
    "xarray": xr.DataArray,
    "pandas array": lambda v: pd.array(v, "Int64"),
    "pyarrow": pa.array,
    "pyarrow table": lambda v: pa.table({"v": v}),
}


@methods
@pytest.mark.parametrize("holder", HOLDERS)
def test_any_holder_gives_the_same_bits(method, holder):
    hold = HOLDERS[holder]
    fit = method(hold(X), hold(Y), weights=hold(np.ones(80)))
    assert np.array_equal(np.ravel(fit(hold(X))), method(range(80), Y)(X))


@methods
def test_the_callers_arrays_are_neither_changed_nor_shared(method):
    x, y = X[::-1].copy(), Y[::-1].copy()
    fit = method(x, y)
    assert np.array_equal(x, X[::-1]) and np.array_equal(y, Y[::-1])
    before = fit.residuals, fit.knots.copy()
    x[:] = y[:] = fit.knots[:] = fit.spline.c[:] = 0
    assert np.array_equal(fit.residuals, before[0]) and np.array_equal(fit.knots, before[1])


@methods
def test_row_order_changes_nothing(method, rng):
    order = rng.permutation(80)
    assert np.array_equal(method(X[order], Y[order]).residuals, method(X, Y).residuals[order])


def test_ties_are_their_weighted_means(rng):
    x, w = np.repeat(X, 3), rng.uniform(1, 2, 240)
    y = np.repeat(Y, 3) + rng.standard_normal(240)
    total = w.reshape(-1, 3).sum(axis=1)
    means = fk.fit(X, (w * y).reshape(-1, 3).sum(axis=1) / total, weights=total, knots=[20, 40, 60])
    assert fk.fit(x, y, weights=w, knots=[20, 40, 60])(X) == pytest.approx(means(X), abs=1e-10)
    assert fk.smooth(x, y, weights=w)(X) == pytest.approx(40 * np.sin(X / 8), abs=10)


MISSING = {
    "nan": lambda v: np.append(v, np.nan),
    "None": lambda v: [*v, None],
    "NA": lambda v: [*v, pd.NA],
    "nullable": lambda v: pd.Series([*v, None], dtype="Float64"),
    "pandas array": lambda v: pd.array([*v, None], "Int64"),
    "pyarrow": lambda v: pa.array([*v, None]),
    "dictionary": lambda v: pa.chunked_array([pa.array([*v, None]).dictionary_encode()]),
    "nullable frame": lambda v: pd.DataFrame({"v": pd.array([*v, None], "Int64")}),
    "null": lambda v: pl.Series([*v, None]),
    "masked": lambda v: np.ma.array(np.append(v, 5).astype(int), mask=np.arange(81) == 80),
}


@methods
@pytest.mark.parametrize("kind", MISSING)
@pytest.mark.parametrize("column", range(3))
def test_rows_with_a_missing_value_are_left_out_and_counted(method, kind, column):
    x, y, w = (MISSING[kind](v) if i == column else np.append(v, 999) for i, v in enumerate([X, Y, np.ones(80)]))
    fit = method(x, y, weights=w)
    assert (fit.n, fit.n_dropped, fit.rss) == (80, 1, method(X, Y).rss)
    assert "1 dropped" in fit.summary() and np.isnan(fit.residuals[80])


@methods
def test_a_weight_of_zero_leaves_the_row_out_altogether(method):
    fit = method([*X, 500], [*Y, 1e6], weights=[*np.ones(80), 0])
    assert (fit.n, fit.n_dropped, list(fit.domain), fit.rss) == (80, 0, [0, 79], method(X, Y).rss)


@methods
@pytest.mark.parametrize(
    ("x_shift", "x_unit", "y_shift", "y_unit", "weight"),
    [
        (0, 1e-9, 0, 1, 1),
        (0, 1e12, 0, 1e-9, 1),
        (1.7e9, 1.25, 0, 1, 1),
        (0, 1, 1e9, 1 / 3, 1),
        (0, 1, 0, 1, 1e-7),
    ],
)
def test_units_change_nothing(method, x_shift, x_unit, y_shift, y_unit, weight):
    fit = method(x_shift + x_unit * X, y_shift + y_unit * Y, weights=np.full(80, weight))
    assert_same(method, fit, x_shift + x_unit * X, y_unit, y_shift)
    assert fit.rss == pytest.approx(method(X, Y).rss * y_unit**2 * weight, rel=1e-4 if method is fk.fit else 0.03)


DAYS = np.datetime64("2021-03-01") + np.arange(80)
ZONED = pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
DATES = {
    **{unit: DAYS.astype(f"M8[{unit}]") for unit in ("D", "s", "ns")},
    "pandas": pd.DatetimeIndex(DAYS),
    "zoned": ZONED,
    "zoned objects": list(ZONED.dt.to_pydatetime()),
    "zoned arrow": ZONED.astype("timestamp[us, Europe/Berlin][pyarrow]"),
    "polars": pl.Series(DAYS),
    "zoned polars": pl.Series(DAYS.astype("M8[us]")).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
    "objects": DAYS.tolist(),
    "periods": pd.Series(DAYS).dt.to_period("D"),
    "period index": pd.DatetimeIndex(DAYS).to_period("D"),
    "period objects": list(pd.DatetimeIndex(DAYS).to_period("D")),
    "zoned frame": ZONED.to_frame(),
    "zoned pyarrow": pa.array(ZONED),
    "xarray": xr.DataArray(DAYS.astype("M8[ns]")),
}


@methods
@pytest.mark.parametrize("kind", DATES)
def test_dates_give_the_same_curve_per_day(method, kind):
    fit, clean = method(DATES[kind], Y), method(X, Y)
    knots, origin = (pd.to_datetime(dates, utc=True).tz_localize(None) for dates in (fit.knots, fit.origin))
    assert (getattr(fit.knots, "tz", None) is not None) == ("zoned" in kind)
    assert np.asarray(knots - DAYS[0]) / np.timedelta64(1, "D") == pytest.approx(clean.knots)
    for dates in (DATES[kind], DAYS.astype("M8[ms]"), ZONED):
        assert np.ravel(fit(dates, 1)) == pytest.approx(clean(X, 1))
    assert fit.spline(X) == pytest.approx(clean(X)) and origin == DAYS[0]
    assert "Time unit     day" in fit.summary() and ("UTC" in fit.summary()) == ("zoned" in kind)


@pytest.mark.parametrize(
    "x",
    [
        X.astype("m8[h]"),
        pd.to_timedelta(X, "h"),
        [dt.timedelta(hours=h) for h in X],
        np.datetime64("1066-10-14") + X.astype("m8[h]"),
        np.datetime64("2021-01-01") + X.astype("m8[ns]") * 1000,
    ],
    ids=["numpy", "pandas", "objects", "long ago", "microseconds"],
)
def test_durations_and_far_or_fine_dates(x):
    fit = fk.fit(x, Y)
    assert_same(fk.fit, fit, x)
    assert fk.fit(x, Y, knots=fit.knots).rss == pytest.approx(fit.rss, rel=1e-6)


def test_time_unit_scales_slopes_and_nat_is_missing():
    fit = fk.fit(np.append(DAYS, np.datetime64("NaT")), [*Y, 0], time_unit="week")
    assert fit(DAYS, 1) == pytest.approx(7 * fk.fit(X, Y)(X, 1), abs=0.01)
    assert fit.n_dropped == 1 and np.isnan(fit(np.datetime64("NaT"))) and np.isnan(fit(pd.NaT))
    assert fit(pd.Timestamp("2021-03-05")) == fit(dt.date(2021, 3, 5)) == fit(DAYS)[4]
    with pytest.raises(TypeError, match="x holds numbers, but the fit's x holds dates"):
        fit(3.0)


@methods
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [*X[1:], np.inf]}, "x holds inf"),
        ({"y": [*Y[1:], -np.inf]}, "y holds inf"),
        ({"weights": [*X[1:], np.inf]}, "weights holds inf"),
        ({"y": Y[1:]}, "x has 80 rows and y has 79"),
        ({"weights": X[1:]}, "weights has 79"),
        ({"weights": X - 1}, "weights must not be negative"),
        ({"x": X.astype(str)}, "x holds text"),
        ({"y": pd.Series(Y.astype(str))}, "y holds text"),
        ({"y": Y + 1j}, "y holds complex"),
        ({"y": DAYS}, "y holds dates"),
        ({"x": [], "y": []}, "no rows"),
        ({"y": Y * np.nan}, "no rows"),
        ({"x": 0 * X}, "x has only one distinct value"),
        ({"y": np.ones((80, 2))}, "y must be one column.*fit_many"),
        ({"y": Y * 1e200}, "y must vary on a scale"),
        ({"time_unit": "day"}, "time_unit is for dates"),
        ({"degree": 11}, "degree must be from 0 to 10"),
        ({"degree": 2.5}, "degree must be an integer"),
        ({"correlation": 1}, "correlation must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"seed": "a"}, "seed must be"),
        ({"extrapolate": "up"}, "extrapolate must be one of"),
    ],
)
def test_bad_input_names_the_argument_and_the_cause(method, columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        method(**{"x": X, "y": Y} | columns)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"knots": [10, 90]}, "These don't: 90"),
        ({"knots": [0]}, "strictly inside"),
        ({"knots": [np.nan]}, "knots holds a missing value"),
        ({"knots": [9] * 5}, "more than 4 times"),
        ({"knots": [9, 9], "penalty": "jump"}, "distinct knots"),
        ({"knots": [9], "n_knots": 1}, "knots and n_knots"),
        ({"knots": [9], "method": "uniform"}, "knots can't be combined with method"),
        ({"max_rss": 1, "max_error": 1}, "max_rss and max_error"),
        ({"max_rss": 1, "criterion": "bic"}, "max_rss can't be combined with criterion"),
        ({"lam": 1}, "lam needs a penalty"),
        ({"penalty": "curvature", "degree": 1}, "needs degree=2"),
        ({"criterion": "rss"}, "criterion='rss'"),
        (
            {"n_knots": 40, "min_points": 2},
            "n_knots=40 needs at least 82 rows with min_points=2, but there are 80. Use n_knots=39",
        ),
        ({"n_knots": 10**9}, "n_knots must be from 0 to 100,000"),
        ({"n_knots": range(10**12)}, "n_knots must be from 0 to 100,000"),
        ({"n_knots": range(0)}, "is empty"),
        ({"method": "best"}, "method must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fk.fit(X, Y, **options)


OFFSET = 1_700_000_000_000_000_123
LONG = {
    "numpy": np.array,
    "unsigned": lambda v: np.array(v, np.uint64),
    "list": lambda v: [*v, None],
    "list with nan": lambda v: [*v, np.nan],
    "pandas": lambda v: pd.Series([*v, None], dtype="Int64"),
    "polars": lambda v: pl.Series([*v, None]),
    "pyarrow": lambda v: pa.array([*v, None]),
}


@pytest.mark.parametrize("kind", LONG)
def test_long_integers_keep_their_digits(kind, tmp_path):
    x, clean = LONG[kind]([OFFSET + 10 * i for i in range(80)]), fk.fit(10 * X, Y)
    fit = fk.fit(x, np.resize(Y, len(x)))
    assert fit.rss == clean.rss and fit.origin == OFFSET and str(fit.knots[0]) in fit.summary()
    assert fit.knots - OFFSET == pytest.approx(clean.knots, abs=0.5)
    fit.save(tmp_path / "fit.json")
    assert np.array_equal(fk.load(tmp_path / "fit.json")(x)[:80], clean(10 * X)) and np.isnan(fit.inverse(1e9))


@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("shift", [0, 7])
def test_x_that_differ_by_rounding_are_ties(n, shift, rng):
    k = rng.integers(0, 15, n)
    x, y = np.where(rng.random(n) < 0.5, k * 0.1 - shift / 10, (k - shift) / 10), np.sin(k) + rng.normal(0, 0.1, n)
    for options in ({}, {"n_knots": 5}, {"method": "quantile"}):
        fit, exact = fk.fit(x, y, **options), fk.fit((k - shift) / 10, y, **options)
        assert fit.rss == pytest.approx(exact.rss, rel=0.01) and fit.fitted == pytest.approx(exact.fitted, abs=0.02)
        assert not options or len(fit.knots) == len(exact.knots)
    assert np.abs(fk.fit(x, y, max_error=0.6).residuals).max() <= 0.6


def test_x_that_are_small_beside_the_others_are_not_ties():
    assert len(fk.fit(np.geomspace(1e-20, 1, 40), np.arange(40), method="quantile", degree=0).knots) == 10


def test_an_arrow_column_keeps_its_name():
    table = pa.table({"dose": X, "effect": Y})
    assert "for effect against dose" in fk.fit(table["dose"], table.select(["effect"])).summary()
