"""One measure of how well a curve will predict, for curves of any kind. It is a deviance with charges."""

from math import log

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._kernels import banded
from .._model.criteria import long_run
from .._solve.noise import squared_residuals
from .._solve.system import System, Trial
from .._solve.variance import unevenness
from .._spline.calculus import extended_rows

# Charges, in units of the noise's variance: for each effective coefficient, and for each searched place.
COEFFICIENT, PLACE = 3.5, 4.0
# For rows that decide their own fitted value, h²/(1 + SLACK - h) for a leverage h. They would be missed if left out.
LEVERAGE, SLACK = 0.6, 0.1
# For the curve's variance a step beyond each end, up to that much. The step spans a row, or this share of them.
BEYOND, MAX_BEYOND, STEP = 0.7, 12.0, 0.02
# A curve is sound while no row has more than this share in its own fitted value, and that variance is under that.
SOUND = 0.5, 2.5
# This share of the tangent's rise over that step is counted as error, since hooks seldom go on.
TANGENT = 0.1
# Rows are divided by this power of their relative variance. At 1 the quiet ones decide, and at 0 the noisy ones.
EVENING = 0.6
# Curves that leave less than this share of y's sum of squares are equally good.
CLOSE_ENOUGH = 1e-7


class Risk:
    """`clean` are the rows without their strays, and `shape` is the noise's relative variance at each.

    A jump can pass for uneven noise, so each curve gets the better of that reading and an even one.
    """

    def __init__(self, clean: Rows, shape: Floats | None, correlation: float) -> None:
        self._rows, self._n, self._long_run = clean, clean.n, long_run(correlation)
        self._readings = [(np.ones(len(clean.x)), np.ones(len(clean.x)), 0.0)]
        if shape is not None:
            left = shape ** (1 - EVENING)
            self._readings.append(
                (shape**-EVENING, left / np.average(left, weights=clean.count), unevenness(clean, shape**EVENING))
            )
        self._floor = max(CLOSE_ENOUGH * clean.total(), clean.floor())
        x, step = clean.x, max(STEP * len(clean.x), 1.0)
        rows, ends = min(round(step) + 1, len(x) - 1), x[[0, -1]]
        self._places = np.append(ends + (ends - x[[rows, -1 - rows]]) * step / rows, ends)
        self._weights = clean.w[[0, -1]] / clean.count[[0, -1]]

    def of(self, system: System, trial: Trial, places: int) -> tuple[float, bool]:
        """The risk, and whether the curve is sound."""
        rows, leverages = self._rows, system.leverages(trial)
        leverages *= min(trial.edf / leverages.sum(), 1.0)  # Limits that bind take some.
        squares = squared_residuals(rows, system.curve(trial.c))
        design = extended_rows(system.basis, self._places, 0, "linear")
        values = banded.multiply(*design, trial.c)
        rises = self._weights * ((values[:2] - values[2:]) ** 2).sum(axis=1)
        beyond = np.fmin(np.abs(banded.variances(trial.r, *design)[:2]) * self._weights, MAX_BEYOND)
        each = leverages / np.maximum(rows.count, 1.0)
        # Replicates vouch for coefficients, but only further x vouch for the knots' places.
        size = COEFFICIENT * _crowding(trial.edf + places, self._n)
        size += PLACE * places / trial.edf * _crowding(trial.edf + places, len(rows.x))
        charges = leverages * (size + LEVERAGE * each / (1 + SLACK - each))
        charges[[0, -1]] += BEYOND * beyond

        def under(weights: Floats, noise: Floats, charge: float) -> float:
            rss = max(float(weights @ squares), self._floor)
            deviance = self._n * (log(rss) + TANGENT * np.log1p(weights[[0, -1]] @ rises / rss))
            return float(deviance + charge + self._long_run * noise @ charges)

        sound = leverages.max() <= SOUND[0] and beyond.max() <= SOUND[1]
        return min(under(*reading) for reading in self._readings), bool(sound)


def _crowding(parameters: float, rows: int) -> float:
    """1 for few parameters, and more as they use up the rows."""
    used = min(parameters / rows, 0.999)
    return -log(1 - used) / used
