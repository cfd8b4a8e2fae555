"""An estimate with the rows behind it, from which its noise and its uncertainty are worked out on demand."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._base.threads import Crew
from .._data.privacy import coarse_profile, private_stream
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
    selector: Selector
    estimate: Estimate
    observed: Rows  # On y's own scale.
    given_correlation: float | None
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
        given = self.given_correlation
        correlation = self.estimate.selection.correlation if given is None else given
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
        return NoiseFigures(sigma, model_free, self.noise.correlation, self._r2())

    def kept(self, bands: bool) -> Kept:
        """With the resampling done, if bands are wanted and the noise is known."""
        if not bands or self.summary.n - self.parameters < 0.5:
            return Kept(self.figures, {})
        methods = {"search", *self._known} | (
            {"count"} if self.curve.basis.degree <= 1 and not self.estimate.draws else set()
        )
        return Kept(self.figures, {method: self.uncertainty(method) for method in sorted(methods)})

    def _r2(self) -> float:
        """The share of a constant's deviance that the curve explains. Under a loss it needs the rows."""
        held, loss = self.summary.source.held, self.loss
        if loss is None:
            total = self.observed.total()
        elif held is None:
            return np.nan
        else:
            x, y, w = held.clean()
            total = loss.null_deviance(x, y, w, loss.link.mean(self.curve(x))) / self.summary.mean_weight
        return float(1 - self.estimate.solution.rss / total) if total > self.observed.floor() else np.nan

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
                    job = Job(self.summary, model, crew, private_stream(self.seed, self.observed.y))
                    draws = resampled(job, self.selector, self.estimate, self.noise, method)
            chosen = method == "search" and isinstance(self.selector, Chosen)
            rows, free = self.summary.rows, self.summary.n - self.parameters
            known = Uncertainty.of(self.curve, draws, rows, self.noise, free, method == "held", chosen)
            if draws is self.estimate.draws:
                known = replace(known, seam=self.estimate.seam)
            if isinstance(self.loss, Family):
                known = replace(
                    known,
                    family=self.loss,
                    widening=self.loss.widening,
                    variance=known.variance * self._unit(self.loss),
                )
            elif isinstance(self.loss, Influence):
                variance = max(known.variance, self.summary.rows.floor())
                local = coarse_profile(rows.x, self.loss.scale(rows.x) ** 2 / (variance * self.summary.mean_weight))[1]
                known = replace(known, widening=self.loss.widening, variance=variance, shape=local, chosen=False)
            if self.estimate.solution.model.limits.shapes and draws is not self.estimate.draws:
                known = replace(known, widening=known.widening * SHAPED)
            self._known[method] = known
        return self._known[method]
