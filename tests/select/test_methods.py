import naive
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

import fastknots as fk


def test_rules_place_their_knots(mcycle):
    x, y = mcycle
    distinct = np.unique(x)
    count = len(distinct) // 4
    assert fk.fit(x, y, method="quantile").knots == pytest.approx(
        np.quantile(distinct, (np.arange(1, count + 1) + 1) / (count + 2))
    )
    assert fk.fit(x, y, method="uniform", n_knots=4).knots == pytest.approx(np.linspace(2.4, 57.6, 6)[1:-1])
    assert len(fk.fit(np.arange(500), np.arange(500) % 7, method="uniform").knots) == 35


def test_extrema_adds_knots_where_the_quantile_fit_turns(wave):
    first, fit = fk.fit(*wave, method="quantile"), fk.fit(*wave, method="extrema")
    grid = np.linspace(*first.domain, 100_001)
    turns = grid[1:-1][np.diff(np.sign(np.diff(first(grid)))) != 0]
    assert fit.added_knots == pytest.approx(turns, abs=1e-3)
    assert fit.knots == pytest.approx(np.sort([*first.knots, *fit.added_knots]))
    assert "added at" in fit.summary() and fit.lam > 0


FORMULAS = {
    "gcv": lambda rss, n, edf, k: rss / n / (1 - edf / n) ** 2,
    "adj_gcv": lambda rss, n, edf, k: rss / n / (1 - (edf + 3 * k) / n) ** 2,
    "aic": lambda rss, n, edf, k: n * np.log(rss / n) + 2 * edf,
    "bic": lambda rss, n, edf, k: n * np.log(rss / n) + np.log(n) * edf,
    "aicc": lambda rss, n, edf, k: n * np.log(rss / n) + 2 * edf + 2 * edf * (edf + 1) / (n - edf - 1),
    "adj_aic": lambda rss, n, edf, k: n * np.log(rss / n) + 2 * (2 * edf - 4),
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("options", [{}, {"method": "uniform"}, {"method": "golden"}])
def test_a_criterion_has_its_formula_and_picks_its_least(name, options, wave):
    fit = fk.fit(*wave, weights=np.full(120, 3.0), n_knots=range(1, 6), criterion=name, **options)
    assert list(fit.criteria) == [1, 2, 3, 4, 5]
    assert min(fit.criteria, key=fit.criteria.get) == len(fit.knots)
    assert fit.criteria[len(fit.knots)] == pytest.approx(
        FORMULAS[name](fit.rss, 120, fit.edf, len(fit.knots)), rel=1e-7
    )


def test_cross_validation_on_fixed_knots_is_the_dense_one(wave):
    x, y = (column[np.argsort(wave[0])] for column in wave)
    design, total = naive.design(x, np.linspace(x[0], x[-1], 6)[1:-1], 3), 0
    for k in range(5):
        test = np.arange(120) % 5 == k
        total += np.sum((y[test] - design[test] @ np.linalg.lstsq(design[~test], y[~test])[0]) ** 2)
    fit = fk.fit(x, y, method="uniform", penalty=None, n_knots=range(2, 7), criterion="cv", folds=5)
    assert fit.criteria[4] == pytest.approx(total / 120)


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "cv", "folds": 4},
        {"criterion": "cv", "method": "quantile"},
        {"penalty": "curvature"},
        {"method": "golden"},
        {"penalty": "jump", "lam": 1e-7, "n_knots": 4, "criterion": "rss"},
        {"n_knots": range(8, 1, -2)},
        {"criterion": "bic"},
    ],
    ids=str,
)
def test_every_route_finds_the_curve(options, wave):
    fit = fk.fit(*wave, **options)
    assert np.mean((fit.fitted - np.sin(wave[0])) ** 2) < 0.004


def test_cross_validation_searches_in_each_fold_and_so_does_not_overfit(rng):
    fit = fk.fit(rng.random(80), rng.standard_normal(80), n_knots=range(0, 13, 6), criterion="cv")
    assert len(fit.knots) == 0


def test_the_noise_estimates(wave):
    x, y = (column[np.argsort(wave[0])] for column in wave)
    a = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    model_free = np.sqrt(np.mean((a * y[:-2] + (1 - a) * y[2:] - y[1:-1]) ** 2 / (a**2 + (1 - a) ** 2 + 1)))
    fit = fk.fit(*wave, knots=[2, 4, 6, 8])
    assert fit.sigma_model_free == pytest.approx(model_free)
    assert fit.sigma == pytest.approx(np.sqrt(fit.rss / (120 - 8)))
    assert f"{model_free:.4g} model-free" in fit.summary()


@pytest.fixture
def signal(rng):
    x = np.arange(2000.0)
    return x, np.sin(x / 25) ** 9 + 0.01 * rng.standard_normal(2000), rng.uniform(1, 3, 2000)


@pytest.mark.parametrize("limit", [0.45, 5.0, 600.0])
def test_max_rss_holds_with_fewer_knots_than_splrep(signal, limit):
    from scipy.interpolate import splrep

    x, y, w = signal
    fit = fk.fit(x, y, weights=w, max_rss=limit)
    assert w @ (y - fit(x)) ** 2 <= limit
    assert len(fit.knots) < 0.8 * (len(splrep(x, y, np.sqrt(w), s=limit)[0]) - 8)


def test_max_rss_takes_no_knot_to_spare(mcycle):
    assert len(fk.fit(*mcycle, max_rss=62_000).knots) == 5
    assert len(fk.fit(*mcycle, max_rss=70_490).knots) == 3
    assert len(fk.fit(*mcycle, max_rss=1e9).knots) == 0


@pytest.mark.parametrize(("limit", "most"), [(0.035, 200), (0.1, 110), (2.0, 0)])
def test_max_error_holds_for_every_row(signal, limit, most):
    x, y, _ = signal
    fit = fk.fit(x, y, max_error=limit)
    assert np.abs(y - fit(x)).max() <= limit and len(fit.knots) <= most


def test_max_error_counts_each_tied_row(mcycle):
    assert np.abs(fk.fit(*mcycle, max_error=60).residuals).max() <= 60


@pytest.mark.parametrize("name", ["max_rss", "max_error"])
def test_a_tolerance_that_cannot_be_met_says_so(name, mcycle, wave):
    with pytest.raises(ValueError, match=f"{name}=1 can't be met"):
        fk.fit(*mcycle, **{name: 1})
    with pytest.raises(ValueError, match="min_points=0"):
        fk.fit(*wave, min_points=2, **{name: 1e-6})
    assert np.abs(fk.fit(*wave, min_points=0, **{name: 1e-6}).residuals).max() < 1e-3


@pytest.mark.parametrize("degree", [0, 1, 3])
@pytest.mark.parametrize("limit", [{"max_rss": 0}, {"max_error": 0}, {"max_rss": 1e-12}, {"max_error": 1e-6}], ids=str)
def test_the_default_min_points_gives_way_to_a_tolerance(degree, limit, rng):
    x, y = rng.random(15), rng.standard_normal(15)
    assert fk.fit(x, y, degree=degree, **limit)(x) == pytest.approx(y, abs=1e-6)


def test_the_default_min_points_gives_way_to_a_count():
    assert fk.fit([1, 2, 4], [5, 1, 2], degree=1, n_knots=1).fitted == pytest.approx([5, 1, 2])
    with pytest.raises(ValueError, match="min_points=2"):
        fk.fit([1, 2, 4], [5, 1, 2], degree=1, n_knots=1, min_points=2)


@pytest.mark.parametrize("penalty", ["jump", "curvature"])
@pytest.mark.parametrize("degree", [3, 5])
def test_knots_are_placed_where_the_heaviest_smoothing_is_best(penalty, degree, rng):
    for _ in range(10):
        x, y = rng.random(12), rng.standard_normal(12)
        fit = fk.fit(x, y, n_knots=2, degree=degree, penalty=penalty)
        assert len(fit.knots) == 2 and fit.rss <= fk.fit(x, y, n_knots=0, degree=1).rss * (1 + 1e-6)


@pytest.mark.parametrize("degree", [1, 3])
def test_a_few_sharp_spikes_cost_a_tolerance_only_a_few_knots(degree):
    y = np.fromfile(get_sample_data("membrane.dat", asfileobj=False), "<f4")[:4000]
    fit = fk.fit(np.arange(4000), y, max_error=0.02, degree=degree)
    assert np.abs(fit.residuals).max() <= 0.02 and len(fit.knots) < 600
