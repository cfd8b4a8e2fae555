"""What people report, and what they take away."""

import csv
import ctypes
import shutil
import sqlite3
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import fastknots as fk


def test_segments_give_a_rates_yearly_change(rng):
    year, people = np.arange(1980, 2021), np.full(41, 5e6)
    rate = 1e-3 * np.where(year < 2000, 1.03, 0.96) ** (year - 2000)
    table = pd.DataFrame(
        fk.fit(year, rng.poisson(rate * people) / people, weights=people, loss="poisson", degree=1).segments()
    )
    assert list(table.percent_change) == pytest.approx([3, -4], abs=0.2) and table.right[0] == table.left[1]
    assert (table.percent_change_lower < [3, -4]).all() and (table.percent_change_upper > [3, -4]).all()
    assert table.right_lower[0] < 2000 < table.right_upper[0]


def test_segments_of_steps_on_zoned_dates(rng):
    dates = pd.Series(pd.date_range("2024", periods=200, tz="Asia/Tokyo"))
    table = pd.DataFrame(fk.fit(dates, 2.0 * (dates.index >= 120) + rng.normal(0, 0.2, 200), degree=0).segments())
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


def in_sqlite(fit, x, _):
    with sqlite3.connect(":memory:") as database:
        database.execute('CREATE TABLE t ("a ""b""; --" REAL)')
        database.executemany("INSERT INTO t VALUES (?)", x[:, None].tolist())
        formula = fit.export("sql", name='a "b"; --')
        return np.array(database.execute(f"SELECT {formula} FROM t").fetchall(), float)[:, 0]


def in_c(fit, x, folder):
    (folder / "curve.c").write_text(fit.export("c", name="dose"))
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "curve.c", "-o", "curve.so", "-lm"], cwd=folder, check=True
    )
    curve = ctypes.CDLL(str(folder / "curve.so")).fastknots_curve
    curve.argtypes, curve.restype = [ctypes.c_double], ctypes.c_double
    return np.array([curve(value) for value in x])


def in_gnumeric(fit, x, folder):
    with open(folder / "in.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
            (value, fit.export("excel", f"A{i}")) for i, value in enumerate(x.tolist(), 1)
        )
    subprocess.run(
        ["ssconvert", "--recalc", "-O", "format=raw separator=;", "in.csv", "out.txt"], cwd=folder, check=True
    )
    return np.genfromtxt(folder / "out.txt", delimiter=";", comments=None)[:, 1]


@pytest.mark.parametrize(("run", "program"), [(in_sqlite, None), (in_c, "cc"), (in_gnumeric, "ssconvert")])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"degree": 0},
        {"loss": "binomial"},
        {"loss": "gamma", "extrapolate": "constant"},
        {"period": 6.3},
        {"bounds": (0.1, 0.9)},
        {"extrapolate": "nan"},
    ],
    ids=str,
)
def test_an_export_gives_the_curve(run, program, options, wave, tmp_path):
    if program and not shutil.which(program):
        pytest.skip(f"needs {program}")
    fit = fk.fit(wave[0] - 5, 0.5 + wave[1] / 3, n_knots=6, **options)
    x = np.concatenate([fit.knots, fit.domain, np.linspace(-9, 9, 41)])
    assert run(fit, x, tmp_path) == pytest.approx(fit(x), abs=1e-12, rel=0, nan_ok=True)


def test_what_cannot_be_exported_is_named(wave):
    for language, name in [("c", "x); evil("), ("c", "double"), ("excel", "A1+1"), ("sql", "")]:
        with pytest.raises(ValueError, match="name must be"):
            fk.fit(*wave).export(language, name=name)
    with pytest.raises(ValueError, match="limit for excel is 8,192"):
        fk.fit(*wave, n_knots=58).export("excel")
    with pytest.raises(ValueError, match="in days from the origin 2020-01-01"):
        fk.fit(np.datetime64("2020-01-01") + np.arange(120), wave[1]).export("c")
