"""Values, design matrices and inverses of a curve, inside and outside its data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._kernels import banded
from .curve import Basis, Curve
from .links import Link
from .penalties import Band
from .pieces import Pieces
from .table import Table

# Values evaluated at once, which bounds the memory beside the result.
BLOCK = 1 << 18
# An inverse's interval walks outward in this many growing steps, and halves the last so often. Fewer may miss an exit.
STRIDES, BISECTIONS = 60, 30


def extended_rows(basis: Basis, x: Floats, nu: int, extrapolate: str) -> Band:
    """The design matrix at x, inside the ends and beyond them."""
    inside = x if extrapolate == "polynomial" else np.clip(x, *basis.ends)
    values, first = basis.rows(inside, nu)
    outside = np.flatnonzero(x != inside)
    if extrapolate == "linear" and nu == 0:
        with np.errstate(invalid="ignore"):  # An infinite x has no value.
            values[outside] += (x - inside)[outside, None] * basis.rows(inside[outside], 1)[0]
    elif extrapolate == "nan" or nu > (extrapolate == "linear"):
        values[outside] = np.nan if extrapolate == "nan" else 0.0
    values[np.isnan(x)] = np.nan
    return Band(values, first)


def evaluate(curve: Curve, x: Floats, nu: int, extrapolate: str) -> Floats:
    """The result has the shape of x, and then the curve's columns if it has them."""
    if curve.c.ndim == 1:
        return Table.of(curve, extrapolate).derivative(nu)(x)
    if extrapolate == "reflect":
        parts = _reflection(curve.basis, x.ravel(), nu)
        values = sum(factor[:, None] * evaluate(curve, at, order, "polynomial") for factor, at, order in parts)
        return np.reshape(values, x.shape + curve.c.shape[1:])
    c, flat = curve.c.reshape(len(curve.c), -1), x.ravel()
    result, level = np.empty((len(flat), c.shape[1])), c[0] * (nu == 0)
    for i in range(0, len(flat), BLOCK):
        rows = extended_rows(curve.basis, flat[i : i + BLOCK], nu, extrapolate)
        result[i : i + BLOCK] = banded.multiply(*rows, c - c[0]) + level
    return result.reshape(x.shape + curve.c.shape[1:])


def _reflection(basis: Basis, x: Floats, nu: int) -> list[tuple[Floats, Floats, int]]:
    """A reflected curve's derivative as a sum of factors times the curve's own, at places within its ends."""
    (low, high), end = basis.ends, np.clip(x, *basis.ends)
    mirror, spans = np.clip(2 * end - x, low, high), np.abs(x - end) / (high - low)
    if nu == 0:
        return [(1 + np.maximum(spans, 1), end, 0), (-np.maximum(spans, 1), mirror, 0)]
    chord = (spans > 1) * (nu == 1) / (high - low)
    signs = np.where(x == end, 1.0, (-1.0) ** (nu + 1) * (spans <= 1))
    return [(signs, mirror, nu), (chord, np.full(len(x), high), 0), (-chord, np.full(len(x), low), 0)]


def design_matrix(basis: Basis, x: Floats, extrapolate: str) -> Any:
    from scipy.sparse import csr_array

    if extrapolate == "reflect":
        parts = _reflection(basis, x, 0)
        return csr_array(sum(design_matrix(basis, at, "polynomial") * factor[:, None] for factor, at, _ in parts))
    (values, first), band = extended_rows(basis, x, 0, extrapolate), basis.degree + 1
    index = np.int32 if values.size < 2**31 else np.int64  # scikit-learn's compiled models take only the first.
    columns, starts = (first[:, None] + np.arange(band)).astype(index), band * np.arange(len(x) + 1, dtype=index)
    return csr_array((values.ravel(), columns.ravel(), starts), (len(x), basis.size))


def inverse(
    pieces: Pieces, levels: Floats, link: Link, limits: tuple[float, ...], shown: Callable[[Floats], Any] | None
) -> Floats:
    """shown: for the places in the error, where several give a level. Without it the middle one is taken."""
    result = np.full(len(levels), np.nan)
    step = max(16 * BLOCK // len(pieces.widths), 1)
    for start in range(0, len(levels), step):
        which, x = pieces.solve(link.of(levels[start : start + step]))
        within = (x >= min(limits)) & (x <= max(limits))
        which, x = which[within] + start, x[within]
        if shown and len(repeated := which[1:][which[1:] == which[:-1]]):
            places = shown(x[which == repeated[0]])
            raise ValueError(
                f"Several x give y={levels[repeated[0]]:g}: {', '.join(map(str, places[:4]))}"
                f"{', ...' * (len(places) > 4)}. Pick a stretch with between=(a, b), or use roots(level)."
            )
        found, first, counts = np.unique(which, return_index=True, return_counts=True)
        result[found] = x[first + counts // 2]
    return result


def inverse_interval(
    domain: tuple[float, float], band: Callable[[Floats], tuple[Floats, Floats]], levels: Floats, x: Floats
) -> list[Floats]:
    """On each side of x, where the band first stops holding the level, or the end of the data."""

    def holds(at: Floats) -> np.ndarray:
        lower, upper = band(at)
        return (lower <= levels) & (levels <= upper)

    ends = []
    for end in domain:
        inner, outer, going = x, x, np.ones(len(x), bool)
        for share in np.geomspace(1e-9, 1, STRIDES):
            outer = np.where(going, x + share * (end - x), outer)
            going &= holds(outer)
            inner = np.where(going, outer, inner)
        for _ in range(BISECTIONS):
            middle = (inner + outer) / 2
            inside = holds(middle)
            inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
        ends.append(outer)
    return ends
