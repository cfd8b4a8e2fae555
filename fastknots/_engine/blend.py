"""Weighs the estimates against each other, and carries their blend on one spline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows, merge_ties
from .._select.crossing import crossing
from .._solve.swings import swings
from .._solve.system import System
from .._spline.curve import Basis, Curve
from .._spline.space import Space

# Posterior draws that give the band.
DRAWS = 200
# Averages with less weight than this are left out.
NEGLIGIBLE = 0.02
# The carrier has this many knots for each that a member has.
KNOTS_PER_KNOT = 5
# The weight of a place between the rows, beside a row's, when the carrier is fitted.
BETWEEN = 0.02


class Average(NamedTuple):
    members: list[Curve]  # The estimate is their mean.
    draws: list[Curve]  # From the posterior.
    fitted: Floats
    edf: float  # The members' mean.
    df: float  # How far the estimate follows the noise, which the choice among members adds to.


def shares_of(risks: Floats, odds: Floats | float, temperature: float) -> Floats:
    """Exponential weights, without the negligible ones."""
    shares = np.exp((risks.min() - risks) / temperature) * odds
    shares[shares < NEGLIGIBLE * shares.sum()] = 0.0
    return shares / shares.sum()


def cp(rows: Rows, average: Average, variance: float) -> float:
    """Mallows' estimate of the error."""
    return float(rows.w @ (rows.y - average.fitted) ** 2 / variance + 2 * average.df)


def carrier(rows: Rows, degree: int, averages: list[Average], shares: Floats, variance: float) -> Curve:
    """A spline that follows the blend at and between the rows, with a small part of its members' knots."""
    used, knots = [(average.members, share) for average, share in zip(averages, shares) if share], []
    for members, _ in used:
        pooled = np.sort(np.concatenate([member.basis.knots for member in members]))
        step = max(len(members) // KNOTS_PER_KNOT, 1)
        # One curve of a lower degree keeps its kinks. An average of many has rounded them.
        repeats = max(degree - members[0].basis.degree, 0) + 1 if len(members) == 1 else 1
        knots.append(np.repeat(pooled[step // 2 :: step], repeats))
    places, counts = np.unique(np.concatenate(knots), return_counts=True)
    places = np.repeat(places, np.minimum(counts, degree + 1))

    def blended(x: Floats) -> Floats:
        level = rows.y[0]
        return level + sum(
            share * sum(member(x) - level for member in members) / len(members) for members, share in used
        )

    curve = _following(rows, places, degree, blended)
    gaps = swings(rows, curve, variance)
    if not len(gaps):
        return curve

    def straightened(x: Floats) -> Floats:
        inside = np.isin(np.searchsorted(rows.x, x) - 1, gaps)
        return np.where(inside, np.interp(x, rows.x, curve(rows.x)), curve(x))

    return _following(rows, crossing(rows, places, degree, gaps), degree, straightened)


def _following(rows: Rows, knots: Floats, degree: int, target: Callable[[Floats], Floats]) -> Curve:
    breaks, shares = Basis.on(knots, rows.ends, degree).breaks, (np.arange(degree + 1) + 0.5) / (degree + 1)
    x = np.append(rows.x, breaks[:-1, None] + np.diff(breaks)[:, None] * shares)
    points = merge_ties(x, target(x), np.where(np.arange(len(x)) < len(rows.x), 1.0, BETWEEN))
    system = System(points, Space(degree), knots)
    return system.curve(system.trial(system.faint()).c)
