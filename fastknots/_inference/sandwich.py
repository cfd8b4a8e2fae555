"""The covariance of a joint solve's coefficients under the noise model."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor
from .._noise.model import NoiseModel
from .._noise.partial import Timeline
from .._solve.joint import Joint

# Columns of the design that are filtered at once, times its rows.
FILTERED = 1 << 22


def sandwich_root(joint: Joint, w: Floats, noise: NoiseModel, timeline: Timeline | None) -> Floats:
    """A root of the dense coefficients' covariance, over the noise's variance. Penalties count as priors.

    w: the weights of the solve.
    """
    spread, w = joint.spread, w * noise.shape
    if noise.is_even and not noise.correlation:
        return spread
    meat = joint.gram_at(w) + joint.penalty - (joint.absorbed.gram_at(w) if joint.absorbed else 0.0)
    if noise.correlation and timeline and timeline.time:
        meat = meat + _serial(joint, w, noise.correlation, timeline.time)
    sizes, directions = np.linalg.eigh(spread.T @ meat @ spread)
    return spread @ (directions * np.sqrt(np.maximum(sizes, 0.0)))


def summed_design(joint: Joint, along: Predictor, w: Floats) -> Any:
    """The sparse sums of w times the dense terms' columns, at each distinct x of a column.

    They are without the part that absorbed levels take.
    """
    from scipy import sparse

    sums = sparse.csr_array((w, (along.places, np.arange(len(w)))), (len(along.x) + 1, len(w)))[:-1]
    own = sums @ joint.sparse
    return own - sparse.csr_array(joint.absorbed.summed(sums)) if joint.absorbed else own


def _serial(joint: Joint, w: Floats, rho: float, time: Predictor) -> Floats:
    """What AR(1) noise adds to the covariance of XᵀWy."""
    from scipy.signal import lfilter

    sums, step = (
        summed_design(joint, time, np.sqrt(w / time.spread_out(time.ties))).tocsc(),
        FILTERED // len(time.x) + 1,
    )
    blocks = (sums[:, start : start + step].toarray() for start in range(0, sums.shape[1], step))
    lagged = np.hstack([sums.T @ lfilter([0.0, rho], [1.0, -rho], block, axis=0) for block in blocks])
    return lagged + lagged.T
