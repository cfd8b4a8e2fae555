"""Does a term matter at all? Neyman's smooth test, at the number of components that tells most."""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats, Ints
from .._model.term import Term
from .._solve.joint import Block
from .._solve.surface import Surface
from .._spline.space import Space

# The most components. More see narrower features, and cost the test little.
COMPONENTS = 24
# The first so many components are tested together.
ORDERS = np.array([1, 2, 3, 6, 12, 24])
# The tests overlap, so each after the first counts as this share of an independent one.
OVERLAP = 0.57


def probing_block(block: Block, size: int) -> Block:
    """The same column on a basis of up to so many components, whose knots lie at its quantiles."""
    x, period = block.predictor.x, block.term.space.period
    size = max(min(size, COMPONENTS, len(x) - 1), 1)
    if period:
        space, knots = Space(min(size, 3), period=period), period * np.arange(0.5, size + 1) / (size + 1)
    else:
        space = Space(min(size, 3))
        ranks = np.linspace(0, len(x) - 1, size - space.degree + 2)[1:-1]
        knots = np.interp(ranks, np.arange(len(x)), x)
    return Block(block.predictor, Term(space), space.basis(knots, block.predictor.ends))


def probing_surface(surface: Surface, size: int, ridge: float) -> Surface:
    """With up to so many of its leading products, which only a ridge holds back. Those of cells have no order."""
    size = max(size if surface.left.basis.degree == 0 else min(size, COMPONENTS), 1)
    first, second = (order[:size] for order in surface.orders)
    return surface._replace(orders=(first, second), lams=np.full(len(first), ridge))


def components_of(probe: Block | Surface) -> tuple[Floats, Ints]:
    """The rows that measure a probe's components, from the smoothest on, and how many of them are tested together."""
    if isinstance(probe, Surface):
        amounts = probe.amounts
        return amounts, np.array([len(amounts)]) if probe.left.basis.degree == 0 else ORDERS
    return np.asarray(np.linalg.pinv(_waves(probe))[1:], float), ORDERS * (2 if probe.term.space.period else 1)


def smooth_test(amounts: Floats, root: Floats, orders: Ints, freedom: float) -> float:
    """The p-value of the components' amounts, with a root of their covariance."""
    from scipy.special import fdtrc

    # From the roughest to the smoothest, so that each is measured where the rougher ones are zero.
    factor = np.transpose(np.linalg.qr(root[::-1].T, "r"))
    squares = np.cumsum(np.linalg.lstsq(factor, amounts[::-1], rcond=1e-10)[0][::-1] ** 2)
    orders = np.unique(np.minimum(orders, len(squares)))
    least = float(fdtrc(orders, freedom, squares[orders - 1] / orders).min())
    return float(-np.expm1((1 + OVERLAP * (len(orders) - 1)) * np.log1p(-min(least, 1 - 1e-16))))


def _waves(block: Block) -> Floats:
    """Columns of coefficients, from a constant to the roughest."""
    basis, period = block.basis, block.term.space.period
    if period:
        order = np.arange(len(basis.knots))
        return np.cos(2 * np.pi * np.outer(basis.sites / period, (order + 1) // 2) - np.pi / 2 * (order % 2))
    waves = np.polynomial.chebyshev.chebvander(np.cos(np.linspace(np.pi, 0, basis.size)), basis.size - 1)
    waves[:, 1] = (basis.sites - basis.ends[0]) / np.ptp(basis.ends)
    return np.asarray(waves, float)
