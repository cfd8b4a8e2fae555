"""The lattice that rounded values lie on."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .compiler import brief, greater, lesser

# A finer step than this share of the range is no rounding, and a value lies on a lattice within that share of a step.
FINEST, ON_LATTICE = 1e-7, 1e-3
# Rounding errors grow with each remainder, so at last the gaps themselves must lie within this share of a step.
CONFIRMED = 0.1


@brief
def common_step(values: Floats) -> float:
    """The greatest step that divides all gaps between the sorted values, by Euclid's algorithm, or 0."""
    finest, left = FINEST * (values[-1] - values[0]), np.empty(len(values))
    step, least = 0.0, np.inf
    for i in range(len(values)):
        left[i] = values[i] - values[greater(i - 1, 0)]
        left[i] = left[i] if left[i] > ON_LATTICE * finest else 0.0
        least = lesser(least, left[i]) if left[i] else least
    while least < np.inf:
        if least < finest:
            return 0.0
        before, step, least = step, least, np.inf
        for i in range(len(values)):
            value = before if left[i] == step else left[i]  # The step that was before takes the place of this one.
            value = abs(value - np.rint(value / step) * step)
            left[i] = value if value > ON_LATTICE * step else 0.0
            least = lesser(least, left[i]) if left[i] else least
    for i in range(1, len(values) if step else 0):
        steps = (values[i] - values[i - 1]) / step
        if abs(steps - np.rint(steps)) >= CONFIRMED:
            return 0.0
    return step
