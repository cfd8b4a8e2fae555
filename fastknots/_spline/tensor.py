"""The products of two bases, which carry a surface."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .curve import Basis
from .penalties import Band


class Tensor(NamedTuple):
    """The coefficient of the i-th B-spline of `left` and the j-th of `right` has the place i·`right.size` + j."""

    left: Basis
    right: Basis

    @property
    def size(self) -> int:
        return self.left.size * self.right.size

    def products(self, left: Band, right: Band) -> list[Band]:
        """From the rows of the two bases, bands that add up to the rows of their products."""
        return [
            Band(right.values * column[:, None], (left.first + i) * self.right.size + right.first)
            for i, column in enumerate(left.values.T)
        ]

    def sparse(self, first: Floats, second: Floats) -> Any:
        """The design. Beyond its ends a surface is constant, and at NaN it is zero."""
        bands = self.products(_held_rows(self.left, first), _held_rows(self.right, second))
        return sum(band.sparse(self.size) for band in bands)


def _held_rows(basis: Basis, x: Floats) -> Band:
    is_missing = np.isnan(x)
    values, first = basis.rows(np.where(is_missing, basis.ends[0], x).clip(*basis.ends))
    return Band(values * ~is_missing[:, None], first)
