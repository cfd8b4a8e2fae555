"""An M-estimator on more rows than are held. A sample gives its start and scale, and passes reweigh them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .._base.arrays import Floats
from .._model.losses.loss import SQUARED_ERROR
from .._noise.model import NoiseModel
from .._noise.response import LossAlong, Response
from .._select.default import Default
from .._select.selector import Selection, Selector
from .._solve.solver import solve
from .._spline.curve import Curve
from .._spline.table import Table
from .curves import Estimate, OnObservations, OnRows
from .design import roughness
from .irls import Step, irls

# The passes end at a step of this many variances for each degree of freedom.
LAST_STEP = 0.2


class InPasses(OnRows):
    def __init__(self, sample: OnObservations) -> None:
        super().__init__(sample.task._replace(loss=SQUARED_ERROR))
        self._sample, self._is_near, state = sample, False, sample.followed()
        self._reweigh(state.fitted.design.curve(0, state.fitted.c), state.noise.response)

    def split_suspects(self) -> None:
        """A feature that is narrower than a cell has bounded residuals, which no cell shows."""

    def selected(self, selector: Selector, start: Floats | None = None) -> Selection:
        if isinstance(selector, Default):  # It sees least squares, and so not the rows that the loss needs.
            selector, self._is_near = selector.keeping(self._loss.loss.fewest_rows), True
        if selector.search and not self._is_near:
            self._aim(super().selected(selector, start))
        return super().selected(selector, start)

    def solved(self, selection: Selection) -> Estimate:
        binned, knots = self.task.binned, selection.positions(self.task.binned.rows)
        binned.cut_at(knots)
        if not self._is_near:
            self._aim(selection)
        first = solve(binned.rows, selection.term, knots)
        basis, term, response = first.curve.basis, first.term, self._scaled(first.curve)

        def linearise(c: Floats) -> tuple[float, Callable[[], Step]]:
            deviance, rows = self._reweigh(curve := Curve(basis, c), response), binned.rows

            def step() -> Step:
                target = solve(rows, term, knots)
                moved = float(rows.w @ (target.fitted - curve(rows.x)) ** 2)
                return Step(target.curve.c, moved, target.variance + rows.floor(rows.total))

            return deviance + roughness(term, curve), step

        c = irls(linearise, first.curve.c, LAST_STEP * first.edf)[0]
        return self.at(selection._replace(term=term), Curve(basis, c), first.edf)

    def at(self, selection: Selection, curve: Curve, edf: float) -> Estimate:
        result = self._estimate(selection, curve, edf, self._reported(self._loss, curve))
        return result._replace(loss=self._loss, sample=self._sample.sample)

    def _aim(self, selection: Selection) -> None:
        """From the pilot to a curve of the kind that is asked for."""
        rows, self._is_near = self.task.binned.rows, True
        curve = solve(rows, selection.term, selection.positions(rows)).curve
        self._reweigh(curve, self._scaled(curve))

    def _scaled(self, curve: Curve) -> Response:
        predictor, n = self._sample.predictor, self.task.binned.n
        eta = predictor.spread_out(curve(predictor.x))
        return NoiseModel.estimate(self._sample.response, eta, 0.0, [predictor], n=n).response

    def _reweigh(self, curve: Curve, response: Response) -> float:
        binned = self.task.binned
        self._loss = LossAlong.of(response, self._sample.predictor, binned.mean_weight)
        return binned.reweigh(partial(self._loss.reweighed, Table.of(curve, "linear").rows), curve)
