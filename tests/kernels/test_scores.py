import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastknots._data.predictor import Predictor
from fastknots._data.rows import Covariates, merge_ties
from fastknots._kernels.jit.moments import WHOLE_ROWS
from fastknots._kernels.locate import locate, locator
from fastknots._model.term import Penalty, Term
from fastknots._search.objective import Objective
from fastknots._spline.space import Space

CUBIC = Term(Space(3))
seeds = st.integers(0, 2**32)


def score(objective, knots):
    return objective.rss(objective.score(objective.inward(knots)))


@settings(max_examples=400)
@given(
    seeds,
    st.integers(0, 5),
    st.integers(0, 9),
    st.booleans(),
    st.sampled_from([None, 0.0, 1e-9, 1e-6, 1e-3]),
    st.sampled_from([(0, 1), (1e3, 1), (0, 1e-9), (-1e12, 1e12)]),
    st.sampled_from([(0, 1), (1e6, 1), (0, 1e-12)]),
)
def test_a_score_is_the_dense_rss_or_is_rejected(seed, degree, count, tied, apart, x_unit, y_unit):
    rng = np.random.default_rng(seed)
    x = rng.random(150).round(2 if tied else 16)
    y, w = np.sin(7 * x) + 0.1 * rng.standard_normal(150), rng.uniform(0.1, 3, 150)
    knots = rng.uniform(0.05, 0.95, count)
    if apart is not None and count > 1:
        knots[1] = knots[0] + apart
    x, knots = (x_unit[0] + x_unit[1] * values for values in (x, np.sort(knots)))
    y = y_unit[0] + y_unit[1] * y
    found = score(Objective(merge_ties(x, y, w), Term(Space(degree)), 0), knots)
    if found < np.inf:
        assert abs(found - naive.rss(x, y, knots, degree, w)) <= 1e-9 * naive.rss(x, y, [], degree, w)
    else:
        assert naive.fewest_points(x, knots) <= 3 * (degree + 1)


@settings(max_examples=100)
@given(
    seeds,
    st.sampled_from([(1, "jump"), (3, "jump"), (5, "jump"), (2, "curvature"), (3, "curvature")]),
    st.floats(-14, -3),
)
def test_a_penalised_score_is_the_dense_gcv(seed, model, power):
    rng = np.random.default_rng(seed)
    x, knots = np.sort(rng.random(100)), (np.arange(1, 7) + rng.uniform(-0.4, 0.4, 6)) / 7
    y = np.sin(7 * x) + 0.1 * rng.standard_normal(100)
    lam = 10.0 ** (power - 2 * (model[0] == 5))
    fitted, edf = naive.penalised(x, y, knots, *model, lam)
    found = score(Objective(merge_ties(x, y, np.ones(100)), Term(Space(model[0]), Penalty(model[1], lam)), 0), knots)
    if found < np.inf or power < -8:
        assert found == pytest.approx(np.sum((y - fitted) ** 2) / (1 - edf / 100) ** 2, rel=1e-7)


@settings(max_examples=200)
@given(seeds, st.integers(0, 3), st.integers(0, 3), st.integers(0, 4), st.booleans())
def test_a_score_holds_the_fixed_knots_and_the_jumps(seed, degree, count, repeats, jumps):
    rng = np.random.default_rng(seed)
    x, places = np.sort(rng.random(300)), rng.permutation(np.linspace(0.1, 0.9, 6))
    y, fixed = np.sin(7 * x) + rng.normal(0, 0.1, 300), np.sort([places[0]] + [places[1]] * min(repeats, degree + 1))
    space, knots = Space(degree, fixed=tuple(fixed), jumps=jumps), np.sort(places[2 : 2 + count])
    every = np.sort(np.append(fixed, np.repeat(knots, degree * jumps + 1)))
    found = score(Objective(merge_ties(x, y, np.ones(300)), Term(space), 2), knots)
    assert found == pytest.approx(naive.rss(x, y, every, degree), rel=1e-7)


@settings(max_examples=40)
@given(seeds, st.sampled_from([0, 1, 3]), st.sampled_from([1, 5]))
def test_a_score_has_the_covariates_fitted_too(seed, degree, columns):
    rng = np.random.default_rng(seed)
    x, knots = rng.random(200).round(2), np.array([0.305, 0.655])
    z = np.sin(x[:, None] * np.arange(3, 3 + columns)) + rng.normal(0, 0.1, (200, columns))
    y, along = np.abs(x - 0.5) + z.sum(axis=1) + rng.normal(0, 0.1, 200), Predictor.of(x)
    rows, both = merge_ties(x, y, np.ones(200)), np.column_stack([z, y])
    means = np.column_stack([along.means(column, np.ones(200)) for column in both.T])
    rows.covariates = Covariates(means[:, :-1].copy(), (both - means[along.index]).T @ (both - means[along.index]))
    expected = np.linalg.lstsq(np.hstack([naive.design(x, knots, degree), z]), y)[1][0]
    assert score(Objective(rows, Term(Space(degree)), 2), knots) == pytest.approx(expected, rel=1e-7)


def test_scores_on_a_table_built_in_blocks(rng):
    x = np.sort(rng.random(WHOLE_ROWS + 777))
    y = np.sin(9 * x) + 0.1 * rng.standard_normal(len(x))
    objective = Objective(merge_ties(x, y, np.ones(len(x))), CUBIC, 0)
    for gap in (1e-4, 3e-3, 1e-2, 0.05):
        knots = np.sort(np.append(start := rng.uniform(0.05, 0.9, 4), start + gap))
        assert score(objective, knots) == pytest.approx(naive.rss(x, y, knots), rel=1e-9)


def test_several_columns_score_their_summed_rss(rng):
    x, y, knots = np.sort(rng.random(60)), rng.standard_normal((60, 3)), np.array([0.3, 0.5, 0.8])
    found = score(Objective(merge_ties(x, y, np.ones(60)), CUBIC, 2), knots)
    assert found == pytest.approx(sum(naive.rss(x, column, knots) for column in y.T), rel=1e-10)


@pytest.mark.parametrize(
    ("knots", "min_points"),
    [([4.1, 4.2, 4.3, 4.4, 4.5], 0), ([0.5, 0.6], 0), ([4.5, 5.5], 2), ([6.0, 3.0], 0)],
)
def test_singular_crowded_and_unsorted_sets_lose(knots, min_points, rng):
    objective = Objective(merge_ties(np.arange(20.0), rng.standard_normal(20), np.ones(20)), CUBIC, min_points)
    assert objective.score(objective.inward(np.array(knots))) == np.inf


def test_locate_is_searchsorted(rng):
    points = np.sort(rng.lognormal(0, 3, 300))
    values = np.concatenate([points, rng.lognormal(0, 4, 300), [-1.0, 1e30]])
    assert [locate.py_func(locator(points), value) for value in values] == list(np.searchsorted(points, values))
