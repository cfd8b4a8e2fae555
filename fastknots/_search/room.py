"""How many knots the rows have room for under `min_points`."""

import numpy as np

from .._base.arrays import writable
from .._data.rows import Rows
from .._kernels.room import reach, tightest
from .._spline.space import Space


def fewest_rows(space: Space, min_points: int) -> int:
    """Between two jumps lies a whole polynomial."""
    return max(min_points, space.degree + 1) if space.jumps else min_points


def reach_of(rows: Rows, min_points: int, min_width: float = 0.0) -> np.ndarray:
    return reach(writable(rows.x), writable(rows.count), np.array(rows.exact), int(min_points), float(min_width))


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
