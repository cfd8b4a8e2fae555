"""Mends a freely chosen set of knots where its curve swings between two rows."""

import numpy as np

from .._curve import Basis
from .._gaps import is_exact, least_squares, swinging
from .._kernels.options import Floats
from .._solve import Solution
from .._summary.rows import Rows
from .search import FEW_KNOTS

# In units of the noise variance: the RSS that a knot must save to stay, and to stay though it causes a swing.
CHARGE, SWING_CHARGE = 8.0, 24.0
# Besides the gaps around knots, this many of the widest are checked.
WIDEST = 32


def bridged(rows: Rows, knots: Floats, degree: int) -> Floats:
    """Drop a weak knot that causes a swing. Failing that, put `degree` knots just inside each end of the gap.

    Those free the two sides from each other, and the solver then draws a nearly straight bridge.
    """
    x, gaps = rows.x, np.diff(rows.x)
    always = np.append(np.argsort(gaps)[-WIDEST:] + 1, [1, len(x) - 1])

    def solved(trial: Floats) -> Solution:
        return least_squares(rows, Basis.on(trial, rows.ends, degree))

    def without_nearest(trial: Floats, i: int) -> list[tuple[Floats, Solution]]:
        """The sets that lack the nearest knot on either side of gap i, the best first."""
        sides = np.searchsorted(trial, x[i - 1 : i + 1], side="right") - [1, 0]
        sets = [np.delete(trial, j) for j in sides if 0 <= j < len(trial) <= FEW_KNOTS]
        return sorted(((fewer, solved(fewer)) for fewer in sets), key=lambda pair: pair[1].rss)

    def swings(solution: Solution, i: int) -> bool:
        return len(swinging(rows, solution.curve, np.array([i]))) > 0

    def mended(knots: Floats, now: Solution, i: int) -> Floats:
        noise = now.rss / max(rows.n - now.edf, 1.0)
        for fewer, solution in without_nearest(knots, i):
            if solution.rss - now.rss < SWING_CHARGE * noise and not swings(solution, i):
                return fewer
        step = min(gaps[i - 1] / 50, float(np.median(gaps))) / degree * np.arange(1, degree + 1)
        bridge = np.unique(np.append(x[i - 1] + step, x[i] - step))
        outside = (knots <= x[i - 1]) | (knots > x[i])
        knots = np.sort(np.append(knots[outside], bridge[(bridge > x[i - 1]) & (bridge < x[i])]))
        while options := without_nearest(knots, i):  # Some knots served only to cross the gap.
            now = solved(knots)
            if options[0][1].rss - now.rss >= (SWING_CHARGE if swings(now, i) else CHARGE) * noise:
                break
            knots = options[0][0]
        return knots

    for _ in range(12 if degree else 0):
        solution = solved(knots)
        near = np.clip(np.searchsorted(x, knots)[:, None] + [-1, 0, 1], 1, len(x) - 1)
        found = swinging(rows, solution.curve, np.union1d(always, near))
        if not len(found) or is_exact(rows, solution):
            break
        for i in found if len(knots) > FEW_KNOTS else found[[np.argmax(gaps[found - 1])]]:
            knots = mended(knots, solution, i)
    return knots
