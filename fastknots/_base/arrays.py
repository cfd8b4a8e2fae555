"""Array types, and two small helpers."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def median(values: Floats) -> float:
    """Of values with no NaN, in a fifth of NumPy's time where they are few."""
    middle = (len(values) - 1) // 2, len(values) // 2
    ordered = np.partition(values, middle)
    return float(ordered[middle[0]] + ordered[middle[1]]) / 2


def writable(values: Floats) -> Floats:
    """As kernels take arrays. Any other layout would compile them again."""
    return values if values.flags.carray and values.dtype == float else np.array(values, float, order="C")
