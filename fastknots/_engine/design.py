"""A model's terms on their knots, solved under a loss: one term by its banded QR, and several jointly."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from typing import NamedTuple, Protocol

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._model.losses.loss import SQUARED_ERROR
from .._model.term import Term
from .._noise.response import Response, Working
from .._solve.solver import unguarded
from .._solve.system import System
from .._spline.curve import Curve
from .irls import Step, irls

# Under a link, the first step moves no row further than this. Longer ones overshoot where counts are sparse.
LONGEST_FIRST_STEP = 3.0
# Where the last step still moves η by this much, the likelihood has no top.
RUNAWAY_STEP = 0.3


class Design(Protocol):
    """c holds the coefficients of all terms."""

    def solve(self, working: Working) -> Floats: ...
    def eta(self, c: Floats) -> Floats: ...
    def curve(self, j: int, c: Floats) -> Curve: ...
    def roughness(self, c: Floats) -> float: ...
    @property
    def edf(self) -> Floats: ...


class Banded:
    """One term. A lam that it lacks is chosen in its first solve, and then held."""

    def __init__(self, predictor: Predictor, count: Floats, term: Term, knots: Floats) -> None:
        self.predictor, self.count, self.term = predictor, count, term
        self.basis = term.space.basis(knots, predictor.ends)

    def solve(self, working: Working) -> Floats:
        rows = self.predictor.rows(*working, self.count)
        self.solution = unguarded(System(rows, self.term.space, self.basis.knots), self.term)
        self.term = self.solution.term
        return self.solution.curve.c

    def eta(self, c: Floats) -> Floats:
        return self.predictor.spread_out(self.curve(0, c).along(self.predictor.x))

    def curve(self, j: int, c: Floats) -> Curve:
        return Curve(self.basis, c)

    def roughness(self, c: Floats) -> float:
        return roughness(self.term, self.curve(0, c))

    @property
    def edf(self) -> Floats:
        return np.array([self.solution.edf])


class Fitted(NamedTuple):
    design: Design
    c: Floats
    eta: Floats
    has_top: bool = True


def roughness(term: Term, curve: Curve) -> float:
    misses = (rows.applied(curve.c - curve.c[0]) for rows in term.penalty_rows(curve.basis))
    return sum(float(np.vdot(each, each)) for each in misses)


def converged(design: Design, response: Response, start: Floats, tolerance: float) -> Fitted:
    """The design's fit under the response's loss, from any η that is near."""
    if response.loss is SQUARED_ERROR:
        c = design.solve(response.working(start))
        return Fitted(design, c, design.eta(c))
    start = response.within_reach(start)
    first = response.working(start, newton=True)
    if response.has_link:
        first = first.steepened(start, np.maximum(np.abs(first.z - start) / LONGEST_FIRST_STEP, 1.0))

    # Where classes are separated the deviance runs to 0, so the noise is taken to keep a little of its size.
    least = 1e-3 * response.mean_deviance(start) * response.reaches_a_limit
    least += (1e-11 * (np.abs(start).max() + response.has_link)) ** 2 + 1e-300

    last: list[Floats] = [start, start]

    def eta_of(c: Floats) -> Floats:
        """A step's target is where the next one starts."""
        if c is not last[0]:
            last[:] = c, design.eta(c)
        return last[1]

    def linearise(c: Floats) -> tuple[float, Callable[[], Step]]:
        eta = eta_of(c)
        z, w, spread, each = response.expanded(eta, newton=True)

        def step() -> Step:
            target, misses = design.solve(Working(z, w, spread)), z - eta
            noise = min(np.abs(each).sum(), np.vdot(w * misses, misses) + spread.sum()) / response.n + least
            moves = eta_of(target) - eta
            return Step(target, float(np.vdot(w * moves, moves)), float(noise))

        deviance = float(np.vdot(each, ones))  # Unlike a sum, it overflows with no warning.
        return deviance + design.roughness(c) if isfinite(deviance) else np.inf, step

    ones = np.ones(len(start))
    c, last_step = irls(linearise, design.solve(first), tolerance)
    eta = eta_of(c)
    has_top = not (response.reaches_a_limit and np.abs(design.eta(last_step)).max() > RUNAWAY_STEP)
    return Fitted(design, c, eta, has_top)
