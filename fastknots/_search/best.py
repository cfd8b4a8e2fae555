"""The best places for a given number of knots, by the search that was asked for and under the model's penalty."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._base.arrays import Floats
from .._model.criteria import GCV
from .._solve.solver import solve
from .exact import finished
from .golden import by_golden_section
from .moves import CLOSE, Found, Mover
from .restarts import FEW_KNOTS, Unsolvable, by_restarts
from .settings import Search

# The most turns that knots and lam take in a row, and the gain in GCV that keeps them going.
TURNS, GAIN = 8, 1e-6
# Restarts at a lam that is only being tried, and the factor between such lams.
TRIAL_RESTARTS, APART = 4, 30.0
# Under the heaviest smoothing a score keeps no digits. The search then tries up to this many lighter lams.
LIGHTENINGS = 12
# Restarts where coarser cells have already given a good set.
WARM_RESTARTS = 2


def best_set(mover: Mover, count: int, search: Search, starts: Sequence[Floats] = ()) -> Found:
    """At the landscape's own lam. Each of `starts` takes the place of one restart's own start."""
    method = by_golden_section if search.method == "golden" else by_restarts
    return method(mover.land, count, search.settings, mover.crew, mover.rng, starts)


def best_knots(mover: Mover, count: int, search: Search, start: Floats | None = None) -> Floats:
    """In x's own units, as is `start`."""
    land = mover.land
    if count and land.formula.penalty and land.model.penalty and land.model.penalty.lam is None:
        return land.outward(_with_lam(mover, count, search).knots)
    starts = [] if start is None else [land.inward(start)] * WARM_RESTARTS
    if starts and land.score(starts[0]) < np.inf:
        search = search.with_restarts(WARM_RESTARTS)
    return finished(land, best_set(mover, count, search, starts), mover.crew)


def tuned(mover: Mover, knots: Floats) -> tuple[Found, float]:
    """Sets the landscape's lam to the best for these knots, and scores them there. Sets are scored by GCV."""
    land, outer = mover.land, mover.land.outward(knots)
    if land.formula.penalty == "jump" and (np.diff(outer) == 0).any():
        return Found(np.inf, knots), 0.0
    lam = solve(land.rows, land.model.tuned_by(GCV), outer).lam or 0.0
    for lighter in lam / APART ** np.arange(LIGHTENINGS):
        land.set_lam(lighter)
        if (found := mover.scored(knots)).score < np.inf:
            break
    return found, float(lighter)


def refined(mover: Mover, knots: Floats) -> Floats:
    """Least-squares knots, moved to the nearest best place under the penalty. Both are in x's own units."""
    land, start = mover.land, mover.land.inward(knots)
    if not (land.formula.penalty and land.model.penalty):
        return knots
    found = tuned(mover, start)[0] if land.model.penalty.lam is None else mover.scored(start)
    if not found.score < np.inf:
        found = mover.even(len(knots))
    return land.outward(mover.descend(found, CLOSE).knots)


def _with_lam(mover: Mover, count: int, search: Search) -> Found:
    """Knots and lam take turns."""

    def settled(lam: float, restarts: int | None, *starts: Floats) -> tuple[Found, float]:
        mover.land.set_lam(lam)
        found, lam = tuned(mover, best_set(mover, count, search.with_restarts(restarts), starts).knots)
        for _ in range(TURNS):
            moved, new_lam = tuned(mover, mover.descend(found).knots)
            if not moved.score < found.score * (1 - GAIN):
                break
            found, lam = moved, new_lam
        return found, lam

    # GCV has a basin at light smoothing with knots near the least-squares ones, and others at heavier.
    start = mover.even(count).knots
    even = tuned(mover, start)[1]
    results = [settled(even, TRIAL_RESTARTS, start)]
    if count <= FEW_KNOTS:
        for lam in (0.0, even / APART, even * APART):
            with suppress(Unsolvable):  # No set can be scored at that lam.
                results.append(settled(lam, None if lam == 0 else TRIAL_RESTARTS))
        found, lam = min(results, key=lambda result: result[0].score)
        results.append(settled(lam, None, found.knots))
    return min(results, key=lambda result: result[0].score)[0]
