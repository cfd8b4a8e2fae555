"""What the default adds to n log(deviance), in units of the noise's variance."""

from __future__ import annotations

from math import exp, log

import numpy as np

from .._base.arrays import Floats
from .compiler import brief, greater, lesser, shared

# For an effective coefficient, and for a searched place.
COEFFICIENT, PLACE = 3.0, 5.0
# A place costs more once it has this many rows to choose among, since it gains more from noise.
MANY_ROWS = exp(5)
# A break, which is a jump or a knot at degree 0 or 1, costs BREAK·log n in all, or MIN_BREAK. Less finds false ones.
BREAK, MIN_BREAK = 2.1, 10.5
# For a row with leverage h, LEVERAGE·h²/(1 + LEVERAGE_SLACK - h). It would be missed if it were left out.
LEVERAGE, LEVERAGE_SLACK = 0.6, 0.1
# For the square of what taming took from a row, this times its leverage, up to that. The final solve would follow it.
TAMED_AWAY, MAX_TAMED_AWAY = 3.0, 45.0


@shared
def crowding(parameters: float, rows: float) -> float:
    """1 for few parameters, and more as they use up the rows."""
    used = min(max(parameters / rows, 1e-12), 1 - 1e-9)
    return -log(1 - used) / used


@shared
def size_charge(n: float, edf: float, places: float, are_breaks: bool, place: float) -> float:
    """For a curve's size. place: the charge for one that is no break, or 0 for that of a search among all places."""
    if are_breaks:
        place = max(BREAK * log(n), MIN_BREAK) - COEFFICIENT
    elif place == 0:
        place = PLACE + max(log(n / max(places, 1.0) / MANY_ROWS), 0.0)
    return (COEFFICIENT * edf + place * places) * crowding(edf + places, n)


@brief
def size_charges(n: float, edf: Floats, places: Floats, are_breaks: bool) -> Floats:
    """For each of some curves. It is inf for one that uses up the rows."""
    out = np.empty(len(edf))
    for i in range(len(edf)):
        out[i] = size_charge(n, edf[i], places[i], are_breaks, 0.0) if edf[i] + places[i] < n - 1e-9 else np.inf
    return out


@brief
def leverage_charges(
    leverages: Floats, edf: float, count: Floats, variances: Floats, tamed_away: Floats
) -> tuple[float, float]:
    """The edf with each row's share times its relative variance, and the charge for rows that decide their own fit.

    All arrays have an entry for each row. The leverages are scaled to the edf, since constraints that bind take some.
    """
    total = weighted = charge = 0.0
    for i in range(len(leverages)):
        total += leverages[i]
    for i in range(len(leverages)):
        share = leverages[i] * (edf / total)
        each = lesser(share / greater(count[i], 1.0), 1.0)
        unsure = LEVERAGE * share * each / (1 + LEVERAGE_SLACK - each)
        weighted += variances[i] * share
        charge += variances[i] * (unsure + lesser(TAMED_AWAY * share * tamed_away[i], MAX_TAMED_AWAY))
    return weighted, charge
