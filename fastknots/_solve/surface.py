"""A surface in a joint solve: products of its two margins' components, under a normal prior.

Each margin is centred, so a surface holds no main effect.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._data.predictor import Predictor
from .._spline.curve import Basis
from .columns import OnColumn, OnPair

# The powers of the products' variances that are tried. A lower one allows a rougher surface.
ROUGHNESSES = np.array([0.5, 0.75, 1.0, 1.5])
# The prior variances of the leading product that are tried, over its sampling variance. None leaves it no freedom.
SIGNALS = np.geomspace(1.0, 1e8, 33)


class Margin(NamedTuple):
    """`components` holds coefficients of `basis`, whose curves are orthonormal on the rows.

    They come in order of their prior `variances`, of which the first is 1.
    """

    predictor: Predictor
    basis: Basis
    components: Floats
    variances: Floats

    @property
    def design(self) -> OnColumn:
        return OnColumn(self.predictor, self.basis)


class Surface(NamedTuple):
    """`orders` names the two components of each product. `lams` weigh their squares, as rows of zeros would."""

    left: Margin
    right: Margin
    orders: tuple[Ints, Ints]
    lams: Floats

    @classmethod
    def of(cls, left: Margin, right: Margin, most: int, weight: float) -> Surface:
        """With up to so many products, and a prior that is as strong as rows of that weight."""
        variances = np.outer(left.variances, right.variances)
        kept = np.argsort(-variances, axis=None, kind="stable")[:most]
        first, second = np.unravel_index(kept, variances.shape)
        return cls(left, right, (first, second), weight / variances.ravel()[kept])

    def on(self, left: Predictor, right: Predictor) -> Surface:
        return self._replace(left=self.left._replace(predictor=left), right=self.right._replace(predictor=right))

    @property
    def design(self) -> OnPair:
        return OnPair(self.left.design, self.right.design)

    @property
    def variances(self) -> Floats:
        return self.left.variances[self.orders[0]] * self.right.variances[self.orders[1]]

    @property
    def free(self) -> Floats:
        """The coefficients of each product."""
        return _products(self.left.components, self.right.components, self.orders)

    @property
    def amounts(self) -> Floats:
        """What turns coefficients into the amount of each product."""
        left, right = (np.linalg.pinv(margin.components).T for margin in (self.left, self.right))
        return _products(left, right, self.orders).T


def _products(left: np.ndarray, right: np.ndarray, orders: tuple[Ints, Ints]) -> Floats:
    return (left[:, None, orders[0]] * right[None, :, orders[1]]).reshape(-1, len(orders[0]))


def likeliest_lams(variances: Floats, information: Floats, score: Floats, noise: float) -> tuple[float, Floats]:
    """The deviance that a surface saves under its likeliest prior, and that prior's lams.

    information, score: DᵀWD and DᵀWz for its products D, less what the other terms explain. noise: z's variance.
    """
    sds = variances ** (ROUGHNESSES[:, None] / 2)
    sizes, directions = np.linalg.eigh(sds[:, :, None] * information * sds[:, None])
    squares = np.square(((sds * score)[:, None] @ directions)[:, 0]) / noise
    # Where the other terms explain nearly all of it, no prior is wider than one that would fit z by itself.
    scales = SIGNALS[:, None] / np.maximum(sizes[:, -1], 1e-6)
    signals = scales[:, :, None] * np.maximum(sizes, 0.0)
    gains = (scales[:, :, None] * squares / (1 + signals) - np.log1p(signals)).sum(axis=2)
    best, roughness = np.unravel_index(gains.argmax(), gains.shape)
    return float(gains[best, roughness]), 1 / (scales[best, roughness] * sds[roughness] ** 2)
