"""What an additive model's posterior comes to, without the rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .posterior import Posterior
from .predictive import Predictive


class Contrasts(NamedTuple):
    """A line's slope, or each level against the first, with their standard errors. A curve has none.

    `freedom` is Student's for them. `pvalue` is that of a searched term as a whole, or else NaN.
    """

    means: Floats
    errors: Floats
    freedom: float
    edf: float
    pvalue: float


class Effects(NamedTuple):
    """`contrasts` has each term's that isn't constant. `level_sds` has each random intercept's."""

    contrasts: dict[Any, Contrasts]
    dispersion: float
    correlation: float
    level_sds: dict[Any, float]


class JointDraws(NamedTuple):
    """On the link's scale, with a column for each draw. The `noise` follows the feature `along`, or else η."""

    intercept: Floats
    terms: dict[Any, Posterior | Floats]
    freedom: float
    noise: Predictive
    along: Any


class KeptJoint(NamedTuple):
    """What stands behind a model that has no rows."""

    effects: Effects | None = None
    joint: JointDraws | None = None

    def draws(self) -> JointDraws:
        if self.joint is None:
            raise ValueError("This model holds no data rows, and was kept without its draws. Fit the data again.")
        return self.joint

    def kept(self, bands: bool) -> KeptJoint:
        return self if bands else KeptJoint()

    def rug(self, name: Any) -> Floats:
        return np.empty(0)

    def scatter(self, pair: tuple[Any, Any], count: int) -> Floats:
        return np.empty((2, 0))
