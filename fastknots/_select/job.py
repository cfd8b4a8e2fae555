"""What a selector works on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.threads import ThreadPool
from .._data.rows import Rows
from .._model.term import Term
from .._noise.partial import Partial
from .._search.objective import Objective
from .._search.optimiser import Optimiser


class Job(NamedTuple):
    """`start` holds the knots that coarser cells or the last round gave."""

    rows: Rows
    term: Term
    pool: ThreadPool
    rng: np.random.Generator
    partial: Partial | None = None
    start: Floats | None = None

    @property
    def view(self) -> Partial:
        """The `partial`, for a selector that reads the noise."""
        assert self.partial is not None
        return self.partial

    def optimiser(self, min_points: int) -> Optimiser:
        return Optimiser(Objective(self.rows, self.term, min_points), self.pool, self.rng)
