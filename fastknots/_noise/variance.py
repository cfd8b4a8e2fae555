"""The variance function: a power of the mean, or a broken line along a column. The quasi-likelihood chooses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from .._base.arrays import Floats, Ints, median
from .._data.rows import Rows
from .._kernels.medians import running_median
from .._kernels.variance import gamma_regression
from .tails import NORMAL_MEDIAN

# Neighbouring rows are pooled into at most this many groups. More follow finer changes, and take longer.
GROUPS = 128
# The log variance is a broken line in the rows' ranks, with one of these numbers of pieces.
PIECES = (1, 3, 9)
# The fewest observations for each of its parameters.
MIN_OBSERVATIONS = 10
# The deviance that an uneven variance must save: for being uneven, and for each parameter.
UNEVEN_CHARGE, PARAMETER_CHARGE = 4.0, 3.0
# No row is taken to be quieter than this share of the mean variance.
QUIETEST = 1e-3
# Among outliers, a difference counts as at most this many local standard deviations, taken over that many rows.
CLIPPED_SDS, CLIPPING_WINDOW = 3.0, 31
# Within this factor the overall variance stands for that local one, whose own chance would pass for unevenness.
LOCAL_SWAY = 3.0

Order = Ints | slice


def variance_function(
    residuals: Floats,
    count: Floats,
    spread: Floats,
    orders: Sequence[Order],
    mean: Floats | None,
    least: float,
    resistant: bool,
) -> Floats:
    """Each row's variance over the mean variance. It is all ones unless an uneven one pays.

    It rests on the differences of neighbouring residuals along each of the `orders`, so what the curve has missed
    doesn't pass for noise. `mean` is the fitted one where y is positive, and `least` the lowest variance of a row.
    """
    m, n = len(residuals), count.sum()
    shape, best = np.ones(m), -UNEVEN_CHARGE - 2 * log(max(len(orders), 1))
    if n < 2 * MIN_OBSERVATIONS or m < 4:
        return shape
    starts = np.arange(min(m, GROUPS)) * m // min(m, GROUPS)
    for order in orders:
        squares = _local_squares(residuals[order], least, resistant) + spread[order]
        counts = np.add.reduceat(count[order], starts)
        variances = np.maximum(np.add.reduceat(squares, starts) / counts, least)
        if not variances.any():
            continue
        variances = np.maximum(variances * (n / (variances @ counts)), QUIETEST)
        for pieces, along in _lines(starts, m, n, None if mean is None else mean[order]):
            saved, c = gamma_regression(pieces * along[0], pieces, variances, counts)
            if (charged := PARAMETER_CHARGE * pieces - saved) < best:
                logs = np.interp(pieces * along[1], np.arange(pieces + 1), c)
                best, shape[order] = charged, np.maximum(np.exp(logs), QUIETEST)
    return shape


def model_free_variance(probe: Rows) -> float:
    """Gasser, Sroka and Jennen-Steinmetz (1986). Tied observations add their scatter about their mean."""
    return float(np.sum(pseudo_residuals(probe) ** 2) + probe.scatter) / (probe.n - 2) if probe.n > 2 else np.nan


def pseudo_residuals(rows: Rows) -> Floats:
    """Each inner row's distance from the line through its two neighbours, with the variance of one observation."""
    x, y, w = rows[:3]
    a = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    distances = a * (y[1:-1] - y[:-2]) + (1 - a) * (y[1:-1] - y[2:])
    return distances / np.sqrt(a * a / w[:-2] + (1 - a) ** 2 / w[2:] + 1 / w[1:-1])


def local_sds(residuals: Floats) -> Floats:
    """From the median difference of the neighbours around each. Outliers don't sway it."""
    steps = np.abs(np.diff(residuals))
    return running_median(np.append(steps, steps[-1:]), CLIPPING_WINDOW) / (NORMAL_MEDIAN * np.sqrt(2))


def _local_squares(residuals: Floats, least: float, resistant: bool) -> Floats:
    squares = (residuals[1:] - residuals[:-1]) ** 2 / 2
    if resistant:
        local = running_median(squares, CLIPPING_WINDOW)
        usual = np.clip(median(squares), local / LOCAL_SWAY, local * LOCAL_SWAY) / NORMAL_MEDIAN**2
        squares = np.minimum(squares, CLIPPED_SDS**2 * np.maximum(usual, least))
    padded = np.concatenate([squares[:1], squares, squares[-1:]])
    return (padded[1:] + padded[:-1]) / 2


def _lines(starts: Ints, m: int, n: float, mean: Floats | None) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
    """Each model's number of pieces, and where the groups and the rows lie along it, from 0 to 1."""
    groups = len(starts)
    if mean is not None and mean.max() > 0:
        level = np.log(np.maximum(mean, np.sqrt(QUIETEST) * median(mean[mean > 0])))
        if (span := level.max() - level.min()) > 1e-6:
            level = (level - level.min()) / span
            yield 1, (np.add.reduceat(level, starts) / (np.append(starts[1:], m) - starts), level)
    ranks = np.arange(groups) / (groups - 1), np.arange(m) / (m - 1)
    yield from ((pieces, ranks) for pieces in PIECES if (pieces + 1) * MIN_OBSERVATIONS <= n and 2 * pieces < groups)
