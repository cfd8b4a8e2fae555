"""An estimate with the rows behind it, from which its noise and its uncertainty are worked out on demand."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.threads import Crew
from .._data.rows import Rows
from .._data.summary import Summary
from .._engine.estimate import Estimate
from .._engine.families import mean_of
from .._model.losses.loss import Family, Influence, Loss
from .._select.count import Chosen
from .._select.selector import Job, Selector
from .._solve.noise import Noise, correlation_of, model_free_variance
from .._spline.curve import Curve
from .resample import resampled
from .uncertainty import Uncertainty


class NoiseFigures(NamedTuple):
    sigma: float
    sigma_model_free: float
    correlation: float


@dataclass
class Grounds:
    """`correlation` is the noise's, where it was given or settled along with the count."""

    selector: Selector
    estimate: Estimate
    observed: Rows  # On y's own scale.
    correlation: float | None
    seed: int
    threads: int
    progress: bool | None
    _known: dict[str, Uncertainty] = field(default_factory=dict)

    @property
    def summary(self) -> Summary:
        return self.estimate.working

    @property
    def loss(self) -> Loss | None:
        return self.estimate.solution.model.loss

    @property
    def curve(self) -> Curve:
        return self.estimate.solution.curve

    @property
    def parameters(self) -> float:
        """Searched knots can't take more than the coefficients leave."""
        used = self.estimate.parameters
        return used if used <= self.summary.n - 1 else self.estimate.solution.edf

    @cached_property
    def noise(self) -> Noise:
        correlation = self.correlation
        if correlation is None:
            correlation = correlation_of(self.summary.probe, self.curve, self.parameters / self.summary.n)
        return Noise.of(self.summary.rows, self.curve, self.parameters, correlation, self.summary.even)

    @cached_property
    def figures(self) -> NoiseFigures:
        free = self.summary.n > self.parameters + 1e-6
        variances = np.array([self.noise.variance if free else np.nan, model_free_variance(self.summary.probe)])
        if isinstance(self.loss, Family):  # As the root of the dispersion.
            variances *= self._unit(self.loss)
        sigma, model_free = np.sqrt(variances * self.summary.mean_weight).tolist()
        return NoiseFigures(sigma, model_free, self.noise.correlation)

    def _unit(self, family: Family) -> float:
        return family.information(mean_of(self.observed, family, self.summary.survey.weight))

    def uncertainty(self, method: str) -> Uncertainty:
        """method: "search", "held", or "count" to search with the number of knots held."""
        if method == "search" and not self.selector.free_count:
            method = "count"
        if method not in self._known:
            if self.summary.n - self.parameters < 0.5:
                raise ValueError("The curve passes through every row, so the noise is unknown. Use fewer knots.")
            draws = self.estimate.draws if method == "search" else None
            if not draws:
                with Crew(self.threads, self.progress) as crew:
                    model = self.estimate.selection.model.at(self.estimate.solution.lam)
                    model = replace(model, loss=None, limits=model.limits.linked(model.link))
                    job = Job(self.summary, model, crew, np.random.default_rng([self.seed, 1]))
                    draws = resampled(job, self.selector, self.estimate, self.noise, method)
            chosen = method == "search" and isinstance(self.selector, Chosen)
            rows, free = self.summary.rows, self.summary.n - self.parameters
            known = Uncertainty.of(self.curve, draws, rows, self.noise, free, method == "held", chosen)
            if draws is self.estimate.draws:
                known = replace(known, seam=self.estimate.seam)
            if isinstance(self.loss, Family):
                known = replace(known, family=self.loss, variance=known.variance * self._unit(self.loss))
            elif isinstance(self.loss, Influence):
                local = self.loss.scale(known.places) ** 2 / (known.shape * known.variance * self.summary.mean_weight)
                known = replace(known, widening=self.loss.widening, shape=known.shape * local, chosen=False)
            self._known[method] = known
        return self._known[method]
