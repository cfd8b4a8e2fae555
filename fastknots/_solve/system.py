"""The fit on given knots: a banded QR of the rows, with the penalty's rows rotated in."""

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._kernels import banded
from .._spline import penalties
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band

# A pivot this small beside its column's norm leaves a coefficient undetermined.
SINGULAR = 1e-9
# The root of the weight on coefficients' differences that settles undetermined ones and moves no others.
FAINT = 1e-7
_NONE = np.empty(0)


class Solution(NamedTuple):
    curve: Curve
    rss: float
    edf: float
    lam: float | None = None


class Trial(NamedTuple):
    """A solve that hasn't touched the rows: coefficients about `System.level`, and their factor."""

    c: Floats
    r: Floats
    excess: float  # RSS above the least.
    edf: float


class System:
    """The rows, reduced once to a triangle. Each further solve costs nothing in n."""

    def __init__(self, rows: Rows, basis: Basis, penalty: Band | None = None) -> None:
        self.rows, self.basis = rows, basis
        y = rows.columns
        self.level, self._root = y[len(y) // 2], np.sqrt(rows.w)[:, None]
        values, self._first = basis.rows(rows.x)
        self._design, self._y = values * self._root, (y - self.level) * self._root
        self.r, self.z, _ = banded.triangulate(self._design, self._first, self._y, _NONE, basis.size)
        self._places = np.arange(basis.size)
        self.penalty = penalty
        self._least: float | None = None
        self._stacked: tuple[np.ndarray, ...] | None = None

    @property
    def singular(self) -> bool:
        norms = np.zeros(self.basis.size)
        for k in range(self.r.shape[1]):
            norms[k:] += self.r[: len(norms) - k, k] ** 2
        return bool((self.r[:, 0] <= SINGULAR * np.sqrt(norms)).any())

    @property
    def least_rss(self) -> float:
        """What no choice of coefficients can explain."""
        if self._least is None:
            c = self._solve(*self._stack([self.faint()]))[0]
            self._least = max(self._true_rss(c) - self._excess(c), 0.0)
        return self._least

    def faint(self) -> Band:
        return penalties.steps(self.basis).times(FAINT)

    def plain(self) -> Solution:
        """Least squares, for a system that isn't singular."""
        return self.solution(banded.back_substitute(self.r, self.z), self.basis.size)

    def with_rows(self, *extra: Band) -> Trial:
        c, r, edf = self._solve(*self._stack(list(extra)))
        return Trial(c, r, self._excess(c), edf)

    def at(self, lam: float) -> Trial:
        assert self.penalty is not None
        self._stacked = self._stacked or self._stack([self.penalty])
        values, first, y, is_data = self._stacked
        c, r, edf = self._solve(values * np.where(is_data, 1.0, np.sqrt(lam))[:, None], first, y, is_data)
        return Trial(c, r, self._excess(c), edf)

    def curve(self, c: Floats) -> Curve:
        return Curve(self.basis, (c + self.level).reshape(len(c), *self.rows.y.shape[1:]))

    def residuals(self, c: Floats) -> Floats:
        """Times the roots of the weights, (m, columns)."""
        return self._y - banded.multiply(self._design, self._first, c)

    def solution(self, c: Floats, edf: float, lam: float | None = None) -> Solution:
        return Solution(self.curve(c), self._true_rss(c), float(edf), lam)

    def response(self, noise: Floats, extra: list[Band], sd: float, rng: np.random.Generator) -> Floats:
        """How the coefficients answer to columns of noise in y. Extra rows are priors, with noise of their own."""
        r, z, _ = banded.triangulate(self._design, self._first, noise * self._root, _NONE, self.basis.size)
        if extra:
            values, first, y, is_data = self._stack(extra, z)
            y[is_data == 0] = sd * rng.standard_normal(y[is_data == 0].shape)
            r, z, _ = banded.triangulate(values, first, y, _NONE, self.basis.size)
        return banded.back_substitute(r, z)

    def _stack(self, extra: list[Band], z: Floats | None = None) -> tuple[np.ndarray, ...]:
        z = self.z if z is None else z
        parts = [Band(self.r, self._places), *extra]
        first = np.concatenate([part.first for part in parts])
        values = np.zeros((len(first), max(part.values.shape[1] for part in parts)))
        y, done = np.zeros((len(first), z.shape[1])), 0
        y[: len(z)] = z
        for part in parts:
            values[done : done + len(part.first), : part.values.shape[1]] = part.values
            done += len(part.first)
        order = np.argsort(first, kind="stable")
        return values[order], first[order], y[order], (order < len(z)).astype(float)

    def _solve(self, *stacked: np.ndarray) -> tuple[Floats, Floats, float]:
        values, first, y, is_data = stacked
        r, z, edf = banded.triangulate(values, first, y, is_data, self.basis.size)
        return banded.back_substitute(r, z), r, edf

    def _excess(self, c: Floats) -> float:
        return float(((banded.multiply(self.r, self._places, c) - self.z) ** 2).sum())

    def _true_rss(self, c: Floats) -> float:
        return float((self.residuals(c) ** 2).sum() + self.rows.spread.sum())
