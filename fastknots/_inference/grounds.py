"""An estimate with the rows behind it, from which its noise and its uncertainty are worked out on demand."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._base.cached import cached_property
from .._base.threads import ThreadPool
from .._data.binned import BinnedRows
from .._data.predictor import Predictor
from .._data.privacy import coarse_profile, private_stream
from .._data.rows import Rows
from .._engine.curves import Estimate
from .._model.losses.families import Family
from .._model.losses.loss import SQUARED_ERROR, MEstimator
from .._noise.correlation import settled_correlation
from .._noise.model import NoiseModel, model_free_variance
from .._noise.response import Response
from .._select.job import Job
from .._spline.curve import Curve
from .resample import resampled
from .uncertainty import Uncertainty

# A shape holds resamples together, and hides this factor of a fit's error variance from them.
SHAPED = 1.35


class NoiseFigures(NamedTuple):
    sigma: float
    sigma_model_free: float
    correlation: float
    r2: float = np.nan


class Kept(NamedTuple):
    """What stands behind a result that has no rows."""

    figures: NoiseFigures
    known: dict[str, Uncertainty]

    def uncertainty(self, method: str) -> Uncertainty:
        if method not in self.known:
            need = "knot intervals" if method == "count" else "such a band"
            raise ValueError(
                f"A loaded fit holds no data rows, and this one was kept without {need}. Fit the data again."
            )
        return self.known[method]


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
    _known: dict[str, Uncertainty] = field(default_factory=dict)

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
    def noise(self) -> NoiseModel:
        correlation = self.estimate.selection.correlation if self.given_correlation is None else self.given_correlation
        if correlation is None:
            probe = self.binned.probe
            z = (probe.y - self.curve(probe.x)) * np.sqrt(probe.w / self._noise_of(probe, 0.0).shape)
            is_open = not self.estimate.selection.term.space.period
            correlation = settled_correlation(z, self.parameters / self.binned.n) if is_open else 0.0
        if self.estimate.noise is None:
            return self._noise_of(self.binned.rows, correlation)
        return replace(self.estimate.noise, correlation=correlation)

    def _noise_of(self, rows: Rows, correlation: float) -> NoiseModel:
        response, along = Response.of(rows, SQUARED_ERROR), [Predictor(rows.x, rows.exact)]
        return NoiseModel.estimate(response, self.curve(rows.x), self.parameters, along, correlation)

    @cached_property
    def figures(self) -> NoiseFigures:
        free = self.binned.n > self.parameters + 1e-6
        variances = np.array([self.noise.variance if free else np.nan, model_free_variance(self.binned.probe)])
        sigma, model_free = np.sqrt(variances * self._unit * self.binned.mean_weight).tolist()
        return NoiseFigures(sigma, model_free, self.noise.correlation, self._r2())

    def kept(self, bands: bool) -> Kept:
        """With the resampling done, if bands are wanted and the noise is known."""
        if not bands or self.binned.n - self.parameters < 0.5:
            return Kept(self.figures, {})
        methods = {"search", *self._known} | (
            {"count"} if self.curve.basis.degree <= 1 and not self.estimate.draw else set()
        )
        return Kept(self.figures, {method: self.uncertainty(method) for method in sorted(methods)})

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

    def uncertainty(self, method: str) -> Uncertainty:
        """method: "search", "held", or "count" to search with the number of knots held."""
        if method == "search" and not self.free_count:
            method = "count"
        if method not in self._known:
            if self.binned.n - self.parameters < 0.5:
                raise ValueError("The curve passes through every row, so the noise is unknown. Use fewer knots.")
            draw, rng = self.estimate.draw if method == "search" else None, private_stream(self.seed, self.observed.y)
            with ThreadPool(self.threads, self.progress) as pool:
                job = Job(self.binned.rows, self.estimate.selection.term, pool, rng)
                draws = draw(rng) if draw else resampled(job, self.estimate, self.noise, method, self.min_points)
            chosen = method == "search" and self.estimate.selection.correlation is not None
            rows, free = self.binned.rows, self.binned.n - self.parameters
            known = Uncertainty.of(self.curve, draws, rows, self.noise, free, method == "held", chosen)
            if draw:
                known = replace(known, seam=self.estimate.seam)
            along = self.estimate.loss
            if isinstance(along.loss, Family):
                known = replace(known, family=along.loss, variance=known.variance * self._unit)
            elif isinstance(along.loss, MEstimator):  # A new row has the noise's own scale, and not the working one.
                variance = max(known.variance, self.binned.rows.floor())
                local = coarse_profile(rows.x, np.interp(rows.x, along.places, along.scales) ** 2 / variance)[1]
                known = replace(known, variance=variance, shape=local, chosen=False)
            if self.estimate.selection.term.constraints.shapes and not draw:
                known = replace(known, widening=known.widening * SHAPED)
            self._known[method] = known
        return self._known[method]
