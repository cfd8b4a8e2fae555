"""Newton's method for the robust and quantile losses, which must see each row before any are merged."""

from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._data.chunk import Chunk
from .._data.rows import Rows, merge_ties
from .._data.survey import SMALLEST
from .._model.losses.loss import Influence
from .._model.losses.quantile import Quantile
from .._model.model import Model
from .._select.selector import Job
from .._solve.solver import solve
from .._solve.system import Solution
from .._solve.variance import variance_shape
from .._spline.curve import Curve
from .medians import running_median
from .weighing import Pilot, Reweighting

# Steps at most, for a search and for the reported fit, and the change that ends them, in units of the noise.
STEPS, TOLERANCES = (6, 30), (0.02, 1e-3)
# The loss is tuned to the residuals in the first so many steps, and a lam is held after them.
TUNING = 5
# A quantile's steps end, at their best so far, once one raises the check loss by this share of that.
ASTRAY = 0.1
# Rows that are too many to sort take this many passes for the reported fit, after a fit to a sample of them.
PASSES = 2
# Residuals are widened for what the fit took from them, as if it had left at least this share of the rows free.
LEAST_FREE = 0.25
# The noise's scale is at least this share of the curve's range, so that exact data has no outliers.
LEAST_SCALE = 1e-7


class Newton(Reweighting):
    rounds = 3

    def __init__(self, job: Job, influence: Influence) -> None:
        super().__init__(job)
        self.loss: Influence = influence
        self.sample = self.summary.sample()
        self.whole = len(self.sample.x) == self.summary.n
        self.summary.even, self._first = True, running_median(*self.sample[:2])
        self._span = float(np.ptp(fitted := self._first(self.sample.x))) + 1e-6 * float(np.abs(fitted).max())
        self._aim(self._first, self._tuned(self._first, 0.0))

    def _tuned(self, curve: Pilot, edf: float) -> Influence:
        x, y, w = self.sample
        residuals = (y - curve(x)) / np.sqrt(max(1 - edf / len(x), LEAST_FREE))

        def uneven(squares: Floats, kept: np.ndarray) -> Floats:
            ones = np.ones(int(kept.sum()))
            rows = Rows(x[kept], residuals[kept], ones, ones, 0 * ones, ones > 0)
            shape = variance_shape(rows, squares[kept], 0 * ones) if len(ones) else None
            return np.ones(len(x)) if shape is None else np.interp(np.arange(len(x)), np.flatnonzero(kept), shape)

        return self.loss.tuned(x, residuals, w, LEAST_SCALE * self._span + np.sqrt(SMALLEST), uneven)

    def _aim(self, curve: Pilot, loss: Influence, every_row: bool = True) -> None:
        self.loss, self._curve = loss, curve
        transform = partial(working_chunk, loss, curve)
        if every_row or self.whole:
            self.summary.reweigh(transform, curve if isinstance(curve, Curve) else None)
            self.working = self.summary
        else:
            x, y, w = transform(self.sample)
            self.working = self.summary.of(merge_ties(x, y, w / self.summary.mean_weight))

    def _converged(self, model: Model, knots: Floats, final: bool) -> Solution:
        if final and self.whole:
            self._aim(self._first, self._tuned(self._first, 0.0))
        solution = self._stepped(model, knots, final)
        if isinstance(self.loss, Quantile):
            reviewed = self.loss.reviewed(self.sample.y - solution.curve(self.sample.x))
            if reviewed is not self.loss:
                self.loss = reviewed
                self._aim(solution.curve, self._tuned(solution.curve, solution.edf), every_row=False)
                solution = self._stepped(model, knots, final)
        for _ in range(0 if self.whole else PASSES if final else 1):
            self._aim(solution.curve, self.loss)
            solution = solve(self.summary.rows, model, knots)
        if final and self.whole and isinstance(self.loss, Quantile) and not model.limits.fixes_the_level:
            # The check loss's own best level, which gives the right share.
            (x, y, w), curve = self.sample, solution.curve
            solution = solution._replace(curve=curve._replace(c=curve.c + self.loss.of(y - curve(x), w)))
        return solution

    def _stepped(self, model: Model, knots: Floats, final: bool) -> Solution:
        x, ends = self.sample.x, self.summary.rows.ends
        best: Solution | None = None
        for step in range(STEPS[final]):
            solution = solve(self.working.rows, model, knots, ends)
            if isinstance(self.loss, Quantile):  # Where y has ties, its density misleads, and steps can run away.
                solution = solution._replace(
                    rss=float(self.sample.w @ self.loss.deviance(*self.sample, solution.curve(x)))
                )
                if best and solution.rss > (1 + ASTRAY) * best.rss:
                    self._aim(best.curve, self._tuned(best.curve, best.edf), every_row=False)
                    return best
                best = solution if best is None or solution.rss < best.rss else best
            model = model.at(solution.lam) if step == TUNING else model
            change = np.abs(solution.curve(x) - self._curve(x)) / self.loss.noise(x, self.sample.w)
            loss = (
                self._tuned(solution.curve, solution.edf)
                if step < TUNING or isinstance(self.loss, Quantile)
                else self.loss
            )
            self._aim(solution.curve, loss, every_row=False)
            if step and change.max() < TOLERANCES[final]:
                break
        return solution


def working_chunk(loss: Influence, curve: Pilot, chunk: Chunk) -> Chunk:
    x, y, w = chunk
    fitted, local, scale = curve(x), loss.scale(x), loss.noise(x, w)
    step, factor = loss.working((y - fitted) / scale)
    return Chunk(x, fitted + scale * step, w * factor / (np.mean(loss.scales**-2.0) * local**2))
