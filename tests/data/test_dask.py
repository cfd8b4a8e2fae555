"""On a real cluster of worker processes, on loopback."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from matplotlib.figure import Figure

import fastknots as fk
from bench.problems import clear_spline
from fastknots._data import lazy

pytestmark = [pytest.mark.usefixtures("client"), pytest.mark.xdist_group("dask")]
N = 150_000
_rng = np.random.default_rng(3)
X = _rng.random(N)
Y = clear_spline(20, _rng)(X) + 0.3 * _rng.standard_normal(N)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def passes(monkeypatch):
    counted, add_up = [], lazy.add_up
    monkeypatch.setattr(lazy, "add_up", lambda *arguments: counted.append(1) or add_up(*arguments))
    return counted


def assert_same(fit, expected):
    assert (len(fit.knots), fit.n, fit.n_dropped) == (len(expected.knots), expected.n, expected.n_dropped)
    assert fit.rss == pytest.approx(expected.rss, rel=1e-4)


@pytest.mark.parametrize("chunks", [N, 7001, ((0, 10, 0, N - 10),)], ids=["one", "many", "empty"])
@pytest.mark.parametrize("ordered", [False, True])
def test_any_chunking_gives_the_fit_from_memory(chunks, ordered, passes):
    order = np.argsort(X) if ordered else slice(None)
    assert_same(fk.fit(da.from_array(X[order], chunks), da.from_array(Y[order], 50_000)), fk.fit(X, Y))
    assert len(passes) == 3


def test_frames_with_dates_weights_missing_values_and_unknown_sizes(passes):
    dates = pd.Timestamp("2020-01-01", tz="Europe/Berlin") + pd.to_timedelta(X * 900, "D")
    frame = pd.DataFrame({"when": dates, "level": pd.array(Y, "Float64"), "w": np.arange(N) % 3})
    frame.loc[::100, "level"], frame.loc[::77, "when"] = pd.NA, pd.NaT
    spread = dd.from_pandas(frame.assign(i=np.arange(N)), 7)
    spread, frame = spread[spread.i >= 30_000], frame[30_000:]
    fit, expected = (fk.fit(f.when, f.level, weights=f.w, degree=1, n_knots=12) for f in (spread, frame))
    assert_same(fit, expected)
    assert fit.summary().splitlines()[:4] == expected.summary().splitlines()[:4] and len(passes) <= 5


def test_arrays_of_unknown_size_few_rows_and_a_column_in_memory():
    x, y = da.from_array(X, 40_000), da.from_array(Y, 40_000)
    for limit in (0.5, 0.002):
        assert_same(fk.fit(x[x < limit], y[x < limit]), fk.fit(X[limit > X], Y[limit > X]))
    assert_same(fk.fit(X, y, n_knots=20), fk.fit(X, Y, n_knots=20))


def test_smooth_bands_and_plots_need_only_the_cells(passes):
    curve, grid = fk.smooth(da.from_array(X, 40_000), da.from_array(Y, 40_000)), np.linspace(0.01, 0.99, 50)
    lower, upper = curve.band(grid, kind="simultaneous")
    expected = fk.smooth(X, Y)(grid)
    assert ((lower < expected) & (expected < upper)).all()
    assert curve.plot(Figure().subplots()).collections and len(passes) <= 5


@pytest.mark.parametrize("x", [X, np.datetime64("2020-01-01") + (X * 1e12).astype("m8[ms]")], ids=["numbers", "dates"])
def test_a_narrow_peak_takes_at_most_five_passes(x, passes):
    y = Y + 8 * np.exp(-(((X - 0.4321) / 5e-5) ** 2))
    fit = fk.fit(da.from_array(x, 40_000), da.from_array(y, 40_000))
    assert fit.rss < 1.01 * 0.09 * N and len(passes) <= 5


def test_bad_chunks_are_named():
    x = da.from_array(X, 40_000)
    with pytest.raises(ValueError, match="y holds inf"):
        fk.fit(x, x + np.inf)
    with pytest.raises(ValueError, match="same length in each chunk"):
        fk.fit(x[x < 0.5], x[x < 0.6])


def test_fit_many_on_the_clients_executor(client):
    columns = Y[:3000].reshape(10, 300).T
    fits = fk.fit_many(X[:300], columns, executor=client.get_executor(pure=False))
    assert [fit.rss for fit in fits] == [fk.fit(X[:300], y).rss for y in columns.T]


def test_a_worker_that_dies_changes_nothing(tmp_path):
    def dying(chunk, block_id):
        if block_id == (5,):
            with open(tmp_path / "reads", "a") as file:
                file.write("x")
            if (tmp_path / "reads").read_text() == "xx":  # In the second pass.
                os._exit(1)
        return chunk

    x, y = da.from_array(X, 15_000), da.from_array(Y, 15_000)
    fit = fk.fit(x, y.map_blocks(dying, meta=np.empty(0)), n_knots=20)
    assert len((tmp_path / "reads").read_text()) > 3
    assert np.array_equal(fit.spline.c, fk.fit(x, y, n_knots=20).spline.c)


REORDERED = {
    "sort": lambda frame: frame.sort_values("k"),
    "shuffle": lambda frame: frame.shuffle("k"),
    "merge": lambda frame: frame.merge(dd.from_pandas(pd.DataFrame({"k": range(50)}), 3), on="k", broadcast=False),
    "set_index": lambda frame: frame.set_index("k"),
}


@pytest.fixture
def table(rng):
    x = rng.random(20_000)
    return pd.DataFrame({"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.01, len(x)), "k": rng.integers(0, 50, len(x))})


@pytest.mark.parametrize("way", REORDERED)
@pytest.mark.parametrize("scheduler", ["threads", None])
def test_a_frames_rows_stay_paired(way, scheduler, table):
    with dask.config.set({"scheduler": scheduler, "dataframe.shuffle.method": "disk"} if scheduler else {}):
        frame = REORDERED[way](dd.from_pandas(table, 6))
        assert_same(fk.fit(frame.x, frame.y, n_knots=5), fk.fit(table.x, table.y, n_knots=5))


def test_an_index_and_a_formula_of_parquet_columns(table, tmp_path):
    dd.from_pandas(table.assign(w=2.0, x=table.x.round(2)), 8).to_parquet(tmp_path)
    frame, expected = dd.read_parquet(tmp_path), fk.fit(table.x.round(2), table.y / 2, n_knots=5)
    assert_same(fk.fit(frame.x, frame.y / frame.w, n_knots=5), expected)
    frame = frame.set_index("x")
    assert_same(fk.fit(frame.index, frame.y / frame.w, n_knots=5), expected)


def test_arrays_that_are_shuffled_apart_are_refused(table):
    frame = dd.from_pandas(table, 6).shuffle("k")
    with pytest.raises(ValueError, match="shuffled apart"):
        fk.fit(frame.x.values, frame.y.values)


def test_streamed_long_integers_keep_their_digits():
    ticks = (X * 1e5).astype(np.int64)
    fit = fk.fit(da.from_array(ticks + 17 * 10**17, 40_000), da.from_array(Y, 40_000), n_knots=20)
    assert_same(fit, fk.fit(ticks, Y, n_knots=20))
    assert fit.origin == 17 * 10**17 + ticks.min()


@pytest.mark.parametrize(
    "options",
    [{"loss": "robust"}, {"quantile": 0.9}, {"loss": "poisson"}, {"shape": "unimodal"}, {"period": 0.8976}],
    ids=str,
)
def test_losses_and_limits_stream(options, rng):
    y = rng.poisson(20 * np.exp(np.sin((4 if "shape" in options else 7) * X))).astype(float)
    fit = fk.fit(da.from_array(X, 40_000), da.from_array(y, 40_000), **options)
    differences = np.abs(fit(X) / fk.fit(X, y, **options)(X) - 1)
    assert differences.mean() < 0.01 and differences.max() < 0.1
