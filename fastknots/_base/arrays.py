"""Array types."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def writable(values: Floats) -> Floats:
    """As kernels take arrays. Any other layout would compile them again."""
    return values if values.flags.carray and values.dtype == float else np.array(values, float, order="C")
