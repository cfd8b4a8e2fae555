"""The step that readings are rounded to, or that counts come in."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, median, writable
from .._kernels.lattice import common_step

# Values that are looked at. A lattice that holds so many holds nearly all.
SAMPLED = 400
# y has an atom, such as the zeros among costs, if over this share of neighbours are equal.
ATOM_TIES = 0.3
# The step off it is taken as this share of the usual one between neighbours that differ.
ATOM_STEP = 0.5


def rounding_step(values: Floats) -> float:
    """The greatest step that divides all differences, or 0."""
    return common_step(np.sort(writable(values[:: len(values) // SAMPLED + 1])))


def step_off_an_atom(values: Floats) -> float:
    """What stands for that step where most values are one and the same, which leaves no robust scale. Else 0."""
    steps = np.abs(np.diff(values))
    moves = steps[steps > 0]
    return ATOM_STEP * median(moves) if 0 < len(moves) < (1 - ATOM_TIES) * len(steps) else 0.0
