"""The design of a joint model: each term's basis at its column, and the cross-products of those."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.cached import cached_property
from .._data.predictor import Predictor
from .._kernels import gram
from .._kernels.gram import STRIP
from .._spline.curve import Basis
from .._spline.penalties import Band

# Rows times strips of the design that are laid out at once.
BLOCK = 1 << 17


class Columns:
    """The first is the intercept's, and `parts` has each basis's."""

    def __init__(self, predictors: list[Predictor], bases: list[Basis], n: int) -> None:
        self.predictors, self.bases, self.n = predictors, bases, n
        ends = np.cumsum([1] + [basis.size for basis in bases]).tolist()
        self.parts, self.size = [slice(a, b) for a, b in pairwise(ends)], ends[-1]
        self._last: tuple[Floats, Floats] | None = None

    @cached_property
    def _bands(self) -> list[Band]:
        """At the distinct x."""
        return [Band(*basis.rows(predictor.x)) for predictor, basis in zip(self.predictors, self.bases)]

    def times(self, c: Floats) -> Floats:
        return sum((self.values(j, c) for j in range(len(self.parts))), np.full(self.n, c[0]))

    def values(self, j: int, c: Floats) -> Floats:
        return self.predictors[j].spread_out(self._bands[j].applied(c[self.parts[j]]))

    def sums(self, values: Floats) -> Floats:
        """Xᵀ times a value for each observation."""
        each = zip(self._bands, self.predictors, self.bases)
        return np.concatenate([[values.sum()], *(band.sums(one.sums(values), basis.size) for band, one, basis in each)])

    def gram(self, w: Floats) -> Floats:
        """XᵀWX. The last is kept, since least squares asks for it again."""
        if self._last is None or self._last[0] is not w:
            upper = np.zeros((self.size + STRIP, self.size + STRIP))
            for rows, first, values in self._strips():
                gram.accumulate(first, values, w[rows], upper)
            upper = np.triu(upper[: self.size, : self.size])
            upper[0] = self.sums(w)
            self._last = w, upper + np.triu(upper, 1).T
        return self._last[1]

    def own_gram(self, j: int, w: Floats) -> Floats:
        """One basis's block of XᵀWX."""
        if self._last is not None and self._last[0] is w:
            return self._last[1][self.parts[j], self.parts[j]]
        distinct = Predictor(self.predictors[j].x, self.predictors[j].exact)
        alone = Columns([distinct], [self.bases[j]], len(distinct.x))
        alone._bands = [self._bands[j]]
        return alone.gram(self.predictors[j].sums(w))[1:, 1:]

    def sparse(self) -> Any:
        from scipy import sparse

        blocks = [
            band.sparse(basis.size)[one.spread_out(np.arange(len(one.x)))]
            for band, one, basis in zip(self._bands, self.predictors, self.bases)
        ]
        return sparse.hstack([sparse.csr_array(np.ones((self.n, 1))), *blocks], format="csr")

    def _strips(self) -> Iterator[tuple[slice, Ints, Floats]]:
        strips = [(j, at) for j, basis in enumerate(self.bases) for at in range(0, basis.degree + 1, STRIP)]
        for start in range(0, self.n if strips else 0, step := max(BLOCK // max(len(strips), 1), 1)):
            rows = slice(start, min(start + step, self.n))
            first, values = (
                np.empty((len(strips), rows.stop - start), np.int64),
                np.zeros((len(strips), rows.stop - start, STRIP)),
            )
            for i, (j, at) in enumerate(strips):
                index, band = self.predictors[j].index, self._bands[j]
                own = Band(band.values[rows], band.first[rows]) if index is None else band.take(index[rows])
                first[i], strip = own.first + (self.parts[j].start + at), own.values[:, at : at + STRIP]
                values[i, :, : strip.shape[1]] = strip
            yield rows, first, values
