"""The reported fit on given knots, with `lam` chosen where it isn't given."""

from collections.abc import Iterator

import numpy as np

from ._criteria import criterion, long_run
from ._curve import Basis
from ._gaps import guarded
from ._noise import rss_of
from ._options import Options
from ._solve import Solution, System, Trial
from ._summary.rows import Rows


def fit_on(rows: Rows, basis: Basis, options: Options) -> Solution:
    system, lam = System(rows, basis, options.penalty), options.lam
    if not options.penalty:
        return guarded(system)[0]
    if lam is None:
        lam = _best_lam(system, options)
    if lam == 0 or not len(basis.knots) + (options.penalty == "curvature"):
        return guarded(system)[0]._replace(lam=lam)
    trial = system.at(lam)
    return system.solution(trial.c, trial.edf, lam)


def folds(rows: Rows, count: int) -> Iterator[tuple[Rows, Rows]]:
    """Training and test rows. Folds interleave along x, so they depend on neither row order nor seed."""
    fold = np.arange(len(rows.x)) % count
    for k in range(min(count, len(rows.x))):
        yield rows.take(fold != k), rows.take(fold == k)


def _best_lam(system: System, options: Options) -> float:
    rows, basis = system.rows, system.basis
    if options.criterion == "cv":
        parts = [(System(train, basis, options.penalty), test) for train, test in folds(rows, options.folds)]
        return system.best_lam(lambda lam, _: sum(rss_of(test, s.curve(s.at(lam).c)) for s, test in parts))
    name = "gcv" if options.criterion == "auto" else options.criterion
    # Below this an RSS is rounding, and the smoothest curve that reaches it wins.
    floor = rows.n * (1e-14 * float(np.abs(rows.y).max())) ** 2 + 1e-290

    def judge(lam: float, trial: Trial) -> float:
        size = trial.edf, len(basis.knots), long_run(options.correlation or 0.0), basis.degree + 1
        return criterion(name, max(system.least_rss + trial.excess, floor), rows.n, *size)

    return system.best_lam(judge)
