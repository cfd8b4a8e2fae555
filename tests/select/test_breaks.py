"""Fixed knots, jumps, and breaks beside other terms."""

import naive
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import fastknots as fk

T = np.arange(200.0)
INTERRUPTED = 0.05 * T - 3 * (T > 120.5) - 0.1 * np.maximum(T - 50, 0)


def pieces(x):
    return np.select([x < 0.3, x < 0.7], [5 * x, 4 - 4 * x], 3 * x - 3)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(0, 1), st.integers(1, 6))
def test_jumps_have_the_rss_of_dynamic_programming(seed, degree, count):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(250))
    part = np.searchsorted(np.sort(rng.random(count)), x)
    y = rng.normal(size=7)[part] + degree * rng.normal(0, 3, 7)[part] * x + rng.normal(0, 0.3, 250)
    fit = fk.fit(x, y, degree=degree, n_knots=count, jumps=True)
    assert len(fit.knots) == count * (degree + 1)
    assert 1 - 1e-9 <= fit.rss / naive.segmented_rss(x, y, count, degree) <= 1.001


def test_segments_that_do_not_join_have_their_jumps(rng):
    x = np.sort(rng.random(300))
    table = pd.DataFrame(fk.fit(x, pieces(x) + rng.normal(0, 0.2, 300), degree=1, jumps=True).segments(0.999))
    assert table.slope.to_numpy() == pytest.approx([5, -4, 3], abs=0.9) and np.isnan(table.jump[0])
    assert (table.jump_lower[1:] < [1.3, -2.1]).all() and (table.jump_upper[1:] > [1.3, -2.1]).all()
    assert (table.left_upper - table.left_lower).max() < 0.05 and (table.jump_upper - table.jump_lower).max() < 0.7


def test_a_line_gets_no_jump(rng):
    assert (
        sum(len(fk.fit(x, x + rng.normal(size=100), degree=1, jumps=True).knots) > 0 for x in rng.random((60, 100)))
        <= 4
    )


@pytest.mark.parametrize("n_knots", [None, 1, range(3)], ids=str)
def test_a_known_jump_stands_beside_a_searched_break(n_knots, rng):
    fit = fk.fit(T, INTERRUPTED + rng.normal(0, 0.3, 200), degree=1, fixed_knots=[120.5, 120.5], n_knots=n_knots)
    last, found = pd.DataFrame(fit.segments(0.999)).iloc[-1], fit.knot_intervals(0.999)
    assert fit.knots == pytest.approx([50, 120.5, 120.5], abs=6) and last.jump_lower < -3 < last.jump_upper < -2.2
    assert found.lower[0] < 50 < found.upper[0] and found.lower[1] == found.upper[2] == 120.5
    assert "fixed at    120.5, 120.5" in fit.summary() and fit.break_test().pvalue < 0.001


def test_a_break_test_allows_for_the_fixed_knots(rng):
    ys = 0.05 * T - 3 * (T > 120.5) + rng.normal(0, 0.3, (20, 200))
    assert sum(fk.fit(T, y, degree=1, fixed_knots=[120.5] * 2).break_test().pvalue < 0.05 for y in ys) <= 4


LOSSES = {
    "robust": lambda rng, eta: eta + rng.normal(0, 0.2, len(eta)) + 20 * (rng.random(len(eta)) < 0.05),
    "poisson": lambda rng, eta: rng.poisson(30 * np.exp(eta)) / 30,
    "binomial": lambda rng, eta: rng.binomial(60, expit(eta)) / 60,
    "gamma": lambda rng, eta: np.exp(eta) * rng.gamma(25, 1 / 25, len(eta)),
}


@pytest.mark.parametrize("loss", [*LOSSES, "quantile"])
@pytest.mark.parametrize(
    "options", [{"jumps": True}, {"jumps": True, "fixed_knots": [0.7, 0.7]}], ids=["free", "fixed"]
)
def test_jumps_are_found_under_each_loss(loss, options, rng):
    x, chosen = rng.random(400), {"quantile": 0.5} if loss == "quantile" else {"loss": loss}
    fit = fk.fit(x, LOSSES.get(loss, LOSSES["robust"])(rng, pieces(x)), degree=1, **chosen, **options)
    segments = pd.DataFrame(fit.segments())[1:]
    largest = segments.loc[segments.jump.abs().nlargest(2).index].sort_index()
    assert len(segments) <= 3 and list(largest.left) == pytest.approx([0.3, 0.7], abs=0.015)
    assert list(largest.jump) == pytest.approx([1.3, -2.1], abs=0.4)


@pytest.mark.parametrize("n", [400, 60_000])
@pytest.mark.parametrize("options", [{"jumps": True}, {"fixed_knots": [0.4] * 4}], ids=str)
def test_a_cubic_takes_a_jump_and_its_band_does_too(options, n, rng):
    x, grid = rng.random(n), np.r_[0.1, 0.38, 0.42, 0.9]
    fit = fk.fit(x, x**3 + (x > 0.4) + rng.normal(0, 0.1, n), **options)
    lower, upper = fit.band(grid, 0.999)
    jumps = fit.knots[3:][fit.knots[3:] == fit.knots[:-3]]
    assert jumps == pytest.approx([0.4], abs=4 / n) and len(fit.knots) <= 5 and (upper - lower).max() < 8 / np.sqrt(n)
    assert (lower < grid**3 + (grid > 0.4)).all() and (grid**3 + (grid > 0.4) < upper).all()


@pytest.mark.parametrize("options", [{"jumps": True}, {"fixed_knots": [7, 7]}, {"jumps": True, "n_knots": 1}], ids=str)
def test_a_cycle_takes_a_jump(options, rng):
    hour, grid = rng.uniform(0, 240, 500), np.array([0.0, 6.5, 7.5, 15])
    fit = fk.fit(hour, (hour - 7) % 24 + rng.normal(0, 0.5, 500), period=24, degree=1, **options)
    assert fit(grid) == pytest.approx((grid - 7) % 24, abs=0.3) and np.ptp(fit.band(grid), axis=0).max() < 1


def test_jumps_on_dates_are_plotted_and_saved(rng, tmp_path):
    days = pd.date_range("2020-01-01", periods=200)
    fit = fk.fit(days, INTERRUPTED + rng.normal(0, 0.3, 200), degree=1, fixed_knots=[days[121]] * 2)
    fit.save(path := tmp_path / "fit.json")
    loaded = fk.load(path)
    assert loaded.summary() == fit.summary() and fit.knots[-1] == days[121] and loaded.plot(band=True).lines
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.segments()), pd.DataFrame(fit.segments()))


def study(rng, n=400, apart=0.1):
    """The dose follows the very hinge in age that is looked for."""
    age = rng.uniform(20, 80, n)
    table = pd.DataFrame({"age": age, "dose": np.maximum(age - 45, 0) / 10 + rng.normal(0, apart, n)})
    table["site"] = rng.choice(["a", "b"], n)
    return table, 0.2 * np.maximum(age - 55, 0) + table.dose + (table.site == "b") + rng.normal(0, 0.5, n)


@pytest.mark.parametrize("apart", [0.02, 0.1, 1.0])
def test_a_break_beside_a_covariate_has_the_rss_of_a_grid_search(apart, rng):
    table, y = study(rng, apart=apart)
    model = fk.additive(table, y, degree={"age": 1}, n_knots={"age": 1}, linear=["dose"])
    others = np.column_stack([np.ones(400), table.age, table.dose, table.site == "b"])
    grid = [
        np.linalg.lstsq(np.column_stack([others, np.maximum(table.age - at, 0)]), y)[1][0]
        for at in np.linspace(22, 78, 561)
    ]
    assert model.rss == pytest.approx(min(grid), rel=3e-4)


def test_a_terms_intervals_allow_for_the_other_terms(rng):
    hits = []
    for table, y in (study(rng) for _ in range(25)):
        found = (
            fk.additive(table, y, degree={"age": 1}, n_knots={"age": 1}, linear=["dose"]).terms["age"].knot_intervals()
        )
        hits.append(
            [found.lower[0] < 55 < found.upper[0], *((found.slope_lower < [0, 0.2]) & (found.slope_upper > [0, 0.2]))]
        )
    assert np.mean(hits, axis=0).min() >= 0.8


def test_a_covariates_bend_is_no_break_of_the_term(rng):
    table, y = study(rng, apart=0.3)
    with_it, without = (
        fk.additive(table, each, degree={"age": 1}, linear=["dose"]).terms["age"]
        for each in (y, y - 0.2 * np.maximum(table.age - 55, 0))
    )
    assert with_it.knots == pytest.approx([55], abs=3) and with_it.break_test().pvalue < 0.001
    assert len(without.knots) == 0 and without.break_test().pvalue > 0.002
    assert with_it.inverse(with_it(70), between=(60, 80)) == pytest.approx(70)


def test_an_interrupted_series_with_a_season(rng, tmp_path):
    y = INTERRUPTED + np.sin(T / 12 * 2 * np.pi) + rng.normal(0, 0.3, 200)
    model = fk.additive({"t": T, "month": T}, y, degree={"t": 1}, fixed_knots={"t": [120.5] * 2}, period={"month": 12})
    model.save(path := tmp_path / "model.json")
    table = pd.DataFrame(fk.load(path).terms["t"].segments(0.999))
    assert table.left.to_numpy() == pytest.approx([0, 50, 120.5], abs=6)
    assert table.jump_lower[2] < -3 < table.jump_upper[2] < -2.2 and model.effects()["pvalue"].max() < 1e-6


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ({"knots": {"a": [0.2, 0.7]}}, lambda term: term.knots.tolist() == [0.2, 0.7]),
        ({"n_knots": {"a": 3}, "min_width": {"a": 0.2}}, lambda term: np.diff(term.knots).min() > 0.199),
        ({"extrapolate": {"a": "constant"}}, lambda term: term(2) == term(3)),
        ({"natural": {"a": True}}, lambda term: abs(term(term.domain[0], 2)) < 1e-6),
        ({"method": {"a": "uniform"}, "n_knots": {"a": 9}}, lambda term: np.ptp(np.diff(term.knots)) < 1e-9 < term.lam),
        (
            {"penalty": {"a": "curvature"}, "n_knots": {"a": 9}},
            lambda term: term.penalty == "curvature" and term.lam > 0,
        ),
        ({"jumps": {"a": True}, "degree": {"a": 0}}, lambda term: len(term.segments()["jump"]) > 2),
        ({"shape": {"a": "unimodal"}, "period": {"a": 1}}, lambda term: len(term.extrema().x) == 2),
    ],
    ids=lambda value: ", ".join(value) if isinstance(value, dict) else "",
)
def test_a_keyword_goes_to_the_feature_that_it_names(options, holds, rng):
    table = pd.DataFrame(rng.random((400, 2)), columns=["a", "b"])
    truth = np.sin(2 * np.pi * table.a) + table.b**2
    model = fk.additive(table, truth + rng.normal(0, 0.2, 400), **options)
    lower, upper = model.band(table)
    assert holds(model.terms["a"]) and np.std(model.terms["b"](table.b) - table.b**2) < 0.05 and (lower < upper).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fk.fit(x, x, fixed_knots=[300]), "fixed_knots are the interior knots"),
        (lambda x: fk.fit(x, x, fixed_knots=[5] * 3, degree=1), "fixed_knots repeats 5.0 more than 2 times"),
        (lambda x: fk.fit(x, x, jumps=True, penalty="bends"), "jumps can't be combined with penalty"),
        (lambda x: fk.fit(x, x, jumps=True, degree=1, n_knots=100), "Use n_knots=99 or fewer"),
        (lambda x: fk.additive({"x": x}, x, degree={"z": 1}), "degree names 'z', which is not a column"),
        (lambda x: fk.additive({"x": x}, x, n_knots={"x": 1}, linear=["x"]), "both linear and n_knots"),
    ],
)
def test_what_cannot_be_done_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call(T)


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
@pytest.mark.parametrize("options", [{"criterion": "cv"}, {"fixed_knots": [4.5, 4.5]}, {"n_knots": range(3)}], ids=str)
@pytest.mark.parametrize("y", [np.ones(12), np.eye(12)[8], 1.0 * (np.arange(12) > 5)], ids=["flat", "one", "step"])
def test_a_dozen_rows_with_jumps_give_a_model_that_can_be_saved(loss, options, y, tmp_path):
    table = {"x": np.arange(12) % 8, "z": np.cos(np.arange(12))}
    options = {name: {"x": value} for name, value in (options | {"degree": 1, "jumps": True}).items()}
    (model := fk.additive(table, y, loss=loss, **options)).save(tmp_path / "model.json")
    np.testing.assert_allclose(fk.load(tmp_path / "model.json").band(table), model.band(table), atol=1e-3)
