"""Tables as users hold them give the same model as clean ones."""

import datetime as dt

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import fastknots as fk
from fastknots.sklearn import KnotTransformer, SplineClassifier, SplineRegressor

EFFECTS = {10: 0.0, 20: 3.0, 30: -1.0, 40: 2.0}


@pytest.fixture
def table(rng):
    return pd.DataFrame({"x": rng.random(400), "code": np.repeat([30, 10, 40, 20], 100)})


@pytest.fixture
def y(table, rng):
    return (np.sin(5 * table.x) + table.code.map(EFFECTS)).to_numpy() + rng.normal(0, 0.1, 400)


def as_text(table):
    return table.astype({"code": str})


def partitions_that_know_their_own_categories(table):
    parts = [table[i : i + 150].astype({"code": "category"}) for i in range(0, len(table), 150)]
    frame = dd.from_delayed([dask.delayed(part) for part in parts], verify_meta=False)
    return frame.assign(code=frame.code.cat.as_unknown())


HOLDERS = {
    "rows": lambda t: list(as_text(t).itertuples(index=False, name=None)),
    "records": lambda t: as_text(t).to_dict("records"),
    "objects": lambda t: as_text(t).to_numpy(object),
    "pandas category": lambda t: t.astype({"code": "category"}),
    "pandas arrow dictionary": lambda t: HOLDERS["arrow dictionary"](t).to_pandas(types_mapper=pd.ArrowDtype),
    "polars category": lambda t: pl.from_pandas(as_text(t)).cast({"code": pl.Categorical}),
    "polars lazy": lambda t: pl.from_pandas(as_text(t)).lazy(),
    "arrow dictionary": lambda t: pa.table({"x": t.x, "code": pa.array(t.code).dictionary_encode()}),
    "duckdb": lambda t: duckdb.from_arrow(pa.table(as_text(t))),
    "dask": lambda t: dd.from_pandas(t, 3).astype({"code": "category"}),
    "dask parts": partitions_that_know_their_own_categories,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_numbers_stay_numbers_and_categories_are_factors(holder, table, y):
    held, clean = HOLDERS[holder](table), fk.additive(as_text(table), y)
    model = fk.additive(held, y)
    assert len(model.terms) == len(model.coefficients) == 1 and model(held) == pytest.approx(clean.fitted)
    assert [int(level) for level in next(iter(model.coefficients.values()))] == [10, 20, 30, 40]
    assert SplineRegressor().fit(held, y).predict(held) == pytest.approx(clean.fitted)


def test_the_estimators_take_factors(table, y):
    only = table[["code"]].astype("category")
    assert SplineRegressor().fit(only, y).predict(only) == pytest.approx(
        pd.Series(y).groupby(table.code).transform("mean"), abs=0.01
    )
    pipeline = make_pipeline(KnotTransformer(), LinearRegression()).fit(as_text(table), y)
    assert pipeline.score(as_text(table), y) > 0.99 and pipeline[0].get_feature_names_out()[-1] == "code_sp_3"
    with pytest.raises(ValueError, match="code holds the level '50'"):
        pipeline.predict(as_text(table).assign(code="50"))


def test_the_classifiers_decision_is_its_log_odds(table, y, rng):
    classes = np.where(y + rng.normal(0, 2, 400) > 1, "yes", "no")
    for X in (as_text(table), table[["x"]]):
        model = SplineClassifier().fit(X, classes)
        chances = model.predict_proba(X)
        assert model.decision_function(X) == pytest.approx(np.log(chances[:, 1] / chances[:, 0]))


def test_integer_names_are_not_positions(rng):
    X = pd.DataFrame(rng.random((300, 2)), columns=[1, 0])
    y = 2 * X[1] + np.sin(6 * X[0]) + rng.normal(0, 0.05, 300)
    estimator = SplineRegressor(linear=[1]).fit(X, y)
    for model in (fk.additive(X, y, linear=[1]), estimator.fit_):
        assert model.coefficients == {1: pytest.approx(2, abs=0.05)}
    assert estimator.predict(X[[0, 1]]) == pytest.approx(estimator.predict(X.to_numpy()))


@pytest.mark.parametrize(
    "levels",
    [
        lambda t: pd.cut(t.code, [0, 15, 25, 35, 100]),
        lambda t: pd.cut(t.code / 7, 4),
        lambda t: pd.Categorical(
            t.code.map({10: "low", 20: "mid", 30: "high", 40: "top"}), ["low", "mid", "high", "top"], True
        ),
    ],
)
def test_ordered_levels_keep_their_order_in_a_saved_file(levels, table, y, tmp_path):
    table["code"] = levels(table)
    fk.additive(table, y).save(tmp_path / "model.json")
    for model in (fk.additive(table, y), fk.load(tmp_path / "model.json")):
        effects = model.coefficients["code"]
        assert list(effects) == list(table.code.cat.categories) and np.std(model(table) - y) < 0.12
        assert np.diff(list(effects.values())) == pytest.approx([3, -4, 3], abs=0.1)


def test_dates_as_levels_are_saved(table, y, tmp_path):
    table["code"] = (pd.Timestamp("2020") + pd.to_timedelta(table.code, "D")).astype("category")
    (model := fk.additive(table, y)).save(tmp_path / "model.json")
    assert np.array_equal(fk.load(tmp_path / "model.json")(table), model(table))


@pytest.mark.parametrize(
    "hold",
    [
        list,
        pl.Series,
        pa.array,
        lambda v: pd.array(v, "Int64"),
        lambda v: pd.Series(v, dtype="Int64").astype("category"),
    ],
)
def test_long_group_ids_stay_apart(hold, table, y):
    ids = [2**60 + code // 10 for code in table.code.tolist()[:-1]] + [None]
    fits = fk.fit_many(table.x, y, groups=hold(ids))
    assert {name: fit.n for name, fit in fits.items()} == {
        2**60 + 3: 100,
        2**60 + 1: 100,
        2**60 + 4: 100,
        2**60 + 2: 99,
    }


def test_a_level_for_each_row_is_refused_by_name(table, y):
    with pytest.raises(ValueError, match="id has 400 levels on 400 rows"):
        fk.additive(table.assign(id=[f"row {i}" for i in range(400)]), y)


def test_control_characters_never_reach_the_terminal(table, y):
    name = "x\x1b[2J\n\u202e"
    texts = fk.additive(table.rename(columns={"x": name}), y).summary(), fk.fit(table.x.rename(name), y).summary()
    assert all(r"x\x1b[2J\n\u202e" in text and "\x1b" not in text for text in texts)


TIMES = pd.date_range("2024-02-01", "2024-06-01", freq="95min", tz="Europe/Berlin")
DEMAND = np.exp(np.cos((TIMES.hour + TIMES.minute / 60 - 8) / 24 * 2 * np.pi)) + np.sin(np.arange(len(TIMES)) ** 2) / 20
CLOCKS = {
    "offsets": [dt.datetime.fromisoformat(time.isoformat()) for time in TIMES],
    "unnamed": [time.astimezone(tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3")) for time in TIMES.to_pydatetime()],
    "dateutil": TIMES.tz_convert(tz.gettz("Europe/Berlin")),
    "arrow dictionary": pa.array(TIMES).dictionary_encode(),
    "category": pd.Series(TIMES).astype("category"),
    "polars": pl.Series(TIMES),
}


@pytest.mark.parametrize("kind", CLOCKS)
def test_a_daily_cycle_follows_the_local_clock(kind, tmp_path):
    times, clean = CLOCKS[kind], fk.fit(TIMES, DEMAND, period="day")
    fk.fit(times, DEMAND, period="day").save(tmp_path / "fit.json")
    fit, model = fk.load(tmp_path / "fit.json"), fk.additive({"time": times}, DEMAND, period={"time": "day"})
    assert fit(times) == pytest.approx(clean.fitted) and fit(TIMES) == pytest.approx(clean.fitted)
    assert model({"time": times}) == pytest.approx(clean.fitted, abs=0.03)
    peak = fit.extrema().x[fit.extrema().y.argmax()]
    assert peak.round("h").hour == 8 and fit(peak) == pytest.approx(np.e, abs=0.03)


def test_dates_on_another_clock_than_an_unnamed_one_are_refused():
    with pytest.raises(ValueError, match="another clock"):
        fk.fit(CLOCKS["offsets"], DEMAND, period="day")(TIMES.tz_convert("UTC"))


@pytest.mark.parametrize(("start", "shown"), [("2024-04-01", "2024-04-01"), ("2024-03-31", "2024-04-01")])
def test_a_cycle_is_reported_on_a_day_of_24_hours(start, shown):
    later = pd.Timestamp(start, tz=TIMES.tz) <= TIMES
    first, last = fk.fit(TIMES[later], DEMAND[later], period="day").domain
    assert first == pd.Timestamp(shown, tz=TIMES.tz) and last - first == pd.Timedelta(hours=24)


@pytest.mark.parametrize(
    "period", ["24h", "1D", "1 day", "1440min", pd.offsets.Day(), pd.offsets.Hour(24), pd.DateOffset(days=1)], ids=str
)
def test_a_period_may_be_text_or_an_offset(period):
    fits = [fk.fit(TIMES, DEMAND, period=one, n_knots=5) for one in (period, pd.Timedelta(days=1))]
    assert fits[0].period == 1 and fits[0].rss == fits[1].rss


@pytest.mark.parametrize(
    "period", ["month", pd.offsets.MonthEnd(), pd.DateOffset(months=1), pd.offsets.BDay()], ids=str
)
def test_a_period_of_no_fixed_length_is_refused(period):
    with pytest.raises(TypeError, match="period must be a duration"):
        fk.fit(TIMES, DEMAND, period=period)


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
def test_a_cycles_spline_and_basis_repeat(method, rng):
    x = rng.uniform(-50, 100, 300)
    fit = method(x, np.sin(x / 24 * 2 * np.pi) + rng.normal(0, 0.1, 300), period=24)
    assert fit.spline(x) == pytest.approx(fit(x)) and fit.basis(x) @ fit.spline.c == pytest.approx(fit(x))
