"""Weighs the estimates against each other, and carries their blend on one spline."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, median
from .._data.rows import Rows, merge_ties
from .._model.knots import Knots
from .._model.term import Term
from .._noise.partial import Partial
from .._solve.draws import Gaussian
from .._solve.overshoot import Extent, overshoots
from .._solve.solver import guarded, positions, unguarded, with_room
from .._solve.system import Solution, System
from .._spline.circle import around
from .._spline.curve import Curve

# Averages with less weight than this are left out.
NEGLIGIBLE = 0.02
# The carrier has this many knots for each that a member has.
KNOTS_PER_KNOT = 5
# The weight of a place between the rows, beside a row's, when the carrier is fitted.
BETWEEN = 0.02
# The carrier's end pieces span at least this share of the end gaps. The slope of a sliver is arbitrary, and it
# is carried on beyond the data.
END_PIECE = 0.1
# A gap of more than this share of the range is crossed as the best candidate crosses it.
BRIDGED = 0.5
# In each of so many stretches, a step is cut where the loss curves over that many times as much as it assumed.
STEP_GROUPS, OVERSTEP = 16, 1.3

Blend = Callable[[Floats], Floats]


class Average(NamedTuple):
    members: list[Curve]  # The estimate is their mean.
    posterior: Callable[[], list[Gaussian]]  # Equally likely parts, without the constraints.
    fitted: Floats  # At the rows that it was made on.
    edf: float  # The members' mean.
    df: float  # How far the estimate follows the noise, which the choice among members adds to.


def shares_of(risks: Floats, odds: Floats | float, temperature: float) -> Floats:
    """Exponential weights, without the negligible ones."""
    shares = np.exp((risks.min() - risks) / temperature) * odds
    shares[shares < NEGLIGIBLE * shares.sum()] = 0.0
    return shares / shares.sum()


def carrier_knots(rows: Rows, term: Term, averages: list[Average], shares: Floats, seam: float) -> Floats:
    """A small part of the members' knots. A cycle's members are open curves, on which it starts at `seam`."""
    degree, period = term.degree, term.space.period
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
    return np.repeat(places, np.minimum(counts, degree + 1))


def bridged(blend: Blend, knots: Floats, rows: Rows, best: Curve) -> tuple[Blend, Floats]:
    """The blend and its knots, with the best candidate's shape across a gap that is most of the range.

    There the averages only extrapolate, and no score has weighed what they do.
    """
    widest = int(np.diff(rows.x).argmax())
    ends = low, high = rows.x[widest : widest + 2]
    if high - low <= BRIDGED * np.ptp(rows.x):
        return blend, knots
    offsets, own = blend(ends) - best(ends), best.basis.knots
    inner = own[(own >= low) & (own <= high)]

    def across(x: Floats) -> Floats:
        return np.where((x > low) & (x < high), best(x) + np.interp(x, ends, offsets), blend(x))

    return across, np.sort(np.append(knots[~np.isin(knots, inner)], inner))


def without_overstep(blend: Blend, view: Partial, start: Curve) -> Blend:
    """The blend is one step from `start`, on a parabola. Where the loss is far steeper than that, the step is cut.

    So it is where the noise piles up at a quantile.
    """
    along, x = view.predictor, view.predictor.x
    step, groups = blend(x) - start(x), np.unique(np.arange(STEP_GROUPS) * len(x) // STEP_GROUPS)

    def pulls(eta: Floats) -> Floats:
        working = view.tamed.working(eta)
        return along.sums(working.w * (working.z - eta))

    met = np.add.reduceat((pulls(view.eta) - pulls(view.eta + along.spread_out(step))) * step, groups)
    allowed = OVERSTEP * np.add.reduceat(view.search.w * view.shape * step**2, groups) + 1e-300
    places, shares = np.add.reduceat(x, groups) / np.diff(groups, append=len(x)), allowed / np.maximum(met, allowed)
    return lambda at: (own := start(at)) + np.interp(at, places, shares) * (blend(at) - own)


def carried(rows: Rows, term: Term, knots: Floats, blend: Blend, sd: float, extent: Extent) -> Curve:
    """A spline that follows the blend at and between the rows, and crosses straight where that overshoots."""
    period = term.space.period

    def following(knots: Knots, target: Blend) -> Solution:
        places = positions(rows, term, with_room(rows, term, knots))
        x = np.append(rows.x, term.space.basis(places, rows.ends).samples())
        points = merge_ties(x, target(x), np.append(rows.w / median(rows.w), np.full(len(x) - len(rows.x), BETWEEN)))
        return unguarded(System(points, term.space, places, rows.ends), term)

    solution = following(Knots(knots), blend)
    if not len(gaps := overshoots(rows.x, solution.table, sd, period)):
        return guarded(solution, extent).curve

    def straight(x: Floats) -> Floats:
        is_inside = np.isin(rows.x[np.searchsorted(rows.x, x) - 1], gaps[:, 0])
        return np.where(is_inside, np.interp(x, rows.x, blend(rows.x), period=period), blend(x))

    return guarded(following(Knots(knots, crossed=gaps), straight), extent).curve
