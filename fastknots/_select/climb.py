"""The count chooser for searched knots: it climbs a `Path` under each reading of the noise, and keeps the likeliest."""

from functools import partial
from math import log

import numpy as np

from .._base.arrays import Floats
from .._data.rows import Rows
from .._model.criteria import Criterion
from .._model.model import Model
from .._search.landscape import WIDEST_GAP, Landscape
from .._search.moves import Found
from .._search.path import Path
from .._solve.noise import Memory, dither, local_squares, model_free_shape, quantum, standardised
from .._solve.strays import cleaned
from .._solve.system import System
from .._solve.variance import unevenness, variance_shape
from .._spline.curve import Curve
from .crossing import crossing
from .selector import Job

# False knots hide the very noise that bought them, so the noise is judged on a fit at this many times the charge.
CAUTION = 3.0
# A shape of the variance is searched under only if it differs by this factor, somewhere, from those before it.
REVISED = 2.0
# Under limits, this many counts on each side of the best are solved.
NEARBY = 2
# Slower noise than this can't be told from signal, so the curve follows it.
SLOWEST = 0.84
# Counts at which the correlated reading is weighed. More find its best count more exactly.
READINGS = 8
# Rounding sets a floor under RSS if y spans this many of its steps. Fewer steps may be the signal itself.
LEVELS = 16
# The free search sees no gap wider than this many times the rest of the range, since it is crossed straight.
WIDEST = 2.0


class Climb:
    """One model's path on the `clean` rows, made even by `shape`. `best` is the set that the criterion prefers."""

    def __init__(
        self,
        job: Job,
        clean: Rows,
        counts: range | None,
        min_points: int,
        criterion: Criterion,
        shape: Floats | None = None,
    ) -> None:
        self.job, self.clean, self.counts, self.min_points = job, clean, counts, min_points
        self.criterion, self.shape, self.too_smooth = criterion, shape, False
        self._n, self._values = clean.n, dict[tuple[float, int, float], float]()
        self._curves: dict[float, Curve] = {}
        rows = clean if shape is None else clean.evened(shape)
        self.path = Path(
            Landscape(rows, job.model, min_points, WIDEST_GAP if counts else WIDEST), counts, job.crew, job.rng
        )
        self._floor = max(self.path.land.floor, rounding_floor(job) if criterion.name == "auto" else 0.0)
        self.best = self.path.climb(self.judge)

    @property
    def knots(self) -> Floats:
        return self.path.land.outward(self.best.knots)

    @property
    def exact(self) -> bool:
        """Nothing is left to judge the noise by."""
        return self.path.land.rss(self.best.score) <= 2 * self._floor

    def judge(self, found: Found, times: float = 1.0) -> float:
        key = found.score, len(found.knots), times
        if key not in self._values:
            land, model = self.path.land, self.job.model
            rss = max(land.rss(found.score, found.size), self._floor)
            places = found.size / land.formula.columns**0.5  # Columns share the cost of the knots' places.
            size = model.space.size(found.size), places, model.degree + 1
            self._values[key] = self.criterion.value(rss, self._n, *size, times)
        return self._values[key]

    def deviance(self) -> float:
        """Under the criterion "auto", on one scale for every shape."""
        return self.criterion.deviance(self.judge(self.best), self._n) + unevenness(self.clean, self.shape)

    def nearby(self) -> list[int]:
        """Limits may call for a few knots more or fewer."""
        return [
            count for count in range(self.best.size - NEARBY, self.best.size + NEARBY + 1) if count in self.path.counts
        ]

    def again(self, model: Model, shape: Floats | None) -> "Climb":
        """Steps that the user didn't ask for hold two rows at least. One row alone would be a spike."""
        fewest = max(self.min_points, 2) if model.degree == 0 < self.job.model.degree else self.min_points
        return Climb(self.job._replace(model=model), self.clean, self.counts, fewest, self.criterion, shape)

    def curve(self, found: Found) -> Curve:
        if found.score not in self._curves:
            land = self.path.land
            knots = crossing(self.clean, land.outward(found.knots), land.degree, land.far)
            system = System(self.clean, self.job.model.space, knots)
            self._curves[found.score] = system.curve(system.unguarded().c)
        return self._curves[found.score]

    def cautious(self) -> Found:
        fewer = [
            found for count, found in self.path.sets.items() if count <= self.best.size and count in self.path.counts
        ]
        return min(fewer, key=partial(self.judge, times=CAUTION))

    def allow_for_correlation(self) -> None:
        """Weigh the best count under independent noise against smaller ones under lag-1 correlation."""
        summary, space, n = self.job.summary, self.job.model.space, self._n
        probe = self.clean if summary.probe is summary.rows else summary.probe

        def read(found: Found) -> tuple[Memory, float]:
            """With the deviance of independent noise, on the probe."""
            z, count = standardised(probe, self.curve(found)), found.size
            charge = Criterion("auto").value(n, n, space.size(count), count, space.degree + 1)
            deviance = z.size * (log((z * z).sum() + probe.floor()) + log(charge))
            return Memory.of(probe, z, (space.size(count) + count) / n), deviance

        if read(self.cautious())[0].gain <= 0:
            return
        own, least = read(self.best)
        self.too_smooth, correlation = own.gain > 0, 0.0
        known = [count for count in self.path.values(self.judge) if count <= self.best.size]
        for place in np.unique(np.geomspace(1, len(known), READINGS).round().astype(int)):
            memory, deviance = read(self.path.sets[known[place - 1]])
            plausible = memory.gain > 0 and memory.correlation <= SLOWEST and not memory.patterned
            if plausible and deviance - memory.gain < least:
                least, correlation, self.too_smooth = deviance - memory.gain, memory.correlation, False
        independent = self.best
        self.criterion, self._values = self.criterion._replace(correlation=correlation), {}
        if not correlation:
            return
        self.best = self.path.climb(self.judge)
        if read(self.best)[0].correlation > (1 + SLOWEST) / 2:  # It is a drift after all.
            self.criterion, self._values = self.criterion._replace(correlation=0.0), {}
            self.best, self.too_smooth = independent, own.gain > 0


def rounding_floor(job: Job) -> float:
    """The RSS that rounded readings leave about their true curve, on top of what `cleaned` adds for it."""
    rows, step = job.summary.rows, quantum(job.summary.probe)
    if job.model.degree and not job.model.loss and np.ptp(rows.y) >= LEVELS * step > 0:
        return rows.n * step**2 / 12 + float(np.sum(dither(rows)))
    return 0.0


def climbed(job: Job, counts: range | None, min_points: int, criterion: Criterion) -> Climb:
    """Every criterion allows for correlation. Only "auto" allows for strays and for an uneven variance."""
    rows, default = job.summary.rows, criterion.name == "auto" and not job.summary.even
    clean = cleaned(rows) if default else rows
    best = even = Climb(job, clean, counts, min_points, criterion)
    if even.exact:
        return even
    if criterion.correlation is None:
        even.allow_for_correlation()
    if not default or len(rows.x) < 3 or rows.y.ndim > 1:
        return even

    def from_residuals() -> Floats | None:
        fitted = best.curve(best.best)(clean.x)
        squares = clean.w * (clean.y - fitted) ** 2 + clean.spread
        return variance_shape(clean, (squares + local_squares(clean, best.curve(best.cautious())(clean.x))) / 2, fitted)

    tried: list[Floats | float] = [1.0]
    for estimate_shape in (partial(model_free_shape, clean), from_residuals):
        shape = estimate_shape()
        if shape is not None and all(np.abs(np.log(shape / other)).max() > log(REVISED) for other in tried):
            tried.append(shape)
            best = min(best, even.again(job.model, shape), key=Climb.deviance)
    best.too_smooth = even.too_smooth
    return best
