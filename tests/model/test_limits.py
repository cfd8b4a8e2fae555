import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

import fastknots as fk
from fastknots.sklearn import SplineRegressor

methods = pytest.mark.parametrize("method", [fk.fit, fk.smooth])
LIMITS = [
    *({"shape": shape} for shape in ("increasing", "decreasing", "convex", "concave", "unimodal")),
    {"shape": ("increasing", "concave"), "through": [(-0.2, 0.5)]},
    {"bounds": (2.5, 3.5)},
    {"bounds": (2, None), "through": [(0.2, 2), (0.4, 4), (0.5, 3), (0.7, 4), (0.9, 2)]},
    {"period": 0.7},
    {"period": 1, "bounds": (None, 3.2)},
]


@settings(max_examples=150)
@given(
    st.integers(0, 2**32),
    st.sampled_from([fk.fit, fk.fit, fk.smooth]),
    st.sampled_from(LIMITS),
    st.sampled_from([None, 1, 2, 3]),
    st.sampled_from([{}, {}, {"loss": "robust"}, {"loss": "gamma"}, {"loss": "poisson"}, {"quantile": 0.3}]),
)
def test_a_limit_holds_everywhere(seed, method, limits, degree, loss):
    rng = np.random.default_rng(seed)
    x = rng.random(rng.integers(15, 200))
    y = 3 + np.sin(rng.uniform(1, 12) * x) + rng.normal(0, 0.2, len(x))
    fit, grid = method(x, y, degree=degree, **limits, **loss), np.linspace(-0.5, 1.5, 4001)
    values, shapes = fit(grid), limits.get("shape", ())
    rises, bends = np.diff(values), np.diff(values if fit.link == "identity" else np.log(values), 2)
    for shape, signed in {"increasing": rises, "decreasing": -rises, "convex": bends, "concave": -bends}.items():
        assert shape not in shapes or signed.min() > -1e-9
    if "unimodal" in shapes:
        assert rises[: values.argmax()].min(initial=0) > -1e-9 and rises[values.argmax() :].max(initial=0) < 1e-9
    low, high = limits.get("bounds", (None, None))
    inside = fit.spline(np.linspace(*fit.domain, 2000))
    inside = inside if fit.link == "identity" else np.exp(inside)
    assert min(values.min(), inside.min()) >= (low or -np.inf) - 1e-9
    assert max(values.max(), inside.max()) <= (high or np.inf) + 1e-9
    for at, value in limits.get("through", []):
        assert fit(at) == pytest.approx(value, abs=1e-9)
    for nu in range(fit.degree if "period" in limits else 0):
        assert fit.spline(0, nu) == pytest.approx(fit.spline(limits["period"], nu), abs=1e-6 * 30**nu, rel=1e-5)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(0, 4))
def test_given_knots_give_a_dense_constrained_solve(seed, degree):
    rng = np.random.default_rng(seed)
    x, knots = rng.random(100), np.array([0.25, 0.5, 0.6, 0.8])
    y, design = np.sin(7 * x) + x + rng.normal(0, 0.2, 100), naive.design(x, knots, degree)
    summed = design @ np.tril(np.ones((design.shape[1],) * 2))
    rising = lsq_linear(summed, y, ([-np.inf] + [0] * (design.shape[1] - 1), np.inf), "bvls")
    assert fk.fit(x, y, knots=knots, degree=degree, shape="increasing").fitted == pytest.approx(
        summed @ rising.x, abs=1e-8
    )
    boxed = lsq_linear(design, y, (0, 1), "bvls")
    assert fk.fit(x, y, knots=knots, degree=degree, bounds=(0, 1)).fitted == pytest.approx(design @ boxed.x, abs=1e-8)


def test_given_knots_on_a_circle_give_dense_least_squares(rng):
    x, knots = rng.uniform(-3, 9, 200), np.array([0.1, 0.5, 0.9, 1.4, 1.9])
    y, phase = np.sin(np.pi * x) + rng.normal(0, 0.2, 200), x % 2
    design = np.column_stack([np.interp(phase, knots, column, period=2) for column in np.eye(5)])
    fit = fk.fit(x, y, knots=knots, degree=1, period=2)
    assert fit(x) == pytest.approx(design @ np.linalg.lstsq(design, y)[0], abs=1e-8) and fit.edf == pytest.approx(5)
    assert fit.integral(0.3, 6.3) == pytest.approx(3 * fit.integral())


@pytest.mark.parametrize("count", [None, 2])
def test_flat_then_sloping_then_flat(count, rng):
    x = np.linspace(0, 10, 200)
    fit = fk.fit(
        x, np.clip(x, 3, 7) + rng.normal(0, 0.2, 200), degree=1, n_knots=count, shape=("flat_left", "flat_right")
    )
    assert fit.knots == pytest.approx([3, 7], abs=0.25) and fit([1, 9], 1) == pytest.approx(0, abs=1e-12)


def test_a_saturating_calibration_reads_back_better_with_its_shape(rng):
    x, doses, errors = np.repeat(2.0 ** np.arange(8), 2), np.geomspace(1.5, 60, 30), []
    for _ in range(20):
        y = x / (x + 15) + rng.normal(0, 0.02, 16)
        read = fk.fit(x, y, shape=("increasing", "concave")).inverse(doses / (doses + 15))
        lines = np.interp(doses / (doses + 15), np.sort(y.reshape(8, 2).mean(axis=1)), x[::2])
        errors.append([np.nanmean(np.log(found / doses) ** 2) for found in (read, lines)])
    assert np.less(*np.mean(errors, axis=0))


def test_min_width_keeps_segments_from_chasing_a_season(rng):
    dates = pd.date_range("1990", periods=1200, freq="W")
    years = np.arange(1200) / 52.18
    y = 0.05 * years**2 + 3 * np.sin(2 * np.pi * years) + rng.normal(0, 0.3, 1200)
    for count in (4, None):
        fit = fk.fit(dates, y, degree=1, n_knots=count, min_width=pd.Timedelta(days=1400))
        assert np.diff(np.sort([*fit.domain, *fit.knots])).min() >= np.timedelta64(1400, "D")
    with pytest.raises(ValueError, match=r"min_width.*n_knots=4 or fewer"):
        fk.fit(dates, y, degree=1, n_knots=9, min_width=pd.Timedelta(days=1400))


@pytest.mark.parametrize("options", [{}, {"n_knots": 7}], ids=str)
def test_the_place_of_the_seam_changes_nothing(options, rng):
    x = rng.uniform(0, 72, 400)
    truth = 2 * np.exp(-(((x + 12) % 24 - 12) ** 2) / 4)
    y = truth + rng.normal(0, 0.1, 400)
    fit, moved = (fk.fit(x + shift, y, period=24, **options) for shift in (0, 7.3))
    assert fit(x) == pytest.approx(moved(x + 7.3), abs=0.02) and np.std(fit(x) - truth) < 0.04
    peak = fit.extrema().x[fit.extrema().y.argmax()]
    assert min(peak, 24 - peak) < 0.3


@methods
def test_a_day_follows_the_local_clock(method, rng, tmp_path):
    dates = pd.date_range("2024-01-01", "2024-12-31", freq="7h", tz="Europe/Berlin")
    truth = np.exp(-((dates.hour.to_numpy() - 8.0) ** 2) / 6)
    method(dates, truth + rng.normal(0, 0.02, len(dates)), period="day").save(tmp_path / "fit.json")
    fit = fk.load(tmp_path / "fit.json")
    assert fit(dates) == pytest.approx(truth, abs=0.03) and fit(dates.tz_convert("UTC")) == pytest.approx(fit(dates))
    peak = fit.extrema().x[fit.extrema().y.argmax()]
    assert str(peak.tz) == "Europe/Berlin" and peak.hour + peak.minute / 60 == pytest.approx(8, abs=0.2)


@methods
@pytest.mark.parametrize("limits", [{"shape": "increasing", "bounds": (0, None)}, {"period": 4.0}], ids=str)
def test_limits_work_with_bands_many_series_and_saving(method, limits, rng, tmp_path):
    x = rng.uniform(0, 8, 300)
    truth = np.sin(np.pi * x / 2) if "period" in limits else np.maximum(x - 3, 0) ** 1.5 / 4
    fit = method(x, y := truth + rng.normal(0, 0.2, 300), **limits)
    lower, upper = fit.band(x, 0.99)
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.75 and np.median(upper - lower) < 0.35
    fit.save(tmp_path / "fit.json")
    assert np.array_equal(fk.load(tmp_path / "fit.json")([-9, 1, 30]), fit([-9, 1, 30]))
    model = SplineRegressor(**limits).fit(x[:, None], y)
    assert np.array_equal(model.predict(x[:, None]), fk.fit_many([(x, y)], **limits)[0](x))


def test_data_against_the_shape_gets_the_nearest_curve(rng):
    x = rng.random(80)
    assert fk.fit(x, -x, shape="increasing")(x) == pytest.approx(-x.mean())


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"shape": ("increasing", "decreasing")}, "both 'increasing' and 'decreasing'"),
        ({"bounds": (0, 1), "through": [(5, 2)]}, "through.*outside bounds"),
        ({"shape": "increasing", "through": [(2, 1), (5, 0)]}, "shape and through can't all hold"),
        ({"bounds": (1, 0)}, "bounds must be"),
        ({"shape": "convex", "extrapolate": "polynomial"}, "shape can't be combined with extrapolate"),
        ({"shape": "increasing", "period": 3}, "period can't be combined with a shape that only a constant"),
        ({"period": 0}, "period must be above 0"),
    ],
)
def test_limits_that_cannot_all_hold_are_named(limits, message, wave):
    with pytest.raises(ValueError, match=message):
        fk.fit(*wave, **limits)


def test_a_knot_on_the_seam_has_a_narrow_interval(rng):
    x = rng.random(400)
    fit = fk.fit(x, np.abs(x - 0.5) + rng.normal(0, 0.02, 400), degree=1, n_knots=2, period=1)
    found = fit.knot_intervals()
    assert (found.upper - found.lower).max() < 0.05
    assert np.diff(fk.fit(x, x, method="uniform", n_knots=4, period=1).knots) == pytest.approx(0.25)


@pytest.mark.parametrize("method", [fk.fit, fk.smooth])
@pytest.mark.parametrize("top", [1, 12, 20])
def test_a_unimodal_cycle_has_one_peak_wherever_it_lies(method, top, rng):
    hour = rng.uniform(0, 240, 400)
    angle = (hour - top) / 24 * 2 * np.pi
    fit = method(hour, np.cos(angle) + 0.15 * np.cos(5 * angle) + rng.normal(0, 0.05, 400), period=24, shape="unimodal")
    x, _, is_maximum = fit.extrema()
    assert x[is_maximum] == pytest.approx([top], abs=0.7) and np.ptp(fit(np.arange(24))) > 1.9
