"""Mends a freely chosen set of knots where its curve swings between two rows."""

import numpy as np

from .._curve import Basis
from .._gaps import bridge, is_exact, least_squares, likely_gaps, swinging
from .._kernels.options import Floats
from .._solve import Solution
from .._summary.rows import Rows
from .search import FEW_KNOTS

# In units of the noise variance: the RSS that a knot must save to stay, and to stay though it causes a swing.
CHARGE, SWING_CHARGE = 8.0, 24.0


def bridged(rows: Rows, knots: Floats, degree: int) -> Floats:
    """Drop a weak knot that causes a swing. Failing that, add knots that let the solver bridge the gap."""

    def solved(trial: Floats) -> Solution:
        return least_squares(rows, Basis.on(trial, rows.ends, degree))

    def without_nearest(trial: Floats, gap: Floats) -> list[tuple[Floats, Solution]]:
        """The sets that lack the nearest knot on either side of the gap, the best first."""
        sides = np.searchsorted(trial, gap, side="right") - [1, 0]
        sets = [np.delete(trial, j) for j in sides if 0 <= j < len(trial) <= FEW_KNOTS]
        return sorted(((fewer, solved(fewer)) for fewer in sets), key=lambda pair: pair[1].rss)

    def swings(solution: Solution, gap: Floats) -> bool:
        return bool(swinging(rows, solution.curve, gap[None])[0])

    def mended(knots: Floats, now: Solution, gap: Floats) -> Floats:
        noise = now.rss / max(rows.n - now.edf, 1.0)
        for fewer, solution in without_nearest(knots, gap):
            if solution.rss - now.rss < SWING_CHARGE * noise and not swings(solution, gap):
                return fewer
        knots = bridge(rows, knots, degree, gap)
        while options := without_nearest(knots, gap):  # Some knots served only to cross the gap.
            now = solved(knots)
            if options[0][1].rss - now.rss >= (SWING_CHARGE if swings(now, gap) else CHARGE) * noise:
                break
            knots = options[0][0]
        return knots

    for _ in range(12 if degree else 0):
        solution, gaps = solved(knots), likely_gaps(rows, knots)
        gaps = gaps[swinging(rows, solution.curve, gaps)]
        if not len(gaps) or is_exact(rows, solution):
            break
        for gap in gaps if len(knots) > FEW_KNOTS else gaps[[np.argmax(np.diff(gaps))]]:
            knots = mended(knots, solution, gap)
    return knots
