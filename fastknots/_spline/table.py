"""A curve as one table of polynomial pieces, with a piece beyond each end. It is what a call evaluates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._kernels.piecewise import EDGE, ORIGIN, PER_X, TERMS
from .curve import Curve, values

EXTRAPOLATIONS = ("linear", "constant", "nan", "polynomial", "reflect")


class Table(NamedTuple):
    """See `_kernels.piecewise` for the layout."""

    rows: Floats

    @classmethod
    def of(cls, curve: Curve, extrapolate: str) -> "Table":
        if extrapolate == "reflect":
            return cls._reflected(curve)
        inner = curve.table()
        rows, high = np.vstack([inner[:1], inner, inner[-1:]]), curve.basis.ends[1]
        rows[-1, EDGE] = np.nextafter(high, np.inf)
        if extrapolate != "polynomial":
            terms = inner[-1, TERMS:]
            rows[-1, ORIGIN], rows[-1, TERMS : TERMS + 2] = (
                high,
                (terms.sum(), terms @ np.arange(len(terms)))[: len(terms)],
            )
            kept = {"linear": 2, "constant": 1, "nan": 0}[extrapolate]
            rows[[0, -1], TERMS + kept :] = 0.0 if kept else np.nan
        return cls(rows)

    @classmethod
    def _reflected(cls, curve: Curve) -> "Table":
        """A step beyond an end goes on by the curve's rise over the same step before it, and at last by its mean."""
        inner, (low, high) = curve.table(), curve.basis.ends
        first, last = inner[0, TERMS], inner[-1, TERMS:].sum()
        inner = np.pad(inner, ((0, 0), (0, int(curve.basis.degree == 0))))  # Steps have no term for a slope.
        lines = np.zeros((2, inner.shape[1]))
        lines[:, EDGE], lines[:, ORIGIN], lines[:, PER_X] = 2 * high - low, (low, high), 1 / (high - low)
        lines[:, TERMS], lines[:, TERMS + 1] = (first, last), last - first

        def mirrored(end: float, value: float) -> Floats:
            pieces = -inner
            pieces[:, EDGE] = 2 * end - np.append(inner[1:, EDGE], high)
            pieces[:, ORIGIN] += 2 * end
            pieces[:, TERMS] += 2 * value
            return pieces[::-1]

        right = mirrored(high, last)
        right[0, EDGE] = np.nextafter(high, np.inf)
        return cls(np.vstack([lines[:1], mirrored(low, first), inner, right, lines[1:]]))

    @classmethod
    def through(cls, x: Floats, y: Floats) -> "Table":
        """Straight lines between sorted points."""
        return cls(np.column_stack([x[:-1], x[:-1], 1 / np.diff(x), y[:-1], np.diff(y)]))

    def __call__(self, x: Floats) -> Floats:
        return values(self.rows, x.ravel()).reshape(x.shape)

    def derivative(self, nu: int) -> "Table":
        rows = self.rows
        for _ in range(min(nu, rows.shape[1])):
            terms = rows[:, TERMS:] * np.arange(rows.shape[1] - TERMS) * rows[:, [PER_X]]
            rows = np.hstack([rows[:, :TERMS], terms[:, 1:] if terms.shape[1] > 1 else terms])
        return Table(rows)

    def antiderivative(self) -> "Table":
        rows = self.rows
        terms = rows[:, TERMS:] / np.arange(1, rows.shape[1] - TERMS + 1) / rows[:, [PER_X]]
        table = np.column_stack([rows[:, :TERMS], np.zeros(len(rows)), terms])

        def at_edges(pieces: Floats) -> Floats:
            u = (rows[1:, EDGE] - pieces[:, ORIGIN]) * pieces[:, PER_X]
            return np.nan_to_num((pieces[:, TERMS:] * u[:, None] ** np.arange(terms.shape[1] + 1)).sum(axis=1))

        table[1:, TERMS] = np.cumsum(at_edges(table[:-1]) - at_edges(table[1:]))
        return Table(table)

    def turning(self, left: Sequence[tuple[float, float]], right: Sequence[tuple[float, float]]) -> "Table":
        """With further straight pieces beyond the ends, from pairs of a distance and the slope from there on."""
        rows = list(np.pad(self.rows, ((0, 0), (0, 1))))  # Steps have no term for a slope.
        low, high = self.rows[0, ORIGIN], self.rows[-1, ORIGIN]

        def line(last: Floats, x: float, slope: float) -> Floats:
            piece = np.zeros(len(last))
            piece[[EDGE, ORIGIN, PER_X]] = max(x, last[EDGE]), x, 1.0
            piece[TERMS : TERMS + 2] = last[TERMS] + last[TERMS + 1] * (x - last[ORIGIN]) * last[PER_X], slope
            return piece

        for distance, slope in right:
            rows.append(line(rows[-1], high + distance, slope))
        for distance, slope in left:
            rows.insert(0, line(rows[0], low - distance, slope))
            rows[1] = np.append(low - distance, rows[1][1:])
        return Table(np.array(rows))
