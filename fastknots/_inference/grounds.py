"""An estimate with the rows behind it, from which its noise and its posterior are worked out on demand."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._base.threads import ThreadPool
from .._data.binned import BinnedRows
from .._data.predictor import Predictor
from .._data.privacy import coarse_profile, private_stream
from .._data.rows import Rows
from .._data.source import FEW_ROWS
from .._engine.curves import Estimate, timeline_of
from .._engine.design import Banded, converged
from .._engine.engine import ROUGH
from .._model.losses.families import Family
from .._model.losses.loss import SQUARED_ERROR, MEstimator
from .._model.term import Term
from .._noise.correlation import Autoregression, settled_correlation
from .._noise.model import NoiseModel
from .._noise.partial import Partial
from .._noise.response import Response
from .._noise.variance import model_free_variance
from .._select.job import Job
from .._spline.curve import Curve
from . import knots
from .breaks import BreakTest, break_test, null_space
from .posterior import Posterior
from .predictive import Predictive, error_quantiles


class NoiseFigures(NamedTuple):
    sigma: float
    sigma_model_free: float
    correlation: float
    r2: float = np.nan


class Behind(Protocol):
    """What stands behind a result."""

    @property
    def figures(self) -> NoiseFigures: ...

    def posterior(self, method: str) -> Posterior:
        """method: "search", "count" with the number of knots held, or "held" with their places held too."""

    def break_test(self) -> BreakTest: ...

    def kept(self, bands: bool) -> Kept:
        """Without the rows, and with the draws made if bands are wanted."""


class Kept(NamedTuple):
    """What stands behind a result that has no rows."""

    figures: NoiseFigures
    known: dict[str, Posterior]

    def posterior(self, method: str) -> Posterior:
        if method not in self.known:
            need = "knot intervals" if method == "count" else "such a band"
            raise ValueError(
                f"A loaded fit holds no data rows, and this one was kept without {need}. Fit the data again."
            )
        return self.known[method]

    def break_test(self) -> BreakTest:
        raise ValueError("A loaded fit holds no data rows, so it can't give a test. Fit the data again.")

    def kept(self, bands: bool) -> Kept:
        return self if bands else self._replace(known={})


@dataclass
class Grounds:
    min_points: int | None  # None where no knots were searched.
    free_count: bool
    estimate: Estimate
    observed: Rows  # On y's own scale.
    given_correlation: float | None
    seed: int
    threads: int
    progress: bool | None
    _known: dict[str, Posterior] = field(default_factory=dict)

    @property
    def binned(self) -> BinnedRows:
        return self.estimate.working

    @property
    def curve(self) -> Curve:
        return self.estimate.curve

    @property
    def parameters(self) -> float:
        """Searched knots can't take more than the coefficients leave."""
        used = self.estimate.parameters
        return used if used <= self.binned.n - 1 else self.estimate.edf

    @cached_property
    def view(self) -> Partial:
        """The term's, at the curve and with the noise's correlation."""
        binned, selection, view = self.binned, self.estimate.selection, self.estimate.view
        correlation = selection.correlation if self.given_correlation is None else self.given_correlation
        if view is None:
            rows = binned.rows
            response, along = Response.of(rows, SQUARED_ERROR, binned.probe), Predictor(rows.x, rows.exact)
            eta = self.curve.along(rows.x)
            view = Partial(NoiseModel.estimate(response, eta, self.parameters, [along], correlation or 0.0), along, eta)
        view = replace(view, timeline=view.timeline or timeline_of(binned, selection.term, view.predictor))
        if correlation is None:
            correlation = settled_correlation(view.serial(self.curve), self.parameters / binned.n)
        return replace(view, noise=view.noise.under(correlation, self.parameters))

    @cached_property
    def figures(self) -> NoiseFigures:
        noise, free = self.view.noise, self.binned.n > self.parameters + 1e-6
        variances = np.array([noise.variance if free else np.nan, model_free_variance(self.binned.probe)])
        sigma, model_free = np.sqrt(variances * self._unit * self.binned.mean_weight).tolist()
        return NoiseFigures(sigma, model_free, noise.correlation, self._r2())

    def kept(self, bands: bool) -> Kept:
        if not bands or self.binned.n - self.parameters < 0.5:
            return Kept(self.figures, {})
        has_segments = self.curve.basis.degree <= 1 and not self.estimate.is_average
        methods = {"search", *self._known} | ({"count"} if has_segments else set())
        return Kept(self.figures, {method: self.posterior(method) for method in sorted(methods)})

    def break_test(self) -> BreakTest:
        view, space = self.view, null_space(self.estimate.selection.term.space)
        response = view.noise.response.with_prior()
        design = Banded(view.predictor, response.count, Term(space), np.empty(0))
        null = replace(view, eta=converged(design, response, view.eta, ROUGH).eta)
        is_serial = bool(view.noise.correlation) or Autoregression.of(view.serial(self.curve)).pays
        return break_test(null, space, self.curve, is_serial, self.given_correlation, self.seed)

    def _r2(self) -> float:
        """The share of a constant's deviance that the curve explains. Under a loss it needs the rows."""
        held, loss = self.binned.source.held, self.estimate.loss
        if loss.loss is SQUARED_ERROR:
            total = self.observed.total
        elif held is None:
            return np.nan
        else:
            x, y, w = held.clean()
            total = loss.on(x, y, w).null_deviance(self.curve(x))
        return float(1 - self.estimate.rss / total) if total > self.observed.floor() else np.nan

    @property
    def _unit(self) -> float:
        """What turns the working rows' variance into a family's dispersion."""
        loss = self.estimate.loss
        return 1 / loss.emphasis if isinstance(loss.loss, Family) else 1.0

    def posterior(self, method: str) -> Posterior:
        if method == "search" and not self.free_count:
            method = "count"
        if method not in self._known:
            if self.binned.n - self.parameters < 0.5:
                raise ValueError("The curve passes through every row, so the noise is unknown. Use fewer knots.")
            with ThreadPool(self.threads, self.progress) as pool:
                draws = self._draws(method, pool)
            freedom = self.view.noise.freedom(self.view.eta, self.parameters)
            self._known[method] = Posterior(self.curve, draws, freedom, self._predictive)
        return self._known[method]

    def _draws(self, method: str, pool: ThreadPool) -> list[Curve]:
        selection, view, rows = self.estimate.selection, replace(self.view), self.binned.rows
        view.noise = view.noise.times(self.estimate.loss.loss.excess)
        rows, rng = rows._replace(w=rows.w / view.shape), private_stream(self.seed, self.observed.y)
        job, count = (
            Job(rows, selection.term, pool, rng, view),
            knots.draw_count([selection.term], self.curve.basis.size),
        )
        if is_free := method == "search" and not self.binned.rows.is_exact(self.estimate.rss):
            job = job._replace(rows=view.search, term=selection.term_among_others(self.estimate.asked))
            groups = knots.with_any_knots(job, selection, count)
        elif self.estimate.is_average:
            groups = knots.on_held_knots(job, selection, count)
        else:
            groups = knots.with_the_count(job, selection, None if method == "held" else self.min_points, count)
        return knots.within_constraints(groups, rows, job.term, is_free)

    @cached_property
    def _predictive(self) -> Predictive:
        view, along = self.view, self.estimate.loss
        x, variance, shape = view.predictor.x, view.noise.variance * self._unit, view.shape
        if isinstance(along.loss, MEstimator):  # A new row has the noise's own scale, and not the working one.
            variance, shape = (
                float(along.scales.mean() ** 2),
                np.interp(x, along.places, along.scales / along.scales.mean()) ** 2,
            )
        noise = Predictive(variance, *coarse_profile(x, shape))
        if isinstance(along.loss, Family):
            return noise._replace(family=along.loss)
        x, y, w = self._observations()
        precision = along.loss.precision(w) if isinstance(along.loss, MEstimator) else np.sqrt(w)
        u = (y - self.curve(x)) * precision / np.sqrt(noise.variances(x) + 1e-290)
        u *= np.sqrt(self.binned.n / (self.binned.n - self.parameters))
        return noise._replace(errors=error_quantiles(u, along.loss is SQUARED_ERROR))

    def _observations(self) -> tuple[Floats, Floats, Floats]:
        """Some of them at least, with weights whose mean is 1."""
        held, sample = self.binned.source.held, self.estimate.sample
        if held is None and sample is None:
            probe = self.binned.probe
            return probe.x, probe.y, probe.w
        x, y, w = sample or held.clean()  # type: ignore[union-attr]
        some = slice(None, None, len(x) // (16 * FEW_ROWS) + 1)
        return x[some], y[some], w[some] / self.binned.mean_weight
