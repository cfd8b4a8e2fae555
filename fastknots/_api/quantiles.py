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
    """Fit several quantiles of y at once, as curves that never cross.

    Parameters
    ----------
    x, y : array_like
        As for `fit`.
    levels : sequence of float
        The quantiles, each between 0 and 1.
    weights, n_jobs, progress : optional
        As for `fit`.
    **options
        Other keywords of `fit`, for every level.

    Returns
    -------
    Quantiles
        A dict from level to `Fit`, in rising order. Beyond the data, curves that meet go on together.

    Examples
    --------
    >>> import numpy as np
    >>> import fastknots as fk
    >>> rng = np.random.default_rng(0)
    >>> age = rng.uniform(0, 10, 2000)
    >>> centiles = fk.quantiles(age, age + rng.normal(0, 1, 2000), [0.16, 0.5, 0.84])
    >>> [round(fit(5)) for fit in centiles.values()]
    [4, 5, 6]
    >>> print(centiles.level(5, 5).round(1))
    0.5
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
