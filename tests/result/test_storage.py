import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastknots as fk
from fastknots._result import storage

FIGURES = [
    "knots",
    "added_knots",
    "domain",
    "degree",
    "n",
    "n_dropped",
    "rss",
    "edf",
    "gcv",
    "lam",
    "criteria",
    "sigma",
    "correlation",
    "time_unit",
]


@pytest.fixture
def saved(wave, tmp_path):
    fk.fit(*wave).save(path := tmp_path / "fit.json", bands=False)
    return path


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    "method",
    [
        fk.fit,
        fk.smooth,
        lambda x, y: fk.fit(x, y, method="extrema", extrapolate="nan"),
        lambda x, y: fk.fit(x[:2], y[:2]),
    ],
)
def test_a_loaded_fit_has_the_same_bits(method, dated, wave, tmp_path):
    x = pd.Series(
        pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(wave[0], "D") if dated else wave[0],
        name='é "$x"',
    )
    fit = method(x, wave[1])
    fit.save(tmp_path / "fit.json")
    loaded = fk.load(tmp_path / "fit.json")
    np.testing.assert_equal(*([np.asarray(getattr(one, name)).tolist() for name in FIGURES] for one in (loaded, fit)))
    np.testing.assert_array_equal(loaded(x, 1), fit(x, 1))
    assert loaded.summary() == fit.summary()


def test_a_version_1_file_opens():
    fit = fk.load(Path(__file__).parents[1] / "data" / "version-1.json")
    days = np.datetime64("2024-01-01") + np.arange(40)
    assert fit(days) == pytest.approx(np.abs(np.arange(40) - 15), abs=1e-9)
    assert (fit.n, fit.n_dropped, fit.time_unit, fit.degree) == (40, 1, "day", 1)


def told(path, rows):
    """The rows' values that the file holds, other than the ends and any knot that rests on a row."""
    fit, text = fk.load(path), path.read_text()
    return [value for value in np.setdiff1d(rows, [*fit.domain, *fit.knots]).tolist() if repr(value) in text]


def test_the_file_holds_no_rows_and_a_loaded_fit_says_so(saved, wave):
    loaded = fk.load(saved)
    assert not told(saved, wave)
    for need in (
        lambda: loaded.band(1),
        loaded.knot_intervals,
        lambda: loaded.residuals,
        loaded.plot_residuals,
    ):
        with pytest.raises(ValueError, match="loaded fit holds no data"):
            need()


def test_a_failed_save_leaves_the_old_file_whole(saved, wave, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*fit\.json"):
        fk.fit(*wave, n_knots=1).save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_saving_again_keeps_the_files_permissions_and_links(saved, wave):
    saved.chmod(0o600)
    (link := saved.with_name("link.json")).symlink_to(saved)
    fk.fit(*wave, n_knots=1).save(link)
    assert link.is_symlink() and saved.stat().st_mode & 0o777 == 0o600 and len(fk.load(saved).knots) == 1


def resealed(**changes):
    def damage(text):
        document = json.loads(text)
        body = {name: value for name, value in (document["fit"] | changes).items() if value is not ...}
        return json.dumps(document | {"fit": body, "crc32": storage._checksum(body)})

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "[" * 10**5, "damaged"),
        (lambda text: text.replace('"n": 120', '"n": 121'), "checksum"),
        (lambda text: '{"a": 1}', "not a fit saved by fastknots"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer format version 4"),
        (lambda text: text + " " * storage.MAX_BYTES, "larger than the limit"),
        (resealed(coefficients=[1.0]), "don't make a spline"),
        (resealed(degree=10**9), "degree"),
        (resealed(rss=...), "lacks 'rss'"),
        (resealed(axis=3), "damaged"),
    ],
)
def test_a_bad_file_gets_a_clear_error(saved, damage, message):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(ValueError, match=message):
        fk.load(saved)


@pytest.mark.parametrize(
    "retyped", [{"parse_int": float}, {"parse_float": lambda text: int(v) if (v := float(text)) % 1 == 0 else v}]
)
def test_a_file_survives_another_json_library(retyped, tmp_path):
    fk.fit(np.arange(20), np.arange(20) % 7 * -1.0, degree=0, knots=[1, 2]).save(tmp_path / "new.json")
    for path in (tmp_path / "new.json", Path(__file__).parents[1] / "data" / "version-1.json"):
        (copy := tmp_path / "copy.json").write_text(json.dumps(json.loads(path.read_text(), **retyped), indent=1))
        assert fk.load(copy).summary() == fk.load(path).summary()


@pytest.mark.parametrize("method", [fk.fit, fk.smooth, lambda x, y: fk.fit(x, np.exp(y), knots=[3, 6], loss="gamma")])
def test_bands_are_saved_without_the_rows(method, wave, tmp_path):
    fit = method(*wave)
    fit.save(path := tmp_path / "fit.json")
    assert not told(path, wave)
    for options in ({}, {"kind": "simultaneous"}, {"kind": "prediction"}, {"nu": 1, "level": 0.8}):
        assert np.allclose(fk.load(path).band([-1, 2, 7], **options), fit.band([-1, 2, 7], **options), rtol=1e-8)


def test_a_version_2_file_opens():
    fit = fk.load(Path(__file__).parents[1] / "data" / "version-2.json")
    assert fit([2000, 2010]) == pytest.approx([100, 100 * 0.96**10], rel=0.03) and fit.loss == "poisson"
    assert fit.interval(lambda curve: curve(2005))[1:] == pytest.approx(fit.band(2005), rel=0.03)
    assert fit.band(2005)[0] < fit(2005) and fit.segments()["percent_change"] == pytest.approx([3, -4], abs=0.2)


def numbers_in(value, key=None):
    """All numbers of a JSON value, or those under a key."""
    if isinstance(value, dict):
        return [number for name, item in value.items() for number in numbers_in(item, None if name == key else key)]
    if isinstance(value, list):
        return [number for item in value for number in numbers_in(item, key)]
    return [value] if key is None and isinstance(value, float) else []


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
@pytest.mark.parametrize("options", [{}, {"degree": 0}, {"degree": 1}, {"loss": "robust"}], ids=str)
def test_no_row_can_be_read_off_a_file(method, options, rng, tmp_path):
    x = np.sort(rng.uniform(0, 1000, 100))
    fit = method(x, np.sin(x / 150) + rng.normal(0, 0.05 + x / 3000), **options)
    fit.save(path := tmp_path / "fit.json")
    bands = json.loads(path.read_text())["fit"]["bands"]
    shares = (np.array(numbers_in(bands, "places")) - x[0]) / np.ptp(x) * 2**16
    assert shares == pytest.approx(shares.round(), abs=1e-6)  # They lie on a lattice that only the ends decide.
    knots, told = np.setdiff1d(numbers_in(bands, "knots"), fit.knots), np.append(x, (x[1:] + x[:-1]) / 2)
    assert (np.abs(knots[:, None] - told) > 1e-7).all()
    assert np.array_equal(fk.load(path).band(told), fit.band(told))


def test_the_noise_behind_a_files_draws_cannot_be_drawn_again(rng, tmp_path):
    """If the seed alone gave it, the draws would be a linear system for the design matrix."""
    x, moves = np.sort(rng.random(40)), []
    for y in rng.standard_normal((2, 40)):
        fk.fit(x, y, knots=[0.5], correlation=0).save(path := tmp_path / "fit.json")
        moves.append(json.loads(path.read_text())["fit"]["bands"]["search"]["draws"][0]["coefficients"][0])
    assert abs(np.corrcoef(moves)[0, 1]) < 0.2


def edits(value):
    """Copies of a JSON value, each with one part changed or cut. Of a list's items only the first is changed."""
    yield from (None, "Mars/Olympus", -1.0, 0.0, 1e300, True, [], [1.0], {})
    if isinstance(value, dict):
        for name, item in value.items():
            yield from (value | {name: edited} for edited in edits(item))
    elif isinstance(value, list) and value:
        yield from (value[1:], value[::-1], value[:1])
        for i in range(len(value) if len(value) == 2 else 1):
            yield from ([*value[:i], edited, *value[i + 1 :]] for edited in edits(value[i]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["fit", "additive"])
def test_an_edited_file_is_refused_at_once_or_works(kind, wave, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_checksum", lambda *_, **__: 0)
    dates, path = pd.Timestamp("2020", tz="Asia/Tokyo") + pd.to_timedelta(wave[0], "D"), tmp_path / "fit.json"
    if kind == "fit":
        rows, result = dates, fk.fit(dates, np.exp(wave[1]), loss="gamma", degree=1, n_knots=2)
    else:
        result = fk.additive(rows := {"x": wave[0], "site": ["a", "b"] * 60}, wave[1])
    result.save(path, bands=kind == "fit")
    document, refused = json.loads(path.read_text()), 0
    for draws in [document[kind]["bands"]["search"]["draws"]] if kind == "fit" else []:
        del draws[3:]
    for body in edits(document[kind]):
        path.write_text(json.dumps(document | {kind: body}))
        try:
            loaded = fk.load(path)
        except ValueError:
            refused += 1
            continue
        assert loaded.summary()
        if kind == "additive":  # Its levels may have changed.
            rows["site"] = [next(iter(loaded.coefficients["site"]))] * 120
        elif loaded.time_unit is None:
            continue
        assert loaded(rows).shape == (120,)
        if kind == "fit" and "search" in body["bands"] and "count" in body["bands"]:
            assert len(loaded.knots) == 2 and loaded.segments() and loaded.band(rows[:2], kind="prediction")
    assert refused > 200


def test_a_version_3_file_opens():
    model = fk.load(Path(__file__).parents[1] / "data" / "version-3.json")
    assert model({"x": [0.5, 0.25], "band": pd.cut([0, 2], [-1, 0, 1, 2])}) == pytest.approx([1, 2.5], abs=0.01)


def test_a_version_3_file_with_pairs_opens():
    model = fk.load(Path(__file__).parents[1] / "data" / "version-3-pairs.json")
    rows = {"x": [0.5, 0.9, 0.9, 0.5], "z": [0.5, 0.9, 0.9, np.nan], "arm": ["a", "a", "b", "a"]}
    assert model(rows)[:3] == pytest.approx(np.exp([0.25, 0.81, 0.81 + 0.9]), rel=0.1) and 1 < model.power < 2
    assert model(rows)[3] == pytest.approx(np.exp(2), rel=0.1)
