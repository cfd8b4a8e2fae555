"""Penalised splines on knots that are even on some scale. They have an opinion where rows are few."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import long_run
from .._solve.lam import powers
from .._solve.noise import Memory
from .._solve.system import System
from .._spline.penalties import bends
from .._spline.scales import Scale
from .._spline.space import Space

# Knots at first, and the factor by which they grow while the curve uses more than that share of them.
KNOTS, GROWTH, USED = 20, 3, 0.45
# The most knots. There is one for each row at most, or two for each of up to that many, which may be nearly exact.
MOST, FEW_ROWS = 1500, 30
# The scan for lam: its margin and its step, in decades.
MARGIN, STEP = 6.0, 0.4
# A scale is tried only if it moves some knot by this share of the rows, beside the scales before it.
DISTINCT = 0.06
# Ranks are a scale only for up to this many rows. Beyond, their jitter outweighs what they follow.
FEW_RANKS = 50

Spacing = Callable[[Floats], Floats]


def spacings(rows: Rows) -> list[Spacing]:
    """Maps from shares of the range to x: on the logarithm that is nearest to even, on x itself, and on ranks."""
    x, ranks = rows.x, np.linspace(0, 1, len(rows.x))
    maps: list[Spacing] = [partial(Scale.evening(x).at, ends=rows.ends), lambda u: x[0] + u * (x[-1] - x[0])]
    if len(x) <= FEW_RANKS:
        maps.append(lambda u: np.interp(u, ranks, x))
    places = [np.interp(spacing(np.linspace(0, 1, KNOTS)), x, ranks) for spacing in maps]
    return [m for i, m in enumerate(maps) if all(np.abs(places[i] - other).max() > DISTINCT for other in places[:i])]


def stiff(rows: Rows, space: Space, spacing: Spacing, correlation: float) -> tuple[System, float]:
    """The system on enough knots, and the lam of its bends by restricted likelihood."""
    count, most = KNOTS, min(MOST, max(len(rows.x), 2 * min(len(rows.x), FEW_ROWS) - 3, KNOTS))
    while True:
        knots = np.unique(spacing(np.linspace(0, 1, count + 2)[1:-1]))
        system = System(rows, space, knots[(knots > rows.x[0]) & (knots < rows.x[-1])])
        lam, edf = _likeliest(system, correlation)
        if count >= most:
            return system, lam
        if edf < USED * min(count, len(rows.x)):
            residuals = system.residuals(system.trial(bends(system.basis).times(np.sqrt(lam))).c)
            ample = count > len(rows.x) / 2 or KNOTS < edf < count / GROWTH  # More would show nothing new.
            if correlation or ample or Memory.of(rows, residuals, 0.0).gain <= 0:
                return system, lam
        count = min(count * GROWTH, most)


def _likeliest(system: System, correlation: float) -> tuple[float, float]:
    rows, penalty = system.rows, bends(system.basis)
    grid = powers(system, penalty, MARGIN, STEP)
    ladder = system.ladder(penalty, 10.0**grid)
    total = np.maximum(system.least_rss + ladder.excess + 10.0**grid * ladder.roughness, rows.floor(rows.total()))
    free = max(rows.n / long_run(correlation) - 2, 1.0)
    best = np.argmin(free * np.log(total) + ladder.logdet - len(penalty.first) * np.log(10.0) * grid)
    return float(10.0 ** grid[best]), float(ladder.edf[best])
