"""The fit on given knots: a banded QR of the rows, with the penalty's rows rotated in."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, writable
from .._data.rows import Rows
from .._kernels import banded
from .._kernels.condense import condense
from .._model.model import Model
from .._spline.curve import Curve
from .._spline.penalties import Band, steps
from .._spline.space import Space

# A pivot this small beside its column's norm leaves a coefficient undetermined.
SINGULAR = 1e-9
# The lam on coefficients' steps that settles undetermined ones and moves no others.
FAINT = 1e-14
# The root of a tie's weight, beside that of all rows. Rotations lose nothing to it, and it holds to rounding.
TIGHT = 1e7
_NONE = np.empty(0)


class Solution(NamedTuple):
    """`model` gives this curve again on its knots: it has the lam, and any penalty that the curve needed."""

    curve: Curve
    rss: float
    edf: float
    model: Model

    def variance(self, rows: Rows) -> float:
        return self.rss / max(rows.n - self.edf, 1.0)

    @property
    def lam(self) -> float | None:
        return self.model.penalty.lam if self.model.penalty else None


class Trial(NamedTuple):
    """A solve that hasn't touched the rows: coefficients about `System.level`, and their factor."""

    c: Floats
    r: Floats
    edf: float


class Ladder(NamedTuple):
    """Solves at many lams. Each field has one entry for each."""

    c: Floats
    excess: Floats  # RSS above the least.
    roughness: Floats  # The penalty, without lam.
    edf: Floats
    logdet: Floats


class System:
    """The rows, reduced once to a triangle. Each further solve costs nothing in n."""

    def __init__(self, rows: Rows, space: Space, knots: Floats, ends: tuple[float, float] | None = None) -> None:
        self.rows, self.space, self.basis = rows, space, space.basis(knots, ends or rows.ends)
        y = rows.columns
        self.level = y[len(y) // 2]
        if rows.y.ndim == 1:
            x, y, w = (writable(column) for column in (rows.x, rows.y, rows.w))
            values, first, z = condense(self.basis.t, space.degree, x, y, w, self.level[0])
        else:
            (values, first), z = self._design, (y - self.level) * self._root
        self.r, self.z, _ = banded.triangulate(values, first, z, _NONE, self.basis.size)
        self._places = np.arange(self.basis.size)
        self._ties = [tie.times(TIGHT * np.sqrt(rows.w.sum())) for tie in space.ties(self.basis)]

    @cached_property
    def _root(self) -> Floats:
        return np.sqrt(self.rows.w)[:, None]

    @cached_property
    def _design(self) -> Band:
        values, first = self.basis.rows(self.rows.x)
        return Band(values * self._root, first)

    @property
    def singular(self) -> bool:
        norms = self.r[:, 0] ** 2
        for k in range(1, self.r.shape[1]):
            norms[k:] += self.r[: len(norms) - k, k] ** 2
        pivots = (self.trial().r if self._ties else self.r)[:, 0]
        return bool((pivots <= SINGULAR * np.sqrt(norms)).any())

    @cached_property
    def least_rss(self) -> float:
        """What no choice of coefficients can explain."""
        c = self.trial(self.faint()).c
        return max(self.rss(c) - self.excess(c), 0.0)

    def unguarded(self) -> Trial:
        """Least squares, however wild."""
        return self.trial(self.faint()) if self.singular else self.trial()

    def faint(self) -> Band:
        return steps(self.basis).times(np.sqrt(FAINT))

    def trial(self, *extra: Band) -> Trial:
        """Least squares, with the extra rows as a penalty."""
        if not (extra or self._ties):
            return Trial(banded.back_substitute(self.r, self.z), self.r, self.basis.size)
        values, first, y, part = self._stack([*self._ties, *extra])
        r, z, edf = banded.triangulate(values, first, y, (part == 0).astype(float), self.basis.size)
        return Trial(banded.back_substitute(r, z), r, edf)

    def ladder(self, penalty: Band, lams: Floats, *extra: Band) -> Ladder:
        values, first, y, part = self._stack([penalty, *self._ties, *extra])
        stacked = values, first, y, (part == 0).astype(float)
        c, edf, logdet = banded.ladder(stacked, (part == 1).astype(float), lams, self.basis.size)
        flat, shape = np.ascontiguousarray(c.transpose(1, 0, 2)).reshape(self.basis.size, -1), (-1, *c.shape[::2])
        misses = banded.multiply(self.r, self._places, flat).reshape(shape) - self.z[:, None]
        bends = banded.multiply(*penalty, flat).reshape(shape)
        return Ladder(c, (misses**2).sum(axis=(0, 2)), (bends**2).sum(axis=(0, 2)), edf, logdet)

    def curve(self, c: Floats) -> Curve:
        return Curve(self.basis, (c + self.level).reshape(len(c), *self.rows.y.shape[1:]))

    def residuals(self, c: Floats) -> Floats:
        """Times the roots of the weights, (m, columns)."""
        fitted = Curve(self.basis, c[:, 0] if self.rows.y.ndim == 1 else c)(self.rows.x)
        return (self.rows.columns - self.level - fitted.reshape(len(fitted), -1)) * self._root

    def leverages(self, trial: Trial) -> Floats:
        """Each row's share in its own fitted value."""
        return np.clip(np.nan_to_num(banded.variances(trial.r, *self._design), nan=1.0), 0.0, 1.0)

    def rss(self, c: Floats) -> float:
        return float(np.square(self.residuals(c)).sum() + self.rows.spread.sum())

    def excess(self, c: Floats) -> float:
        return float(((banded.multiply(self.r, self._places, c) - self.z) ** 2).sum())

    def response(self, noise: Floats, extra: list[Band], sd: float, rng: np.random.Generator) -> Floats:
        """How the coefficients answer to columns of noise in y. Extra rows are priors, with noise of their own."""
        r, z, _ = banded.triangulate(
            self._design.values, self._design.first, noise * self._root, _NONE, self.basis.size
        )
        if extra or self._ties:
            values, first, y, part = self._stack([*extra, *self._ties], z)
            prior = (part > 0) & (part <= len(extra))
            y[prior] = sd * rng.standard_normal(y[prior].shape)
            r, z, _ = banded.triangulate(values, first, y, _NONE, self.basis.size)
        return banded.back_substitute(r, z)

    def _stack(self, extra: list[Band], z: Floats | None = None) -> tuple[np.ndarray, ...]:
        """The triangle and the extra rows in order of their first columns, and the part that each row came from."""
        z = self.z if z is None else z
        parts = [Band(self.r, self._places), *extra]
        first = np.concatenate([part.first for part in parts])
        values = np.zeros((len(first), max(part.values.shape[1] for part in parts)))
        y, done, origin = np.zeros((len(first), z.shape[1])), 0, np.empty(len(first), int)
        y[: len(z)] = z
        for i, part in enumerate(parts):
            values[done : done + len(part.first), : part.values.shape[1]] = part.values
            origin[done : done + len(part.first)] = i
            done += len(part.first)
        order = np.argsort(first, kind="stable")
        return values[order], first[order], y[order], origin[order]
