"""The nearest coefficients that meet a term's constraints: least distance programming, by SciPy's NNLS."""

from contextlib import suppress

import numpy as np

from .._base.arrays import Floats
from .._model.constraints.conditions import Conditions, Constraints
from .._spline.curve import Basis
from .system import System, Trial

# A condition may miss by this share of the coefficients' size, which is rounding.
SLACK = 1e-13
# One that still misses by this share can't be met.
MISSED = 1e-8
# No coefficient is freer than this many times the usual one. A freer one would cost the others their digits.
FREEST = 1e5
# A unimodal curve's top is tried at this many coefficients, the highest first.
PEAKS = 5


class Infeasible(ValueError):
    """No spline on these knots meets all the limits."""


def constrained(system: System, trial: Trial, constraints: Constraints) -> Trial:
    """The trial, moved as little as its own loss allows. Each condition that binds takes a degree of freedom."""
    if not constraints.names:
        return trial
    c = trial.c[:, 0] + system.level[0]
    if constraints.conditions(system.basis, int(c.argmax()), int(c.argmin())).hold_at(c):
        return trial
    c, free = nearest(constraints, system.basis, c, system.spread(trial))
    return Trial(c[:, None] - system.level, trial.r, max(trial.edf * free, min(trial.edf, 1.0)))


def nearest(constraints: Constraints, basis: Basis, c: Floats, spread: Floats) -> tuple[Floats, float]:
    """c + spread @ d for the shortest d, and the share of the coefficients that are left free."""
    peaks = np.argsort(-c, kind="stable")[:PEAKS] if "unimodal" in constraints.shapes else [0]
    sizes = np.sqrt(np.square(spread).sum(axis=0))
    spread = spread * np.minimum(FREEST * np.sort(sizes)[len(sizes) // 4] / np.maximum(sizes, 1e-300), 1.0)
    results = []
    for peak in peaks:
        with suppress(Infeasible):
            results.append(least_distance(constraints.conditions(basis, peak, int(c.argmin())), c, spread))
        if results and results[-1][0] == 0:
            break
    if not results:
        names = " and ".join(constraints.names)
        raise Infeasible(f"{names} can't all hold at degree {basis.degree} with {len(basis.knots)} knots.")
    return min(results, key=lambda result: result[0])[1:]


def least_distance(conditions: Conditions, start: Floats, spread: Floats) -> tuple[float, Floats, float]:
    from scipy.optimize import nnls

    above, floors, equal, targets = conditions
    width = spread.shape[1]
    c, distance, binding = start, 0.0, np.zeros(len(above), bool)
    size = max(np.abs(start).max(), np.abs(targets).max(initial=0.0), 1e-300)
    if len(equal):
        left, values, right = np.linalg.svd(equal @ spread)
        rank = int((values > SLACK * values[0]).sum())
        d = right[:rank].T @ (left[:, :rank].T @ (targets - equal @ c) / values[:rank])
        c, distance, spread = c + spread @ d, float(d @ d), spread @ right[rank:].T
    if (floors - above @ c).max(initial=0.0) > SLACK * size and spread.shape[1]:
        normals, misses = above @ spread, floors - above @ c
        lengths = np.linalg.norm(normals, axis=1)
        movable = np.flatnonzero(lengths > MISSED * np.abs(spread).max() / FREEST)
        stacked = np.vstack([normals[movable].T, misses[movable]]) / lengths[movable]
        stacked[-1] /= (unit := max(stacked[-1].max(initial=0.0), 1e-300))
        weights = (
            nnls(stacked, np.eye(len(stacked))[-1], maxiter=30 * len(movable) + 30)[0] if len(movable) else misses[:0]
        )
        d = unit * stacked[:-1] @ weights / max(1 - stacked[-1] @ weights, 1e-14)
        c, distance, binding[movable] = c + spread @ d, distance + float(d @ d), weights > 0
    rank = 0
    for _ in range(4 if distance else 0):  # The conditions that bind are met again, to rounding.
        binding |= floors - above @ c > SLACK * size
        rows, wanted = np.vstack([equal, above[binding]]), np.append(targets, floors[binding])
        move, _, rank, _ = np.linalg.lstsq(rows, wanted - rows @ c, rcond=1e-10)  # type: ignore[assignment]
        c = c + move
        if (floors - above @ c).max(initial=0.0) <= SLACK * size:
            break
    if not max((floors - above @ c).max(initial=0.0), np.abs(targets - equal @ c).max(initial=0.0)) <= MISSED * size:
        raise Infeasible
    return distance, c, max(1 - rank / width, 0.0)
