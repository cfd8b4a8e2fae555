"""The splines that a fit chooses among, once its knots are known."""

from typing import NamedTuple

from .._base.arrays import Floats
from .curve import Basis
from .penalties import Band, straight_ends


class Space(NamedTuple):
    """natural: the second derivative vanishes at both ends."""

    degree: int
    natural: bool = False

    @property
    def straightened(self) -> bool:
        """Below degree 2 the ends are straight anyway."""
        return self.natural and self.degree >= 2

    def basis(self, knots: Floats, ends: tuple[float, float]) -> Basis:
        return Basis.on(knots, ends, self.degree)

    def size(self, count: int) -> int:
        """The free coefficients, with that many knots."""
        return max(count + self.degree - 1, 2) if self.straightened else count + self.degree + 1

    def ties(self, basis: Basis) -> list[Band]:
        """Rows of length 1 that the coefficients must make zero."""
        return [straight_ends(basis)] if self.straightened else []
