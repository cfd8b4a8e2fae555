"""Weighs the estimates against each other, and carries their blend on one spline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows, merge_ties
from .._solve.gaps import bridge, likely_gaps, swinging
from .._solve.system import System
from .._spline.curve import Basis, Curve

# An estimate's weight is exp(-Cp/(TEMPERATURE·σ²)). Higher blends more evenly.
TEMPERATURE = 4.0
# Their weights at equal Cp: the sampled estimate's, and the warped one's.
PRIOR = (1.0, 2.0)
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


def weights(rows: Rows, estimates: list[Average], variance: float) -> Floats:
    """Exponential weights on Mallows' Cp, which estimates each one's error."""
    risk = np.array([rows.w @ (rows.y - e.fitted) ** 2 / variance + 2 * e.df for e in estimates])
    shares = np.exp((risk.min() - risk) / TEMPERATURE) * PRIOR[: len(risk)]
    shares[shares < NEGLIGIBLE * shares.sum()] = 0.0
    return shares / shares.sum()


def carrier(rows: Rows, estimates: list[Average], shares: Floats) -> Curve:
    """A spline that follows the blend at and between the rows, with a small part of its members' knots."""
    used = [(estimate.members, share) for estimate, share in zip(estimates, shares) if share]
    p, knots = used[0][0][0].basis.degree, []
    for members, _ in used:
        pooled = np.sort(np.concatenate([member.basis.knots for member in members]))
        step = max(len(members) // KNOTS_PER_KNOT, 1)
        knots.append(pooled[step // 2 :: step])
    places, repeats = np.unique(np.concatenate(knots), return_counts=True)
    places = np.repeat(places, np.minimum(repeats, p + 1))

    def blended(x: Floats) -> Floats:
        level = rows.y[0]
        return level + sum(
            share * sum(member(x) - level for member in members) / len(members) for members, share in used
        )

    curve, gaps = _following(rows, places, p, blended), likely_gaps(rows, places)
    if not p or not len(gaps := gaps[swinging(rows, curve, gaps)]):
        return curve
    for gap in gaps:
        places = bridge(rows, places, p, gap)

    def bridged(x: Floats) -> Floats:
        inside = np.searchsorted(gaps.ravel(), x) % 2 == 1
        return np.where(inside, np.interp(x, gaps.ravel(), curve(gaps.ravel())), curve(x))

    return _following(rows, places, p, bridged)


def _following(rows: Rows, knots: Floats, degree: int, target: Callable[[Floats], Floats]) -> Curve:
    basis = Basis.on(knots, rows.ends, degree)
    shares = (np.arange(degree + 1) + 0.5) / (degree + 1)
    x = np.append(rows.x, basis.breaks[:-1, None] + np.diff(basis.breaks)[:, None] * shares)
    system = System(merge_ties(x, target(x), np.where(np.arange(len(x)) < len(rows.x), 1.0, BETWEEN)), basis)
    return system.curve(system.with_rows(system.faint()).c)
