"""The one score of a curve of any kind: the loss's own deviance, with charges. Lower is better."""

from __future__ import annotations

from math import log

import numpy as np

from .._base.arrays import writable
from .._data.rows import Rows
from .._kernels.charges import PLACE, crowding, leverage_charges, size_charge
from .._noise.partial import WHITENING, Partial
from .._solve.system import Solution
from .._spline.curve import Curve

# Charges, in units of the noise's variance.
# For a searched place. The path has already refused the knots that noise would buy, so this is less than `PLACE`.
ACCEPTED_PLACE = 2.5
# The tangent's rise over a step beyond each end counts as error by this share, up to MAX_TANGENT: a hook at an end
# seldom goes on. The step spans a row, or a share of them.
TANGENT, MAX_TANGENT, STEP_SHARE = 0.07, 20.0, 0.02
# A curve whose deviance and size alone are this far behind the best so far gets those as its score.
HOPELESS = 50.0
# Places that leave no distinct x to spare cost at most this many times their usual charge.
MAX_CROWDING = 7.0


class Score:
    """`inflation` is that of a curve's variance, by correlated noise."""

    def __init__(self, view: Partial, inflation: float) -> None:
        self._view, self._inflation, rows = view, inflation, view.rows
        left = view.shape ** (1 - WHITENING)
        self._variances = left * (rows.n / (left @ rows.count))
        self._least_variance, self._best = float(self._variances.min()), np.inf
        x, step = rows.x, max(STEP_SHARE * len(rows.x), 1.0)
        inward = min(round(step) + 1, len(x) - 1)
        steps = float(x[inward] - x[0]) * step / inward, float(x[-1] - x[-1 - inward]) * step / inward
        self._steps = [
            step * float(rows.w[end] / rows.count[end] / view.shape[end] ** WHITENING) ** 0.5
            for step, end in zip(steps, (0, -1))
        ]
        self._tamed_away = rows.w * (view.real.y - rows.y) ** 2 / (view.noise.dispersion * view.shape)
        self._count = writable(rows.count)

    def __call__(self, solution: Solution, places: int) -> tuple[float, float]:
        """The score, and the part of it that is for the ends and for leverage. places: the knots that were searched."""
        view, system, deviance = self._view, solution.system, self._view.deviance(solution.fitted)
        size = _size_charge(system.rows, solution.edf, places, system.space.has_breaks) / solution.edf
        least = view.n * log(deviance) + self._inflation * size * solution.edf * self._least_variance
        if least > self._best + HOPELESS:
            return least, 0.0
        leverages = system.leverages(solution.trial)
        edf, unsure = leverage_charges(leverages, solution.edf, self._count, self._variances, self._tamed_away)
        end_charge = self._inflation * unsure
        if system.basis.degree and not system.space.period:
            end_charge += min(TANGENT * view.n * self._squared_rises(solution.curve) / deviance, MAX_TANGENT)
        score = view.n * log(deviance) + self._inflation * size * edf + end_charge
        self._best = min(self._best, score)
        return score, end_charge

    def _squared_rises(self, curve: Curve) -> float:
        """At each end the tangent points from the second coefficient to the outer one."""
        (t, p), c, (left, right) = *curve, self._steps
        left *= (c.item(1) - c.item(0)) / (t.item(p + 1) - t.item(0))
        right *= (c.item(-1) - c.item(-2)) / (t.item(-1) - t.item(-p - 2))
        return p * p * (left * left + right * right)


def _size_charge(rows: Rows, edf: float, places: int, are_breaks: bool) -> float:
    """Replicates vouch for coefficients, but only further x vouch for the knots' places."""
    among_x = min(crowding(edf + places, len(rows.x)), MAX_CROWDING)
    among_all = min(crowding(edf + places, rows.n), MAX_CROWDING)
    return size_charge(rows.n, edf, places, are_breaks, ACCEPTED_PLACE) + PLACE * places * (among_x - among_all)
