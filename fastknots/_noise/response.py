"""y under a loss, and its turn into weighted least squares at a curve."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints, median, writable
from .._base.cached import cached_property
from .._data.chunk import Chunk
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._kernels.losses import reweigh
from .._kernels.piecewise import lookup
from .._model.losses.families import Binomial, Family
from .._model.losses.loss import SQUARED_ERROR, Expansion, Loss, MEstimator
from .._model.losses.quantile import Quantile
from .._model.losses.robust import Robust
from .._spline.table import Table
from .frequencies import is_zero_or_one
from .rounding import rounding_step, step_off_an_atom

# Where y reaches the end of a link's range, the likelihood may have no top. y is then drawn toward its mean by
# this many rows' worth in all, and by no more events than that.
PRIOR_ROWS = 0.5
# A search sees no mean so small that all rows would hold fewer events than this, if it is also under that share of
# the overall mean. Its weight would be next to none.
FEW_EVENTS, FAINTEST_MEAN = 5.0, 0.02
# An event is taken to be at least this share of the mean.
SMALLEST_EVENT = 1e-4
# Counts are sparse if this share of them are zero. Their noise is then taken to be no less than the family's own.
SPARSE = 0.05
# y shows the curve on the link's scale unless over this share of it lies at a limit.
AT_A_LIMIT = 0.5
# Places at which a local scale is kept. More follow it more closely.
SCALE_PLACES = 64


class Working(NamedTuple):
    """Weighted least squares with the loss's own slope at a curve. `spread` is the scatter within merged rows."""

    z: Floats
    w: Floats
    spread: Floats

    def steepened(self, eta: Floats, factor: Any) -> Working:
        """With the same slope at η, and that many times the curvature."""
        return Working(eta + (self.z - eta) / factor, self.w * factor, self.spread)

    def residuals(self, eta: Floats) -> Floats:
        """Times the roots of the weights."""
        return (self.z - eta) * np.sqrt(self.w)

    def squares(self, eta: Floats) -> Floats:
        return self.w * np.square(self.z - eta) + self.spread


@dataclass(frozen=True)
class Response:
    """Observations, or merged rows that each stand for `count` of them. See `Rows`.

    `scale` is each row's noise under an M-estimator. `emphasis` multiplies the weights, so that the working ones
    have a mean near 1.
    """

    y: Floats
    w: Floats
    count: Floats
    spread: Floats
    loss: Loss = SQUARED_ERROR
    scale: Any = 1.0
    emphasis: Any = 1.0
    step: float = 0.0  # Of the lattice that y lies on. For a family, of y times its weight.
    _last: dict[bool, tuple[Floats, Expansion]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, rows: Rows, loss: Loss, probe: Rows | None = None) -> Response:
        """probe: some observations themselves, where the rows are the nodes of cells."""
        seen, columns = probe or rows, (rows.y, rows.w, rows.count, rows.spread)
        if not isinstance(loss, Family):
            step = rounding_step(seen.y * seen.count)
            step = max(step, step_off_an_atom(rows.y)) if isinstance(loss, Quantile) else step
            may_be_a_sentinel = isinstance(loss, Robust) and np.ptp(rows.y) <= 1.5 * step  # One of only two values.
            return cls(*columns, loss, step=0.0 if may_be_a_sentinel else step)
        response = cls(*columns, loss)
        events = np.append(seen.y * seen.w, (1 - seen.y) * seen.w if isinstance(loss, Binomial) else [])
        emphasis = float(loss.variance(response.mean) / loss.link.slope(response.mean) / loss.link.slope(response.mean))
        are_sparse_counts = np.mean(events <= 0) > SPARSE and not loss.power
        return replace(response, emphasis=emphasis, step=rounding_step(events) if are_sparse_counts else 0.0)

    def take(self, rows: Ints) -> Response:
        names = "y", "w", "count", "spread", "scale", "emphasis"
        return replace(self, **{name: own[rows] for name in names if np.ndim(own := getattr(self, name))})

    @cached_property
    def n(self) -> int:
        return round(float(self.count.sum()))

    @cached_property
    def mean_weight(self) -> float:
        return float(self.w.sum()) / self.n

    @cached_property
    def mean(self) -> float:
        """y's, kept inside the link's range where there is no event at all, or nothing else."""
        mean, (low, high) = float(self.w @ self.y / self.w.sum()), self.loss.link.limits
        return low + PRIOR_ROWS / self.n if mean <= low else high - PRIOR_ROWS / self.n if mean >= high else mean

    @property
    def has_link(self) -> bool:
        return self.loss.link.name != "identity"

    @cached_property
    def reaches_a_limit(self) -> bool:
        low, high = self.loss.link.limits
        return self.has_link and bool(self.y.min() <= low or self.y.max() >= high)

    @cached_property
    def is_mostly_inside(self) -> bool:
        """Whether y is under a link, and enough of it lies inside that link's range for `linked` to show the curve."""
        low, high = self.loss.link.limits
        return self.has_link and bool(np.mean((self.y <= low) | (self.y >= high)) <= AT_A_LIMIT)

    @cached_property
    def linked(self) -> Floats:
        """y on the link's scale. One at a limit lies half way to there from the nearest that doesn't."""
        low, high = self.loss.link.limits
        inner = self.y[(self.y > low) & (self.y < high)]
        top = min((inner.max() + high) / 2, 2 * inner.max(), np.nextafter(high, low))
        return self.within_reach(self.loss.link.of(self.y.clip(inner.min() / 2, top)))

    @cached_property
    def is_binary(self) -> bool:
        """Each observation is one trial, which leaves no room for a dispersion."""
        if not isinstance(self.loss, Binomial):
            return False
        is_even = np.abs(self.w / self.mean_weight / self.count - 1).max() < 1e-5
        return bool(is_even and is_zero_or_one(Rows(self.y, self.y, self.w, self.count, self.spread, self.y)))

    @cached_property
    def _events(self) -> tuple[float, float]:
        """The mean's distance from the nearer limit, and the smallest event that a row holds."""
        top = self.loss.link.limits[1]
        events, rarer = np.minimum(self.y, top - self.y) * self.w / self.mean_weight, min(self.mean, top - self.mean)
        if self.loss.power:  # Amounts have no smallest, and their mean stands for it.
            return rarer, float(events[events > 0].mean()) if events.any() else rarer
        return rarer, max(float(np.min(events, where=events > 0, initial=rarer * self.n)), SMALLEST_EVENT * rarer)

    def with_prior(self) -> Response:
        return self._drawn_in if self.reaches_a_limit else self

    @cached_property
    def _drawn_in(self) -> Response:
        rarer, event = self._events
        return replace(self, y=self.y + (self.mean - self.y) * (PRIOR_ROWS / self.n * min(event / rarer, 1.0)))

    def within_reach(self, eta: Floats) -> Floats:
        """η, held where its rows still have weight."""
        if not self.reaches_a_limit:
            return eta
        low, high = self._reach
        return eta if low <= eta.min() and eta.max() <= high else eta.clip(low, high)

    @cached_property
    def _reach(self) -> tuple[float, float]:
        link, (rarer, event) = self.loss.link, self._events
        least = min(FEW_EVENTS * event / self.n, FAINTEST_MEAN * rarer)
        return link.of(least), link.of(link.limits[1] - least)

    def expanded(self, eta: Floats, newton: bool = False) -> Expansion:
        """The last is kept, since most steps ask for it again."""
        if (last := self._last.get(newton)) is None or last[0] is not eta:
            last = self._last[newton] = eta, self.loss.expanded(self.y, *self._emphasised, eta, self.scale, newton)
        return last[1]

    @cached_property
    def _emphasised(self) -> tuple[Floats, Floats]:
        return (
            (self.w, self.spread)
            if self.loss is SQUARED_ERROR
            else (self.w * self.emphasis, self.spread * self.emphasis)
        )

    def deviance(self, eta: Floats) -> Floats:
        """Each row's, with its weight."""
        return self.expanded(eta).deviance

    def residuals(self, eta: Floats) -> Floats:
        """The signed roots of the rows' deviances. Unlike working residuals, they are nearly symmetric."""
        z, _, _, deviance = self.expanded(eta)
        return np.copysign(np.sqrt(np.maximum(deviance, 0.0)), z - eta)

    def mean_deviance(self, eta: Floats) -> float:
        """For each observation. It is never quite 0, so that a penalty can be measured by it."""
        return float(np.abs(self.deviance(eta)).sum()) / self.n + 1e-9 * self.has_link

    def null_deviance(self, eta: Floats) -> float:
        """What the best constant would report, in the place of η. Outliers from η stay aside."""
        loss, w = self.loss, self.w
        if isinstance(self.loss, Robust):
            loss, w = SQUARED_ERROR, np.where(self.loss.outliers(self.y, eta, self.scale), 0.0, w)
        level = self.mean if isinstance(loss, Family) else loss.level(self.y, w)
        return float(w @ loss.reported(self.y, np.full(len(w), loss.link.of(level)), self.scale))

    def working(self, eta: Floats, newton: bool = False) -> Working:
        """With the expected curvature, as in Fisher scoring, or with Newton's."""
        if self.loss is SQUARED_ERROR:
            return Working(self.y, self.w, self.spread)
        return Working(*self.expanded(eta, newton)[:3])


class LossAlong(NamedTuple):
    """A fitted loss as a function of one x, so that it can be laid on other rows.

    `scales` are those at `places`, for a row whose weight is `unit_weight`. `emphasis` is that at a scale of 1.
    """

    loss: Loss = SQUARED_ERROR
    places: Floats = np.zeros(1)
    scales: Floats = np.ones(1)
    emphasis: float = 1.0
    unit_weight: float = 1.0

    @classmethod
    def of(cls, response: Response, predictor: Predictor, unit_weight: float = 1.0) -> LossAlong:
        loss = response.loss
        if not isinstance(loss, MEstimator):
            return cls(loss, emphasis=response.emphasis, unit_weight=unit_weight)
        scales = response.scale * loss.precision(response.w)
        places = min(SCALE_PLACES, len(predictor.x)) if np.ptp(scales) > 1e-9 * scales.min() else 1
        kept = np.arange(places) * (len(predictor.x) - 1) // max(places - 1, 1)
        emphasis = median(response.emphasis * scales**2)
        # Outliers that meet by chance raise the scale of a few rows, which must not stand for all that are near.
        near = np.split(predictor.means(scales, response.count), (kept[1:] + kept[:-1] + 1) // 2)
        return cls(loss, predictor.x[kept], np.array([median(one) for one in near]), emphasis, unit_weight)

    def on(self, x: Floats, y: Floats, w: Floats) -> Response:
        loss, w, ones, zeros = self.loss, w / self.unit_weight, np.ones(len(y)), np.zeros(len(y))
        if not isinstance(loss, MEstimator):
            return Response(y, w, ones, zeros, loss, emphasis=self.emphasis)
        scale = self._scales(x) if len(self.scales) > 1 else self.scales
        return Response(y, w, ones, zeros, loss, scale / loss.precision(w), self.emphasis / scale**2)

    def reweighed(self, curve: Floats, chunk: Chunk) -> tuple[Chunk, float]:
        """An M-estimator's working rows and its deviance, in one pass. curve: the table of its pieces."""
        assert isinstance(self.loss, MEstimator)
        rows, units = (writable(chunk.x), writable(chunk.y), writable(chunk.w)), (self.unit_weight, self.emphasis)
        out, deviance = reweigh(self.loss.form, rows, lookup(curve), lookup(self._scales.rows), units)
        return Chunk(chunk.x, out[0], out[1]), deviance

    @property
    def _scales(self) -> Table:
        """They hold beyond the first and the last place."""
        margin = 1 + np.abs(self.places).max()
        places = np.concatenate([self.places[:1] - margin, self.places, self.places[-1:] + margin])
        return Table.through(places, np.concatenate([self.scales[:1], self.scales, self.scales[-1:]]))

    def outliers(self, x: Floats, y: Floats, w: Floats, fitted: Floats) -> np.ndarray:
        assert isinstance(self.loss, Robust)
        return self.loss.outliers(y, fitted, self.on(x, y, w).scale)
