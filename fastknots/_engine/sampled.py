"""The average of the fits on many sampled sets of knots. It follows spikes, kinks and jumps."""

from functools import reduce

import numpy as np

from .._base.arrays import Floats
from .._base.threads import Crew
from .._data.rows import Rows
from .._kernels import banded
from .._kernels.chance import new_stream
from .._kernels.search import sample
from .._model.model import Model
from .._search.landscape import STRAIGHTEN, Landscape
from .._search.moves import BATCH
from .._select.bridges import parted
from .._solve.gaps import bridge
from .._solve.system import System, Trial
from .._spline import penalties
from .._spline.curve import Basis, Curve
from .._spline.space import Space
from .blend import DRAWS, Average

# Independent chains, the members that each gives at most and at least, and the sweeps that each runs.
CHAINS, MEMBERS, FEWEST, SWEEPS = 2, 34, 16, 800
# Rows times members, and knots times sweeps, that a chain may spend.
ROW_BUDGET, KNOT_BUDGET = 400_000, 2_000_000
# The prior: see the sampler. A knot's price is this share of the log of n.
ALPHA, PRICE = 0.7, 0.45
# The prior variance of a difference of neighbouring coefficients, in units of y's variance.
LEEWAY = 10.0
# A gap in x wider than this share of the range may need a bridge.
WIDE_GAP = 0.2


class _Sampler:
    """Cubics are held straight at the ends, where they are least sure. A knot in an end gap undoes that."""

    def __init__(self, rows: Rows, start: Basis, variance: float) -> None:
        self.rows, self.degree, self.variance, self.natural = rows, start.degree, variance, start.degree == 3
        self.far, parts = parted(rows, start.degree)  # Stray rows beyond far gaps get bridges, and no say.
        core = rows.take((rows.x >= parts[0].x[0]) & (rows.x <= parts[-1].x[-1]))
        self.land = land = Landscape(core, Model(Space(start.degree)), 0, natural=self.natural)
        knots = land.inward(start.knots[(start.knots > core.x[0]) & (start.knots < core.x[-1])])
        alone = knots[np.unique(np.searchsorted(land.x, knots), return_index=True)[1]]  # A bridge can't be scored.
        ends = (land.x[[0, -2]] + land.x[[1, -1]]) / 2
        starts = [np.sort(np.append(some, ends[:free])) for some in (knots, alone) for free in (0, 2 * self.natural)]
        self.first = min([*starts, np.empty(0)], key=land.score)
        self.wide = np.column_stack([core.x[:-1], core.x[1:]])[np.diff(land.x) > WIDE_GAP]
        self.ridge = np.sqrt(variance / (LEEWAY * np.cov(rows.y, aweights=rows.w, ddof=0) + variance))
        self.each = min(max(ROW_BUDGET // len(rows.x), FEWEST), MEMBERS)

    def solved(self, knots: Floats, gaps: Floats) -> tuple[System, Trial]:
        """A set that can cross a wide gap only with a swing, which the ridge forbids, gets a bridge."""
        rows, p = self.rows, self.degree
        knots = reduce(lambda knots, gap: bridge(rows, knots, p, gap), self.far, knots)
        system = System(rows, Basis.on(knots, rows.ends, p))
        held = [penalties.steps(system.basis).times(self.ridge)]
        if p and len(gaps) and system.with_rows(*held).excess > 2 * self.variance:
            return self.solved(reduce(lambda knots, gap: bridge(rows, knots, p, gap), gaps, knots), gaps[:0])
        if self.natural:
            held.append(penalties.straight_ends(system.basis).times(np.sqrt(STRAIGHTEN * rows.w.sum())))
        return system, system.with_rows(*held)

    def chain(self, crew: Crew, rng: np.random.Generator) -> tuple[list[Curve], list[Curve], Floats, float]:
        """Members, posterior draws, the sums of the members' residuals and their squares, and of their edf."""
        land, each, count, m = self.land, self.each, len(self.first), len(self.rows.x)
        prior = 2 * self.variance / land.unit, PRICE * float(np.log(self.rows.n)), ALPHA
        sweeps = max(min(KNOT_BUDGET // (count + 1), SWEEPS) // each, 4)
        knots = np.append(self.first, np.zeros(max(min(count + 40, m - self.degree - 1 - count), 0)))
        tape, stream = land.tape(len(knots)), new_stream(rng)
        members, draws, sums, edf = [], [], np.zeros((2, m)), 0.0
        for i in crew.each(range(-each // 5, each), "sampling"):  # The first fifth lets the chain settle.
            for done in crew.each(range(0, sweeps, step := max(BATCH // (count + 1), 1)), "sampling"):
                count = sample.sample(land.problem, tape, knots, (count, min(step, sweeps - done)), prior, stream)
            if i >= 0:
                system, trial = self.solved(land.outward(knots[:count]), self.wide)
                noise = np.sqrt(self.variance) * rng.standard_normal((len(trial.c), -(-DRAWS // (CHAINS * each))))
                members.append(system.curve(trial.c))
                draws.append(Curve(system.basis, system.level + trial.c + banded.back_substitute(trial.r, noise)))
                sums[0] += (residuals := system.residuals(trial.c)[:, 0])
                sums[1] += residuals**2
                edf += trial.edf
        return members, draws, sums, edf


def average(rows: Rows, start: Basis, variance: float, crew: Crew, rng: np.random.Generator) -> Average:
    sampler = _Sampler(rows, start, variance)
    members, draws, sums, edfs = zip(*crew.map(lambda own: sampler.chain(crew, own), rng.spawn(CHAINS), "sampling"))
    (mean, square), edf = np.sum(sums, axis=0) / (CHAINS * sampler.each), sum(edfs) / (CHAINS * sampler.each)
    # Stein's identity: the members' disagreement is the freedom that the choice of knots took.
    df = edf + float((square - mean**2).sum()) / variance
    singles = [Curve(curve.basis, c.copy()) for chain in draws for curve in chain for c in curve.c.T]
    return Average([member for chain in members for member in chain], singles, rows.y - mean / np.sqrt(rows.w), edf, df)
