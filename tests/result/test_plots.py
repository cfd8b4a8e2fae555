import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import fastknots as fk


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    ax.figure.draw_without_rendering()
    return {artist.get_label(): artist for artist in [*ax.lines, *ax.collections]}


def test_a_plot_has_the_data_curve_band_and_knots(wave, ax):
    fit = fk.fit(*wave)
    parts = drawn(fit.plot(ax, band=0.9))
    assert np.array_equal(parts["data"].get_ydata(), wave[1]) and "90% band" in parts
    assert parts["fit"].get_ydata() == pytest.approx(fit(parts["fit"].get_xdata()))
    assert [segment[0, 0] for segment in parts["knots"].get_segments()] == list(fit.knots)


def test_names_stay_plain_text(wave, ax):
    names = r"$\oops_ <1$", "_cost in $ or $"
    drawn(fk.fit(*(pd.Series(column, name=name) for column, name in zip(wave, names))).plot(ax))
    assert (ax.get_xlabel(), ax.get_ylabel()) == names and not ax.yaxis.label.get_parse_math()


@pytest.mark.parametrize("n", [100, 100_000])
@pytest.mark.parametrize("start", [np.datetime64("2020-01-01"), np.timedelta64(0, "s")])
def test_times_and_many_rows_make_a_light_plot(n, start, ax, rng):
    fit = fk.fit(start + np.arange(n).astype("m8[h]"), np.sin(np.linspace(0, 9, n)) + rng.standard_normal(n) / 5)
    assert max(len(line.get_xdata()) for line in fit.plot(ax, band=True).lines) < 3000
    assert "knots" in drawn(ax) and "knots" in drawn(fit.plot_residuals(Figure().subplots()))


def test_residuals_and_criterion(wave, ax):
    fit = fk.fit(*wave, n_knots=range(6))
    assert drawn(fit.plot_residuals(ax))["data"].get_ydata() == pytest.approx(fit.residuals)
    assert list(fit.plot_criterion(Figure().subplots()).lines[0].get_ydata()) == list(fit.criteria.values())
    with pytest.raises(ValueError, match="No number of knots was chosen"):
        fk.fit(*wave, n_knots=2).plot_criterion()


@pytest.mark.parametrize(
    "index",
    [
        *(pd.date_range("2001-01-01", periods=60, freq=freq) for freq in ("MS", "ME", "W", "B", "15min", "2D")),
        pd.date_range("2001-01-01", periods=60, freq="h", tz="Asia/Tokyo"),
        pd.period_range("2001", periods=60, freq="Q"),
        pd.timedelta_range(0, periods=60, freq="h"),
    ],
    ids=lambda index: index.freqstr,
)
def test_the_curve_lies_on_a_series_that_pandas_drew(index, ax):
    series = pd.Series(np.sin(np.arange(60) / 6), index)
    theirs = series.plot(ax=ax).lines[0].get_xydata()
    ours = drawn(fk.fit(series.index, series).plot(ax))["data"].get_xydata()
    assert ours == pytest.approx(theirs, abs=0.02, rel=1e-12)


def test_dates_are_drawn_on_their_own_clock(rng):
    times = pd.date_range("2024-01-01", periods=240, freq="h", tz="Asia/Tokyo")
    fit = fk.fit(times, np.cos((times.hour - 19) / 24 * 2 * np.pi) + rng.normal(0, 0.01, 240), period="day")
    ax = fit.plot(Figure().subplots())
    x, y = ax.lines[-1].get_xydata().T
    assert "Tokyo" in ax.get_xlabel() and ax.format_xdata(x[y.argmax()])[11:13] in ("18", "19")
