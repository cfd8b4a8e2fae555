"""A cycle as the search sees it: unrolled into an open curve."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.term import Term
from .._spline.circle import around
from .._spline.space import Space
from .job import Job

# The unrolled cycle repeats this share of itself at each end. More hides the ends better, and takes longer.
OVERLAP = 0.25
# A period's worth of its knots is taken from these shares of a period past the seam.
WINDOWS = (-0.1, 0.0, 0.1)
# Even sets of these sizes are tried too. A plain wave needs no more.
EVEN_SETS = (4, 6)


def seam_of(rows: Rows) -> float:
    """A row that the data itself marks, so that the place of x's zero changes nothing."""
    return float(rows.x[np.argmin(rows.y)])


def unrolled(rows: Rows, period: float, start: float, overlap: float = OVERLAP) -> Rows:
    """The rows from `start` to a period later, and that share of a period beyond each."""
    tiled = Rows(*(np.tile(column, 4) for column in rows))
    x = tiled.x + period * np.repeat(np.arange(-1, 3), len(rows.x))
    return tiled._replace(x=x).take((x >= start - overlap * period) & (x < start + (1 + overlap) * period))


def opened(job: Job, start: float, overlap: float = OVERLAP) -> Job:
    """The same job on an open range."""
    space, period = job.term.space, job.term.space.period or 0.0
    rows, fixed = (
        unrolled(job.rows, period, start, overlap),
        np.add.outer(period * np.arange(-1, 3), space.fixed).ravel(),
    )
    fixed = fixed[(fixed > rows.x[0]) & (fixed < rows.x[-1])]
    line = Space(min(space.degree, len(rows.x) - 1), fixed=tuple(fixed.tolist()), jumps=space.jumps)
    return Job(rows, Term(line), job.pool, job.rng)


def even_knots(rows: Rows, period: float, count: int) -> Floats:
    return around(seam_of(rows) + period * np.arange(count) / count, period)


def rolled_up(rows: Rows, period: float, knots: Floats) -> list[Floats]:
    """Sets on the circle: a period's worth of unrolled knots, with and without one at the cut, and even ones."""
    seam = seam_of(rows)
    starts = [seam + share * period for share in WINDOWS]
    sets = {tuple(around(knots[(knots >= start) & (knots < start + period)], period)) for start in starts}
    sets |= {tuple(around(np.append(inner, seam), period)) for inner in sets}
    sets |= {tuple(even_knots(rows, period, count)) for count in EVEN_SETS if count < len(rows.x)}
    return [np.array(knots) for knots in sorted(sets)]
