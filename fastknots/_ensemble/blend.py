"""Weighs the estimates against each other, and carries their blend on one spline."""

import numpy as np

from .._curve import Basis, Curve
from .._kernels.options import Floats
from .._solve import System
from .._summary.rows import Rows, merge_ties
from .members import Estimate

# An estimate's weight is exp(-Cp/(TEMPERATURE·σ²)). Higher blends more evenly.
TEMPERATURE = 4.0
# Estimates with less weight than this are left out.
NEGLIGIBLE = 0.02
# The carrier has this many knots for each that a member has.
KNOTS_PER_KNOT = 5


def weights(rows: Rows, estimates: list[Estimate], variance: float) -> Floats:
    """Exponential weights on Mallows' Cp, which estimates each one's error."""
    risk = np.array([rows.w @ (rows.y - e.fitted) ** 2 / variance + 2 * e.df for e in estimates])
    shares = np.exp((risk.min() - risk) / TEMPERATURE)
    shares[shares < NEGLIGIBLE * shares.sum()] = 0.0
    return shares / shares.sum()


def carrier(rows: Rows, estimates: list[Estimate], shares: Floats) -> Curve:
    """A spline that follows the blend at and between the rows, with a small part of its members' knots."""
    used = [(estimate.members, share) for estimate, share in zip(estimates, shares) if share]
    p, knots = used[0][0][0].basis.degree, []
    for members, _ in used:
        pooled = np.sort(np.concatenate([member.basis.knots for member in members]))
        step = max(len(members) // KNOTS_PER_KNOT, 1)
        knots.append(pooled[step // 2 :: step])
    places, repeats = np.unique(np.concatenate(knots), return_counts=True)
    basis = Basis.on(np.repeat(places, np.minimum(repeats, p + 1)), rows.ends, p)
    breaks = basis.breaks
    between = breaks[:-1, None] + np.diff(breaks)[:, None] * (np.arange(p + 1) + 0.5) / (p + 1)
    x = np.append(rows.x, between)
    y = sum(share / len(members) * sum(member(x) - rows.y[0] for member in members) for members, share in used)
    system = System(merge_ties(x, y + rows.y[0], np.where(np.arange(len(x)) < len(rows.x), 1.0, 0.02)), basis)
    return system.curve(system.with_rows(system.faint()).c)
