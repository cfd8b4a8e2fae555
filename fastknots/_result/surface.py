"""The term of a pair of numbers, or of a pair of factors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._data.axis import Axis
from .._data.columns import read_labels
from .._data.levels import codes_among
from .._spline.tensor import Tensor

# A feature's axis, or a factor's levels.
Side = Axis | list[Any]


class Surface:
    """What a pair of features adds to its two main effects, on the scale of the model's link.

    It has a mean of zero along each feature, and is constant beyond the data.

    Attributes
    ----------
    edf : float
        Its effective degrees of freedom.
    """

    def __init__(self, tensor: Tensor, c: Floats, sides: tuple[Side, Side], edf: float) -> None:
        self._tensor, self._c, self._sides, self.edf = tensor, c, sides, edf

    @property
    def knots(self) -> tuple[np.ndarray, ...]:
        """The interior knots along each of the two features. A factor has none."""
        each = zip(self._sides, self._tensor)
        return tuple(side.shown(basis.knots.copy()) if isinstance(side, Axis) else np.empty(0) for side, basis in each)

    def __call__(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """Evaluate the surface.

        Parameters
        ----------
        first, second : array_like
            Values of the pair's two features, in its order. They are broadcast against each other.

        Returns
        -------
        ndarray
            The term at each pair of values, with NaN where one is missing.
        """
        a, b = np.broadcast_arrays(*map(_numbers, self._sides, (first, second)))
        return np.where(np.isnan(a + b), np.nan, (self._design(a.ravel(), b.ravel()) @ self._c).reshape(a.shape))[()]

    def __repr__(self) -> str:
        return f"<Surface: {self._tensor.left.size} by {self._tensor.right.size} coefficients, edf={self.edf:.3g}>"

    def _design(self, *numbers: np.ndarray) -> Any:
        """From each feature's numbers, or its codes. A missing value or an unseen level has a row of zeros."""
        first, second = (
            side.folded(x) if isinstance(side, Axis) else np.where((x < 0) | (x >= len(side)), np.nan, x)
            for side, x in zip(self._sides, numbers)
        )
        return self._tensor.sparse(first, second)

    def _drawn(self, c: Floats) -> Surface:
        return Surface(self._tensor, c, self._sides, self.edf)


def _numbers(side: Side, values: Any) -> Floats:
    if isinstance(side, Axis):
        return side.numbers(values, "x")
    codes = codes_among(side, read_labels(np.ravel(np.asarray(values, object)), "x"), "The factor", False)
    return np.where(codes < 0, side.index(None) if None in side else np.nan, codes).reshape(np.shape(values))
