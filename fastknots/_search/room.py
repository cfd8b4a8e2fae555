"""How many knots the rows have room for under `min_points`."""

import numpy as np

from .._data.rows import Rows


def reach_of(rows: Rows, min_points: int, min_width: float = 0.0) -> np.ndarray:
    """(2, m + 1): the nearest end for a run of rows that starts at each place, and the nearest start."""
    # A node's observations lie around it and not at it, so it never fills an interval alone.
    count = np.where(rows.exact, rows.count, np.minimum(0.98 * rows.count, 0.5 * min_points + 1e-3))
    total = np.append(0.0, np.cumsum(count))
    places = np.arange(len(total))
    after = np.maximum(np.searchsorted(total, total + min_points), places)
    if min_width:  # The run itself spans the width, so the knots around it do.
        after = np.maximum(after, np.append(np.searchsorted(rows.x, rows.x + min_width) + 1, len(total)))
    before = np.minimum(np.searchsorted(after, places, side="right") - 1, places)
    return np.array([after, np.maximum(before, 0)], np.int32)


def tightest(reach: np.ndarray) -> np.ndarray:
    """The number of rows before each knot, when the knots are packed as closely as they can be."""
    m = reach.shape[1] - 1
    after = np.maximum(reach[0], np.arange(m + 1) + 1)
    cuts, jump = after[:1], np.append(after, m + 1)
    while cuts[-1] < m:  # Each round doubles the chain.
        cuts, jump = np.append(cuts, jump[cuts]), jump[jump]
    return cuts[cuts <= m][:-1]


def capacity(rows: Rows, degree: int, min_points: int) -> int:
    most = len(rows.x) - degree - 1
    return most if min_points <= 1 else min(most, len(tightest(reach_of(rows, min_points))))


def has_room(rows: Rows, degree: int, min_points: int, count: int) -> bool:
    plenty = count * max(min_points, 2) < len(rows.x) - degree - min_points
    return plenty or count <= capacity(rows, degree, min_points)


def check_room(rows: Rows, degree: int, min_points: int, count: int) -> None:
    if has_room(rows, degree, min_points, count):
        return
    most = capacity(rows, degree, min_points)
    if rows.n < (count + 1) * min_points:
        need = f"at least {(count + 1) * min_points} rows with min_points={min_points}, but there are {rows.n}"
    elif len(rows.x) < count + degree + 1:
        need = f"at least {count + degree + 1} distinct x at degree {degree}, but there are {len(rows.x)}"
    else:
        need = f"{min_points} rows in each interval (min_points), and the ties in x don't allow that"
    raise ValueError(f"n_knots={count} needs {need}. Use n_knots={most} or fewer.")


def check_width(rows: Rows, min_points: int, min_width: float, count: int) -> None:
    if min_width and count > (most := len(tightest(reach_of(rows, min_points, min_width)))):
        raise ValueError(f"n_knots={count} doesn't fit with min_width between the knots. Use n_knots={most} or fewer.")
