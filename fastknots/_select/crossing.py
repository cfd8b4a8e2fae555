"""Where a curve would swing between two rows, it crosses straight, on coincident knots."""

import numpy as np

from .._base.arrays import Floats, Ints
from .._data.rows import Rows
from .._model.model import Model
from .._solve.limited import limited
from .._solve.solver import is_exact
from .._solve.swings import CALM, excursion, swings
from .._solve.system import Solution, System
from .limited import with_room
from .selector import Selection

# Straightening one gap moves the curve beside it, so it is checked again up to this many times.
ROUNDS = 6


def calmed(rows: Rows, model: Model, knots: Floats) -> Selection:
    """The knots, with a straight crossing of each gap where the curve swings by more than noise explains."""
    gaps = np.empty(0, np.int64)
    for _ in range(ROUNDS):
        system = System(rows, model.space, with_room(rows, model, crossing(rows, knots, model.degree, gaps)))
        trial = limited(system, system.unguarded(), model)
        solution = Solution(system.curve(trial.c), system.rss(trial.c), trial.edf, model)
        if is_exact(rows, solution) and excursion(rows, solution.curve, CALM) <= CALM:
            break
        more = np.setdiff1d(swings(rows, solution.curve, solution.variance(rows)), gaps)
        if not len(more) or model.limits.min_width:
            break
        gaps = np.union1d(gaps, more)
    return Selection(
        with_room(rows, model, crossing(rows, knots, model.degree, gaps)), model, searched=knots, crossed=gaps
    )


def crossing(rows: Rows, knots: Floats, degree: int, gaps: Ints) -> Floats:
    """`degree` knots on the rows at a gap's ends leave only its ends tied to the rest. `solve` then joins them.

    gaps: the row before each.
    """
    if not len(gaps):
        return knots
    x, row = rows.x, np.searchsorted(rows.x, knots)
    ends = x[np.setdiff1d(np.union1d(gaps, gaps + 1), [0, len(x) - 1])]
    kept = knots[~np.isin(row - 1, gaps) & ~np.isin(knots, ends)]
    return np.sort(np.append(kept, np.repeat(ends, degree)))
