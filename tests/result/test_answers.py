"""What people report."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import fastknots as fk


def test_segments_give_a_rates_yearly_change(rng):
    year, people = np.arange(1980, 2021), np.full(41, 5e6)
    rate = 1e-3 * np.where(year < 2000, 1.03, 0.96) ** (year - 2000)
    table = pd.DataFrame(
        fk.fit(year, rng.poisson(rate * people) / people, weights=people, loss="poisson", degree=1).segments(0.9999)
    )
    assert list(table.percent_change) == pytest.approx([3, -4], abs=0.3) and table.right[0] == table.left[1]
    assert (table.percent_change_lower < [3, -4]).all() and (table.percent_change_upper > [3, -4]).all()
    assert table.right_lower[0] < 2000 < table.right_upper[0]


def test_segments_of_steps_on_zoned_dates(rng):
    dates = pd.Series(pd.date_range("2024", periods=200, tz="Asia/Tokyo"))
    table = pd.DataFrame(fk.fit(dates, 2.0 * (dates.index >= 120) + rng.normal(0, 0.2, 200), degree=0).segments(0.999))
    assert (
        dates[119] < table.right[0] < dates[120]
        and (table.level_lower < [0, 2]).all()
        and (table.level_upper > [0, 2]).all()
    )
    with pytest.raises(ValueError, match="degree=0 or degree=1"):
        fk.fit(range(9), range(9), degree=3).segments()


@pytest.mark.parametrize("noise", ["even", "uneven", "correlated"])
def test_no_break_is_seldom_found_where_there_is_none(noise, rng):
    x, z = np.linspace(0, 1, 120), rng.standard_normal((60, 120))
    ys = x + {"even": z, "uneven": z * (0.2 + 2 * x), "correlated": lfilter([1], [1, -0.6], z)}[noise]
    pvalues = np.array([fk.fit(x, y, degree=1).break_test().pvalue for y in ys])
    assert np.mean(pvalues < 0.05) <= 0.14 and 0.3 < np.median(pvalues) < 0.7


def test_clear_breaks_are_found(rng):
    x = np.linspace(0, 1, 300)
    for heights in ([0, 1, 2, 1, 0], [0, 1, 0, 1, 0]):
        y = np.interp(x, np.linspace(0, 1, 5), heights) + rng.normal(0, 0.1, 300)
        assert fk.fit(x, y, degree=1).break_test().pvalue < 0.001


def test_extrema_have_intervals_and_noise_makes_no_supported_one(wave, rng):
    found = fk.fit(*wave).extrema(level=0.99)
    peaks = np.array([0.5, 1.5, 2.5]) * np.pi
    assert found.supported.all() and (found.lower < peaks).all() and (peaks < found.upper).all()
    assert (found.upper - found.lower).max() < 1
    noise = fk.fit(np.arange(200), rng.standard_normal(200), knots=np.arange(20, 200, 20)).extrema(level=0.99)
    assert len(noise.x) > 2 and not noise.supported.any()


def test_r2(wave):
    fit = fk.fit(*wave)
    assert fit.r2 == pytest.approx(1 - np.var(fit.residuals) / np.var(wave[1]))


def test_groups_of_a_long_table(wave):
    table = pd.DataFrame({"x": wave[0], "y": wave[1], "site": ["b", "a", None] * 40}, index=np.arange(120)[::-1])
    fits = fk.fit_many(table.x, table.y, groups=table.site)
    assert list(fits) == ["b", "a"] and fits["a"].rss == fk.fit(wave[0][1::3], wave[1][1::3]).rss
