"""The result of `quantiles`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._base.arrays import Floats
from .._data.columns import read_floats
from . import plots, storage
from .encoding import decoded, encoded, require
from .fit import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Quantiles(dict[float, Fit]):
    """The result of `quantiles`: a dict from level to `Fit`, in rising order."""

    def level(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """Give the quantile level of new rows, as a growth chart gives a child's centile.

        Between two curves the level's normal score is linear in y, and beyond the outer ones it goes on so.

        Parameters
        ----------
        x, y : array_like
            The new rows. They are broadcast against each other.

        Returns
        -------
        ndarray
            Levels from 0 to 1.
        """
        from scipy.special import ndtr, ndtri

        if len(self) < 2:
            raise ValueError("level needs the curves of two levels or more. Give quantiles() more levels.")
        *each, y = np.broadcast_arrays(*(fit(x) for fit in self.values()), read_floats(y, "y"))
        curves, scores = np.array(each), ndtri(list(self))
        below = np.clip((curves < y).sum(axis=0) - 1, 0, len(self) - 2)
        low, high = (np.take_along_axis(curves, index[None], axis=0)[0] for index in (below, below + 1))
        with np.errstate(divide="ignore", invalid="ignore"):  # Curves may meet.
            shares = np.where((y == low) & (low == high), 0.5, (y - low) / (high - low))
        return ndtr(scores[below] + shares * np.diff(scores)[below])[()]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the data, and each curve with its level.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        return plots.quantiles([fit._record for fit in self.values()], next(iter(self.values()))._behind, ax)

    def save(self, path: str | os.PathLike[str], bands: bool = True) -> None:
        """Write all curves as one JSON file, without the rows, for `load`.

        Parameters
        ----------
        path : str or path-like
            The file, which is replaced only once the new one is whole.
        bands : bool
            Also write the posterior draws, so that bands and intervals work after loading. Without them it is quicker
            and far smaller.
        """
        storage.write(
            path, "quantiles", {"fits": [encoded(fit._record, fit._behind.kept(bands)) for fit in self.values()]}
        )

    @classmethod
    def _decoded(cls, body: dict[str, Any]) -> Quantiles:
        fits = [Fit(*decoded(one)) for one in body["fits"]]
        levels = [fit.quantile or 0.0 for fit in fits]
        require(fits and (np.diff(levels, prepend=0.0) > 0).all(), "its levels don't rise")
        return cls(zip(levels, fits))
