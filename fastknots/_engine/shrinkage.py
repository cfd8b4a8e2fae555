"""How far each term of an additive model is shrunk, and which are left out.

The terms' effects are taken to come from one mixture of a spike at zero and some normals, whose weights are learnt
from all of them (Stephens 2017). So small effects stay where they are the rule, and go where most features are idle.
"""

from __future__ import annotations

import numpy as np

from .._base.arrays import Floats
from .._kernels.charges import COEFFICIENT, size_charge
from .._solve.joint import Joint
from .engine import Engine, State

# The variances of the mixture's parts, in units of an effect's own sampling variance.
VARIANCES = np.array([0.0, 9.0, 90.0, 2e3, 1e5, 1e8])
# Idle terms that are taken to have been seen already, and steps of the EM algorithm.
IDLE_PRIOR, EM_STEPS = 0.5, 20
# A term's covariance is inverted again once the terms that went have taken this share of it.
CHANGED = 0.02


def shrinkages(engine: Engine, state: State) -> dict[int, float]:
    """For each term that may go, its `Block.shrinkage`, or inf where it is left out."""
    joint, noise, n = state.fitted.design, state.noise, engine.model.response.n
    assert isinstance(joint, Joint)
    joint.solve(noise.response.working(noise.response.within_reach(state.fitted.eta)))
    variances, charges = {}, {}
    for j, (view, selection, edf) in enumerate(zip(engine.views(state), state.selections, joint.edf)):
        if not engine.model.features[j].stays:
            own = view.on_its_rows()
            variances[j] = max(own.noise.variance, noise.rounding, 1e-290) * own.inflation(noise.correlation)
            charges[j] = max(size_charge(n, edf, len(selection.knots.searched), False, 0.0) - COEFFICIENT, 0.0)
    return _amounts(joint, state.fitted.c, variances, charges)


def _amounts(joint: Joint, c: Floats, variances: dict[int, float], charges: dict[int, float]) -> dict[int, float]:
    """variances: the noise's, as each term meets it. charges: what each one's size costs beyond that of a line."""
    covariance, c = joint.spread @ joint.spread.T, c[: len(joint.spread)].copy()
    evidence, gains, result = dict.fromkeys(variances, 0.0), dict[int, float](), dict[int, float]()
    precisions, sizes = dict[int, np.ndarray](), dict.fromkeys(variances, np.inf)
    while left := [j for j in variances if j not in result]:
        for j in left:
            part = joint.parts[j]
            if (size := covariance[part, part].trace()) < (1 - CHANGED) * sizes[j]:
                precisions[j], sizes[j] = np.linalg.pinv(covariance[part, part], 1e-12, hermitian=True), size
            gains[j] = float(c[part] @ precisions[j] @ c[part])
            evidence[j] = max(gains[j] / variances[j] - charges[j], 0.0)
        posteriors = dict(zip(evidence, _posteriors(np.array(list(evidence.values())))))
        weakest = min(left, key=evidence.__getitem__)
        if posteriors[weakest][0] < 0.5:
            break
        # The others may stand in for the one that goes, as for a feature that repeats them.
        result[weakest], part = np.inf, joint.parts[weakest]
        carried = covariance[:, part] @ precisions[weakest]
        c, covariance = c - carried @ c[part], covariance - carried @ covariance[part]
    for j in left:
        part, kept = joint.parts[j], float(posteriors[j] @ (VARIANCES / (1 + VARIANCES)))
        result[j] = (1 / kept - 1) * gains[j] / float(c[part] @ joint.gram[part, part] @ c[part] + 1e-300)
    return result


def _posteriors(squares: Floats) -> Floats:
    """For each squared z-score, the chance of each part of the mixture."""
    logs = -(np.minimum(squares, VARIANCES[-1])[:, None] / (1 + VARIANCES) + np.log1p(VARIANCES)) / 2
    likelihoods, weights = np.exp(logs - logs.max(axis=1, keepdims=True)), np.ones(len(VARIANCES))
    for _ in range(EM_STEPS):
        posteriors = likelihoods * weights / (likelihoods @ weights)[:, None]
        weights = posteriors.sum(axis=0) + IDLE_PRIOR * (VARIANCES == 0) + 1e-6
    return posteriors
