import numpy as np
import pytest

import fastknots as fk
from bench.problems import DONOHO_JOHNSTONE, PLAIN, ase, marron
from fastknots._data.rows import merge_ties
from fastknots._engine.blend import Average, carried, carrier_knots
from fastknots._model.term import Term
from fastknots._solve.overshoot import Extent
from fastknots._spline.curve import Curve
from fastknots._spline.space import Space


def mean_error(problem, count, method):
    return np.mean([ase(method(x, y)(x), problem.curve(x)) for x, y in problem.samples(count, 5)])


@pytest.mark.parametrize("problem", [*PLAIN[:2], marron("noise", 3), marron("variance", 1)], ids=lambda p: p.name)
def test_it_beats_one_best_knot_set_and_the_extrema_rule(problem):
    ours = mean_error(problem, 12, fk.smooth)
    assert ours < mean_error(problem, 12, fk.fit)
    assert ours < mean_error(problem, 12, lambda x, y: fk.fit(x, y, method="extrema"))


@pytest.mark.parametrize(
    ("problem", "mgcv"), list(zip(DONOHO_JOHNSTONE, (0.82, 1.3, 0.068, 0.27))), ids=lambda p: getattr(p, "name", "")
)
def test_spikes_and_jumps_get_far_less_error_than_mgcvs(problem, mgcv):
    assert mean_error(problem, 1, fk.smooth) < 0.4 * mgcv


@pytest.mark.parametrize("degree", [0, 1, 2, 5])
def test_the_result_is_a_real_spline_with_true_figures(degree, wave):
    x, y = wave
    curve = fk.smooth(x, y, degree=degree, weights=np.full(120, 2.0))
    assert curve.spline.k == degree and curve.lam is None and 4 < curve.edf < 40
    assert np.array_equal(curve.spline.t[degree + 1 : -degree - 1], curve.knots)
    assert curve.rss == pytest.approx(2 * np.sum((y - curve.spline(x)) ** 2))
    assert ase(curve(x), np.sin(x)) < (0.002 if degree else 0.008)


@pytest.mark.parametrize("inside", [1e-15, 1e-9, 1e-4])
def test_a_members_knot_beside_the_end_does_not_set_the_slope_beyond(inside):
    x = np.linspace(0, 1, 20)
    rows = merge_ties(x, np.sin(3 * x), np.ones(20))
    basis = Space(3).basis(np.array([0.5, 1 - inside]), rows.ends)
    members = [Curve(basis, basis.coefficients(fk.fit(x, rows.y, knots=[0.5])._curve))]
    members[0].c[-1] += 0.01
    knots = carrier_knots(rows, Term(Space(3)), [Average(members, [], members[0](x), 5, 5)], np.ones(1), 0.0)
    curve = carried(rows, Term(Space(3)), knots, members[0], 0.1, Extent.of(rows))
    assert curve(np.ones(1), 1) == pytest.approx(3 * np.cos(3), abs=0.5)
