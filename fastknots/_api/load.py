"""`load`: what `save` wrote."""

import os

from .._result import storage
from .._result.additive import Additive
from .._result.encoding import decoded
from .._result.fit import Fit
from .._result.quantiles import Quantiles


def load(path: str | os.PathLike[str]) -> Fit | Additive | Quantiles:
    """Read a result that was saved, by this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file that ``save`` wrote.

    Returns
    -------
    Fit, Additive or Quantiles
        With the same bits in its curves and figures, and without the rows.

    Raises
    ------
    ValueError
        If the file is damaged, or was written by a later release.

    Examples
    --------
    >>> import fastknots as fk
    >>> fk.fit([0, 1, 2, 3], [1, 3, 5, 7], degree=1).save("line.json", bands=False)
    >>> print(fk.load("line.json")(10).round(6))
    21.0
    """
    return storage.read(
        path, {"fit": lambda body: Fit(*decoded(body)), "additive": Additive._decoded, "quantiles": Quantiles._decoded}
    )
