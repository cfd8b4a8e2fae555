"""Fisher scoring for counts, shares and amounts. It runs on the summary's rows, with no further pass."""

from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.losses.loss import Family
from .._model.model import Model
from .._select.selector import Job, Selection, Selector
from .._solve.solver import solve
from .._solve.system import Solution
from .weighing import Pilot, Reweighting

# Steps at most, for a search and for the reported fit, and the change of η that ends them.
STEPS, TOLERANCES = (8, 60), (0.02, 1e-9)
# The most that one step may change η. Longer ones overshoot where counts are sparse.
LONGEST = 3.0
# Where η runs further than this from its mean, or never settles, the likelihood has no top.
RUNAWAY = 25.0
# y is then drawn toward its mean by this many rows' worth, as it always is for a search.
PRIOR_ROWS = 0.5
# A search sees no mean so small that all rows would hold fewer events than this, or under that share of the mean.
FEWEST_EVENTS, FAINTEST = 5.0, 0.05
# With fewer events than this in a row, the noise is too skewed to judge, and the family's own variance stands.
SPARSE = 3.0
# The pilot is a running mean over this share of the rows.
WINDOW = 0.06
# A lam that is being chosen is held after this many steps, or the two could chase each other.
TUNING = 4


def mean_of(rows: Rows, family: Family, trials: float) -> float:
    """y's mean, kept inside the link's range where there is no event at all, or nothing else."""
    mean, margin = float(np.average(rows.y, weights=rows.w)), min(PRIOR_ROWS / trials, 0.5)
    return margin if mean <= 0 else 1 - margin if mean >= family.link.limits[1] else mean


class Scoring(Reweighting):
    rounds = 2

    def __init__(self, job: Job, family: Family) -> None:
        super().__init__(job)
        self.family, summary = family, job.summary
        (low, high), rows, limits = (summary.survey.lows[1], summary.survey.highs[1]), summary.rows, family.link.limits
        trials, bounded = summary.survey.weight, low == limits[0] or high == limits[1]
        self.mean = mean_of(rows, family, trials)
        rarer = min(self.mean, limits[1] - self.mean)
        self.sparse = bounded and rarer * summary.mean_weight < SPARSE
        self.least = min(FEWEST_EVENTS / trials, FAINTEST * rarer) if bounded else 0.0
        self.own_variance = 1 / summary.mean_weight / family.information(self.mean)  # Of a working row.
        self._aim(self._pilot())

    def select(self, job: Job, selector: Selector) -> Selection:
        self._aim(self._curve)  # The cells may be finer by now.
        return super().select(job, selector)

    def _pilot(self) -> Pilot:
        from scipy.ndimage import uniform_filter1d

        rows, size = self.summary.rows, 2 * round(WINDOW * len(self.summary.rows.x) / 2) + 1
        local = uniform_filter1d(rows.w * rows.y, size, mode="mirror") / uniform_filter1d(rows.w, size, mode="mirror")
        low, high = self.summary.survey.lows[1], self.summary.survey.highs[1]
        local = np.clip(local, low, high)
        local += (self.mean - local) / (size * rows.n / len(rows.x) + 1) * (self.least > 0)
        return partial(np.interp, xp=rows.x, fp=self.family.link.of(local))  # type: ignore[return-value]

    def _rows(self, rows: Rows, eta: Floats, prior: bool, least: float = 0.0) -> Rows:
        family, link = self.family, self.family.link
        eta = np.clip(eta, *link.of(np.array([least, link.limits[1] - least])))
        mean = np.clip(link.mean(eta), 1e-150, link.limits[1] - 1e-15)
        y = rows.y + (self.mean - rows.y) * PRIOR_ROWS / self.summary.n if prior and self.least else rows.y
        unit = family.information(self.mean)
        z, w = eta + (y - mean) / link.slope(mean), rows.w * family.information(mean) / unit
        if least:  # A rare event's parabola would promise far more than its deviance. A steeper one has the same slope.
            deviance = family.deviance(rows.x, np.clip(y, *link.limits), rows.w, mean)
            steeper = np.maximum(
                (y - mean) ** 2 / family.variance(mean) / np.maximum(deviance, 1.0 / rows.w / self.summary.mean_weight),
                1.0,
            )
            z, w = eta + (z - eta) / steeper, w * steeper
        return rows._replace(y=z, w=w, spread=rows.spread / family.variance(mean) / unit)

    def rows_at(self, eta: Floats) -> Rows:
        """The summary's rows as weighted least squares, with η at each."""
        return self._rows(self.summary.rows, eta, True, self.least)

    def _aim(self, curve: Pilot) -> None:
        summary, self._curve = self.summary, curve
        rows, probe = (self._rows(some, curve(some.x), True, self.least) for some in (summary.rows, summary.probe))
        if self.sparse:  # A run of zeros is no proof that the noise is less than the family's own.
            own = rows.n * self.own_variance
            seen = rows.w @ (rows.y - curve(rows.x).clip(rows.y.min(), rows.y.max())) ** 2 + rows.spread.sum()
            rows = rows._replace(spread=rows.spread + max(own - seen, 0.0) * rows.count / rows.n)
        self.working = summary.of(rows, None if summary.probe is summary.rows else probe)
        self.working.even = self.sparse

    def _converged(self, model: Model, knots: Floats, final: bool) -> Solution:
        if final:
            self.summary.settle(None, knots)
        solution, settled = self._scored(model, knots, final, prior=not final)
        if final and not settled:
            solution, _ = self._scored(model, knots, final, prior=True)
        self._aim(solution.curve)
        return solution

    def _scored(self, model: Model, knots: Floats, final: bool, prior: bool) -> tuple[Solution, bool]:
        rows, c = self.summary.rows, None
        eta = (self._pilot() if final else self._curve)(rows.x)
        for step in range(STEPS[final]):
            solution = solve(self._rows(rows, eta, prior, 0.0 if final and step else self.least), model, knots)
            model = model.at(solution.lam) if step == TUNING else model
            change = float(np.abs(solution.curve(rows.x) - eta).max())
            c = solution.curve.c if c is None else c + (solution.curve.c - c) * LONGEST / max(change, LONGEST)
            solution = solution._replace(curve=solution.curve._replace(c=c))
            eta = solution.curve(rows.x)
            if step and change < TOLERANCES[final]:
                return solution, True
            if not prior and self.least and np.abs(eta - self.family.link.of(self.mean)).max() > RUNAWAY:
                break
        return solution, False
