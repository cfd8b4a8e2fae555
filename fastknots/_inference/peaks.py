"""How sure each extremum is."""

import numpy as np

from .._base.arrays import Floats
from .._spline.graph import Graph
from .posterior import Posterior

# Places between two neighbouring extrema at which each draw's own is looked for.
PLACES = 400


def peak_limits(
    known: Posterior, graph: Graph, x: Floats, is_maximum: np.ndarray, level: float
) -> tuple[Floats, Floats, np.ndarray]:
    """The limits of each one's place, and whether it stands out from both of its neighbours.

    Those were picked as the curve's furthest swings, so the level is shared among all the comparisons.
    """
    low, high = graph.curve.basis.ends
    outer = (x[-1] - (high - low), x[0] + (high - low)) if graph.periodic and len(x) else (low, high)
    around, limits, supported = np.concatenate([outer[:1], x, outer[1:]]), np.empty((2, len(x))), np.empty(len(x), bool)
    for i, sign in enumerate(np.where(is_maximum, 1.0, -1.0)):
        grid = np.append(np.linspace(around[i], x[i], PLACES, endpoint=False), np.linspace(x[i], around[i + 2], PLACES))
        own, draws = sign * graph.linked(grid), sign * known.values(graph.folded(grid))
        limits[:, i] = np.clip(known.limits(x[i], grid[draws.argmax(axis=0)], level), grid[0], grid[-1])
        heights = own[PLACES] - own[[0, -1]]
        errors = np.sqrt(((draws[PLACES] - draws[[0, -1]] - heights[:, None]) ** 2).mean(axis=1))
        supported[i] = (heights > known.student(1 - (1 - level) / len(x)) * errors).all()
    return limits[0], limits[1], supported
