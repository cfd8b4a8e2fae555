"""The other terms' columns that a term's search must allow for."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._data.rows import MAX_COVARIATES
from .._spline.curve import Basis
from .absorbed import level_sums
from .columns import OnColumn
from .joint import Block, Joint

# A covariate's likeness to a curve in x is measured on a broken line with so many knots.
PROBING_KNOTS = 24
# A direction with less than this share of the largest variance repeats the others.
REPEATED = 1e-10


def covariates(joint: Joint, j: int, w: Floats) -> Floats:
    """Columns, for the observations, that span the other dense terms. Of many, the mixes most like a term on its x.

    The rest hardly move when term j's knots do, so they can be held where they are.
    """
    block, is_other = joint.blocks[j], np.ones(joint.sparse.shape[1], bool)
    along, w = block.predictor, w * block.predictor.spread_out(np.ones(len(block.predictor.x)))
    for k, one in enumerate(joint.blocks):
        is_other[joint.parts[k]] = not (k == j or (one.is_random and block.is_random))
    others = joint.sparse[:, is_other]
    x = along.spread_out((along.x - along.x[0]) / np.ptp(along.x))
    trend = np.vander(x, min(block.term.degree, 1) + 1) * np.sqrt(w)[:, None]
    shared = others.T @ (np.linalg.qr(trend)[0] * np.sqrt(w)[:, None])
    sizes, directions = np.linalg.eigh(joint.gram_at(w)[np.ix_(is_other, is_other)] - shared @ shared.T)
    is_own = sizes > REPEATED * w.sum()
    directions = directions[:, is_own] / np.sqrt(sizes[is_own])
    if directions.shape[1] > MAX_COVARIATES:
        likeness = _explained(block, others, w) - shared @ shared.T
        directions = directions @ np.linalg.eigh(directions.T @ likeness @ directions)[1][:, -MAX_COVARIATES:]
    return np.asarray(others @ directions)


def _explained(block: Block, others: Any, w: Floats) -> Floats:
    """The products of the others' fits by a factor's levels, or by a broken line."""
    along = block.predictor
    if block.is_factor:
        crossed = level_sums(along, others, w)
        return np.asarray(crossed.T / along.sums(w) @ crossed)
    inner = along.x[np.unique(np.linspace(0, len(along.x) - 1, PROBING_KNOTS + 2).astype(int))[1:-1]]
    curves = OnColumn(along, Basis.on(inner, along.ends, 1)).sparse()
    crossed, own = (curves.T @ (others * w[:, None])).toarray(), curves.T @ (curves * w[:, None])
    return np.asarray(crossed.T @ np.linalg.solve(own.toarray(), crossed))
