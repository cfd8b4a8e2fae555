"""One term's view of the data, with the other terms held: its rows, its deviance, and its residuals in time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.cached import cached_property
from .._data.predictor import Predictor, Subset
from .._data.rows import CLOSE_ENOUGH, Covariates, Rows
from .._model.criteria import variance_inflation
from .._spline.curve import Curve
from .model import NoiseModel
from .response import LossAlong, Response, Working

# A deviance divides rows by this power of their relative variance. At 1 the quiet ones decide, and at 0 the noisy ones.
WHITENING = 0.6
# Under a link, noise excuses no larger overshoot than this many on its scale.
MAX_LINKED_SD = 0.5
# Under a link, a row this many standard deviations off is missed by the curve, and is no noise.
FAR_SDS = 3.0


class Timeline(NamedTuple):
    """The order of time: a column of the observations, or else a `probe` of others, whose x are in that order.

    follows_drift: what is very slow, or cycles, is signal and not noise.
    """

    time: Predictor | None
    probe: Rows | None = None
    follows_drift: bool = True

    def pooled(self, z: Floats) -> Floats:
        """Standardised residuals of the observations, at each time."""
        assert self.time is not None
        return self.time.sums(z) if self.time.is_untied else self.time.sums(z) / np.sqrt(self.time.ties)

    def take(self, rows: Ints) -> Timeline:
        assert self.time is not None
        return self._replace(time=Predictor.of(self.time.x[self.time.places[rows]]))

    def persistence(self, predictor: Predictor) -> float:
        """A column's own lag-1 correlation in time. Only so far can its curve take slow noise for signal."""
        if predictor is self.time:
            return 1.0
        if isinstance(predictor, Subset):
            return self.take(predictor.present).persistence(predictor.own)
        if self.time is None:
            assert self.probe is not None
            ranks = np.searchsorted(predictor.x, self.probe.x).astype(float)
        else:
            ranks = self.time.means(predictor.places.astype(float), np.ones(len(predictor.places)))
        ranks -= ranks.mean()
        if len(ranks) < 2:
            return 0.0
        return max(1 - float(np.mean(np.diff(ranks) ** 2) / (2 * np.mean(ranks**2) + 1e-300)), 0.0)


class Subjects(NamedTuple):
    """A random intercept: each observation's level and its effect, and their variance over the noise's."""

    levels: Ints
    effects: Floats
    variance: float


@dataclass
class Partial:
    """`eta` is the whole model's, and `own` this term's part of it, or None if there is no other.

    reads_correlation: this term's own choice of knots is to settle the noise's correlation.
    covariates: gives columns of the other terms, which its search is to fit too.
    subjects: those that its column describes, and which so count once each.
    """

    noise: NoiseModel
    predictor: Predictor
    eta: Floats
    own: Floats | None = None
    is_ordered: bool = True
    timeline: Timeline | None = None
    reads_correlation: bool = False
    covariates: Callable[[], Floats] | None = None
    subjects: Subjects | None = None

    def on_its_rows(self) -> Partial:
        """Without the observations that its column lacks, and with one row for each subject that it describes."""
        view = self._taken(self.predictor.present) if isinstance(self.predictor, Subset) else self
        return view._by_subject(view.subjects) if view.subjects else view

    def _taken(self, rows: Ints) -> Partial:
        assert self.own is not None
        covariates, subjects = self.covariates, self.subjects
        return Partial(
            self.noise.take(rows),
            self.predictor.own,
            self.eta[rows],
            self.own[rows],
            timeline=self.timeline.take(rows) if self.timeline else None,
            covariates=(lambda: covariates()[rows]) if covariates else None,
            subjects=Subjects(subjects.levels[rows], subjects.effects[rows], subjects.variance) if subjects else None,
        )

    def _by_subject(self, subjects: Subjects) -> Partial:
        """Least squares on their means, in which their own effects are noise."""
        assert self.own is not None
        (z, w, _), groups, covariates = (
            self._tamed_working,
            Predictor.of(subjects.levels.astype(float)),
            self.covariates,
        )
        y, own = groups.means(z - self._others + subjects.effects, w), groups.means(self.own, w)
        places = np.round(groups.means(self.predictor.places.astype(float), w)).astype(np.int64)
        response = Response(y, 1 / (1 / groups.sums(w) + subjects.variance), np.ones(len(y)), np.zeros(len(y)))
        dispersion = max(float(response.w @ (y - own) ** 2) / len(y), 1e-290)
        return Partial(
            NoiseModel(response, self.noise.variance, dispersion, np.ones(len(y))),
            Predictor(self.predictor.x, self.predictor.exact, places),
            own,
            own,
            self.is_ordered,
            covariates=(lambda: groups.column_means(covariates(), w)) if covariates else None,
        )

    @cached_property
    def real(self) -> Rows:
        """Weighted least squares for the term, on y as it is."""
        return self.merged(self._working(self.noise.response.with_prior()))

    @cached_property
    def rows(self) -> Rows:
        """The same on the tamed y. Candidates are solved on these."""
        return self._at_the_noise(self._tamed_working, self.noise.shape)

    @cached_property
    def search(self) -> Rows:
        """The same again, whitened by the variance function. Knots are searched on these."""
        return self.rows if self._is_plain and self.noise.is_even else self._at_the_noise(self._whitened, 1.0)

    @cached_property
    def tamed(self) -> Response:
        return self.noise.tamed(self._at, self.predictor if self.is_ordered else None, self._others)

    @cached_property
    def shape(self) -> Floats:
        """The relative variance at each distinct x."""
        return self.predictor.means(self.noise.shape, self.noise.response.count)

    @property
    def has_link(self) -> bool:
        return self.noise.response.has_link

    @property
    def max_sd(self) -> float:
        return MAX_LINKED_SD if self.has_link else np.inf

    @cached_property
    def persistence(self) -> float:
        return self.timeline.persistence(self.predictor) if self.timeline else 0.0

    def inflation(self, correlation: float) -> float:
        """Of this term's variance, by noise with that correlation."""
        return variance_inflation(correlation * self.persistence) if correlation else 1.0

    def deviance(self, fitted: Floats) -> float:
        """The loss's own, on the tamed y, with the term `fitted` at its x. `n` times its log is a likelihood."""
        if self._is_plain:
            return max(self._scored_rows.rss(fitted), self._floor)
        deviance = float(np.vdot(self._whitening, self.tamed.deviance(self._with(fitted)))) + self._scale[0]
        return max(deviance, self._floor) if isfinite(deviance) else np.inf

    @property
    def n(self) -> float:
        return self._scale[1]

    def serial(self, curve: Curve) -> Floats:
        """The standardised residuals in time order, with the curve as this term."""
        assert self.timeline is not None
        if (probe := self.timeline.probe) is None:
            return self.timeline.pooled(self._whitened.residuals(self._with(curve.along(self.predictor.x))))
        along = self.predictor.x, self.predictor.means(self._at, self.noise.response.count)
        working = LossAlong.of(self.noise.response, self.predictor).on(*probe[:3]).working(np.interp(probe.x, *along))
        return working.residuals(curve(probe.x)) / np.sqrt(np.interp(probe.x, self.predictor.x, self.shape))

    @cached_property
    def _tamed_working(self) -> Working:
        return self._working(self.tamed)

    @cached_property
    def _whitened(self) -> Working:
        """A rare event's parabola would promise far more than its deviance. A steeper one has the same slope."""
        working, at, noise = self._tamed_working, self._at, self.noise
        if not self._is_plain:
            worth = np.maximum(self.tamed.deviance(at), noise.dispersion * noise.shape)
            working = working.steepened(at, np.maximum(working.w * np.square(working.z - at) / worth, 1.0))
        return Working(working.z, working.w / noise.shape, working.spread / noise.shape)

    @cached_property
    def _scored_rows(self) -> Rows:
        """Under least squares the deviance is their RSS, which costs nothing in the number of ties."""
        y, w = self.tamed.y, self.tamed.w * self._whitening
        return self.merged(Working(y, w, np.full(len(y), self._scale[0] / len(y))))

    @cached_property
    def _at(self) -> Floats:
        """Where the loss is taken as a parabola."""
        return self.noise.response.within_reach(self.eta) if self.own is None else self.eta

    @cached_property
    def _others(self) -> Floats | float:
        return 0.0 if self.own is None else self.eta - self.own

    def _with(self, fitted: Floats) -> Floats:
        own = self.predictor.spread_out(fitted)
        return own if self.own is None else self._others + own

    def _working(self, response: Response) -> Working:
        working = response.working(self._at)
        if response.has_link:  # Fisher's step would take a row that is far off well past its own value.
            is_far = np.abs(response.residuals(self._at)) > FAR_SDS * np.sqrt(self.noise.dispersion * self.noise.shape)
            if is_far.any():
                with np.errstate(divide="ignore", invalid="ignore"):
                    excess = (working.z - self._at) / (response.loss.link.of(response.y) - self._at)
                working = working.steepened(self._at, np.where(is_far, np.fmax(excess, 1.0), 1.0))
        if self.own is None or not response.reaches_a_limit:
            return working
        return working.steepened(self._at, response.working(response.within_reach(self._at)).w / working.w)

    def merged(self, working: Working) -> Rows:
        """The term's part of any working rows."""
        along, (z, w, spread) = self.predictor, working
        rows = along.rows(z := z if self.own is None else z - self._others, w, spread, self.noise.response.count)
        if self._columns is not None and self._columns.size:
            means = along.column_means(self._columns, w)
            misses = np.column_stack([self._columns - along.spread_out(means), z - along.spread_out(rows.y)])
            rows.covariates = Covariates(means, misses.T * w @ misses)
        return rows

    @cached_property
    def _columns(self) -> Floats | None:
        return self.covariates() if self.covariates else None

    def _at_the_noise(self, working: Working, shape: Floats | float) -> Rows:
        """With what taming took from the RSS put back, where no curve can explain it. The final solve will meet it."""
        response, misses = self.noise.response, working.z - self._at
        lost = response.n * self.noise.dispersion - float(np.vdot(working.w * misses, misses) + working.spread.sum())
        if lost > 0 and not self._is_rounded:
            shares = response.count * shape
            working = Working(working.z, working.w, working.spread + lost / shares.sum() * shares)
        return self.merged(working)

    @property
    def _is_rounded(self) -> bool:
        return self.noise.rounding >= self.noise.dispersion

    @cached_property
    def _whitening(self) -> Floats:
        return self.noise.shape if self.noise.is_even else self.noise.shape**-WHITENING

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """What `deviance` adds to the rows' own, and its degrees of freedom."""
        response, at, weights = self.noise.response, self._at, self._whitening
        real, working = response.working(at).squares(at) + 1e-300, self.tamed.working(at)
        expected = response.n * self.noise.dispersion * float(weights @ real / real.sum())
        lost = max(expected - float(weights @ working.squares(at)), 0.0) * (not self._is_rounded)
        each = self.tamed.deviance(at)
        added = float(weights @ (working.spread - np.minimum(each, 0.0)) + lost)
        return added, response.n * max((float(weights @ each) + added) / expected, 1.0 if self._is_plain else 1e-3)

    @property
    def _is_plain(self) -> bool:
        return self.noise.response.loss.name == "squared_error"

    @cached_property
    def _floor(self) -> float:
        rounding = self.noise.rounding * float(self._whitening @ self.noise.response.w)
        return max(CLOSE_ENOUGH * self.rows.total * self._whitening.min(), self.rows.floor(), rounding)
