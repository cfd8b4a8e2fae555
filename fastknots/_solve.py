"""The fit on given knots: a banded QR of the rows, with the penalty's rows rotated in."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import _penalties
from ._curve import Basis, Curve
from ._kernels import banded
from ._kernels.options import Floats
from ._penalties import Band
from ._summary.rows import Rows

# A pivot this small beside its column's norm leaves a coefficient undetermined.
SINGULAR = 1e-9
# The root of the weight on coefficients' differences that settles undetermined ones and moves no others.
FAINT = 1e-7
# The scan for lam takes steps of this many decades. GCV's minima are wider.
STEP = 0.5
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

    def __init__(self, rows: Rows, basis: Basis, penalty: str | None = None) -> None:
        self.rows, self.basis = rows, basis
        y = rows.y.reshape(len(rows.x), -1)
        self.level, self._root = y[len(y) // 2], np.sqrt(rows.w)[:, None]
        values, self._first = basis.rows(rows.x)
        self._design, self._y = values * self._root, (y - self.level) * self._root
        self.r, self.z, _ = banded.triangulate(self._design, self._first, self._y, _NONE, basis.size)
        self._places = np.arange(basis.size)
        self.penalty = (
            {"jump": _penalties.jumps, "curvature": _penalties.curvature}[penalty](basis) if penalty else None
        )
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
        return _penalties.steps(self.basis).times(FAINT)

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

    def best_lam(self, judge: Callable[[float, Trial], float]) -> float:
        """Scan from no smoothing to full smoothing, then close in on each of the best dips."""
        assert self.penalty is not None
        if not len(self.penalty.first):
            return 0.0
        seen: dict[float, tuple[float, float]] = {}

        def value(power: float) -> float:
            trial = self.at(10.0**power)
            seen[power] = judge(10.0**power, trial), trial.edf
            return seen[power][0]

        norms = (self.penalty.values**2).sum(axis=1)
        balance = np.log10(self.rows.n / self.basis.size / norms[norms > 0])
        start = round(float(np.median(balance)))
        value(start)
        for step, beyond, settled in ((-STEP, balance.min(), 1e-6), (STEP, balance.max(), 1e-4)):
            for power in start + step * np.arange(1, 160):
                value(power)
                still = (power - beyond) * step > 0 and abs(seen[power][1] - seen[power - step][1]) < settled
                if still and (step < 0 or seen[power][1] < self.basis.size - self._rank + 0.01):
                    break
        powers = sorted(seen)
        values = [np.inf, *(seen[power][0] for power in powers), np.inf]
        dips = [(v, p) for p, u, v, w in zip(powers, values, values[1:], values[2:]) if u >= v < w]
        for _, power in sorted(dips)[:3]:
            _close_in(value, power, seen[power][0])
        return float(10.0 ** min(seen, key=lambda power: (seen[power][0], -power)))

    @property
    def _rank(self) -> int:
        """Of the penalty: a jump row is wider than a row of the design."""
        assert self.penalty is not None
        is_jump = self.penalty.values.shape[1] > self.r.shape[1]
        return len(self.penalty.first) if is_jump else self.basis.size - 2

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


def _close_in(value: Callable[[float], float], centre: float, least: float) -> None:
    """Halve the step around the best power so far."""
    for step in STEP / 2.0 ** np.arange(1, 8):
        for power in (centre - step, centre + step):
            if (found := value(power)) < least:
                centre, least = power, found
                break
