"""Curves that other noise would have given on the same knots."""

import numpy as np

from .._data.rows import Rows
from .._model.term import Term
from .._noise.model import NoiseModel
from .._spline.curve import Curve
from .._spline.penalties import steps
from .constrained import constrained
from .system import System

# Rows times draws that are held at once.
BLOCK = 2_000_000
# Under limits each draw needs a solve of its own, and there are at most this many.
CONSTRAINED_DRAWS = 150


def linear_draws(
    rows: Rows, term: Term, curve: Curve, noise: NoiseModel, rng: np.random.Generator, count: int
) -> Curve:
    """One column for each draw. The fit is linear in y, so one factorisation serves all.

    A penalty's rows are drawn too, as a prior, which widens the spread by the bias that it brings.
    """
    basis, constraints = curve.basis, term.constraints
    system = System(rows, term.space, basis.knots, basis.ends)
    extra = term.penalty_rows(basis)
    if term.damping or system.singular:  # As a prior it may be too faint. y's own spread bounds it.
        extra.append(steps(basis).times(np.sqrt(noise.variance * rows.n / (rows.total + rows.floor()))))
    count = min(count, CONSTRAINED_DRAWS) if constraints.names else count
    block = min(max(BLOCK // len(rows.x), 1), count)
    sd, blocks = np.sqrt(noise.variance), range(count // block)
    moves = [system.response(noise.draw(rows, rng, block), extra, sd, rng) for _ in blocks]
    c = curve.c[:, None] + np.hstack(moves)
    if constraints.names:
        trial = system.trial(*extra, system.faint())
        c = (
            np.hstack(
                [constrained(system, trial._replace(c=one[:, None] - system.level), constraints).c for one in c.T]
            )
            + system.level
        )
    return Curve(basis, c)
