"""Finds where a regression spline's knots belong."""

from ._api.fit import fit
from ._api.many import FitFailure, fit_many
from ._api.quantiles import quantiles
from ._api.smooth import smooth
from ._result.fit import Fit, load
from ._search.settings import Settings

__all__ = ["Fit", "FitFailure", "Settings", "fit", "fit_many", "load", "quantiles", "smooth"]
__version__ = "0.1.0"
