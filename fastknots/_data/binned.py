"""A source as `Rows`. Few rows are sorted; many are added into cells, in passes that grow finer."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._spline.curve import Curve
from .cells import Cells, Grid, Tally
from .chunk import Chunk
from .rows import Rows, merge_ties, untied
from .source import FEW_ROWS, Source

# The most rows that are sorted for a caller who can't use cells at all. The search takes 1 kB for each.
MAX_WHOLE = 1 << 21
# Cells at first and at most, and for each knot that is expected. More cost time in the search, and miss less.
CELLS, MAX_CELLS, CELLS_PER_KNOT = 1 << 11, 1 << 17, 16
# Rows in memory start with a cell for each so many of them, and at least that many cells. Their passes are cheap.
HELD_PER_CELL, FEWEST_CELLS = 256, 1 << 9
# Data that is not in memory is read at most this often.
MAX_PASSES = 5
# A pass splits at most this many suspect cells, each into this many parts.
SUSPECTS, PARTS = 64, 48
# Knots with fewer cells than this between them need finer cells.
SHARP = 6
# Each deepening multiplies the cells: by little where a pass is cheap, and by much where passes are few.
DEEPER_HELD, DEEPER_STREAMED = 8, 32
# Rounds of splitting suspects. Each makes a narrow feature's cells PARTS times as fine.
SPLITS = 3
# With fewer rows than this for each cell, sorting them is quicker.
ROWS_PER_CELL = 8
# One even edge for so many at quantiles keeps the tails of skewed x from being too wide.
EVEN_EDGES = 4

# Turns observations into weighted least squares, in which unusable ones have no weight, and gives their deviance.
Transform = Callable[[Chunk], tuple[Chunk, float]]


class BinnedRows:
    """`rows` stands for the data. `probe` holds runs of neighbouring observations, to judge the noise by."""

    rows: Rows
    probe: Rows
    _edges: Floats
    _observed: Chunk | None = None
    _raw: Rows | None = None
    _transform: Transform | None = None

    def __init__(self, source: Source, degree: int, expected_knots: int = 0, whole: bool = False) -> None:
        """whole: sort the observations, however many they are."""
        self.source, self._degree = source, degree
        self.survey = source.survey
        self.n, self.mean_weight = self.survey.n, self.survey.weight / self.survey.n
        self._cells: Cells | None = None
        self._size = 0
        if whole:
            self.sort()
            return
        first = min(max(self.n // HELD_PER_CELL, FEWEST_CELLS), CELLS) if source.held else CELLS
        self._resolve(min(max(first, CELLS_PER_KNOT * expected_knots), MAX_CELLS))

    def closed(self) -> "BinnedRows":
        """What a result keeps: the rows, and no way to read the source again."""
        other = self.of(self.rows)
        other.probe, other.source, other._observed = self.probe, self.source.closed(), None
        other.survey = other.source.survey
        vars(other).pop("sample", None)
        return other

    def fork(self) -> "BinnedRows":
        """One for another fit of the same data, which goes on from the passes that this has made."""
        other = copy.copy(self)
        other.source = copy.copy(self.source)
        return other

    def of(self, rows: Rows, probe: Rows | None = None) -> "BinnedRows":
        """Other rows in this one's place, such as a resample. They can't be made finer."""
        other = copy.copy(self)
        other.rows, other.probe, other._cells, other._transform = rows, probe or rows, None, None
        return other

    @property
    def coarse(self) -> bool:
        """Some rows are nodes, which are exact only for knots on the edges of cells."""
        return self._cells is not None and not self.rows.exact.all()

    def distinct(self) -> Floats:
        """The distinct x in order, or a sample of them where they are many and not in memory."""
        if self.coarse and (held := self.source.held):
            return untied(np.unique(held.x[held.usable()]))
        return untied(self.survey.distinct) if self.coarse else self.rows.x

    def sort(self) -> None:
        """Use the observations themselves."""
        self._observed = self._observed or self.source.gather()
        (x, y, w), self._deviance = self._transform(self._observed) if self._transform else (self._observed, 0.0)
        self.rows = self.probe = merge_ties(x, y, w / self.mean_weight)
        self._cells = None

    def reweigh(self, transform: Transform, pilot: Curve | None) -> float:
        """From now on, bin what `transform` makes of the usable rows. Returns their deviance."""
        self._raw, self._transform = self.raw_rows(), transform
        self.sort() if self._cells is None else self._tally(pilot, probes=True)
        return self._deviance

    def raw_rows(self) -> Rows:
        """The rows as they were before any transform."""
        return self._raw or self.rows

    @cached_property
    def sample(self) -> Chunk:
        """All observations if they are few or sorted, or else some from all over. They come in order of x."""
        if self._observed is None:
            x, y, w = self.source.sample(self.n // FEW_ROWS + 1)
        else:
            x, y, w = self._observed
        order = np.argsort(x)
        if not np.diff(x[order]).all():  # Ties come in an order that neither the given one nor y has a say in.
            order = np.lexsort((w, y, x))[np.random.default_rng(0).permutation(len(x))]
            order = order[np.argsort(x[order], kind="stable")]
        return Chunk(x[order], y[order], w[order])

    def earliest(self) -> Rows:
        """A cycle's first observations, in order of time and with their x folded."""
        assert self.source.earliest is not None
        rows = merge_ties(*self.source.earliest)
        chunk = Chunk(self.source.axis.folded(rows.x), rows.y, rows.w)
        x, y, w = self._transform(chunk)[0] if self._transform else chunk
        return rows._replace(x=x, y=y, w=w / self.mean_weight)

    def envelope(self) -> tuple[Floats, Floats]:
        """The least and greatest observation at each row, once they are sorted."""
        assert self._observed is not None
        x, y, _ = self._observed
        row, low, high = self.rows.nearest(x), self.rows.y.copy(), self.rows.y.copy()
        np.minimum.at(low, row, y)
        np.maximum.at(high, row, y)
        return low, high

    def crowded(self, count: int) -> bool:
        return self.coarse and count * CELLS_PER_KNOT > 2 * self._size

    def deepen(self) -> bool:
        """Use many more cells, if that is possible."""
        if not (self.coarse and self._size < MAX_CELLS and self._may_pass()):
            return False
        self._resolve(min(self._size * (DEEPER_HELD if self.source.held else DEEPER_STREAMED), MAX_CELLS))
        return True

    def split_suspects(self) -> None:
        """Split the cells that seem to hide a feature."""
        floor = 1e-14 * float(self.survey.highs[1] - self.survey.lows[1]) ** 2
        for done in range(SPLITS if self._cells else 0):
            assert self._cells
            which = self._cells.suspects(floor, SUSPECTS)
            # A few narrow features get the last free pass. Otherwise `deepen` or `sharpen` needs it more.
            if not (self._may_pass(spare=done > 0 or len(which) == SUSPECTS) and self._split(which)):
                break

    def sharpen(self, knots: Floats) -> bool:
        """Split the cells where the curve turns within a cell or two. Returns whether there were any."""
        if not (self._cells and len(knots) and self._may_pass()):
            return False
        apart = np.diff(np.searchsorted(self._cells.high, np.concatenate([[-np.inf], knots, [np.inf]])))
        sharp = (np.minimum(apart[:-1], apart[1:]) < SHARP) | (self._degree <= 1)
        return self._split(self._cells.around(knots[sharp]))

    def settle(self, curve: Curve | None, knots: Floats | None = None) -> bool:
        """The last pass: the knots become edges and the curve the pilot, so its RSS is that of true residuals."""
        if self._cells is None:
            return False
        edges = curve.basis.knots if curve else knots
        assert edges is not None
        self.cut_at(edges)
        self._tally(curve)
        return True

    def part_at(self, knots: Floats) -> None:
        """The knots are edges of cells from now on."""
        if len(knots) and self.coarse and self._may_pass():
            self.cut_at(knots)
            self._tally(None)

    def cut_at(self, knots: Floats) -> None:
        """From the next pass on, the knots are edges of cells."""
        if self._cells is not None:
            self._edges = np.append(self._edges, np.nextafter(knots, -np.inf))

    def _may_pass(self, spare: int = 0) -> bool:
        return self.source.held is not None or self.source.passes + spare + 2 <= MAX_PASSES

    def _resolve(self, size: int) -> None:
        self._size = size
        if self.n <= FEW_ROWS or (size > CELLS and self.n <= ROWS_PER_CELL * max(size, FEW_ROWS)):
            return self.sort()
        distinct = untied(self.survey.distinct)
        self._edges = distinct
        if len(distinct) > CELLS:
            quantiles = np.interp(np.linspace(0, 1, size), np.linspace(0, 1, len(distinct)), distinct)
            even = np.linspace(distinct[0], distinct[-1], size // EVEN_EDGES)
            wide = np.diff(quantiles)[np.searchsorted(quantiles, even[1:-1]) - 1] > even[1] - even[0]
            self._edges = np.append(quantiles, even[1:-1][wide])
        self._tally(None)

    def _split(self, which: np.ndarray) -> bool:
        if self._cells is None or not len(which):
            return False
        parts = min(max(PARTS * SUSPECTS * 2 // len(which), 4), PARTS)
        self._edges = np.append(self._edges, self._cells.splits(which, parts))
        self._tally(None)
        return True

    def _tally(self, pilot: Curve | None, probes: bool = False) -> None:
        lows, highs = self.survey.lows, self.survey.highs
        grid = Grid.cut(self._edges, (lows[0], highs[0]), self._degree, pilot or (lows[1] + highs[1]) / 2)
        if first := probes or self._cells is None:
            grid.aim_probes(self.survey.distinct, self.n)
        sums, (x, y, w), self._deviance = self.source.add_up(partial(_tallied, grid, self._transform), Tally.plus)
        self._cells = Cells(grid, sums, self.mean_weight)
        if self._cells.count.sum() != self.n:
            raise ValueError("x and y changed between two passes over them. Seed or persist what makes them.")
        self.rows = self._cells.rows
        if not self.coarse or (first and not len(x)):
            self.probe = self.rows
        elif first:
            self.probe = merge_ties(x, y, w / self.mean_weight)


def _tallied(grid: Grid, transform: Transform | None, chunk: Chunk) -> Tally:
    chunk, deviance = transform(chunk) if transform else (chunk, 0.0)
    return grid.tally(chunk)._replace(deviance=deviance)
