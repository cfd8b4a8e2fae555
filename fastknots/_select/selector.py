"""What every way of deciding on knots has in common."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from .._base.arrays import Floats, Ints
from .._base.threads import Crew
from .._data.rows import Rows
from .._data.summary import Summary
from .._model.model import Model
from .._search.landscape import Landscape
from .._search.moves import Mover
from .._search.settings import Search
from .._solve.system import Solution


class Rival(NamedTuple):
    """A curve that the default weighed, and those of its knots that were searched."""

    risk: float
    solution: Solution
    searched: Floats


class Selection(NamedTuple):
    knots: Floats
    model: Model  # With whatever was settled along with the knots.
    added: Floats = np.empty(0)  # Those of the knots that lie at extrema.
    criteria: dict[int, float] | None = None
    correlation: float | None = None  # Where it was settled along with the count.
    too_smooth: bool = False  # The residuals still hold signal.
    searched: Floats | None = None  # The knots whose places follow y, where that isn't all of them.
    crossed: Ints = np.empty(0, np.int64)  # The row before each gap that is crossed straight.
    shape: Floats | None = None  # The noise's relative variance at each row, where the search allowed for it.
    rivals: tuple[Rival, ...] = ()  # Least squares comes first.
    unrolled: Floats | None = None  # For a cycle, the knots that were found on it as an open curve.

    @property
    def searched_knots(self) -> Floats:
        return self.knots if self.searched is None else self.searched


class Job(NamedTuple):
    """What a selector works on. `start` holds the knots that coarser cells gave."""

    summary: Summary
    model: Model
    crew: Crew
    rng: np.random.Generator
    start: Floats | None = None

    def mover(self, min_points: int, rows: Rows | None = None) -> Mover:
        return Mover(Landscape(rows or self.summary.rows, self.model, min_points), self.crew, self.rng)


class Selector(ABC):
    search: Search | None  # None where the knots' places are not searched.
    free_count: ClassVar[bool] = False  # The data decide how many knots are searched.

    @abstractmethod
    def select(self, job: Job) -> Selection: ...

    def retry(self, summary: Summary, solution: Solution) -> "Selector | None":
        """The selector to try next, where the fit on true residuals misses what the cells promised."""
        return None
