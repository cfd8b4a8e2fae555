"""The fewest knots that keep the RSS, or every residual, within a tolerance."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._curve import Basis
from .._gaps import least_squares
from .._kernels.options import Floats
from .._options import MAX_KNOTS, Options
from .._summary.passes import Summary
from .._summary.rows import Rows
from .._threads import Crew
from .landscape import Landscape
from .moves import Found, Mover, price_at
from .search import FEW_KNOTS, best_knots, sweeps

# For max_error: rounds of reweighting, the sweeps of annealing in each, and rounds of insertion after it.
ROUNDS, ROUND_SWEEPS, REPAIRS = 14, 40, 30


class Unreachable(ValueError):
    """No set of knots meets the tolerance."""


def _unreachable(name: str, options: Options, least: float) -> Unreachable:
    hint = ", or min_points=0 to allow more knots" if options.min_points > 1 else ""
    return Unreachable(
        f"{name}={getattr(options, name):g} can't be met: the least that was reached is {least:.6g}. "
        f"Use a larger {name}{hint}."
    )


def _rounding(y: Floats) -> float:
    """The largest residual that an interpolating spline may leave."""
    return 1e-12 * float(np.ptp(y)) + 1e-14 * float(np.abs(y).max())


def reachable_rss(summary: Summary, limit: float) -> float:
    return max(limit, summary.survey.weight * _rounding(summary.rows.y) ** 2)


def within_rss(
    rows: Rows, limit: float, scale: float, options: Options, crew: Crew, rng: np.random.Generator
) -> Floats:
    """limit: on the rows' own RSS, which times `scale` is the user's."""
    land = Landscape(rows, options.degree, options.min_points)
    mover = Mover(land, crew, rng)
    if not rows.exact.all():  # Leaves room for the nodes' error at knots that lie inside cells.
        limit -= 1e-3 * min(limit - land.spread, 0.01 * limit)

    def true_rss(found: Found) -> float:
        return least_squares(rows, Basis.on(land.outward(found.knots), rows.ends, land.degree)).rss

    def meets(found: Found) -> bool:
        return land.rss(found.score - 1e-9) <= limit and true_rss(found) <= limit

    if meets(none := mover.scored(np.empty(0))):
        return none.knots
    if limit < land.spread:
        raise _unreachable("max_rss", options, land.spread * scale)
    start = mover.dense()
    if not meets(start):
        start = mover.dense(min(mover.capacity, MAX_KNOTS) // 2 + 1)
        if not meets(start) and not meets(start := mover.descend(mover.anneal(start, 0.0, 50), 50, 1e-5)):
            raise _unreachable("max_rss", options, true_rss(start) * scale)
    goal = (limit - land.spread) / land.unit
    stages = [start, *mover.prune(start, 0, 0.1, 2)]
    enough = [stage for stage in reversed(stages) if stage.score <= goal]
    found = next((stage for stage in enough if meets(stage)), start)
    if found.size > FEW_KNOTS:
        annealed = mover.descend(
            mover.anneal(found, price_at(stages, found.size), sweeps(found.size), score=goal), 100, 1e-6
        )
        for _ in crew.each(range(found.size - annealed.size), "inserting"):
            if meets(annealed):
                found = annealed
                break
            annealed = mover.resize(annealed, annealed.size + 1)
    found = _fewest(mover, found, meets, options, rng)
    if found.size > MAX_KNOTS:
        raise ValueError(f"max_rss={options.max_rss:g} needs more than {MAX_KNOTS:,} knots. Use a larger max_rss.")
    return land.outward(found.knots)


def _fewest(
    mover: Mover, found: Found, meets: Callable[[Found], bool], options: Options, rng: np.random.Generator
) -> Found:
    """Take knots out while the tolerance holds, with a full search before giving up on a few."""
    step = 1 + found.size // 200
    while found.size > 0:
        fewer = mover.descend(mover.resize(found, max(found.size - step, 0)), 30, 1e-5)
        if not (met := meets(fewer)) and 0 < fewer.size <= FEW_KNOTS:
            met = meets(fewer := best_knots(mover.land, fewer.size, options.settings, mover.crew, rng, [fewer.knots]))
        if met:
            found = fewer
        elif step == 1:
            break
        else:
            step //= 2
    return found


def within_error(
    rows: Rows, envelope: tuple[Floats, Floats], options: Options, crew: Crew, rng: np.random.Generator
) -> Floats:
    """envelope: the least and greatest y at each row.

    Least squares spreads its error unevenly. Each round weighs the rows more where the residuals are
    too large and less where there is room, anneals the knots, and inserts more until the limit holds.
    """
    p, x, limit = options.degree, rows.x, max(options.max_error or 0.0, _rounding(rows.y))
    land = Landscape(rows, p, options.min_points)
    mover, least = Mover(land, crew, rng), np.inf

    def errors(knots: Floats) -> Floats:
        nonlocal least
        fitted = least_squares(rows, Basis.on(land.outward(knots), rows.ends, p)).curve(x)
        worst = np.maximum(envelope[1] - fitted, fitted - envelope[0])
        least = min(least, worst.max())
        return worst

    def meets(found: Found) -> bool:
        return found.score < np.inf and errors(found.knots).max() <= limit

    if meets(none := mover.scored(np.empty(0))):
        return none.knots
    if (ties := float((envelope[1] - envelope[0]).max()) / 2) > limit:
        raise _unreachable("max_error", replace(options, min_points=0), ties)
    stages = mover.prune(mover.dense(), 0, 0.15, 2)
    # Normal errors reach about three times their root mean square.
    fair = [stage for stage in stages if stage.score * land.unit <= len(x) * np.mean(rows.w) * (limit / 3) ** 2]
    found = fair[-1] if fair else stages[0]
    price, boost, unit = price_at(stages, found.size) * land.unit, np.ones(len(x)), land
    best = next((stage for stage in fair[::-3] if meets(stage)), None)
    for _ in crew.each(range(ROUNDS), "reweighting"):
        weighted = Mover(unit, crew, rng)
        found = weighted.anneal(weighted.scored(found.knots), price / (unit.unit or 1.0), ROUND_SWEEPS, most=MAX_KNOTS)
        worst = errors(found.knots)
        repaired = _repaired(mover, found.knots, worst, errors, limit, best.size if best else MAX_KNOTS + 1)
        best = repaired or best
        cuts = np.unique(np.append(0, np.searchsorted(land.x, found.knots)))
        ratio = np.maximum.reduceat(worst, cuts) / max(limit, 1e-300)
        change = np.repeat(
            np.where(ratio > 1, np.minimum(1.3 * ratio, 2.5), 0.85 + 0.15 * ratio), np.diff([*cuts, len(x)])
        )
        boost = np.clip(boost * change * np.where(worst > limit, 1.5, 1.0), 1e-3, 1e4)
        unit = Landscape(rows._replace(w=rows.w * boost), p, options.min_points)
    if best is None:
        best = mover.dense(min(mover.capacity, MAX_KNOTS) // 2 + 1)
        if not meets(best):
            raise _unreachable("max_error", options, least)
    return land.outward((_fewest(mover, best, meets, options, rng) if best.size <= FEW_KNOTS else best).knots)


def _repaired(
    mover: Mover, knots: Floats, worst: Floats, errors: Callable[[Floats], Floats], limit: float, beat: int
) -> Found | None:
    """Split the intervals with the largest errors until none is too large, if that takes fewer than `beat` knots."""
    x, reach = mover.land.x, mover.land.problem.reach
    for _ in mover.crew.each(range(REPAIRS), "inserting"):
        if len(knots) >= beat:
            break
        if worst.max() <= limit:
            return mover.scored(knots)
        cuts = np.concatenate([[0], np.searchsorted(x, knots), [len(x)]])
        peak = np.maximum.reduceat(worst, cuts[:-1]) * (cuts[1:] > cuts[:-1])
        first = np.maximum(reach[0, cuts[:-1]], cuts[:-1] + 1)
        last = np.minimum(reach[1, cuts[1:]], cuts[1:] - 1)
        splittable = np.flatnonzero(first <= last)
        if not len(splittable):
            break
        # One knot helps its neighbours too, so only the worst of each run is split, or the nearest that can be.
        padded = np.pad(peak, 1)
        bad = np.flatnonzero((peak > limit) & (peak >= padded[:-2]) & (peak >= padded[2:]))
        which = np.unique(splittable[np.round(np.interp(bad, splittable, np.arange(len(splittable)))).astype(int)])
        at = (first[which] + last[which]) // 2
        knots = np.sort(np.append(knots, (x[at - 1] + x[at]) / 2))
        worst = errors(knots)
    return None
