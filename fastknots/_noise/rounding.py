"""The step that readings are rounded to, or that counts come in."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, writable
from .._kernels.lattice import common_step

# Values that are looked at. A lattice that holds so many holds nearly all.
SAMPLED = 400


def rounding_step(values: Floats) -> float:
    """The greatest step that divides all differences, or 0."""
    return common_step(np.sort(writable(values[:: len(values) // SAMPLED + 1])))
