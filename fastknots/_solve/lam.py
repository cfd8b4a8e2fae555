"""Choosing a penalty's multiplier."""

from collections.abc import Callable

import numpy as np

from .._model.model import Penalty
from .noise import rss_of
from .system import System, Trial

# The scan takes steps of this many decades, and at most that many each way. GCV's minima are wider.
STEP, MAX_STEPS = 0.5, 160
# It ends where a step changes edf by less than this: toward no smoothing, and toward full smoothing.
SETTLED = 1e-6, 1e-4
# Dips that get a closer look, and the halvings of the step in each.
DIPS, HALVINGS = 3, 7


def best_lam(system: System, penalty: Penalty) -> float:
    rows, basis, criterion = system.rows, system.basis, penalty.criterion
    if criterion.name == "cv":
        parts = [(System(train, basis, system.penalty), test) for train, test in rows.folds(criterion.folds)]
        return _scan(system, lambda lam, _: sum(rss_of(test, part.curve(part.at(lam).c)) for part, test in parts))
    floor, n = rows.floor(), rows.n  # The smoothest curve that reaches the floor wins.

    def judge(lam: float, trial: Trial) -> float:
        rss = max(system.least_rss + trial.excess, floor)
        return criterion.value(rss, n, trial.edf, len(basis.knots), basis.degree + 1)

    return _scan(system, judge)


def _scan(system: System, judge: Callable[[float, Trial], float]) -> float:
    """From no smoothing to full smoothing, and then closer around each of the best dips."""
    assert system.penalty is not None
    if not len(system.penalty.first):
        return 0.0
    seen: dict[float, tuple[float, float]] = {}

    def value(power: float) -> float:
        trial = system.at(10.0**power)
        seen[power] = judge(10.0**power, trial), trial.edf
        return seen[power][0]

    norms, size = (system.penalty.values**2).sum(axis=1), system.basis.size
    balance = np.log10(system.rows.n / size / norms[norms > 0])
    unpenalised = max(size - len(norms), 2)
    start = round(float(np.median(balance)))
    value(start)
    for step, beyond, settled in zip((-STEP, STEP), (balance.min(), balance.max()), SETTLED):
        for power in start + step * np.arange(1, MAX_STEPS):
            value(power)
            still = (power - beyond) * step > 0 and abs(seen[power][1] - seen[power - step][1]) < settled
            if still and (step < 0 or seen[power][1] < unpenalised + 0.01):
                break
    powers = sorted(seen)
    values = [np.inf, *(seen[power][0] for power in powers), np.inf]
    dips = [(v, p) for p, u, v, w in zip(powers, values, values[1:], values[2:]) if u >= v < w]
    for least, centre in sorted(dips)[:DIPS]:
        for step in STEP / 2.0 ** np.arange(1, HALVINGS + 1):
            for power in (centre - step, centre + step):
                if (found := value(power)) < least:
                    centre, least = power, found
                    break
    return float(10.0 ** min(seen, key=lambda power: (seen[power][0], -power)))
