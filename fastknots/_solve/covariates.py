"""The other terms' columns that a term's search must allow for."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .._data.rows import MAX_COVARIATES
from .._spline.curve import Basis
from .._spline.penalties import Band
from .joint import Joint

# A covariate's likeness to a curve in x is measured on a broken line with so many knots.
PROBING_KNOTS = 24
# A direction with less than this share of the largest variance repeats the others.
REPEATED = 1e-10


def covariates(joint: Joint, j: int, w: Floats) -> Floats:
    """Columns, for the observations, that span the other dense terms. Of many, the mixes most like a curve in x.

    The rest hardly move when term j's knots do, so they can be held where they are.
    """
    own, along = joint.parts[j], joint.blocks[j].predictor
    w = w * along.spread_out(np.ones(len(along.x)))
    others = joint.sparse[:, np.r_[: own.start, own.stop : joint.sparse.shape[1]]]
    x = along.spread_out((along.x - along.x[0]) / np.ptp(along.x))
    trend = np.vander(x, min(joint.blocks[j].term.degree, 1) + 1) * np.sqrt(w)[:, None]
    shared = others.T @ (np.linalg.qr(trend)[0] * np.sqrt(w)[:, None])
    sizes, directions = np.linalg.eigh((others.T @ (others * w[:, None])).toarray() - shared @ shared.T)
    is_own = sizes > REPEATED * w.sum()
    directions = directions[:, is_own] / np.sqrt(sizes[is_own])
    if directions.shape[1] > MAX_COVARIATES:
        inner = along.x[np.unique(np.linspace(0, len(along.x) - 1, PROBING_KNOTS + 2).astype(int))[1:-1]]
        basis = Basis.on(inner, along.ends, 1)
        curves = Band(*basis.rows(along.spread_out(along.x))).sparse(basis.size)
        crossed = (curves.T @ (others * w[:, None])).toarray()
        likeness = (
            crossed.T @ np.linalg.solve((curves.T @ (curves * w[:, None])).toarray(), crossed) - shared @ shared.T
        )
        directions = directions @ np.linalg.eigh(directions.T @ likeness @ directions)[1][:, -MAX_COVARIATES:]
    return np.asarray(others @ directions)
