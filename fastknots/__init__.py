"""Finds where a regression spline's knots belong."""

from ._fit import fit
from ._many import FitFailure, fit_many
from ._options import Settings
from ._result.fit import Fit, load
from ._smooth import smooth

__all__ = ["Fit", "FitFailure", "Settings", "fit", "fit_many", "load", "smooth"]
__version__ = "0.1.0"
