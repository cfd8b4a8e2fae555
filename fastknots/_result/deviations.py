"""How far an additive model's draws lie from it, at new rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._inference import posterior
from .._inference.joint_figures import JointDraws
from .._inference.posterior import BLOCK, Posterior
from .prediction import Inputs, Parts, input_of


def deviations(
    parts: Parts, joint: JointDraws, inputs: Inputs, names: Iterable[Any] | None = None
) -> Iterator[tuple[slice, Floats]]:
    """Blocks of rows, with each draw's η less the model's. names: only these terms, and no intercept."""
    from scipy import sparse

    n = len(next(iter(inputs.values())))
    each = [(np.full((n, 1), float(names is None)), joint.intercept[None] - parts.intercept)]
    each += [_tabulated(parts, name, joint.terms[name], inputs) for name in names or joint.terms if name in joint.terms]
    weights = sparse.hstack([sparse.csr_array(one) for one, _ in each], "csr")
    values = np.vstack([one for _, one in each])
    for start in range(0, n, step := BLOCK // 8 // values.shape[1]):
        yield slice(start, start + step), weights[start : start + step] @ values


def reaches(parts: Parts, joint: JointDraws, inputs: Inputs, names: list[Any], level: float) -> Floats:
    """How far the pointwise band of the sum of some terms reaches below and above it."""
    values = np.vstack([block for _, block in deviations(parts, joint, inputs, names)])
    return posterior.reaches(values.mean(axis=1), posterior.student(joint.freedom, level) * values.std(axis=1))


def _tabulated(parts: Parts, name: Any, drawn: Posterior | Floats, inputs: Inputs) -> tuple[Any, Floats]:
    """Sparse weights and a table, whose product holds a term's deviations."""
    from scipy import sparse

    if isinstance(drawn, Posterior):
        curve = parts.curves[name]
        return drawn.tabulated(curve._graph.folded(input_of(name, inputs)), curve._record.extrapolate)
    if name in parts.surfaces:
        surface = parts.surfaces[name]
        return surface._design(inputs[name.first], inputs[name.second]), drawn - surface._c[:, None]
    own = np.vstack([drawn - np.array(list(parts.factors[name].values()))[:, None], np.zeros(drawn.shape[1])])
    return sparse.eye_array(len(own), format="csr")[input_of(name, inputs)], own
