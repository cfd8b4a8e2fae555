"""How the rows become weighted least squares. For least squares itself they are that already."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from .._base.arrays import Floats
from .._data.chunk import Chunk
from .._model.losses.loss import Loss
from .._model.model import Model
from .._select.fixed import Given
from .._select.selector import Job, Selection, Selector
from .._solve.noise import rss_of
from .._solve.solver import solve
from .._solve.swings import CALM, WILD, between
from .._solve.system import Solution
from .._spline.curve import Curve

# A curve, or any first guess at one.
Pilot = Curve | Callable[[Floats], Floats]


class Weighing:
    """`working` holds the rows that the search sees, as of the latest curve."""

    def __init__(self, job: Job) -> None:
        self.summary = self.working = job.summary
        self.loss = job.model.loss

    def select(self, job: Job, selector: Selector) -> Selection:
        return selector.select(job)

    def solve(self, model: Model, knots: Floats) -> Solution:
        """The fit that is reported. It depends on the model and the knots alone."""
        solution = solve(self.summary.rows, model, knots)
        return solve(self.summary.rows, model, knots) if self.summary.settle(solution.curve) else solution

    def tamed(self, model: Model, curve: Curve) -> Model | None:
        """The model within bounds, if the curve is wild on y's own scale. `solve` sees only the working one."""
        if self.loss is None:
            return None
        survey, (floor, ceiling) = self.summary.survey, model.limits.bounds
        held = [*np.clip([survey.lows[1], survey.highs[1]], floor, ceiling), *(y for _, y in model.limits.through)]
        low, high, values = min(held), max(held), model.link.mean(curve(between(curve.basis)))
        if high == low or max(values.max() - high, low - values.min()) <= WILD * (high - low):
            return None
        bounds = max(low - CALM * (high - low), floor), min(high + CALM * (high - low), ceiling)
        return replace(model, limits=model.limits._replace(bounds=bounds))

    def pilot(self, model: Model, knots: Floats) -> Solution:
        """A quick fit of the working rows, which it brings up to date."""
        return solve(self.summary.rows, model, knots)

    def deviance(self, curve: Curve) -> float:
        """Of a curve that wasn't solved for, on the scale of the rows' weights."""
        self.summary.settle(curve)
        return rss_of(self.summary.rows, curve)


class Reweighting(Weighing, ABC):
    """Searches and reweighted solves take turns, so that the knots are those of the loss."""

    rounds: ClassVar[int]

    @abstractmethod
    def _converged(self, model: Model, knots: Floats, final: bool) -> Solution:
        """It leaves `working` at the curve that it returns."""

    def select(self, job: Job, selector: Selector) -> Selection:
        follows_y = not isinstance(selector, Given)
        for done in range(self.rounds if follows_y else 1):
            selection = selector.select(job._replace(summary=self.working))
            if done + 1 < self.rounds and follows_y:
                self._converged(selection.model, selection.knots, final=False)
        return selection

    def pilot(self, model: Model, knots: Floats) -> Solution:
        self._converged(model, knots, final=False)
        return solve(self.working.rows, model, knots)

    def solve(self, model: Model, knots: Floats) -> Solution:
        solution = self._converged(model, knots, final=True)
        if bounded := self.tamed(model, solution.curve):
            solution = self._converged(bounded, knots, final=True)
        return solution._replace(rss=self.deviance(solution.curve), model=replace(solution.model, loss=self.loss))

    def deviance(self, curve: Curve) -> float:
        assert self.loss is not None
        return self.summary.source.add_up(partial(_deviance, self.loss, curve), operator.add) / self.summary.mean_weight


def _deviance(loss: Loss, curve: Curve, chunk: Chunk) -> float:
    x, y, w = chunk.clean()
    return float(np.sum(w * loss.deviance(x, y, w, np.maximum(loss.link.mean(curve(x)), loss.link.limits[0] + 1e-300))))
