"""The two halves of a result: the figures that are saved, and the data behind them, which is not."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._curve import Curve
from .._input.axis import Axis
from .._input.chunk import Chunk
from .._noise import Evidence, Noise, model_free_variance
from .._options import Options
from .._placement.place import Placed
from .._solve import Solution
from .._summary.passes import Summary
from .._summary.rows import Rows

if TYPE_CHECKING:
    from .fit import Fit


@dataclass(frozen=True)
class Record:
    """RSS and criteria are on the scale of the user's weights."""

    curve: Curve
    axis: Axis
    labels: tuple[str, str]
    method: str  # One of `fit`'s methods, "given", "shared" or "smooth".
    penalty: str | None
    lam: float | None
    extrapolate: str
    n: int
    n_dropped: int
    rss: float
    edf: float
    added: tuple[float, ...]
    criterion: str | None
    criteria: dict[int, float]


@dataclass(frozen=True)
class NoiseFigures:
    sigma: float
    sigma_model_free: float
    correlation: float


@dataclass
class Data:
    """What bands and plots need. `held` is None for data that is not in memory."""

    rows: Rows
    probe: Rows
    held: Chunk | None
    mean_weight: float
    options: Options
    curve: Curve
    lam: float | None
    parameters: float  # Coefficients and searched knots.
    correlation: float | None
    threads: int
    progress: bool | None
    draws: dict[str, list[Curve]] = field(default_factory=dict)  # Resampled curves, by method.

    @cached_property
    def noise(self) -> Noise:
        correlation = self.correlation
        if correlation is None:
            fitted = self.probe, self.curve, self.parameters / self.rows.n
            correlation = Evidence.of(*fitted).correlation(*fitted)
        return Noise.of(self.rows, self.curve, self.parameters, correlation)

    @cached_property
    def figures(self) -> NoiseFigures:
        free = self.rows.n > self.parameters + 1e-6
        variances = np.array([self.noise.variance if free else np.nan, model_free_variance(self.probe)])
        sigma, model_free = np.sqrt(variances * self.mean_weight).tolist()
        return NoiseFigures(sigma, model_free, self.noise.correlation)


def wrap(
    summary: Summary,
    options: Options,
    solution: Solution,
    placed: Placed,
    method: str | None = None,
    df: float = 0.0,
) -> Fit:
    """method and df, the degrees of freedom used, are for results that the options don't describe."""
    from .fit import Fit

    source, scale, n = summary.source, summary.mean_weight, summary.n
    name = options.count_criterion
    in_logs = name in ("aic", "aicc", "bic", "adj_aic")
    criteria = {k: float(v + n * np.log(scale) if in_logs else v * scale) for k, v in (placed.criteria or {}).items()}
    record = Record(
        curve=solution.curve,
        axis=source.axis,
        labels=source.labels,
        method=method or ("given" if options.knots is not None else options.method),
        penalty=options.penalty,
        lam=solution.lam,
        extrapolate=options.extrapolate,
        n=n,
        n_dropped=summary.survey.dropped,
        rss=solution.rss * scale,
        edf=solution.edf,
        added=tuple(placed.added.tolist()),
        criterion=name if criteria else None,
        criteria=criteria,
    )
    parameters = df or solution.edf + len(placed.knots) * options.searched
    if parameters > n - 1:  # Searched knots can't take more than the coefficients leave.
        parameters = solution.edf
    correlation = placed.correlation if options.correlation is None else options.correlation
    data = Data(
        rows=summary.rows,
        probe=summary.probe,
        held=source.held,
        mean_weight=scale,
        options=options,
        curve=solution.curve,
        lam=solution.lam,
        parameters=parameters,
        correlation=correlation,
        threads=source.crew.threads,
        progress=source.crew.progress,
    )
    return Fit(record, data)
