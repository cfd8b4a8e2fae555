import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import stats
from scipy.integrate import quad

import fastknots as fk
from fastknots.sklearn import SplineRegressor

methods = pytest.mark.parametrize("method", [fk.fit, fk.smooth])
FAMILIES = {
    "poisson": sm.families.Poisson(),
    "binomial": sm.families.Binomial(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}


def sample(loss, rng, n=400):
    """x, y, the keywords, and the true curve at x."""
    x, w = rng.uniform(0, 10, n), rng.integers(5, 30, n).astype(float)
    wave = np.sin(x)
    if loss == "poisson":
        return x, rng.poisson(w * np.exp(wave)) / w, {"loss": loss, "weights": w}, np.exp(wave)
    if loss == "binomial":
        chance = 1 / (1 + np.exp(-2 * wave))
        return x, rng.binomial(w.astype(int), chance) / w, {"loss": loss, "weights": w}, chance
    if loss == "gamma":
        return x, rng.gamma(20, np.exp(wave) / 20), {"loss": loss}, np.exp(wave)
    y = wave + rng.normal(0, 0.15, n)
    if loss == "quantile":
        return x, y, {"quantile": 0.8}, wave + 0.15 * stats.norm.ppf(0.8)
    return x, y + 4 * (rng.random(n) < 0.08), {"loss": loss}, wave


losses = pytest.mark.parametrize("loss", [*FAMILIES, "robust", "quantile"])


@pytest.mark.parametrize("loss", FAMILIES)
@pytest.mark.parametrize("n", [300, 140_000])
def test_given_knots_give_statsmodels_glm(loss, n, rng):
    x, y, options, _ = sample(loss, rng, n)
    fit = fk.fit(x, y, knots=[2, 4, 6, 8], **options)
    theirs = sm.GLM(y, fit.basis(x).toarray(), FAMILIES[loss], var_weights=options.get("weights")).fit(tol=1e-12)
    assert fit.fitted == pytest.approx(theirs.fittedvalues, rel=1e-6) and fit.rss == pytest.approx(theirs.deviance)
    assert fit.sigma**2 == pytest.approx(theirs.pearson_chi2 / theirs.df_resid, rel=0.1)


@methods
@losses
@pytest.mark.parametrize("n", [400, 40_000])
def test_the_curve_is_found_and_its_band_holds_it(method, loss, n, rng):
    x, y, options, truth = sample(loss, rng, n)
    fit = method(x, y, **options)
    lower, upper = fit.band(x, 0.99)
    assert np.std(fit(x) - truth) < 2.8 / np.sqrt(n) and np.mean((lower < truth) & (truth < upper)) > 0.85
    assert np.median(upper - lower) < 9 / np.sqrt(n)


@losses
def test_a_loss_is_a_whole_feature(loss, rng, tmp_path):
    x, y, options, _ = sample(loss, rng)
    fit, level = fk.fit(x, y, **options), float(np.median(y))
    for nu in (1, 2, 3):
        assert fit(3.3, nu) == pytest.approx((fit(3.3 + 1e-6, nu - 1) - fit(3.3 - 1e-6, nu - 1)) / 2e-6, abs=1e-6)
    assert fit.integral(-1, 11) == pytest.approx(quad(fit, -1, 11, points=[*fit.knots, *fit.domain])[0])
    assert fit(fit.roots(level)) == pytest.approx(level) and fit.extrema().y == pytest.approx(fit(fit.extrema().x))
    place, low, high = fit.inverse(fit(3.0), between=(2, 4), level=0.9, kind="pointwise")
    assert low < place == pytest.approx(3) and place < high
    assert fit.band(3.0, nu=1)[0] < fit(3.0, 1) < fit.band(3.0, nu=1)[1] and len(fit.knot_intervals().lower)
    assert loss in fit.summary() and fit.plot(Figure().subplots(), band=True).lines
    fit.save(tmp_path / "fit.json")
    assert np.array_equal(fk.load(tmp_path / "fit.json")(x), fit(x)) and pickle.loads(pickle.dumps(fit))(3) == fit(3)
    again = fk.fit(
        x, y, knots=fit.knots, degree=fit.degree, natural=fit.natural, penalty=fit.penalty, lam=fit.lam, **options
    )
    assert again(x) == pytest.approx(fit(x), abs=5e-3)
    assert fk.fit_many([(x, y)], **options)[0].rss == fit.rss
    weights = options.pop("weights", None)
    assert np.array_equal(SplineRegressor(**options).fit(x[:, None], y, weights).predict(x[:, None]), fit(x))


@pytest.mark.parametrize("loss", ["poisson", "binomial", "gamma"])
def test_prediction_bands_hold_new_rows(loss, rng):
    x, y, options, _ = sample(loss, rng, 2000)
    lower, upper = fk.fit(x, y, **options).band(x, 0.9, kind="prediction")
    assert 0.85 < np.mean((lower <= y) & (y <= upper)) < 0.97 and lower.min() >= 0


@methods
def test_separated_classes_and_runs_of_zeros_give_a_finite_curve(method, rng):
    x = np.sort(rng.random(300))
    classes = method(x, x > 0.5, loss="binomial")
    assert classes(0.3) < 0.03 and classes(0.7) > 0.97 and np.abs(classes.spline.c).max() < 200
    counts = method(x, rng.poisson(10 * np.maximum(x - 0.6, 0)), loss="poisson")
    assert counts(np.linspace(0, 0.5, 500)).max() < 0.1 and counts(0.9) == pytest.approx(3, rel=0.3)
    assert counts.band(0.3)[1] < 1 and 0 < method(x, 0 * x, loss="poisson")(0.5) < 0.01


def test_overdispersion_buys_no_knots(rng):
    x = np.linspace(0, 1, 300)
    ys = rng.poisson(rng.gamma(2, 25 * np.exp(x), (20, 300)))
    assert sum(len(fk.fit(x, y, loss="poisson").knots) > 0 for y in ys) <= 3


@methods
@pytest.mark.parametrize("where", ["scattered", "in runs"])
def test_sentinels_are_set_aside(method, where, rng):
    x = np.linspace(0, 10, 600)
    y = np.sin(x) + rng.normal(0, 0.1, 600)
    bad = rng.random(600) < 0.07 if where == "scattered" else np.arange(600) % 200 // 14 == 5
    order = rng.permutation(600)
    fit = method(x[order], np.where(bad, -9999, y)[order], loss="robust")
    assert fit.outliers[bad[order]].all() and fit.outliers[~bad[order]].mean() < 0.02
    assert np.abs(fit(x) - method(x[~bad], y[~bad])(x)).max() < 0.08
    assert any("outliers" in line.get_label() for line in fit.plot(Figure().subplots()).lines)


def test_a_sharp_peak_is_no_run_of_outliers(rng):
    x = np.linspace(0, 1, 500)
    fit = fk.fit(x, 3 * np.exp(-(((x - 0.5) / 0.02) ** 2)) + rng.normal(0, 0.1, 500), loss="robust")
    assert fit(0.5) == pytest.approx(3, abs=0.2) and fit.outliers.mean() < 0.01


@methods
def test_a_quantile_follows_noise_that_changes_its_shape(method, rng):
    x = np.sort(rng.random(6000))
    shape = 0.5 + 20 * x**2
    y = (rng.gamma(shape) - shape) / np.sqrt(shape)  # Its mean and variance never change.
    under = y < method(x, y, quantile=0.1)(x)
    assert under.reshape(4, -1).mean(axis=1) == pytest.approx(0.1, abs=0.035)


@pytest.mark.parametrize("seed", [1, 6, 7])
def test_quantiles_never_cross(seed):
    rng = np.random.default_rng(seed)
    x = rng.random(250)
    y = np.exp(rng.normal(np.sin(5 * x), 1 - 0.9 * x))
    fits = fk.quantiles(x, y, [0.9, 0.1, 0.45, 0.5, 0.55])
    values = np.array([fit(np.linspace(-9, 9, 4001)) for fit in fits.values()])
    assert list(fits) == [0.1, 0.45, 0.5, 0.55, 0.9] and np.diff(values, axis=0).min() > -1e-9
    assert [np.mean(y < fit(x)) for fit in fits.values()] == pytest.approx(list(fits), abs=0.01)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (-1, {"loss": "poisson"}, "y must not be negative"),
        (2, {"loss": "binomial"}, "y must be a share"),
        (0, {"loss": "gamma"}, "y must be positive"),
        (1, {"loss": "huber"}, "loss must be one of"),
        (1, {"quantile": 1}, "quantile must be"),
        (1, {"quantile": 0.5, "loss": "robust"}, "quantile.*loss='robust'"),
        (1, {"max_rss": 1, "loss": "gamma"}, "max_rss.*loss='gamma'"),
    ],
)
def test_what_a_loss_cannot_take_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        fk.fit(range(9), [y, *[0.5] * 8], **options)


def test_a_quantile_counts_each_row_by_its_weight(rng):
    x, y = rng.random(2000), rng.standard_normal(2000)
    w = np.where(y > 0, 3.0, 1.0)
    assert np.average(y < fk.fit(x, y, weights=w, quantile=0.5)(x), weights=w) == pytest.approx(0.5, abs=0.005)


def test_a_rare_quantile_grows_no_needle(rng):
    x = rng.uniform(0, 100, 9000).round(2)
    curve = fk.fit(x, (1 + x / 50) * rng.lognormal(0, 1.3, 9000), quantile=0.99)
    assert curve(np.unique(x)).max() < 2 * 3 * np.exp(1.3 * stats.norm.ppf(0.99))


def test_outliers_that_meet_at_an_end_are_set_aside(rng):
    x = np.linspace(0, 1, 400)
    y = np.sin(6 * x) + rng.normal(0, 0.2, 400)
    y[:2] += 6, 3
    y[20::10] += rng.uniform(2, 8, 38)
    assert abs(fk.fit(x, y, loss="robust")(0)) < 0.6


def test_a_cluster_beyond_a_gap_is_no_run_of_outliers(rng):
    x = np.append(rng.uniform(0, 12, 1000), rng.uniform(22, 27, 25))
    y = 70 - 2 * x + np.sin(2 * x) + rng.normal(0, 1.5, 1025)
    assert not fk.fit(x, y, loss="robust").outliers[-25:].any()


@methods
def test_rows_that_the_pilot_misses_are_not_overshot_under_a_link(method, rng):
    x = rng.lognormal(0, 0.7, 300)
    mean = np.exp(2 + 4.5 * np.exp(-((np.log(x / 0.55) / 0.33) ** 2)))
    assert np.abs(np.log(method(x, rng.poisson(mean), loss="poisson")(x) / mean)).max() < 1.2


def test_outliers_that_meet_among_many_rows_make_no_bump(rng):
    for x in rng.random((12, 60_000)):
        y = np.sin(6 * x) + rng.normal(0, 0.25, len(x)) + (rng.random(len(x)) < 0.12) * rng.uniform(2, 8, len(x))
        assert np.abs(fk.fit(x, y, loss="robust")(x) - np.sin(6 * x)).max() < 0.1


def test_a_quantile_of_many_rows_grows_no_needle_beside_a_jump(rng):
    x = np.arange(20_000.0)
    sd, lowest = np.where(x < 12_000, 1.8, 0.3), []
    for noise in rng.normal(size=(20, 20_000)):
        fit = fk.fit(x, np.sin(x / 3000) + sd * noise, quantile=0.1)
        lowest.append((fit(x) - np.sin(x / 3000)).min())
    assert min(lowest) > 1.8 * stats.norm.ppf(0.1) - 3


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
def test_a_rare_quantile_of_many_rows_follows_a_tall_peak(method, rng):
    for x in rng.random((4, 20_000)):
        peak, sd = 40 * np.exp(-(((x - 0.35) / 0.08) ** 2)), 0.3 + 1.5 * x
        fit = method(x, peak + sd * rng.normal(size=len(x)), quantile=0.98)
        assert np.abs(fit(x) - peak - sd * stats.norm.ppf(0.98)).max() < 2


def test_a_tall_peak_is_found_in_overdispersed_counts(rng):
    for u in rng.random((8, 3000)):
        mean = 5 * np.exp(6 / (1 + ((u - 0.55) / 0.02) ** 2))
        x, y = u + 0.4 * (u > 0.6), rng.poisson(mean * rng.gamma(1.5, 1 / 1.5, 3000))
        assert np.abs(np.log(fk.fit(x, y, loss="poisson")(x) / mean)).mean() < 0.15


def test_counts_that_span_many_decades_are_followed(rng):
    for x in rng.random((40, 300)):
        mean = 0.05 + 1e4 * np.exp(-60 * x)
        fitted = fk.fit(x, rng.poisson(mean), loss="poisson")(x)
        assert np.abs(np.log1p(fitted) - np.log1p(mean)).mean() < 0.15


@pytest.mark.parametrize("n", [9000, 30_000])
def test_quantiles_of_amounts_that_are_mostly_zero(n, rng):
    x = rng.random(n)
    y = (rng.random(n) > 0.8) * rng.lognormal(x, 0.5)
    assert fk.fit(x, y, quantile=0.9)(x).mean() == pytest.approx(np.e - 1, rel=0.12)
    assert fk.additive({"x": x}, y, quantile=0.9).fitted.mean() == pytest.approx(np.e - 1, rel=0.12)
    assert fk.fit(x, y, quantile=0.5)(x).mean() < 0.03
    assert fk.fit(x, y > 0, quantile=0.9)(x).mean() > 0.95


@pytest.mark.parametrize("options", [{"loss": "robust"}, {"quantile": 0.9}], ids=str)
def test_many_rows_may_have_a_far_one_or_no_noise(options, rng):
    x = np.append(rng.random(40_000), 1e6)
    assert abs(fk.fit(x, x.clip(0, 1) + rng.normal(size=len(x)), **options)(1e6)) < 20
    assert fk.fit(x[:-1], x[:-1], **options)(0.3) == pytest.approx(0.3, abs=1e-4)
