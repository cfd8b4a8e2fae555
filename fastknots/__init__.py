"""Finds where a regression spline's knots belong."""

from ._api.additive import additive
from ._api.fit import fit
from ._api.load import load
from ._api.many import FitFailure, fit_many
from ._api.quantiles import quantiles
from ._api.smooth import smooth
from ._result.additive import Additive
from ._result.fit import Fit
from ._result.quantiles import Quantiles
from ._result.surface import Surface
from ._search.settings import Settings

__all__ = [
    "Additive",
    "Fit",
    "FitFailure",
    "Quantiles",
    "Settings",
    "Surface",
    "additive",
    "fit",
    "fit_many",
    "load",
    "quantiles",
    "smooth",
]
__version__ = "0.2.0"
