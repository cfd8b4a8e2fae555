"""Curves that other noise would have given on the same knots."""

import numpy as np

from .._data.rows import Rows
from .._spline.curve import Curve
from .._spline.penalties import steps
from .limited import limited
from .noise import Noise
from .solver import solved
from .system import Solution, System

# Rows times draws that are held at once.
BLOCK = 2_000_000
# Under limits each draw needs a solve of its own, and there are at most this many.
LIMITED = 150


def linear_draws(rows: Rows, solution: Solution, noise: Noise, rng: np.random.Generator, count: int) -> Curve:
    """One column for each draw. The fit is linear in y, so one factorisation serves all.

    A penalty's rows are drawn too, as a prior, which widens the spread by the bias that it brings.
    """
    basis, model = solution.curve.basis, solution.model
    system = System(rows, model.space, basis.knots, basis.ends)
    extra = solved(system, model)[2]
    if model.penalty and model.penalty.name == "steps":  # As a prior it may be too faint. y's own spread bounds it.
        extra.append(steps(basis).times(np.sqrt(noise.variance * rows.n / (rows.total() + rows.floor()))))
    count = min(count, LIMITED) if model.limited else count
    block = min(max(BLOCK // len(rows.x), 1), count)
    sd, blocks = np.sqrt(noise.variance), range(count // block)
    moves = [system.response(noise.draw(rows, rng, block), extra, sd, rng) for _ in blocks]
    c = solution.curve.c[:, None] + np.hstack(moves)
    if model.limited:
        trial = system.trial(*extra, system.faint())
        c = (
            np.hstack([limited(system, trial._replace(c=one[:, None] - system.level), model).c for one in c.T])
            + system.level
        )
    return Curve(basis, c)
