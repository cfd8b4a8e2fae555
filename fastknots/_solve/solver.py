"""`solve`: the only way from knots to a curve."""

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.model import Model
from .gaps import guarded
from .lam import best_lam
from .system import Solution, System


def solve(rows: Rows, model: Model, knots: Floats, ends: tuple[float, float] | None = None) -> Solution:
    """ends: the curve's range, where these rows are only part of those that set it."""
    basis, penalty = model.space.basis(knots, ends or rows.ends), model.penalty
    system = System(rows, basis, penalty.rows(basis) if penalty else None)
    if penalty is None:
        return guarded(system)[0]
    lam = best_lam(system, penalty) if penalty.lam is None else penalty.lam
    if lam == 0 or not (system.penalty and len(system.penalty.first)):
        return guarded(system)[0]._replace(lam=lam)
    trial = system.at(lam)
    return system.solution(trial.c, trial.edf, lam)
