import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import fastknots as fk
from fastknots._noise.power import log_density


def amounts(rng, mean, power, dispersion):
    counts = rng.poisson(mean ** (2 - power) / dispersion / (2 - power))
    return rng.gamma(counts * (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1))


@pytest.mark.parametrize("power", [1.1, 1.5, 1.9])
@pytest.mark.parametrize("dispersion", [0.01, 1.0, 20.0])
def test_the_density_is_a_poisson_mixture_of_gammas(power, dispersion):
    y, counts = np.array([0.8, 2.0, 3.0]), np.arange(1, 5000)[:, None]
    chances = stats.poisson.pmf(counts, 2 ** (2 - power) / dispersion / (2 - power))
    each = stats.gamma.pdf(y, counts * (2 - power) / (power - 1), scale=dispersion * (power - 1) * 2 ** (power - 1))
    ours = log_density(y, np.full(3, 2.0), np.full(3, dispersion), power)
    assert ours == pytest.approx(np.log((chances * each).sum(axis=0)), abs=1e-3)


def in_a_table(x, y, **options):
    return fk.additive({"x": x}, y, **options)


@pytest.mark.parametrize("method", [fk.fit, fk.smooth, in_a_table])
@pytest.mark.parametrize(("power", "n"), [(1.2, 3000), (1.7, 3000), (1.4, 150_000)])
def test_the_curve_and_the_power_are_found(method, power, n, rng, tmp_path):
    x, w = rng.random(n), rng.uniform(0.2, 1, n)
    mean = np.exp(np.sin(5 * x))
    y = 1000 * amounts(rng, mean, power, 2 / w)
    method(x, y, weights=w, loss="tweedie").save(tmp_path / "fit.json")
    result, rows = fk.load(tmp_path / "fit.json"), {"x": x} if method is in_a_table else x
    assert result.power == pytest.approx(power, abs=0.06) and f"tweedie with power {result.power}" in result.summary()
    assert np.std(np.log(result(rows) / mean)) < 10 / np.sqrt(n)
    new, (lower, upper) = 1000 * amounts(rng, mean, power, 2 / w.mean()), result.band(rows, 0.8, kind="prediction")
    assert np.mean(new > upper) == pytest.approx(0.1, abs=0.04) and np.mean(new < lower) < 0.1


def test_given_knots_give_statsmodels_glm_at_any_scale(rng):
    x = rng.random(500)
    y = amounts(rng, np.exp(np.sin(5 * x)), 1.5, 2)
    fit = fk.fit(x, y, knots=[0.3, 0.6], loss="tweedie")
    theirs = sm.GLM(y, fit.basis(x).toarray(), sm.families.Tweedie(var_power=fit.power)).fit(tol=1e-12)
    assert fit.fitted == pytest.approx(theirs.fittedvalues, rel=1e-4) and fit.rss == pytest.approx(theirs.deviance)
    assert fk.fit(x, 1e9 * y, loss="tweedie")(x) == pytest.approx(1e9 * fk.fit(x, y, loss="tweedie")(x), rel=0.02)


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
def test_a_stretch_of_zeros_stays_near_zero(method, rng):
    x = rng.random(600)
    y = amounts(rng, np.full(600, 5.0), 1.5, 2) * (x > 0.4)
    fit = method(x, y, loss="tweedie")
    assert fit(np.linspace(0, 0.33)).max() < 0.3 and fit(np.linspace(0.5, 1)) == pytest.approx(5, abs=2.5)
    assert method(x, 0 * y, loss="tweedie")(x).max() < 0.01
    with pytest.raises(ValueError, match="must not be negative for loss='tweedie'"):
        method(x, y - 1, loss="tweedie")
