from itertools import combinations

import naive
import numpy as np
import pytest
from scipy.signal import lfilter

import fastknots as fk
from bench import peers
from bench.problems import clear_spline, doppler
from fastknots._kernels.search import genetic


@pytest.mark.parametrize(
    ("degree", "count", "reference"),  # What freeknotsplines 1.0.1 reaches.
    [(3, 3, 70486.30167), (3, 5, 61997.46513), (3, 8, 59270.51794), (1, 4, 63348.18386), (2, 6, 59783.54204)],
)
def test_the_search_matches_freeknotsplines(mcycle, degree, count, reference):
    fits = [fk.fit(*mcycle, degree=degree, n_knots=count, seed=seed) for seed in range(11)]
    assert fits[0].rss <= 1.0001 * reference
    assert sum(fit.rss <= 1.0001 * reference for fit in fits[1:]) >= 9
    assert fits[0].rss == pytest.approx(naive.rss(*mcycle, fits[0].knots, degree), rel=1e-9)
    assert naive.fewest_points(mcycle[0], fits[0].knots) >= 2


def test_golden_and_penalised_searches_match_freeknotsplines(mcycle):
    assert fk.fit(*mcycle, n_knots=5, method="golden").rss <= 1.0001 * 61996.96355
    assert fk.fit(*mcycle, n_knots=5, penalty="jump").gcv <= 1.0001 * 533.7522582


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("method", ["genetic", "golden"])
def test_two_knots_beat_every_pair_on_a_grid(degree, method, rng):
    x, y = np.arange(30.0), rng.standard_normal(30)
    slack = 1e-2 if method == "golden" else 1e-6  # It moves one knot at a time, and may stop short of a pair.
    pairs = [np.array(pair) for pair in combinations(np.arange(0.5, 29, 0.5), 2)]
    best = min(naive.rss(x, y, pair, degree) for pair in pairs if naive.fewest_points(x, pair) >= 2)
    assert fk.fit(x, y, degree=degree, n_knots=2, method=method).rss <= best * (1 + slack)


@pytest.mark.parametrize("min_points", [0, 1, 2, 7])
def test_the_largest_count_that_an_error_names_works(min_points, mcycle):
    with pytest.raises(ValueError, match=r"n_knots=200 needs .* Use n_knots=\d+ or fewer") as error:
        fk.fit(*mcycle, n_knots=200, min_points=min_points)
    most = int(str(error.value).split("=")[-1].split()[0])
    knots = fk.fit(*mcycle, n_knots=most, min_points=min_points).knots
    assert len(knots) == most and naive.fewest_points(mcycle[0], knots) >= min_points
    with pytest.raises(ValueError, match="or fewer"):
        fk.fit(*mcycle, n_knots=most + 1, min_points=min_points)


def test_many_knots_beat_fitpacks(rng):
    x = np.linspace(0, 1, 3000)
    y = doppler(x) + 1e-4 * rng.standard_normal(3000)
    fit = fk.fit(x, y, n_knots=70)
    assert len(fit.knots) == 70
    assert fit.rss < 0.5 * naive.rss(x, y, peers.fitpack_knots_at(x, y, 70))


def test_the_free_count_finds_the_true_one(rng):
    misses = 0
    for count in [3, 4, 5, 6, 7, 8] * 5:
        x = rng.random(300)
        misses += abs(len(fk.fit(x, clear_spline(count, rng)(x) + 0.1 * rng.standard_normal(300)).knots) - count) > 1
    assert misses <= 3


def test_the_free_count_has_no_low_ceiling(rng):
    x = np.linspace(0, 1, 3000)
    fit = fk.fit(x, np.sin(400 * x) + 0.1 * rng.standard_normal(3000))
    assert len(fit.knots) > 100 and fit.correlation < 0.1
    assert np.mean((fit(x) - np.sin(400 * x)) ** 2) < 0.003


@pytest.mark.parametrize(("growth", "share"), [(0, 0.9), (19, 0.8)])
def test_pure_noise_gets_no_knots(growth, share, rng):
    x = rng.random((50, 200))
    assert np.mean([not len(fk.fit(row, (1 + growth * row**2) * rng.standard_normal(200)).knots) for row in x]) >= share


@pytest.mark.parametrize("rho", [0.5, 0.7])
def test_correlated_noise_buys_no_knots(rho, rng):
    x = np.arange(300.0)
    ys = 0.02 * x + lfilter([1], [1, -rho], rng.standard_normal((30, 300)))
    fits = [fk.fit(x, y) for y in ys]
    assert np.mean([not len(fit.knots) for fit in fits]) >= 0.8
    assert np.median([fit.correlation for fit in fits]) == pytest.approx(rho, abs=0.06)
    assert np.mean([len(fk.fit(x, y, correlation=0).knots) > 0 for y in ys]) > 0.5
    assert fk.fit(x, ys[0], correlation=0.25).correlation == 0.25


def test_a_narrow_peak_is_not_taken_for_uneven_noise(rng):
    x = np.linspace(-2, 2, 101)
    peaks = [fk.fit(x, np.sin(x) + 2 * np.exp(-30 * x**2) + 0.3 * rng.standard_normal(101))(0.0) for _ in range(40)]
    assert min(peaks) > 1.2


def test_settings_reach_the_search(mcycle, monkeypatch):
    calls, evolve = [], genetic.evolve
    monkeypatch.setattr(genetic, "evolve", lambda *given: calls.append((given[2].shape, given[3])) or evolve(*given))
    fk.fit(*mcycle, n_knots=3, settings=fk.Settings(population=20, generations=7, restarts=4, mutation=1))
    assert calls == [((20, 3), (7, 5, 0.7, 1.0))] * 3  # One restart begins from pruned knots.


def test_crossing_parents_beats_the_best_of_them_on_many_knots(rng):
    x = np.arange(3000.0)
    y = np.cumsum(rng.standard_normal(3000))
    bred, best = (fk.fit(x, y, n_knots=300, settings=fk.Settings(crossover=c, mutation=0)) for c in (0.7, 0))
    assert len(bred.knots) == 300 and bred.rss < 0.998 * best.rss


def test_knots_that_graze_tied_rows_win_no_search():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = rng.integers(0, 15, 300) * 0.1
        y = np.sin(10 * x) + rng.normal(0, 0.1, 300)
        assert fk.fit(x, y, n_knots=5).rss < 4.5
