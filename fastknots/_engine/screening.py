"""Which pairs of features pay. None is fitted: each is scored on the residuals of the model without pairs."""

from __future__ import annotations

from itertools import combinations
from math import log

import numpy as np

from .._base.arrays import Floats
from .._model.criteria import variance_inflation
from .._noise.correlation import MAX_CORRELATION, lag_one
from .._noise.partial import Timeline
from .._solve.surface import Margin, Surface, likeliest_lams

# The rows that are looked at. A pair that these don't show gains next to nothing.
ROWS = 20_000
# A first look takes so many components of a number. The best pairs then get a second, with that many products.
COMPONENTS, SHORTLIST, PRODUCTS = 4, 20, 20
# The deviance that a pair must save, beyond the log odds against any one of them.
CHARGE = 8.0
# The first look lists no pair that saves less than this.
PROMISING = 2.0


def paying_pairs(
    margins: list[Margin], residuals: Floats, w: Floats, noise: float, timeline: Timeline | None, most: int
) -> list[tuple[int, int]]:
    """Up to `most`, the best first. The residuals are working ones, in no order, and `noise` is their variance."""
    n, root = min(len(w), ROWS), np.sqrt(w[:ROWS])
    curves = [np.asfortranarray(one.design.at(slice(ROWS)).sparse(one.basis.size) @ one.components) for one in margins]
    left = residuals[:n] * root
    pairs = _shortlist(margins, curves, left, root, noise)
    if not pairs:
        return []
    surfaces = [Surface.of(margins[a], margins[b], PRODUCTS, 1.0) for a, b in pairs]
    ends = np.cumsum([len(one.lams) for one in surfaces])
    parts = {k: slice(end - len(one.lams), end) for k, (one, end) in enumerate(zip(surfaces, ends))}
    products = np.empty((n, ends[-1]), order="F")
    for (a, b), one, at in zip(pairs, surfaces, parts.values()):
        np.multiply(curves[a][:, one.orders[0]] * root[:, None], curves[b][:, one.orders[1]], out=products[:, at])
    mains = np.column_stack([np.ones(n), *(curves[j] for j in np.unique(pairs))]) * root[:, None]
    sizes, directions = np.linalg.eigh(mains.T @ mains)
    mains = mains @ (directions[:, (is_own := sizes > 1e-9 * sizes[-1])] / np.sqrt(sizes[is_own]))
    shared = mains.T @ products
    information, score = products.T @ products - shared.T @ shared, products.T @ left - shared.T @ (mains.T @ left)
    charge, found, total = CHARGE + 2 * log(len(margins) * (len(margins) - 1) / 2), list[tuple[int, int]](), left @ left
    while parts and len(found) < most:
        each = {
            k: likeliest_lams(surfaces[k].variances, information[at, at], score[at], noise) for k, at in parts.items()
        }
        best = max(each, key=lambda k: each[k][0])
        (gain, lams), at = each[best], parts.pop(best)
        if gain < charge:
            break
        inverse = np.linalg.inv(information[at, at] + np.diag(lams))
        fitted = products[:, at] @ (amounts := inverse @ score[at]) - mains @ (shared[:, at] @ amounts)
        if gain < charge * _inflation(fitted, left - fitted, noise, timeline, len(w)):
            continue
        found.append(pairs[best])
        carried, left = information[:, at] @ inverse, left - fitted
        information, score = information - carried @ information[at], score - carried @ score[at]
        noise, total = noise * min(left @ left / total, 1.0) + 1e-290, left @ left + 1e-290
    return found


def _shortlist(
    margins: list[Margin], curves: list[Floats], left: Floats, root: Floats, noise: float
) -> list[tuple[int, int]]:
    """By the squared z-scores of all products of leading components, which two matrix products give."""
    leading = [own if one.basis.degree == 0 else own[:, :COMPONENTS] for one, own in zip(margins, curves)]
    columns, starts = np.hstack(leading), np.cumsum([0] + [own.shape[1] for own in leading[:-1]])
    squares = np.square(columns)
    sizes = (squares.T * root**2) @ squares + 1e-290
    scores = np.square((columns.T * (left * root)) @ columns) / sizes / noise
    gains = np.maximum(scores - 1 - np.log(np.maximum(scores, 1.0)), 0.0) - 0.3  # An idle product costs a little.
    gains = np.add.reduceat(np.add.reduceat(gains, starts), starts, axis=1)
    pairs = sorted(combinations(range(len(margins)), 2), key=lambda pair: -gains[pair])
    is_short = len(pairs) <= SHORTLIST
    return [pair for pair in pairs[:SHORTLIST] if is_short or gains[pair] > PROMISING]


def _inflation(fitted: Floats, left: Floats, noise: float, timeline: Timeline | None, n: int) -> float:
    """By how much uneven or correlated noise flatters a surface's gain."""
    pulls = fitted * left
    uneven = pulls @ pulls / (noise * (fitted @ fitted) + 1e-290)
    serial = lag_one(timeline.pooled(np.pad(pulls, (0, n - len(pulls))))) if timeline else 0.0
    return float(max(uneven, 1.0) * variance_inflation(min(max(float(serial), 0.0), MAX_CORRELATION)))
