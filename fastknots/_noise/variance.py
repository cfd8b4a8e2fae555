"""The variance function: a power of the mean, or a broken line along a column. The quasi-likelihood chooses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import log

import numpy as np

from .._base.arrays import Floats, Ints
from .._kernels.variance import gamma_regression
from .._spline.penalties import Band
from .tails import NORMAL_MEDIAN, running_median

# Neighbouring rows are pooled into at most this many groups. More follow finer changes, and take longer.
GROUPS = 128
# The log variance is a broken line in the rows' ranks, with one of these numbers of pieces.
PIECES = (1, 2, 4, 8, 16)
# The fewest observations for each of its parameters.
MIN_OBSERVATIONS = 10
# The deviance that an uneven variance must save: for being uneven, and for each parameter.
UNEVEN_CHARGE, PARAMETER_CHARGE = 4.0, 3.0
# No row is taken to be quieter than this share of the mean variance.
QUIETEST = 1e-3
# Among outliers, a difference counts as at most this many local standard deviations, taken over that many rows.
CLIPPED_SDS, CLIPPING_WINDOW = 3.0, 31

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
        variances = np.maximum(variances / np.average(variances, weights=counts), QUIETEST)
        for design, at_rows in _designs(starts, m, n, None if mean is None else mean[order]):
            saved, c = gamma_regression(*design, variances, counts)
            charge = PARAMETER_CHARGE * (len(c) - 1)
            if charge - saved < best:
                best, shape[order] = charge - saved, np.maximum(np.exp(at_rows(c)), QUIETEST)
    return shape


def _local_squares(residuals: Floats, least: float, resistant: bool) -> Floats:
    squares = np.diff(residuals) ** 2 / 2
    if resistant:
        usual = running_median(squares, CLIPPING_WINDOW) / NORMAL_MEDIAN**2
        squares = np.minimum(squares, CLIPPED_SDS**2 * np.maximum(usual, least))
    return (np.append(squares[0], squares) + np.append(squares, squares[-1])) / 2


def _designs(starts: Ints, m: int, n: float, mean: Floats | None) -> Iterator[tuple[Band, Callable[[Floats], Floats]]]:
    """Each model's design on the groups, and the map from its coefficients to the rows."""
    groups = len(starts)
    if mean is not None and mean.max() > 0:
        level = np.log(np.maximum(mean, np.sqrt(QUIETEST) * np.median(mean[mean > 0])))
        if np.ptp(level) > 1e-6:
            level -= level.mean()
            pooled = np.add.reduceat(level, starts) / np.diff(starts, append=m)
            yield (
                Band(np.column_stack([np.ones(groups), pooled]), np.zeros(groups, np.int64)),
                lambda c: c[0] + c[1] * level,
            )
    for pieces in PIECES:
        if (pieces + 1) * MIN_OBSERVATIONS <= n and 2 * pieces < groups:
            yield _hats(groups, pieces), lambda c: np.interp(np.linspace(0, len(c) - 1, m), np.arange(len(c)), c)


@cache
def _hats(groups: int, pieces: int) -> Band:
    places = np.linspace(0, pieces, groups)
    first = np.minimum(places.astype(np.int64), pieces - 1)
    return Band(np.column_stack([first + 1 - places, places - first]), first)
