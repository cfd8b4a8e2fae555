"""Keeps a freely chosen curve from swinging between two rows, or from bending to reach far ones."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.model import Model
from .._search.restarts import FEW_KNOTS
from .._solve.gaps import bridge, is_exact, likely_gaps, swinging
from .._solve.solver import solve
from .._solve.system import Solution
from .selector import Selection

# In units of the noise variance: the RSS that a knot must save to stay, and to stay though it causes a swing.
CHARGE, SWING_CHARGE = 8.0, 24.0
# A gap this many times as wide as all narrower ones together cuts the data in two.
FAR = 2.0
# A part with fewer distinct x than this gets no knots of its own.
FEWEST_ROWS = 12


def parted(rows: Rows, degree: int) -> tuple[Floats, list[Rows]]:
    """The far gaps, as (gaps, 2) ends, and those of the parts between them that are large enough for knots."""
    widths = np.diff(rows.x)
    ordered = np.sort(widths)
    far = ordered[FEWEST_ROWS:][ordered[FEWEST_ROWS:] > FAR * np.cumsum(ordered)[FEWEST_ROWS - 1 : -1]]
    cuts = np.flatnonzero(widths >= far.min(initial=np.inf)) + 1
    parts = [rows.take(slice(a, b)) for a, b in pairwise([0, *cuts, len(rows.x)]) if b - a >= FEWEST_ROWS + degree]
    if not (degree and len(cuts) <= FEWEST_ROWS and parts):
        return np.empty((0, 2)), [rows]
    return np.column_stack([rows.x[cuts - 1], rows.x[cuts]]), parts


def in_parts(rows: Rows, probe: Rows, model: Model, choose: Callable[[Rows, Rows], Selection]) -> Selection:
    """Choose the knots on each side of every far gap apart. The figures are those of the largest part."""
    degree = model.degree
    gaps, parts = parted(rows, degree)
    if not len(gaps):
        return choose(rows, probe)
    choices = []
    for part in sorted(parts, key=lambda part: -len(part.x)):
        within = (probe.x >= part.x[0]) & (probe.x <= part.x[-1])
        choices.append(choose(part, probe.take(within) if within.any() else part))
    knots = np.sort(np.concatenate([choice.knots for choice in choices]))
    for gap in gaps:
        knots = bridge(rows, knots, degree, gap)
    for gap in gaps:  # A bridge stays only where the curve can't cross unaided.
        fewer = knots[(knots <= gap[0]) | (knots > gap[1])]
        now, then = (solve(rows, model, some) for some in (knots, fewer))
        calm = (
            then.rss - now.rss < CHARGE * now.rss / max(rows.n - now.edf, 1.0)
            and not swinging(rows, then.curve, gaps).any()
        )
        knots = fewer if calm or is_exact(rows, then) else knots
    return choices[0]._replace(knots=knots)


def bridged(rows: Rows, knots: Floats, model: Model) -> Floats:
    """Drop a weak knot that causes a swing. Failing that, add knots that let the solver bridge the gap."""

    degree = model.degree

    def solved(trial: Floats) -> Solution:
        return solve(rows, model, trial)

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
