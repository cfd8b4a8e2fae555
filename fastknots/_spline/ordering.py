"""Curves that must not cross, such as quantiles."""

import numpy as np

from .._base.arrays import Floats
from .curve import Basis, Curve
from .graph import Turns
from .pieces import Pieces

# Differences under this share of the curves' range are rounding.
TOUCHING = 1e-12


def ordered(curves: list[Curve]) -> list[Curve]:
    """The same curves if none crosses the next. Otherwise all on one basis, with each coefficient sorted."""
    basis = Basis.common([curve.basis for curve in curves])
    c = np.array([basis.coefficients(curve) for curve in curves])
    for gap in np.diff(c, axis=0):
        if gap.min() < 0 and _least(Curve(basis, gap)) < -TOUCHING * np.ptp(c):
            rising = np.sort(c, axis=0)
            return [Curve(basis, row) for row in rising]
    return curves


def ranks(curves: list[Curve], x: Floats, y: Floats) -> Floats:
    """Where each point lies among ordered curves: 0 on or under the first, 1 on the second, and linear between."""
    values = np.array([curve(x) for curve in curves])
    above, gaps = y - values[:-1], np.diff(values, axis=0)
    return np.divide(above, gaps, out=(above > 0).astype(float), where=gaps > 0).clip(0, 1).sum(axis=0)


def at_rank(curves: list[Curve], rank: float) -> Curve:
    """The mix of two neighbours among ordered curves on one basis. It meets any limit that both meet."""
    lower = min(int(rank), len(curves) - 2)
    return curves[0]._replace(c=curves[lower].c + (rank - lower) * (curves[lower + 1].c - curves[lower].c))


def meeting(curves: list[Curve], leader: int) -> list[tuple[Turns, Turns]]:
    """The turns of each curve's tangents. One that meets its neighbour on the leader's side goes on with it."""
    ends = np.array(curves[0].basis.ends)
    found: list[list[Turns]] = [[(), ()] for _ in curves]
    for side, outward in enumerate((-1.0, 1.0)):
        lines = [(curve(ends)[side], outward * curve(ends, 1)[side]) for curve in curves]
        for step in (1, -1):
            path = [(0.0, *lines[leader])]  # From each distance on: an intercept and a slope.
            for i in range(leader + step, len(curves) if step > 0 else -1, step):
                path = _joined(lines[i], path, step)
                own = path == [(0.0, *lines[i])]
                found[i][side] = () if own else tuple((float(at), float(outward * slope)) for at, _, slope in path)
    return [(left, right) for left, right in found]


def _joined(
    line: tuple[float, float], path: list[tuple[float, float, float]], above: int
) -> list[tuple[float, float, float]]:
    for i, (start, intercept, slope) in enumerate(path):
        if above * (line[1] - slope) < 0:
            at = max((intercept - line[0]) / (line[1] - slope), start)
            if i + 1 == len(path) or at <= path[i + 1][0]:
                return [(0.0, *line), (at, intercept, slope), *path[i + 1 :]]
    return [(0.0, *line)]


def _least(curve: Curve) -> float:
    breaks = curve.basis.breaks
    return float(curve(np.concatenate([breaks, np.nextafter(breaks[1:], -np.inf), Pieces(curve).extrema()[0]])).min())
