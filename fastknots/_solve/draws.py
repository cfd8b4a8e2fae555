"""The posterior of a curve on given knots, and draws from it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.constraints.conditions import Constraints
from .._model.term import UNCONSTRAINED, Term
from .._spline.curve import Curve
from .._spline.penalties import steps
from .constrained import Infeasible, nearest
from .solver import unguarded
from .system import System, Trial

# This share of each draw is left to chance, so that the draws' covariance doesn't tell the rows' x exactly.
UNMATCHED = 0.1
# Where the rows leave a coefficient free, the prior variance of its step, in units of y's variance.
LEEWAY = 10.0
# A covariate, whose squares add up to about 1, repeats the spline if that leaves less of them.
REPEATED = 1e-8


class Gaussian(NamedTuple):
    """`moves` turns columns of `size` standard normals into moves of the mean's coefficients."""

    mean: Curve
    moves: Callable[[Floats], Floats]
    size: int

    @classmethod
    def of(cls, system: System, trial: Trial, variance: float) -> Gaussian:
        """A penalty in the trial counts as a prior, which allows for the bias that it brings."""
        return cls(system.curve(trial.c), partial(system.moves, trial, np.sqrt(variance)), len(trial.r))

    @classmethod
    def on(cls, rows: Rows, term: Term, knots: Floats, variance: float) -> Gaussian:
        """Without the term's constraints. Rows of weight 1 have that variance."""
        columns = rows if rows.covariates is None else rows._replace(y=np.column_stack([rows.covariates.means, rows.y]))
        system = System(columns, term.space, knots)
        if term.damping or system.singular:  # Damping may be too faint for a prior.
            term = replace(term, damping=max(term.damping, leeway(rows, variance)))
        trial = unguarded(system, replace(term, constraints=UNCONSTRAINED)).trial
        alone = cls.of(system, trial, variance)
        if rows.covariates is None:
            return alone
        misses = system.residuals(trial.c)
        return alone._beside_covariates(misses.T @ misses + rows.covariates.within, variance)

    def _beside_covariates(self, products: Floats, variance: float) -> Gaussian:
        """From the fits of the covariates and then of y, and the products of what those leave."""
        sizes, directions = np.linalg.eigh(products[:-1, :-1])
        root = directions * np.where(sizes > REPEATED, np.maximum(sizes, REPEATED) ** -0.5, 0.0)
        following, size = self.mean.c[:, :-1] @ root, self.size

        def moves(z: Floats) -> Floats:
            return self.moves(z[:size]) - np.sqrt(variance) * following @ z[size:]

        mean = self.mean._replace(c=self.mean.c[:, -1] - following @ (products[-1, :-1] @ root))
        return Gaussian(mean, moves, size + len(sizes))

    def draws(self, rng: np.random.Generator, count: int) -> Curve:
        """One column for each."""
        return self.mean._replace(c=self.mean.c[:, None] + self.moves(matched_normals(rng, self.size, count)))


def leeway(rows: Rows, variance: float) -> float:
    """The lam on coefficients' steps that only keeps them within y's own spread."""
    return variance / (LEEWAY * max(rows.total / rows.w.sum(), float(np.var(rows.y))) + variance)


def matched_normals(rng: np.random.Generator, size: int, count: int) -> Floats:
    """Columns of standard normals. Where they are enough, their mean is 0 and their covariance nearly the identity."""
    z = rng.standard_normal((size, count))
    if count < 2 * size:
        return z
    z -= z.mean(axis=1, keepdims=True)
    matched = np.linalg.inv(np.linalg.cholesky(z @ z.T / count)) @ z
    return np.sqrt(1 - UNMATCHED**2) * matched + UNMATCHED * rng.permuted(z, axis=1)


def projected(draws: Curve, rows: Rows, term: Term) -> Curve:
    """Each draw's nearest curve, on these rows, that meets the term's constraints (Lin and Dunson 2014)."""
    basis, constraints = draws.basis, _beyond_clipping(term.constraints)
    if not constraints.names:
        return draws
    system = System(rows, term.space._replace(fixed=(), jumps=False), basis.knots, basis.ends)
    spread, c = system.spread(system.trial(steps(basis).times(1e-2))), draws.c.T.copy()
    for column in c:
        with suppress(Infeasible):
            column[:] = nearest(constraints, basis, column, spread)[0]
    return Curve(basis, c.T.copy())


def needs_projection(term: Term) -> bool:
    return bool(_beyond_clipping(term.constraints).names)


def _beyond_clipping(constraints: Constraints) -> Constraints:
    """Bounds alone are met where a draw is evaluated."""
    return constraints if constraints.shapes or constraints.through else UNCONSTRAINED
