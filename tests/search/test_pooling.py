import naive
import numpy as np
import pytest

from fastknots._data.rows import merge_ties
from fastknots._search.pooling import pooled
from fastknots._solve.system import System
from fastknots._spline.space import Space

X = np.linspace(0, 1, 3000)


def pooled_rows(y):
    return pooled(merge_ties(X, y, np.ones(len(X))), Space(3))


@pytest.mark.parametrize("count", [0, 4, 15])
def test_pooled_rows_leave_a_smooth_curve_its_rss(count, rng):
    y, knots = np.sin(9 * X) + rng.normal(0, 0.2, len(X)), np.linspace(0, 1, count + 2)[1:-1]
    rows = pooled_rows(y)
    assert len(rows.x) < 400 and rows.n == len(X)
    assert System(rows, Space(3), knots).least_rss == pytest.approx(naive.rss(X, y, knots), rel=3e-3)


def test_a_narrow_peak_keeps_its_own_rows(rng):
    rows = pooled_rows(3 * np.exp(-(((X - X[1000]) / 0.001) ** 2)) + rng.normal(0, 0.2, len(X)))
    assert len(rows.x) < 500 and np.isin(X[994:1007], rows.x).all()


def test_a_faint_short_cycle_keeps_all_rows(rng):
    assert len(pooled_rows(0.15 * np.sin(900 * X) + rng.normal(0, 0.2, len(X))).x) == len(X)
