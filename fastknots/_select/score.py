"""The one score of a curve of any kind: the loss's own deviance, with charges. Lower is better."""

from __future__ import annotations

from math import log

import numpy as np

from .._data.rows import Rows
from .._kernels import banded
from .._model.criteria import PLACE, crowding, size_charge
from .._noise.partial import WHITENING, Partial
from .._solve.system import Solution
from .._spline.calculus import extended_rows

# Charges, in units of the noise's variance.
# For a searched place. The path has already refused the knots that noise would buy, so this is less than `PLACE`.
ACCEPTED_PLACE = 2.5
# For a row with leverage h, LEVERAGE·h²/(1 + LEVERAGE_SLACK - h). It would be missed if it were left out.
LEVERAGE, LEVERAGE_SLACK = 0.6, 0.1
# For the curve's variance a step beyond each end, up to MAX_BEYOND. The step spans a row, or a share of them.
BEYOND, MAX_BEYOND, STEP_SHARE = 0.3, 12.0, 0.02
# This share of the tangent's rise over that step counts as error, up to MAX_TANGENT: a hook at an end seldom goes on.
TANGENT, MAX_TANGENT = 0.04, 20.0
# For what taming took from a row, times its leverage, up to this. The final solve would follow it.
MAX_TAMED_AWAY = 30.0
# A curve whose deviance and size alone are this far behind the best so far gets those as its score.
HOPELESS = 50.0
# Places that leave no distinct x to spare cost at most this many times their usual charge.
MAX_CROWDING = 7.0


class Score:
    """`inflation` is that of a curve's variance, by correlated noise."""

    def __init__(self, view: Partial, inflation: float) -> None:
        self._view, self._inflation, rows = view, inflation, view.rows
        left = view.shape ** (1 - WHITENING)
        self._variances = left / np.average(left, weights=rows.count)
        self._tamed_away = rows.w * (view.real.y - rows.y) ** 2 / (view.noise.dispersion * view.shape)
        self._least_variance, self._best = float(self._variances.min()), np.inf
        x, step = rows.x, max(STEP_SHARE * len(rows.x), 1.0)
        inward, ends = min(round(step) + 1, len(x) - 1), x[[0, -1]]
        self._places = np.append(ends + (ends - x[[inward, -1 - inward]]) * step / inward, ends)
        self._end_weights = (rows.w / rows.count)[[0, -1]]

    def __call__(self, solution: Solution, places: int) -> tuple[float, float]:
        """The score, and the part of it that is for the ends and for leverage. places: the knots that were searched."""
        view, system, deviance = self._view, solution.system, self._view.deviance(solution.fitted)
        size = _size_charge(system.rows, solution.edf, places, system.basis.degree) / solution.edf
        least = view.n * log(deviance) + self._inflation * size * solution.edf * self._least_variance
        if least > self._best + HOPELESS:
            return least, 0.0
        leverages = system.leverages(solution.trial)
        leverages *= solution.edf / leverages.sum()  # Constraints that bind take some.
        each = np.minimum(leverages / np.maximum(system.rows.count, 1.0), 1.0)
        unsure, hook = LEVERAGE * leverages * each / (1 + LEVERAGE_SLACK - each), 0.0
        if not system.space.period:
            design = extended_rows(system.basis, self._places, 0, "linear")
            beyond = np.abs(system.variances(solution.trial, design)[:2]) * self._end_weights
            unsure[[0, -1]] += BEYOND * np.fmin(beyond, MAX_BEYOND)
            values = banded.multiply(*design, solution.trial.c)[:, 0]
            rises = self._end_weights * view.shape[[0, -1]] ** -WHITENING @ (values[:2] - values[2:]) ** 2
            hook = min(TANGENT * view.n * float(rises) / deviance, MAX_TANGENT)
        unsure += np.minimum(leverages * self._tamed_away, MAX_TAMED_AWAY)
        end_charge = hook + self._inflation * float(self._variances @ unsure)
        score = view.n * log(deviance) + self._inflation * size * float(self._variances @ leverages) + end_charge
        self._best = min(self._best, score)
        return score, end_charge


def _size_charge(rows: Rows, edf: float, places: int, degree: int) -> float:
    """Replicates vouch for coefficients, but only further x vouch for the knots' places."""
    among_x, among_all = (min(crowding(edf + places, count), MAX_CROWDING) for count in (len(rows.x), rows.n))
    return size_charge(rows.n, edf, places, degree, ACCEPTED_PLACE) + PLACE * places * (among_x - among_all)
