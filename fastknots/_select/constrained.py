"""Knots under constraints or on a circle. They are searched without those, and then moved with them."""

from __future__ import annotations

from contextlib import suppress

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.term import Term
from .._search.exact import polished
from .._search.room import reach_of
from .._solve.constrained import Infeasible, constrained
from .._solve.solver import unguarded
from .._solve.system import System
from .job import Job

# Beyond this many knots, each matters too little to be worth moving.
MAX_MOVED = 16
# Where constraints bind, counts this near to the best without them are solved with them.
NEARBY = 2
# Moving ends when a step saves less than this share of one row's variance.
MIN_GAIN = 0.5


def within_constraints(job: Job, knots: Floats, min_points: int) -> Floats:
    rows, term = job.rows, job.term
    if not 0 < len(knots) <= MAX_MOVED or rows.y.ndim > 1:
        return knots
    with suppress(Infeasible):  # The caller adds knots, or says so.
        if term.space.period or binds(rows, term, knots):
            term = unguarded(System(rows, term.space, knots), term).term
            reach = reach_of(rows, min_points, term.constraints.min_width)[0]
            return polished(rows, term, knots, reach, job.pool, 1 - MIN_GAIN / 2 / rows.n)
    return knots


def binds(rows: Rows, term: Term, knots: Floats) -> bool:
    if not term.constraints.names:
        return False
    system = System(rows, term.space, knots)
    trial = system.trial(system.faint())
    try:
        return constrained(system, trial, term.constraints).edf < trial.edf
    except Infeasible:
        return True
