"""Knots under limits. They are searched without them, and then moved with them."""

from contextlib import suppress

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.model import Model
from .._search.exact import polished
from .._search.room import reach_of
from .._solve.limited import Contradiction, limited
from .._solve.solver import solve
from .._solve.system import System
from .selector import Job

# Beyond this many knots, each matters too little to be worth moving.
MOVED = 16
# Moving ends when a step saves less than this share of one row's variance.
WORTHWHILE = 0.5


def within_limits(job: Job, knots: Floats, min_points: int) -> Floats:
    rows, model = job.summary.rows, job.model
    if not (model.limited and 0 < len(knots) <= MOVED) or rows.y.ndim > 1:
        return knots
    reach = reach_of(rows, min_points, model.limits.min_width)[0]
    with suppress(Contradiction):  # The caller adds knots, or says so.
        model = model.at(solve(rows, model, knots).lam)
        if model.space.period or binds(rows, model, knots):
            return polished(rows, model, knots, reach, job.crew, 1 - WORTHWHILE / 2 / rows.n)
    return knots


def binds(rows: Rows, model: Model, knots: Floats) -> bool:
    system = System(rows, model.space, knots)
    trial = system.unguarded()
    return limited(system, trial, model).edf < trial.edf


def with_room(rows: Rows, model: Model, knots: Floats) -> Floats:
    """Points to pass through may need knots of their own. With `degree` at each, straight lines can join them."""
    low, high = model.space.ends(rows.ends)
    places = np.unique([x for x, _ in model.limits.through if low < x < high])
    for repeats in range(model.degree + 1 if model.limits.through else 0):
        more = np.sort(np.append(knots[~np.isin(knots, places)] if repeats else knots, np.repeat(places, repeats)))
        with suppress(Contradiction):
            solve(rows, model.plain, more)
            return more
    return knots
