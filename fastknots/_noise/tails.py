"""Which large residuals are the noise's tails, and which are a feature that the curve has missed."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, Ints, median, writable
from .._data.predictor import Predictor
from .._kernels.medians import running_median

# The median of the absolute value of a standard normal.
NORMAL_MEDIAN = 0.6745
# Neighbouring x in the running median that shows a feature, which so needs three.
WINDOW = 5
# A residual is the tails' own only this far past the normal score of its rank.
SLACK = 0.3
# Nor is it within this many standard deviations.
MIN_BOUND = 2.5
# A run of outliers is seen against a running median over this share of the rows, so it may be half as long.
WIDE_WINDOW = 0.2
# It lies this many standard deviations out, and jumps that share of the way at both of its ends. A peak doesn't.
RUN_SDS, RUN_JUMP = 4.0, 0.4
# Such a jump is this many times the steps beside it.
RUN_ABRUPT = 4.0
# Across a gap of this share of x's range, a rise is no jump.
WIDE_GAP = 0.05
# A row is isolated if no other lies within this share of x's range.
ISOLATED = 0.4
# A summit has these neighbours high above the running median of so many rows, with less than that chance in all.
FLANKS, BASELINE, SUMMIT_CHANCE = np.array([[-2, -1], [1, 2]]), 31, 0.01
# y rises toward a pole if, between runs of rows with these edges, its slope grows by that factor each time, and each
# step is so many standard deviations of the noise.
POLE_RUNS, POLE_GROWTH, POLE_SDS = np.array([0, 2, 5, 10, 20]), 1.5, 2.0


def robust_sd(residuals: Floats) -> float:
    return median(np.abs(residuals - median(residuals))) / NORMAL_MEDIAN


def neighbour_sd(residuals: Floats) -> float:
    """From the differences of neighbours, which no smooth misfit shows in."""
    return median(np.abs(residuals[1:] - residuals[:-1])) / NORMAL_MEDIAN / np.sqrt(2)


def shared_level(residuals: Floats, along: Predictor, window: int = WINDOW, narrows: bool = True) -> Floats:
    """The part of each residual that its neighbours along x have too, or a window's worth of its own ties.

    narrows: toward the ends fewer neighbours are asked for, so that a steep end is followed.
    """
    medians = along.medians(residuals)
    level = running_median(writable(medians), window)
    for inward in (slice(None), slice(None, None, -1)) if narrows and len(medians) > window else ():
        own, smoothed = medians[inward][:window].tolist(), level[inward]
        for row in range(1, window // 2):  # Shorter windows, and Tukey's rule at the very end, follow a steep end.
            smoothed[row] = sorted(own[: 2 * row + 1])[row]
        second, third = smoothed[1:3].tolist()
        smoothed[0] = sorted([own[0], second, 3 * second - 2 * third])[1]
    return along.spread_out(level if along.is_untied else np.where(along.ties >= window, medians, level))


def local_scatter(residuals: Floats, along: Predictor, window: int) -> Floats:
    """How far the rows near each lie from the mean of their two neighbours."""
    medians = along.medians(residuals)
    if len(medians) <= window:
        return np.zeros(len(residuals))
    bends = np.abs(np.diff(medians, 2)) / 2
    usual = running_median(bends, window)
    first, last = bends[:window].tolist(), bends[: -window - 1 : -1].tolist()
    for row in range(window // 2):  # As `shared_level` narrows its windows.
        usual[row], usual[-1 - row] = sorted(first[: 2 * row + 1])[row], sorted(last[: 2 * row + 1])[row]
    return along.spread_out(np.concatenate([usual[:1], usual, usual[-1:]]) * (along.ties < window))


def beyond_normal(residuals: Floats) -> tuple[Ints, Floats]:
    """The standardised residuals that are larger than under normal noise, and how large they would be there.

    One residual of 20 standard deviations would pay for any knots that reach it.
    """
    from scipy.special import ndtri

    far = (np.abs(residuals) > MIN_BOUND).nonzero()[0]
    far = far[residuals[far].argsort(kind="stable")]
    own = residuals[far]
    ranks = np.arange(0.5, len(far)) + (own > 0) * (len(residuals) - len(far))
    bounds = np.maximum(np.abs(ndtri(ranks / len(residuals))) + SLACK, MIN_BOUND)
    is_beyond = np.abs(own) > bounds
    return far[is_beyond], bounds[is_beyond]


def rise_toward_the_end(x: Floats, y: Floats, place: int) -> float:
    """How far y rises toward a place near an end, over the rows on its inner side. It is infinite toward a pole."""
    inner = slice(place + 1, None) if place < len(y) / 2 else slice(place - 1, None, -1)
    if len(own := y[inner]) < POLE_RUNS[3]:
        return 0.0
    rise, starts = float(own[0] - own[WINDOW - 2]), POLE_RUNS[len(own) >= POLE_RUNS]
    steps, gaps = (
        np.diff(np.add.reduceat(one[: starts[-1]], starts[:-1]) / np.diff(starts)) for one in (own, x[inner])
    )
    slopes = steps / np.abs(gaps) * -np.sign(rise)
    is_clear = (np.abs(steps) > POLE_SDS * neighbour_sd(np.diff(y)) / np.sqrt(3)).all() and slopes[-1] > 0
    return np.copysign(np.inf, rise) if is_clear and (slopes[:-1] > POLE_GROWTH * slopes[1:]).all() else rise


def is_summit(y: Floats, places: Ints, signs: Floats) -> np.ndarray:
    """Of some places along y, those whose neighbours rise toward them by more than the noise would have them do.

    It is Fisher's combination of the neighbours' ranks, so it holds under any tails. signs: of each one's residual.
    """
    heights = y - running_median(y, BASELINE)
    heights /= running_median(np.abs(heights), 2 * BASELINE) + 1e-9 * np.abs(heights).max() + 1e-300  # If it is uneven.
    beside = places[:, None, None] + FLANKS
    below = (np.sort(heights).searchsorted(heights.take(beside, mode="clip"), side) for side in ("left", "right"))
    shares = sum(below) / (2 * len(y))
    shares = np.where((beside < 0) | (beside >= len(y)), 1.0, np.where(signs[:, None, None] > 0, 1 - shares, shares))
    lower_flank = shares.prod(axis=2).max(axis=1)  # A shock in correlated noise has only one.
    return (lower_flank * (1 - np.log(lower_flank))) ** 2 * len(places) < SUMMIT_CHANCE


def is_isolated(x: Floats, places: Ints) -> np.ndarray:
    """Of some of the sorted x, those that lie too far from all others for those to say what their y should be."""
    before = np.where(places > 0, x[places] - x[places - 1], np.inf)
    after = np.where(places < len(x) - 1, x.take(places + 1, mode="clip") - x[places], np.inf)
    return np.minimum(before, after) > ISOLATED * (x[-1] - x[0])


def outlying_runs(x: Floats, y: Floats) -> np.ndarray:
    """Runs of rows that jump away from the others and back, as a stuck sensor's do. x is sorted."""
    from scipy.ndimage import median_filter  # Over so wide a window it is quicker than the kernel.

    near, sd, wide = running_median(y, WINDOW), neighbour_sd(y), max(int(WIDE_WINDOW * len(y)), WINDOW)
    off = np.abs(near - median_filter(y, min(wide, len(y) - 1) | 1, mode="mirror"))
    edges = np.flatnonzero(np.diff(off > RUN_SDS * sd, prepend=False, append=False)).reshape(-1, 2)
    found, jumps = np.zeros(len(y), bool), np.abs(np.diff(near, prepend=near[0], append=near[-1]))
    jumps *= jumps > RUN_ABRUPT * np.maximum(np.roll(jumps, 1), np.roll(jumps, -1))
    jumps[1:-1] *= np.diff(x) < max(WIDE_GAP, WINDOW / len(x)) * (x[-1] - x[0])
    for start, stop in edges:
        size = max(float(np.median(off[start:stop])), RUN_SDS * sd / RUN_JUMP)
        ends = [jumps[max(end - 2, 0) : end + 3].max() for end in (start, stop) if 0 < end < len(y)]
        is_enclosed = len(ends) == 2 or (len(ends) == 1 and stop - start >= WINDOW)
        found[start:stop] = is_enclosed and min(ends) > RUN_JUMP * size * (3 - len(ends))
    return found if found.mean() < 0.5 else np.zeros(len(y), bool)
