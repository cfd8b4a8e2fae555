"""Finds where a regression spline's knots belong.

Start with `fit` for one small spline, `smooth` for the most accurate curve, or `additive` for several features.
"""

from ._api.additive import additive
from ._api.fit import fit
from ._api.load import load
from ._api.many import FitFailure, fit_many
from ._api.quantiles import quantiles
from ._api.smooth import smooth
from ._inference.breaks import BreakTest
from ._result.additive import Additive
from ._result.fit import ExtremaIntervals, Fit
from ._result.function import Extrema
from ._result.intervals import Interval
from ._result.quantiles import Quantiles
from ._result.report import KnotIntervals
from ._result.surface import Surface
from ._search.settings import Settings

__all__ = [
    "Additive",
    "BreakTest",
    "Extrema",
    "ExtremaIntervals",
    "Fit",
    "FitFailure",
    "Interval",
    "KnotIntervals",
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
__version__ = "0.3.0"
