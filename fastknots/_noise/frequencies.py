"""Zeros and ones with weights, which may be a table of frequencies or a survey's weights."""

from __future__ import annotations

import numpy as np

from .._data.rows import Rows
from .rounding import rounding_step

# A table of frequencies lists both outcomes for at least this share of its x. Ties by chance are rarer.
MIN_PAIRED = 0.1


def is_zero_or_one(rows: Rows) -> bool:
    """Whether all observations are, which their sums show even after merging."""
    return bool(abs(rows.w @ (rows.y * (1 - rows.y)) - rows.scatter) < 1e-9 * rows.w.sum())


def as_trials(rows: Rows) -> Rows:
    """Merged zeros and ones with uneven weights, as the rows that they stand for.

    A table has at most one row for each x and outcome, and whole weights in some unit. Any other weights say nothing
    of the number of trials, so only the shares' scatter between the x can tell their noise.
    """
    is_paired = (rows.y > 0) & (rows.y < 1)
    unit = rounding_step(np.concatenate([[0.0], rows.w * rows.y, rows.w * (1 - rows.y)]))
    if unit and is_paired.mean() >= MIN_PAIRED and np.array_equal(rows.count, 1 + is_paired):
        return rows._replace(count=np.round(rows.w / unit))
    return rows._replace(count=np.ones(len(rows.x)), spread=0 * rows.spread)
