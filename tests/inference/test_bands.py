import naive
import numpy as np
import pytest
from scipy import stats

import fastknots as fk
from bench import coverage
from bench.problems import Problem, even


def test_on_given_knots_the_band_is_the_textbook_one(rng):
    places = np.sort(rng.uniform(0, 10, 120))  # Normal scores, so evenly mixed that chance shows no unevenness.
    wave = places, places**3 / 500 + 0.1 * stats.norm.ppf((np.arange(120) * 0.618034 + 0.01) % 1)
    fit, x = fk.fit(*wave, knots=[2, 4, 6, 8], correlation=0), np.linspace(1, 9, 9)
    design, splines = naive.design(wave[0], fit.knots, 3), naive.splines(fit.knots, fit.domain, 3)
    covariance, t = fit.rss / 112 * np.linalg.inv(design.T @ design), stats.t.ppf(0.95, 112)
    for nu, kind, noise in [(0, "pointwise", 0), (1, "pointwise", 0), (0, "prediction", fit.rss / 112)]:
        half = t * np.sqrt(np.sum(splines(x, nu) @ covariance * splines(x, nu), axis=1) + noise)
        lower, upper = fit.band(x, 0.9, nu=nu, kind=kind)
        assert upper - fit(x, nu) == pytest.approx(half, rel=0.02) and fit(x, nu) - lower == pytest.approx(
            half, rel=0.02
        )


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
@pytest.mark.parametrize("curve", ["peaked", "unevenly noisy"])
def test_bands_cover(method, curve):
    problem = coverage.CURVES[curve]
    point, _, whole, new, _ = coverage.measure(problem, problem.samples(60, 5), method)
    # So few samples leave about 0.02 of error. The harness measures coverage properly.
    assert 0.89 <= point <= 0.995 and whole >= 0.8 and 0.93 <= new <= 0.98


def test_correlated_noise_widens_the_band():
    problem = Problem("line", lambda x: x, even(0, 1, 300), 0.3, 0.7)
    assert coverage.measure(problem, problem.samples(16, 5), fk.fit)[0] >= 0.88


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_knots": 0, "correlation": 0},  # What it misses of the wave could as well be slow noise.
        {"method": "extrema"},
        {"n_knots": 3, "penalty": "jump"},
        {"max_rss": 1.5},
        {"degree": 0, "correlation": 0},
    ],
    ids=str,
)
@pytest.mark.parametrize("method", ["search", "held"])
def test_every_fit_has_a_band_of_a_sane_width(options, method, wave):
    fit = fk.fit(*wave, **options)
    (a, b), (c, d) = (fit.band(wave[0], kind=kind, method=method) for kind in ("pointwise", "simultaneous"))
    assert (c < a).all() and (a < b).all() and (b < d).all()
    assert 0.05 < np.median(b - a) < 1


def test_two_rows_for_each_knot_keep_a_band_near(rng):
    x = np.arange(24.0)
    fit = fk.fit(x, rng.standard_normal(24), knots=np.arange(2.5, 22, 2))
    assert np.abs(fit.band(x, method="held")).max() < 8


def test_held_bands_stay_narrow_with_knots_beside_an_end(rng):
    x = np.linspace(0, 10, 120)
    lower, upper = fk.fit(x, np.sin(x) + rng.normal(0, 0.1, 120), knots=[3, 6, x[-5], x[-3]], correlation=0).band(
        x, method="held"
    )
    assert np.median(upper - lower) < 1 and (upper - lower).max() < 30  # The last rows are barely determined.


def test_a_band_for_many_rows_has_the_textbook_width(rng):
    x = rng.random(100_000)
    fit = fk.fit(x, x + rng.standard_normal(len(x)), degree=1, n_knots=0)
    for method in ("search", "held"):
        assert np.diff(fit.band(0.5, method=method)) == pytest.approx(2 * 1.96 / np.sqrt(len(x)), rel=0.15)


def test_a_breakpoint_and_its_slopes_are_covered():
    found = [fk.fit(x, y, degree=1, n_knots=1).knot_intervals() for x, y in coverage.BROKEN_LINE.samples(30, 5)]
    assert np.mean([f.lower < 0.6 < f.upper for f in found]) >= 0.85
    assert np.mean([(f.slope_lower < [1, -1.5]) & (f.slope_upper > [1, -1.5]) for f in found]) >= 0.85
    assert np.mean([f.upper - f.lower for f in found]) < 0.1 and "slope" in str(found[0])


def test_what_has_no_interval_says_why(wave):
    with pytest.raises(ValueError, match=r"Use fit\(\)"):
        fk.smooth(*wave).knot_intervals()
    with pytest.raises(ValueError, match="given"):
        fk.fit(*wave, knots=[5]).knot_intervals()
    with pytest.raises(ValueError, match="noise is unknown"):
        fk.fit([0, 1], [0, 1]).band(0.5)
    with pytest.raises(ValueError, match="level"):
        fk.fit(*wave).band(1, level=95)
    assert len(fk.fit(*wave, n_knots=0, degree=1).knot_intervals().slopes) == 1
