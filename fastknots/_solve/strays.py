"""Rows that stand alone. A knot must earn its place without them, but the fit itself leaves no row out."""

import numpy as np

from .._data.rows import Rows
from .._model.losses.loss import NORMAL_MEDIAN
from .noise import distances, dither, quantum

# A row is compared with this many on each side.
REACH = 5
# It strays if it is this many standard deviations from their trend, and that many times as far as the third
# farthest of them. So a feature needs three rows. Smaller values blunt sharp peaks.
FAR, ALONE = 4.5, 2.5


def without_strays(rows: Rows) -> Rows:
    """The same rows, with each stray one put on its neighbours' trend. The two at each end have none."""
    m = len(rows.x)
    if m <= 2 * REACH or rows.y.ndim > 1:
        return rows
    off = np.abs(distances(rows, rows.y))
    sd = max(float(np.median(off)) / NORMAL_MEDIAN, np.sqrt(rows.floor(rows.total()) / m), quantum(rows) / 2)
    # How far each row stands out from all but one of the four rows around it, so that a pair shows too.
    a, b, inner, c, d = (rows.y[i : m - 4 + i] for i in range(5))
    lower, upper = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
    out = np.maximum(inner - np.maximum(lower, upper), np.minimum(lower, upper) - inner)
    which = np.flatnonzero((out * np.sqrt(rows.w[2:-2]) > FAR / 2 * sd) & rows.exact[2:-2]) + 2
    if not len(which):
        return rows
    window = np.clip(which - REACH, 0, m - 2 * REACH - 1)[:, None] + np.arange(2 * REACH + 1)
    y, root = rows.y[window], np.sqrt(rows.w[which])
    slope = np.median(y[:, REACH:] - y[:, : REACH + 1], axis=1) / REACH
    level = y - slope[:, None] * (window - which[:, None])
    trend = np.median(level, axis=1)
    third = np.sort(np.abs(level - trend[:, None]), axis=1)[:, -3]
    miss = np.abs(rows.y[which] - trend)
    # Replicates that agree are no strays: one odd observation among them would show in their spread.
    disputed = rows.spread[which] >= (rows.count[which] - 2) * (root * miss) ** 2 / 2
    stray = (root * miss > FAR * sd) & (miss > ALONE * third) & (out[which - 2] > miss / 3) & disputed
    y, spread = rows.y.copy(), rows.spread.copy()
    y[which[stray]], spread[which[stray]] = trend[stray], (rows.count[which[stray]] - 1) * sd**2
    return rows._replace(y=y, spread=spread) if stray.any() else rows


def cleaned(rows: Rows) -> Rows:
    """The rows that a default search sees: with no strays, and with the noise that rounding hides."""
    rows = without_strays(rows)
    return rows._replace(spread=rows.spread + dither(rows))
