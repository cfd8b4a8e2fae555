"""Weighs the estimates against each other, and carries their blend on one spline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows, merge_ties
from .._model.model import Model
from .._search.exact import around
from .._select.crossing import crossing
from .._select.limited import with_room
from .._solve.limited import limited
from .._solve.swings import swings
from .._solve.system import System
from .._spline.curve import Curve

# Posterior draws that give the band.
DRAWS = 200
# Averages with less weight than this are left out.
NEGLIGIBLE = 0.02
# The carrier has this many knots for each that a member has.
KNOTS_PER_KNOT = 5
# The weight of a place between the rows, beside a row's, when the carrier is fitted.
BETWEEN = 0.02
# The carrier's end pieces span at least this share of the end gaps. The slope of a sliver is arbitrary, and it
# is carried on beyond the data.
END_PIECE = 0.1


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


def carrier(rows: Rows, model: Model, averages: list[Average], shares: Floats, variance: float, seam: float) -> Curve:
    """A spline that follows the blend at and between the rows, with a small part of its members' knots.

    A cycle's members are open curves, and its period starts at `seam` on them.
    """
    degree, period = model.degree, model.space.period
    used, knots = [(average.members, share) for average, share in zip(averages, shares) if share], []
    for members, _ in used:
        pooled = np.sort(np.concatenate([member.basis.knots for member in members]))
        step = max(len(members) // KNOTS_PER_KNOT, 1)
        # One curve of a lower degree keeps its kinks. An average of many has rounded them.
        repeats = max(degree - members[0].basis.degree, 0) + 1 if len(members) == 1 else 1
        knots.append(np.repeat(pooled[step // 2 :: step], repeats))
    places = np.concatenate(knots)
    if period:
        places = around(places[(places >= seam) & (places < seam + period)], period)
    else:
        low, high = rows.x[[0, -1]] + END_PIECE * (rows.x[[1, -2]] - rows.x[[0, -1]])
        places = places[(places >= low) & (places <= high)]
    places, counts = np.unique(places, return_counts=True)
    places = np.repeat(places, np.minimum(counts, degree + 1))

    def blended(x: Floats) -> Floats:
        level, x = rows.y[0], seam + (x - seam) % period if period else x
        return level + sum(
            share * sum(member(np.clip(x, *member.basis.ends)) - level for member in members) / len(members)
            for members, share in used
        )

    curve = _following(rows, with_room(rows, model, places), model, blended)
    gaps = swings(rows, curve, variance)
    if not len(gaps) or period:
        return curve

    def straightened(x: Floats) -> Floats:
        inside = np.isin(np.searchsorted(rows.x, x) - 1, gaps)
        return np.where(inside, np.interp(x, rows.x, curve(rows.x)), curve(x))

    return _following(rows, with_room(rows, model, crossing(rows, places, degree, gaps)), model, straightened)


def _following(rows: Rows, knots: Floats, model: Model, target: Callable[[Floats], Floats]) -> Curve:
    x = np.append(rows.x, model.space.basis(knots, rows.ends).samples())
    points = merge_ties(x, target(x), np.where(np.arange(len(x)) < len(rows.x), 1.0, BETWEEN))
    system = System(points, model.space, knots, rows.ends)
    return system.curve(limited(system, system.trial(system.faint()), model).c)
