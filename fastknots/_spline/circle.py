"""Places on a circle."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats

# A knot on a period's seam lies this share of the period beside it.
SEAM = 1e-11


def around(knots: Floats, period: float) -> Floats:
    """Knots anywhere on the circle, in order and strictly between 0 and the period."""
    return np.sort(np.clip(knots % period, SEAM * period, (1 - SEAM) * period))
