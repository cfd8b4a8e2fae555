"""`quantiles`: several levels at once, which never cross."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.checks import real
from .._base.threads import ThreadPool
from .._model.losses.quantile import Quantile
from .._result.quantiles import Quantiles
from .._spline.ordering import at_rank, meeting, ordered, ranks
from .options import Options
from .pipeline import binned_rows, fitted


def quantiles(
    x: ArrayLike,
    y: ArrayLike,
    levels: Sequence[float],
    *,
    weights: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Quantiles:
    """A dict with a `Fit` for each level, in rising order. The options are those of `fit`.

    No two curves cross within the data. Beyond it, curves that meet go on together.
    """
    if "quantile" in options or options.get("extrapolate") in ("polynomial", "reflect"):
        name = "quantile" if "quantile" in options else f"extrapolate={options['extrapolate']!r}"
        raise ValueError(f"quantiles can't be combined with {name}. Its curves are for `levels`, and never cross.")
    rising = sorted({real(level, "levels", below=1.0) for level in np.ravel(levels).tolist()})
    if not rising or rising[0] == 0:
        raise ValueError("levels must hold at least one level, and each must be above 0.")
    each = [Options.named("quantiles", options | {"quantile": level}) for level in rising]
    with ThreadPool(n_jobs, progress) as pool:
        binned = binned_rows(x, y, weights, each[0], pool)
        sample = binned.sample  # Read once, for all levels.
        over = pool.map if n_jobs or not each[0].chooses_count else pool.in_turn
        fits = list(over(lambda own: fitted(binned.fork(), own, pool), each, "fitting"))
        apart = [fit._curve for fit in fits]
        curves = ordered(apart)
        if curves is not apart:  # Sorting pushes close levels away from each other, so each is found again.
            among = ranks(curves, sample.x, sample.y)
            curves = [at_rank(curves, Quantile(level).level(among, sample.w)) for level in rising]
    turns = meeting(curves, int(np.argmin(np.abs(np.array(rising) - 0.5))))
    return Quantiles({level: fit._as(curve, own) for level, fit, curve, own in zip(rising, fits, curves, turns)})
