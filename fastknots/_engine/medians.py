"""A first curve that no outlier can bend: a running median, less the spikes and the runs of them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._model.losses.loss import NORMAL_MEDIAN

# Rows in the median's window: this share of the root of their number, within those bounds. Fewer follow sharper peaks.
NARROW, WINDOWS = 0.5, (5, 21)
# Runs are seen against a median over this share of the rows, so they may be up to half as long.
WIDE = 0.2
# A run lies this many standard deviations out, and jumps that share of the way at both of its ends. A peak doesn't.
FAR, ABRUPT = 4.0, 0.4


def running_median(x: Floats, y: Floats) -> Callable[[Floats], Floats]:
    """x is sorted."""
    size = int(np.clip(NARROW * np.sqrt(len(x)), *WINDOWS))
    near = _median(y, size)
    sd = float(np.median(np.abs(np.diff(y)))) / NORMAL_MEDIAN / np.sqrt(2)
    kept = ~_runs(near, _median(y, max(int(WIDE * len(y)), size)), sd, size // 2)
    for _ in range(2):  # Spikes on one side lift the median, until they are left out.
        near = np.interp(x, x[kept], _median(y[kept], size))
        inside = kept & (np.abs(y - near) <= FAR * sd)
        kept = inside if inside.mean() > 0.5 else kept
    return partial(np.interp, xp=x[kept], fp=_median(y[kept], size))  # type: ignore[return-value]


def _median(y: Floats, size: int) -> Floats:
    from scipy.ndimage import median_filter

    return median_filter(y, min(size, len(y) - 1) | 1, mode="mirror")


def _runs(near: Floats, wide: Floats, sd: float, margin: int) -> np.ndarray:
    off = np.abs(near - wide)
    found, edges = np.zeros(len(near), bool), np.flatnonzero(np.diff(off > FAR * sd, prepend=False, append=False))
    jumps = np.abs(np.diff(near, prepend=near[0], append=near[-1]))
    for start, stop in edges.reshape(-1, 2):
        size = max(float(np.median(off[start:stop])), FAR * sd / ABRUPT)
        ends = [jumps[max(end - margin, 0) : end + margin + 1].max() for end in (start, stop) if 0 < end < len(near)]
        found[start:stop] = bool(ends) and min(ends) > ABRUPT * size * (3 - len(ends))
    return found if found.mean() < 0.5 else np.zeros(len(near), bool)
