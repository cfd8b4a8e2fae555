"""The splines that a fit chooses among, once its knots are known."""

from typing import NamedTuple

from .._base.arrays import Floats
from .curve import Basis


class Space(NamedTuple):
    degree: int

    def basis(self, knots: Floats, ends: tuple[float, float]) -> Basis:
        return Basis.on(knots, ends, self.degree)

    def size(self, count: int) -> int:
        """The free coefficients, with that many knots."""
        return count + self.degree + 1
