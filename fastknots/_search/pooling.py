"""Fewer rows for the search of a free count. Where a stiff spline follows the data, neighbours can be one row."""

from __future__ import annotations

from .._data.rows import Rows, runs_of
from .._kernels.runs import patterned
from .._noise.correlation import Autoregression
from .._solve.system import System
from .._spline.space import Space

# Rows are pooled into about this many runs, of at most that many each. More and shorter ones follow finer features.
RUNS, LONGEST_RUN = 160, 16
# Runs for each knot of the stiff spline.
RUNS_PER_KNOT = 3
# A run stays as it is if its residuals are this many standard deviations more alike than noise would be.
PATTERN_SDS = 3.5


def pooled(rows: Rows, space: Space) -> Rows:
    """Rows on which any smooth curve has nearly the RSS that it has on these. Breaks need the rows themselves."""
    m = len(rows.x)
    if m < 2 * RUNS or space.has_breaks or space.fixed or space.period or rows.y.ndim > 1:
        return rows
    starts = runs_of(rows.x, max(RUNS, m // LONGEST_RUN))
    system = System(rows, Space(3), rows.x[starts[RUNS_PER_KNOT:-RUNS_PER_KNOT:RUNS_PER_KNOT]])
    c = system.trial(*[system.faint()] * system.singular).c
    z = system.residuals(c)[:, 0]
    stays = patterned(z, starts, rows.floor() / m, PATTERN_SDS)
    if Autoregression.of(z[~stays]).pays:  # The pattern is faint, but it is everywhere.
        return rows
    stays[starts] = True
    return rows.pooled(stays.nonzero()[0], system.curve(c))
