"""The step that readings are rounded to, or that counts come in."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats

# Values that are looked at. A lattice that holds so many holds nearly all.
SAMPLED = 400
# A finer step than this share of the range is no rounding, and a value lies on a lattice within that share of a step.
FINEST, ON_LATTICE = 1e-7, 1e-3


def rounding_step(values: Floats) -> float:
    """The greatest step that divides all differences, by Euclid's algorithm, or 0."""
    gaps = np.diff(np.sort(values[:: len(values) // SAMPLED + 1]))
    finest = FINEST * gaps.sum()
    left, step = gaps[gaps > ON_LATTICE * finest], 0.0
    while len(left):
        step, before = float(left.min()), step
        if step < finest:
            return 0.0
        left = np.append(left, before)
        left = np.abs(left - np.round(left / step) * step)
        left = left[left > ON_LATTICE * step]
    return step if np.abs(gaps / (step or 1.0) - np.round(gaps / (step or 1.0))).max(initial=0.0) < 0.1 else 0.0
