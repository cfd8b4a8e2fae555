"""The margins of surfaces: each feature's knots, and its prior on them."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .._select.fixed import Given
from .._solve.surface import Margin
from .._spline.curve import Basis, Curve
from .._spline.penalties import Band
from .._spline.space import Space
from .model import Feature

DEGREE = 2
# A margin takes up to so many of its feature's searched knots, and fills in among that many quantiles.
SEARCHED_KNOTS, QUANTILES = 8, 7
# Two knots keep at least this share of the rows between them.
MIN_SHARE = 0.03
# The prior is a Matérn process on the rows' ranks, of this length, and the main effect's own shape with that weight.
LENGTH, OWN_SHAPE = 0.4, 0.3
# A component with less than this share of the first one's variance is left out.
FAINTEST = 1e-6


def margin(feature: Feature, searched: Floats, main: Curve | None) -> Margin:
    """searched, main: the knots and the curve of the feature's main effect."""
    along, space = feature.predictor, feature.term.space
    shares = along.ties / along.ties.sum()
    if feature.is_factor:
        return _diagonalised(feature, Basis.on(np.arange(0.5, len(shares) - 1), along.ends, 0), np.eye(len(shares)))
    if isinstance(feature.selector, Given) and space.degree == 1 and not len(space.completed(feature.selector.knots)):
        return _diagonalised(feature, Basis.on(np.empty(0), along.ends, 1), np.eye(2))
    ranks = shares.cumsum() - shares / 2
    space = Space(min(DEGREE, len(shares) - 1), period=space.period)
    basis = space.basis(_knots(along.x, ranks, searched, space), along.ends)
    places = np.interp(basis.sites, along.x, ranks)
    distances = np.abs(places[:, None] - places)
    if space.period:
        distances = np.abs(np.sin(np.pi * (basis.sites[:, None] - basis.sites) / space.period)) / 2
    scaled = np.sqrt(3) * distances / LENGTH
    prior = (1 + scaled) * np.exp(-scaled)
    if main is not None and np.ptp(main.c) > 1e-9 * np.abs(main.c).max():
        shape = main(basis.sites) - shares @ (values := main.along(along.x))
        prior += OWN_SHAPE * np.outer(shape, shape) / (np.cov(values, aweights=shares, ddof=0) + 1e-290)
    if space.period:
        joined = (periodic := space.periodic(basis)) @ np.linalg.pinv(periodic)
        prior = joined @ prior @ joined.T
    return _diagonalised(feature, basis, prior)


def _knots(x: Floats, ranks: Floats, searched: Floats, space: Space) -> Floats:
    """The searched ones first, and then each quantile that lies far from all so far."""
    places, ranks = (np.r_[0, x, space.period], np.r_[0, ranks, 1]) if space.period else (x, ranks)
    found = np.interp(searched, places, ranks)[:: -(-len(searched) // SEARCHED_KNOTS) or 1]
    even = np.linspace(ranks[0], ranks[-1], min(QUANTILES, max(len(x) - 3, 4 if space.period else 0)) + 2)
    kept = [ranks[0], ranks[-1]]
    for candidates, apart in (found, MIN_SHARE), (even[1:-1], (even[1] - even[0]) / 2):
        for rank in candidates.tolist():
            if min(abs(rank - other) for other in kept) >= apart:
                kept.append(rank)
    return np.interp(np.sort(kept[2:]), ranks, places)


def _diagonalised(feature: Feature, basis: Basis, prior: Floats) -> Margin:
    """prior: the coefficients' covariance."""
    along = feature.predictor
    shares, design = along.ties / along.ties.sum(), Band(*basis.rows(along.x)).dense(basis.size)
    centring = np.eye(basis.size) - shares @ design
    sizes, directions = np.linalg.eigh(prior)
    root = centring @ directions * np.sqrt(np.maximum(sizes, 0.0))
    variances, turns = np.linalg.eigh(root.T @ (design.T * shares @ design) @ root)
    kept = np.flatnonzero(variances > FAINTEST * variances[-1])[::-1]
    return Margin(along, basis, root @ turns[:, kept] / np.sqrt(variances[kept]), variances[kept] / variances[-1])
