"""`load`: what `save` wrote."""

import os
from typing import Any

from .._result import storage
from .._result.additive import Additive
from .._result.encoding import decoded
from .._result.fit import Fit
from .._result.quantiles import Quantiles


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved `Fit`, `Additive` or `Quantiles`. Its curves and figures come back with the same bits."""
    return storage.read(
        path, {"fit": lambda body: Fit(*decoded(body)), "additive": Additive.decoded, "quantiles": Quantiles.decoded}
    )
