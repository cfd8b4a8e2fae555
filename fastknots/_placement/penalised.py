"""Searched knots under a penalty. Sets are scored by GCV, and knots and `lam` take turns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._curve import Basis
from .._kernels.options import Floats
from .._options import Options
from .._summary.rows import Rows
from .._threads import Crew
from .._tuning import fit_on
from .landscape import Landscape
from .moves import Found, Mover
from .search import FEW_KNOTS, Unsolvable

# The most turns that knots and lam take in a row.
TURNS = 8


def penalised_knots(
    search: Callable[..., Found],
    rows: Rows,
    count: int,
    options: Options,
    crew: Crew,
    rng: np.random.Generator,
) -> Floats:
    land = Landscape(rows, options.degree, options.min_points, options.penalty, options.lam or 0.0)
    mover = Mover(land, crew, rng)
    if options.lam is not None or count == 0:
        return land.outward(search(land, count, options.settings, crew, rng).knots)
    by_gcv = replace(options, criterion="gcv", correlation=None)

    def tuned(knots: Floats) -> tuple[Found, float]:
        outer = land.outward(knots)
        if options.penalty == "jump" and (np.diff(outer) == 0).any():
            return Found(np.inf, knots), 0.0
        lam = fit_on(rows, Basis.on(outer, rows.ends, options.degree), by_gcv).lam or 0.0
        land.set_lam(lam)
        return mover.scored(knots), lam

    def settled(lam: float, restarts: int | None, *starts: Floats) -> tuple[Found, float]:
        land.set_lam(lam)
        settings = replace(options.settings, restarts=options.settings.restarts or restarts)
        found, lam = tuned(search(land, count, settings, crew, rng, starts).knots)
        for _ in range(TURNS):
            moved, new_lam = tuned(mover.descend(found).knots)
            if not moved.score < found.score * (1 - 1e-6):
                break
            found, lam = moved, new_lam
        return found, lam

    # GCV has a basin at light smoothing with knots near the least-squares ones, and others at heavier.
    lams = [tuned(mover.even(count).knots)[1]]
    results = [settled(lams[0], 4)]
    if count <= FEW_KNOTS:
        for lam in (0.0, lams[0] / 30, lams[0] * 30):
            try:
                results.append(settled(lam, None if lam == 0 else 4))
            except Unsolvable:  # No set can be scored at that lam.
                continue
        found, lam = min(results, key=lambda result: result[0].score)
        results.append(settled(lam, None, found.knots))
    return land.outward(min(results, key=lambda result: result[0].score)[0].knots)
