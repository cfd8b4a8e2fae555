"""The default's last step. Least squares stands where it is sound, and is weighed against plainer curves elsewhere."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._model.model import Model, Penalty
from .._search.restarts import FEW_KNOTS
from .._solve.limited import Contradiction
from .._solve.noise import Memory, quantum, standardised
from .._solve.solver import is_exact, solved
from .._solve.swings import swings
from .._solve.system import Solution, System
from .climb import Climb, rounding_floor
from .crossing import calmed
from .limited import binds, with_room, within_limits
from .risk import Risk
from .selector import Rival, Selection
from .stiff import Spacing, spacings, stiff

# What a rival must gain in risk: a penalised spline, straight ends, and searched knots at degrees 1 and 0.
PENALISED, NATURAL, LOWER = 2.0, 2.0, {1: 25.0, 0: 40.0}
# Lower degrees are searched where the cubic swings, or has at most this many rows. They follow jumps there.
FEW_ROWS = 40
# So they are where one residual is this many standard deviations, and that share of RSS.
JUMP, JUMP_SHARE = 5.0, 0.15
# A penalised spline is stiffened by this factor, up to that often, for as long as its risk falls.
STIFFER, STIFFENINGS = 5.0, 8


class Freedom(NamedTuple):
    """What the user has left open."""

    degree: bool
    natural: bool
    penalty: bool


class _Entry(NamedTuple):
    risk: float
    sound: bool
    selection: Selection
    solution: Solution


def soundest(climb: Climb, knots: Floats, freedom: Freedom) -> Selection:
    rows, model = climb.job.summary.rows, climb.job.model
    contest = _Contest(climb)
    plain = contest.enter(knots, model)
    bound = model.limited and binds(rows, model, plain.selection.knots)
    if bound:
        contest.enter_limited()
    swung = len(plain.selection.crossed) > 0
    contest.enter_simpler(len(knots), freedom, unsound=swung or not plain.sound)

    best, few, jumps = contest.best(), len(rows.x) <= FEW_ROWS, contest.misses_a_jump(plain)
    overruled = best is not plain and (few or len(knots) > 0)
    in_doubt = bound or jumps or overruled or not best.sound or contest.misses_a_pattern(plain)
    if not len(best.selection.crossed) and (not in_doubt or is_exact(rows, best.solution)):
        return contest.winner()

    knots_are_read = model.limits.min_width or model.limits.has_flat_end
    if freedom.penalty and not knots_are_read and 2 <= model.degree < len(rows.x) - 1:
        for spacing in spacings(rows):
            with suppress(Contradiction):
                contest.enter_stiff(spacing)
    if freedom.natural and model.degree == 3 and 0 < len(knots) <= FEW_KNOTS:
        contest.enter_searched(model.on(model.space._replace(natural=True)), climb.shape, NATURAL)
    if freedom.degree and (swung or few or jumps or bound or quantum(rows)) and len(knots) <= FEW_KNOTS:
        shape = None if few or jumps else climb.shape  # A jump passes for uneven noise.
        for degree, charge in LOWER.items():
            contest.enter_searched(model.on(model.space._replace(degree=degree)), shape, charge)
    return contest.winner()


class _Contest:
    def __init__(self, climb: Climb) -> None:
        self.climb, self.rows, self.entries = climb, climb.job.summary.rows, list[_Entry]()
        self.correlation = climb.criterion.correlation or 0.0
        self.risk = Risk(climb.clean, climb.shape, self.correlation)

    def best(self) -> _Entry:
        return min(self.entries, key=lambda entry: entry.risk)

    def winner(self) -> Selection:
        rivals = tuple(Rival(entry.risk, entry.solution, entry.selection.searched_knots) for entry in self.entries)
        return self.best().selection._replace(rivals=rivals)

    def misses_a_pattern(self, entry: _Entry) -> bool:
        """Such as a short cycle, whose knots are too dear to search for one by one."""
        if self.correlation or rounding_floor(self.climb.job):
            return False
        return Memory.of(self.rows, standardised(self.climb.clean, entry.solution.curve), 0.0).gain > 0

    def misses_a_jump(self, entry: _Entry) -> bool:
        squares = (standardised(self.climb.clean, entry.solution.curve) ** 2).sum(axis=1)
        return bool(squares.max() > JUMP**2 * squares.mean() and squares.max() > JUMP_SHARE * squares.sum())

    def enter(self, knots: Floats, model: Model, charge: float = 0.0) -> _Entry:
        selection = calmed(self.rows, model, knots)
        self.entries.append(self._weighed(selection, System(self.rows, model.space, selection.knots), charge))
        return self.entries[-1]

    def offer(self, knots: Floats, model: Model, charge: float = 0.0) -> None:
        """A rival that can't meet the limits is no rival."""
        with suppress(Contradiction):
            self.enter(knots, model, charge)

    def enter_simpler(self, count: int, freedom: Freedom, unsound: bool) -> None:
        """Polynomials, and one knot fewer: the last one may have bought only a hook."""
        path, model = self.climb.path, self.climb.job.model
        if freedom.degree and (unsound or not count):
            for degree in range(1, model.degree):
                self.offer(np.empty(0), model.on(model.space._replace(degree=degree)))
        if count and unsound:
            self.offer(np.empty(0), model)
        if 1 < count <= FEW_KNOTS and not self.entries[0].sound:
            self.offer(path.land.outward(path.at(count - 1).knots), model)

    def enter_limited(self) -> None:
        """The counts near the best, and the best of those with its knots moved. A flat end needs that for each."""
        climb, model = self.climb, self.climb.job.model
        for count in climb.nearby() if climb.best.size <= FEW_KNOTS else []:
            knots = with_room(self.rows, model, climb.path.land.outward(climb.path.at(count).knots))
            if model.limits.has_flat_end:
                knots = within_limits(climb.job, knots, climb.min_points)
            self.offer(knots, model)
        self.offer(within_limits(climb.job, self.best().selection.searched_knots, climb.min_points), model)

    def enter_searched(self, model: Model, shape: Floats | None, charge: float) -> None:
        if len(knots := self.climb.again(model, shape).knots):
            self.offer(knots, model, charge)

    def enter_stiff(self, spacing: Spacing) -> None:
        model = self.climb.job.model
        system, lam = stiff(self.rows, model.space, spacing, self.correlation)
        tried: list[_Entry] = []
        for times in STIFFER ** np.arange(STIFFENINGS):
            penalised = replace(model, penalty=Penalty("bends", float(lam * times)))
            entry = self._weighed(Selection(system.basis.knots, penalised, searched=np.empty(0)), system, PENALISED)
            if tried and entry.risk >= tried[-1].risk:
                break
            tried.append(entry)
        if not len(swings(self.rows, tried[-1].solution.curve, tried[-1].solution.variance(self.rows))):
            self.entries.append(tried[-1])

    def _weighed(self, selection: Selection, system: System, charge: float) -> _Entry:
        solution, trial, _ = solved(system, selection.model)
        risk, sound = self.risk.of(system, trial, len(selection.searched_knots))
        return _Entry(risk + charge, sound, selection, solution)
