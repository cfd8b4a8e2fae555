import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import fastknots as fk
from bench.problems import clear_spline
from fastknots._data.cells import Cells, Grid
from fastknots._data.chunk import Chunk
from fastknots._data.survey import Survey

N = 200_000
DESIGNS = {
    "even": lambda rng: rng.random(N),
    "log-normal": lambda rng: rng.lognormal(size=N),
    "mostly one value": lambda rng: np.where(rng.random(N) < 0.9, 0.4, rng.random(N)),
    "few values": lambda rng: rng.integers(0, 700, N).astype(float),
    "timestamps": lambda rng: 1.7e9 + 100 * rng.random(N),
}


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.integers(0, 5), st.sampled_from([1, 2, 16]))
def test_cells_leave_the_same_rss_as_their_rows(seed, degree, digits):
    rng = np.random.default_rng(seed)
    x, w = np.append(rng.random(598), [0, 1]).round(digits), rng.uniform(0.5, 2, 600)
    y, knots = np.sin(9 * x) + rng.standard_normal(600), np.array([0.33, 0.71])
    grid = Grid.cut(np.append(rng.random(10), np.nextafter(knots, 0)), (0.0, 1.0), degree, 0.3)
    halves = [grid.tally(Chunk(x[part], y[part], w[part])) for part in (slice(100), slice(100, None))]
    rows = Cells(grid, halves[0].plus(halves[1]).sums, 1.0).rows
    found = naive.rss(rows.x, rows.y, knots, degree, rows.w) + rows.scatter
    assert found == pytest.approx(naive.rss(x, y, knots, degree, w), rel=1e-8)
    assert rows.n == 600 and rows.ends == (0, 1)


def test_the_survey_is_the_same_however_the_rows_are_cut(rng):
    x, y, w = rng.random(5000).round(3), rng.random(5000), rng.integers(0, 3, 5000).astype(float)
    y[::50] = np.nan
    keep = ~np.isnan(y) & (w > 0)
    whole = Survey.of(Chunk(x, y, w))
    parts = Survey.of(Chunk(x[70:], y[70:], w[70:])).plus(Survey.of(Chunk(x[:70], y[:70], w[:70])))
    for survey in (whole, parts):
        assert (survey.n, survey.weight) == (keep.sum(), w[keep].sum())
        assert [*survey.lows, *survey.highs] == [x[keep].min(), y[keep].min(), x[keep].max(), y[keep].max()]
    assert np.array_equal(whole.distinct, parts.distinct) and set(whole.distinct) <= set(x[keep])


@pytest.mark.parametrize("design", DESIGNS)
def test_twenty_knots_fit_as_well_as_the_true_ones(design, rng):
    x = DESIGNS[design](rng)
    truth = clear_spline(20, rng, (x.min(), x.max()), lambda shares: np.quantile(np.unique(x), shares))
    y, w = truth(x) + 0.3 * rng.standard_normal(N), rng.uniform(1, 2, N)
    fit = fk.fit(x, y, weights=w, n_knots=20)
    assert fit.rss <= naive.rss(x, y, truth.t[4:-4], 3, w)
    assert fit.rss == pytest.approx(naive.rss(x, y, fit.knots, 3, w), rel=1e-9)
    assert abs(len(fk.fit(x, y).knots) - 20) <= 1


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
def test_a_narrow_peak_among_a_million_rows_is_found(method, rng):
    x = rng.random(10**6)
    y = np.sin(5 * x) + 5 * np.exp(-(((x - 0.61234) / 2.5e-5) ** 2)) + rng.standard_normal(len(x))
    assert method(x, y)(0.61234) - np.sin(5 * 0.61234) == pytest.approx(5, abs=1.3)


def test_a_step_is_placed_between_the_right_two_rows(rng):
    x = rng.random(N)
    (knot,) = fk.fit(x, (x > 0.3) + 0.1 * rng.standard_normal(N), degree=0).knots
    assert x[x <= 0.3].max() < knot <= x[x > 0.3].min()


def test_a_signal_finer_than_the_cells_is_found(rng):
    x = np.arange(40_000.0)
    fit = fk.fit(x, np.sin(x / 12) + 0.1 * rng.standard_normal(len(x)))
    assert np.mean((fit(x) - np.sin(x / 12)) ** 2) < 0.003


def test_correlation_is_seen_through_the_cells(rng):
    fit = fk.fit(np.arange(N), lfilter([1], [1, -0.7], rng.standard_normal(N)))
    assert len(fit.knots) == 0 and fit.correlation == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize(
    "options",
    [{"method": name} for name in ("quantile", "uniform", "extrema")]
    + [
        {"method": "golden", "n_knots": 8},
        {"penalty": "jump", "n_knots": 8},
        {"max_rss": 0.0101 * N},
        {"degree": 7},
    ],
    ids=str,
)
def test_every_method_works_and_reports_true_residuals(options, rng):
    x = rng.random(N)
    y = 1e9 + np.sin(9 * x) + 0.1 * rng.standard_normal(N)
    fit = fk.fit(x, y, **options)
    assert fit.rss == pytest.approx(np.sum(fit.residuals**2), rel=1e-6)
    assert fit.rss <= 0.0101 * N


def test_an_exact_spline_comes_back(rng):
    x, truth = rng.random(N), clear_spline(6, rng)
    assert fk.fit(x, truth(x)).knots == pytest.approx(truth.t[4:-4], abs=1e-7)


def test_a_memmap_is_streamed_and_not_kept(tmp_path, rng):
    x = rng.random(600_000)
    table = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", np.float32, (len(x), 2))
    table[:] = np.column_stack([x, np.sin(9 * x) + 0.1 * rng.standard_normal(len(x))])
    table = np.load(tmp_path / "rows.npy", mmap_mode="r")
    fit = fk.fit(table[:, 0], table[:, 1], n_knots=6)
    assert fit.rss == fk.fit(np.array(table[:, 0]), np.array(table[:, 1]), n_knots=6).rss
    assert fit.band(0.5)[0] < fit(0.5)
    with pytest.raises(ValueError, match="keeps no rows"):
        _ = fit.residuals
