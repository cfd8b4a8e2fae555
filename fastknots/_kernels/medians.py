"""A running median over a short window."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .compiler import brief, greater, lesser


@brief
def running_median(values: Floats, window: int) -> Floats:
    """The values are mirrored at their ends. The window is made odd, and no longer than they are."""
    last = len(values) - 1
    half = lesser(window, last) // 2
    out, ordered = np.empty(last + 1), np.empty(2 * half + 1)
    for i in range(len(ordered)):
        ordered[i] = np.inf
    for i in range(-2 * half, last + 1):
        old = values[abs(i - half - 1)] if i > 0 else np.inf
        new = values[last - abs(last - abs(i + half))]
        below = -np.inf
        for k in range(len(ordered)):  # The old value goes and the new one comes, with no branch to mispredict.
            kept = ordered[k] if ordered[k] < old else ordered[k + 1] if k < 2 * half else np.inf
            ordered[k], below = greater(below, lesser(kept, new)), kept
        if i >= 0:
            out[i] = ordered[half]
    return out
