"""The fit on given knots: a banded QR of the rows, with the penalty's rows rotated in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, writable
from .._data.rows import Rows
from .._kernels import banded
from .._kernels.condense import condense
from .._model.term import Term
from .._spline.curve import Curve
from .._spline.penalties import Band, steps
from .._spline.space import Space

# A pivot this small beside its column's norm leaves a coefficient undetermined.
SINGULAR = 1e-9
# The lam on coefficients' steps that settles undetermined ones and moves no others.
FAINT = 1e-14
# The root of a tie's weight, beside that of all rows. Rotations lose nothing to it, and it holds to rounding.
TIGHT = 1e7
# Constraints and cycles need dense matrices, whose time grows as the cube of the number of coefficients.
MAX_DENSE = 2000
_NONE = np.empty(0)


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
        if space.period:
            self._check_dense()
        self._periodic = space.periodic(self.basis) if space.period else None
        self._size = self.basis.size if self._periodic is None else self._periodic.shape[1]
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
        r = self.r if self._periodic is None else self.trial().r
        norms = r[:, 0] ** 2
        for k in range(1, min(r.shape[1], len(r))):
            norms[k:] += r[: len(norms) - k, k] ** 2
        pivots = (self.trial().r if self._ties else r)[:, 0]
        return bool((pivots <= SINGULAR * np.sqrt(norms)).any())

    @cached_property
    def least_rss(self) -> float:
        """What no choice of coefficients can explain."""
        c = self.trial(self.faint()).c
        return max(self.rss(c) - self.excess(c), 0.0)

    def faint(self) -> Band:
        return steps(self.basis).times(np.sqrt(FAINT))

    def trial(self, *extra: Band) -> Trial:
        """Least squares, with the extra rows as a penalty."""
        if not (extra or self._ties or self.space.period):
            return Trial(banded.back_substitute(self.r, self.z), self.r, self.basis.size)
        values, first, y, part = self._stack([*self._ties, *extra])
        r, z, edf = banded.triangulate(values, first, y, (part == 0).astype(float), self._size)
        return Trial(self._expanded(banded.back_substitute(r, z)), r, edf)

    def ladder(self, penalty: Band, lams: Floats, *extra: Band) -> Ladder:
        values, first, y, part = self._stack([penalty, *self._ties, *extra])
        stacked = values, first, y, (part == 0).astype(float)
        c, edf, logdet = banded.ladder(stacked, (part == 1).astype(float), lams, self._size)
        c = self._expanded(c)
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
        return np.clip(np.nan_to_num(self.variances(trial, self._design), nan=1.0), 0.0, 1.0)

    def variances(self, trial: Trial, design: Band) -> Floats:
        """Of the curve at each row of a design, over the noise's."""
        if self._periodic is None:
            return banded.variances(trial.r, *design)
        spread, columns = self.spread(trial), design.first[:, None] + np.arange(design.values.shape[1])
        covariances = (spread @ spread.T)[columns[:, :, None], columns[:, None]]
        return np.einsum("ri,rij,rj->r", design.values, covariances, design.values)

    def spread(self, trial: Trial) -> Floats:
        """A dense root of the coefficients' covariance, over the noise's variance."""
        self._check_dense()
        return self._expanded(banded.back_substitute(trial.r, np.eye(self._size)))

    def rss(self, c: Floats) -> float:
        return float(np.square(self.residuals(c)).sum() + self.rows.spread.sum())

    def excess(self, c: Floats) -> float:
        return float(((banded.multiply(self.r, self._places, c) - self.z) ** 2).sum())

    def response(self, noise: Floats, extra: list[Band], sd: float, rng: np.random.Generator) -> Floats:
        """How the coefficients answer to columns of noise in y. Extra rows are priors, with noise of their own."""
        r, z, _ = banded.triangulate(
            self._design.values, self._design.first, noise * self._root, _NONE, self.basis.size
        )
        if extra or self._ties or self.space.period:
            values, first, y, part = self._stack([*extra, *self._ties], z)
            prior = (part > 0) & (part <= len(extra))
            y[prior] = sd * rng.standard_normal(y[prior].shape)
            r, z, _ = banded.triangulate(values, first, y, _NONE, self._size)
        return self._expanded(banded.back_substitute(r, z))

    def _expanded(self, c: Floats) -> Floats:
        return c if self._periodic is None else self._periodic @ c

    def _check_dense(self) -> None:
        if self.basis.size > MAX_DENSE:
            raise ValueError(
                f"shape, bounds, through and period take at most {MAX_DENSE:,} coefficients. Give fewer knots."
            )

    def _stack(self, extra: list[Band], z: Floats | None = None) -> tuple[np.ndarray, ...]:
        """The triangle and the extra rows in order of their first columns, and the part that each row came from."""
        z = self.z if z is None else z
        parts = [Band(self.r, self._places), *extra]
        if self._periodic is not None:
            parts = [Band.of(banded.multiply(*part, writable(self._periodic))) for part in parts]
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


@dataclass(frozen=True)
class Solution:
    """`term` gives this curve again on its knots: it has the lam, and any damping that the curve needed."""

    system: System
    trial: Trial
    term: Term

    @cached_property
    def curve(self) -> Curve:
        return self.system.curve(self.trial.c)

    @cached_property
    def fitted(self) -> Floats:
        return self.curve(self.system.rows.x)

    @cached_property
    def rss(self) -> float:
        return self.system.rss(self.trial.c)

    @property
    def edf(self) -> float:
        return float(self.trial.edf)

    @property
    def variance(self) -> float:
        return self.rss / max(self.system.rows.n - self.edf, 1.0)

    @property
    def lam(self) -> float | None:
        return self.term.penalty.lam if self.term.penalty else None
