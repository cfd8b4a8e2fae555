"""The design of a joint model: each term's basis at its columns, and the cross-products of those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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
from .._spline.tensor import Tensor

# Rows times strips of the design that are laid out at once.
BLOCK = 1 << 17


class OnColumn:
    """A basis at a column. Observations that the column lacks have rows of zeros."""

    def __init__(self, predictor: Predictor, basis: Basis) -> None:
        self.predictor, self.basis, self.size = predictor, basis, basis.size
        self.strip_count, self.present = basis.degree // STRIP + 1, predictor.present

    @cached_property
    def distinct(self) -> Band:
        """The rows at the distinct x."""
        return Band(*self.basis.rows(self.predictor.x))

    @cached_property
    def _padded(self) -> Band:
        return Band.joined([self.distinct, Band(np.zeros((1, 1)), np.zeros(1, np.int64))])

    def values(self, c: Floats) -> Floats:
        return self.predictor.spread_out(self.distinct.applied(c))

    def sums(self, values: Floats) -> Floats:
        return self.distinct.sums(self.predictor.sums(values), self.size)

    def at(self, rows: slice) -> Band:
        return self._padded.take(self.predictor.places[rows])

    def strips(self, rows: slice) -> list[Band]:
        values, first = self.at(rows)
        return [Band(values[:, at : at + STRIP], first + at) for at in range(0, values.shape[1], STRIP)]

    def sparse(self) -> Any:
        return self.at(slice(None)).sparse(self.size)


class OnPair:
    """The products of two bases, each of a degree under `STRIP`, at their columns."""

    present: Ints | slice = slice(None)

    def __init__(self, left: OnColumn, right: OnColumn) -> None:
        self.left, self.right, self.tensor = left, right, Tensor(left.basis, right.basis)
        self.size, self.strip_count = self.tensor.size, left.basis.degree + 1

    def values(self, c: Floats) -> Floats:
        return np.sum([band.applied(c) for band in self.strips(slice(None))], axis=0)

    def sums(self, values: Floats) -> Floats:
        return np.sum([band.sums(values, self.size) for band in self.strips(slice(None))], axis=0)

    def strips(self, rows: slice) -> list[Band]:
        return self.tensor.products(self.left.at(rows), self.right.at(rows))


class Columns:
    """The first is the intercept's, and `parts` has each term's."""

    def __init__(self, terms: Sequence[OnColumn | OnPair], n: int) -> None:
        self.terms, self.n = terms, n
        ends = np.cumsum([1] + [term.size for term in terms]).tolist()
        self.parts, self.size = [slice(a, b) for a, b in pairwise(ends)], ends[-1]
        self._last: tuple[Floats, Floats] | None = None

    def times(self, c: Floats) -> Floats:
        return sum((self.values(j, c) for j in range(len(self.parts))), np.full(self.n, c[0]))

    def values(self, j: int, c: Floats) -> Floats:
        return self.terms[j].values(c[self.parts[j]])

    def sums(self, values: Floats) -> Floats:
        """Xᵀ times a value for each observation."""
        return np.concatenate([[values.sum()], *(term.sums(values) for term in self.terms)])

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
        """The block of XᵀWX of a basis at one column."""
        if self._last is not None and self._last[0] is w:
            return self._last[1][self.parts[j], self.parts[j]]
        term = self.terms[j]
        assert isinstance(term, OnColumn)
        alone = OnColumn(Predictor(term.predictor.x, term.predictor.exact), term.basis)
        alone.distinct = term.distinct
        return Columns([alone], len(term.predictor.x)).gram(term.predictor.sums(w))[1:, 1:]

    @cached_property
    def sparse(self) -> Any:
        from scipy import sparse

        each = [(strip, part.start) for term, part in zip(self.terms, self.parts) for strip in term.strips(slice(None))]
        values = np.hstack([np.ones((self.n, 1)), *(strip.values for strip, _ in each)])
        columns = np.hstack([np.zeros((self.n, 1), int), *(strip.columns(start) for strip, start in each)])
        starts = np.arange(self.n + 1) * values.shape[1]
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), (self.n, self.size))

    @cached_property
    def _layout(self) -> tuple[list[int], int]:
        """Each term's first strip, and their number. Neighbours with no observation in common share theirs."""
        starts, start, count, taken = [], 0, 0, np.ones(self.n, bool)
        for term in self.terms:
            present = term.present
            if isinstance(present, slice) or taken[present].any():
                start, taken[:] = count, False
            starts.append(start)
            count, taken[present] = max(count, start + term.strip_count), True
        return starts, count

    def _strips(self) -> Iterator[tuple[slice, Ints, Floats]]:
        starts, count = self._layout
        for start in range(0, self.n if count else 0, step := max(BLOCK // max(count, 1), 1)):
            rows = slice(start, min(start + step, self.n))
            first, values = np.zeros((count, rows.stop - start), np.int64), np.zeros((count, rows.stop - start, STRIP))
            for term, part, at in zip(self.terms, self.parts, starts):
                if not isinstance(own := term.present, slice):
                    own = own[slice(*own.searchsorted([start, rows.stop]))] - start
                for i, strip in enumerate(term.strips(rows), at):
                    first[i, own] = strip.first[own] + part.start
                    values[i, own, : strip.values.shape[1]] = strip.values[own]
            yield rows, first, values
