"""Shapes, as signs of the coefficients' differences. A spline is monotone or convex if its coefficients are."""

import numpy as np

from ..._base.arrays import Floats
from ..._spline.curve import Basis
from ..._spline.penalties import steps

SHAPES = ("increasing", "decreasing", "convex", "concave", "unimodal", "flat_left", "flat_right")
OPPOSITES = (("increasing", "decreasing"), ("convex", "concave"))


def signs(shapes: tuple[str, ...], basis: Basis, peak: int, trough: int) -> tuple[list[Floats], list[Floats]]:
    """Rows that must not be negative, and rows that must be zero.

    A unimodal curve rises from the coefficient `trough` to `peak`, on a circle perhaps across the seam, and then falls.
    """
    p, rises, positive, zero = basis.degree, steps(basis).dense(basis.size), [], []
    for shape in shapes:
        if shape in ("increasing", "decreasing"):
            positive.append(rises if shape == "increasing" else -rises)
        elif shape == "unimodal":
            order = np.arange(len(rises))
            is_rising = (order >= trough) ^ (order >= peak) ^ (trough > peak)
            positive.append(rises * np.where(is_rising, 1.0, -1.0)[:, None])
        elif shape in ("flat_left", "flat_right"):
            zero.append(rises[:p] if shape == "flat_left" else rises[len(rises) - p :])
        else:  # A jump is neither convex nor concave.
            widths = basis.t[p + 1 : p + basis.size] - basis.t[1 : basis.size]
            slopes = np.diff(rises[widths > 0] / widths[widths > 0, None], axis=0)
            positive.append(slopes if shape == "convex" else -slopes)
            zero.append(rises[widths == 0])
    return positive, zero
