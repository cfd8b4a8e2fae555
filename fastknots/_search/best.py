"""The best places for a given number of knots, by the search that was asked for and under the model's penalty."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from .._base.arrays import Floats
from .._model.criteria import GCV
from .._solve.solver import solve
from .exact import finished
from .golden import by_golden_section
from .optimiser import CLOSE, Optimiser
from .restarts import Unsolvable, by_restarts
from .settings import FEW_KNOTS, Search
from .shelf import KnotSet

# The most turns that knots and lam take in a row, and the gain in GCV that keeps them going.
TURNS, GAIN = 8, 1e-6
# Restarts at a lam that is only being tried, and the factor between such lams.
TRIAL_RESTARTS, APART = 4, 30.0
# Under the heaviest smoothing a score keeps no digits. The search then tries up to this many lighter lams.
LIGHTENINGS = 12
# Restarts where coarser cells have already given a good set.
WARM_RESTARTS = 2


def best_set(optimiser: Optimiser, count: int, search: Search, starts: Sequence[Floats] = ()) -> KnotSet:
    """At the objective's own lam. Each of `starts` takes the place of one restart's own start."""
    method = by_golden_section if search.method == "golden" else by_restarts
    return method(optimiser.objective, count, search.settings, optimiser.pool, optimiser.rng, starts)


def best_knots(optimiser: Optimiser, count: int, search: Search, start: Floats | None = None) -> Floats:
    """In x's own units, as is `start`."""
    objective = optimiser.objective
    if count and objective.formula.penalty and objective.term.penalty and objective.term.penalty.lam is None:
        return objective.outward(_with_lam(optimiser, count, search).knots)
    starts = [] if start is None else [objective.inward(start)] * WARM_RESTARTS
    if starts and objective.score(starts[0]) < np.inf:
        search = search.with_restarts(WARM_RESTARTS)
    return finished(objective, best_set(optimiser, count, search, starts), optimiser.pool)


def tuned(optimiser: Optimiser, knots: Floats) -> tuple[KnotSet, float]:
    """Sets the objective's lam to the best for these knots, and scores them there. Sets are scored by GCV."""
    objective, outer = optimiser.objective, optimiser.objective.outward(knots)
    if objective.formula.penalty == "jump" and (np.diff(outer) == 0).any():
        return KnotSet(np.inf, knots), 0.0
    lam = solve(objective.rows, objective.term.tuned_by(GCV), outer).lam or 0.0
    for lighter in lam / APART ** np.arange(LIGHTENINGS):
        objective.set_lam(lighter)
        if (found := optimiser.scored(knots)).score < np.inf:
            break
    return found, float(lighter)


def refined(optimiser: Optimiser, knots: Floats) -> Floats:
    """Least-squares knots, moved to the nearest best place under the penalty. Both are in x's own units."""
    objective, start = optimiser.objective, optimiser.objective.inward(knots)
    if not (objective.formula.penalty and objective.term.penalty):
        return knots
    found = tuned(optimiser, start)[0] if objective.term.penalty.lam is None else optimiser.scored(start)
    if not found.score < np.inf:
        found = optimiser.even(len(knots))
    return objective.outward(optimiser.descend(found, CLOSE).knots)


def _with_lam(optimiser: Optimiser, count: int, search: Search) -> KnotSet:
    """Knots and lam take turns."""

    def settled(lam: float, restarts: int | None, *starts: Floats) -> tuple[KnotSet, float]:
        optimiser.objective.set_lam(lam)
        found, lam = tuned(optimiser, best_set(optimiser, count, search.with_restarts(restarts), starts).knots)
        for _ in range(TURNS):
            moved, new_lam = tuned(optimiser, optimiser.descend(found).knots)
            if not moved.score < found.score * (1 - GAIN):
                break
            found, lam = moved, new_lam
        return found, lam

    # GCV has a basin at light smoothing with knots near the least-squares ones, and others at heavier.
    start = optimiser.even(count).knots
    even = tuned(optimiser, start)[1]
    results = [settled(even, TRIAL_RESTARTS, start)]
    if count <= FEW_KNOTS:
        for lam in (0.0, even / APART, even * APART):
            with suppress(Unsolvable):  # No set can be scored at that lam.
                results.append(settled(lam, None if lam == 0 else TRIAL_RESTARTS))
        found, lam = min(results, key=lambda result: result[0].score)
        results.append(settled(lam, None, found.knots))
    return min(results, key=lambda result: result[0].score)[0]
