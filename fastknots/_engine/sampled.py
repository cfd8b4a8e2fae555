"""The average of the fits on many sampled sets of knots. It follows spikes, kinks and jumps."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .._base.arrays import Floats
from .._base.threads import ThreadPool
from .._data.rows import Rows
from .._kernels.chance import new_stream
from .._kernels.search import sample
from .._model.knots import Knots
from .._model.term import Term
from .._search.objective import STRAIGHTEN, WIDEST_FREE_GAP, Objective
from .._search.optimiser import BATCH
from .._select.job import Job
from .._solve.constrained import Infeasible, constrained
from .._solve.draws import Gaussian, leeway
from .._solve.system import System, Trial
from .._spline import penalties
from .blend import Average

# The members that the chain gives, and the sweeps that it runs for each.
MEMBERS, SWEEPS = 16, 12
# Knots times sweeps that it may spend on a member.
KNOT_BUDGET = 100_000
# The prior on the knots' gaps: see the sampler.
ALPHA = 0.7
# A gap wider than this share of the range is crossed straight where the ridge costs that many variances of RSS.
WIDE_GAP, FORBIDDEN = 0.2, 2.0
# Room for so many more knots than twice the start's, and the share of a chain that only lets it settle.
ROOM, SETTLING = 40, 0.2


class _Sampler:
    """Cubics are held straight at the ends, where they are least sure. A knot in an end gap undoes that."""

    def __init__(self, rows: Rows, start: Floats, term: Term, variance: float, rng: np.random.Generator) -> None:
        self.rows, self.variance = rows, variance
        self.term, self.space = term, term.space._replace(natural=term.degree == 3)
        self.objective = objective = Objective(rows, Term(self.space), 0, WIDEST_FREE_GAP)
        knots, ends = objective.inward(start), (objective.x[[0, -2]] + objective.x[[1, -1]]) / 2
        self.first = min([knots, np.sort(np.append(knots, ends)), np.empty(0)], key=objective.score)
        self.wide = rows.x[np.flatnonzero(np.diff(objective.x) > WIDE_GAP)[:, None] + np.arange(2)]
        self.shares = rng.uniform(0.25, 0.75, len(rows.x))  # Jumps half way between two rows would tell their x.
        self.straighten = np.sqrt(STRAIGHTEN * rows.w.sum())
        self.ridge = np.sqrt(leeway(rows, variance))

    def solved(self, knots: Floats, gaps: Floats) -> tuple[System, Trial]:
        """A set that can cross a wide gap only with a swing, which the ridge forbids, crosses it straight."""
        places = Knots(knots, crossed=gaps).positions(self.space.degree, self.term.space.ends(self.rows.ends))
        system = System(self.rows, self.term.space, places)
        ridge = penalties.steps(system.basis).times(self.ridge)
        if len(self.wide) > len(gaps) and system.excess(system.trial(ridge).c) > FORBIDDEN * self.variance:
            return self.solved(knots, self.wide)
        ties = [tie.times(self.straighten) for tie in self.space.ties(system.basis)]
        return system, system.trial(ridge, *ties)

    def within(self, system: System, trial: Trial) -> Trial:
        """On few knots, signs of coefficients ask far more than the constraints do. The carrier has enough."""
        with suppress(Infeasible):
            moved = constrained(system, trial, self.term.constraints)
            if moved is trial or system.excess(moved.c) - system.excess(trial.c) < FORBIDDEN * self.variance:
                return moved
        return trial

    def chain(self, price: float, pool: ThreadPool, rng: np.random.Generator) -> Iterator[tuple[System, Trial]]:
        objective, count, m = self.objective, len(self.first), len(self.rows.x)
        prior = 2 * self.variance / (objective.unit or 1.0), price * float(np.log(self.rows.n)), ALPHA
        sweeps = max(min(KNOT_BUDGET // (count + 1), SWEEPS), 4)
        knots = np.append(self.first, np.zeros(max(min(count + ROOM, m - self.space.degree - 1 - count), 0)))
        tape, stream = objective.tape(len(knots)), new_stream(rng)
        for i in pool.each(range(-round(SETTLING * MEMBERS), MEMBERS), "sampling"):
            for done in pool.each(range(0, sweeps, step := max(BATCH // (count + 1), 1)), "sampling"):
                count = sample.sample(objective.problem, tape, knots, (count, min(step, sweeps - done)), prior, stream)
            if i >= 0:
                yield self.solved(objective.outward(knots[:count], self.shares), self.wide[:0])


def average(job: Job, start: Floats, variance: float, price: float) -> Average:
    """price: a knot's, as a share of the log of n."""
    rows, members, edf, misses, squares = job.rows, [], 0.0, np.zeros(len(job.rows.x)), 0.0
    sampler = _Sampler(rows, start, job.term, variance, job.rng)
    solves = list(sampler.chain(price, job.pool, job.rng))
    for system, free in solves:
        trial = sampler.within(system, free)
        members.append(system.curve(trial.c))
        own = system.misses(trial.c)[:, 0]
        misses, squares, edf = (
            misses + own / MEMBERS,
            squares + float(rows.w @ own**2) / MEMBERS,
            edf + trial.edf / MEMBERS,
        )
    # Stein's identity: the members' disagreement is the freedom that the choice of knots took.
    df = edf + float(squares - rows.w @ misses**2) / variance
    return Average(members, lambda: [Gaussian.of(*one, variance) for one in solves], rows.y - misses, edf, df)
