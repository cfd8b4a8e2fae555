"""Additive models. Each term's knots come from the usual search on its partial residuals, and the solve is joint."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.chunk import Chunk
from .._data.privacy import private_stream
from .._data.survey import SMALLEST
from .._model.losses.loss import Family, Influence, Loss
from .._model.model import NO_LIMITS, Model, Penalty
from .._search import rules
from .._select.selector import Job
from .._solve.joint import Block, Joint
from .._spline.curve import Basis, Curve
from .._spline.space import Space
from .estimate import Estimate
from .families import Scoring
from .influence import LEAST_SCALE, working_chunk

# The first joint fit gives each curve this many knots at quantiles, and this lam on its bends, beside one row.
FIRST_KNOTS, FIRST_LAM = 12, 2.0
# It has at least this many rows for each of those knots.
FIRST_ROWS = 20
# With more coefficients than this share of the rows, the features are screened as lines first.
CROWDED = 0.5
# Sweeps over the terms, at most. A term is searched again only if the other terms have moved its residuals
# along its own curve by this many variances, or by that many for each of its parameters.
SWEEPS, MOVED, MOVED_EACH = 3, 6.0, 1.0
# A term stays if it saves this many variances of RSS, and that many for each further coefficient and searched place.
ENTRY, COEFFICIENT, PLACE = 6.0, 2.5, 4.0
# Reweightings after each sweep, at most, and the change of the curve that ends them, in units of the noise.
STEPS, SETTLED = 12, 0.01
# Draws that give a term's band, and how much its variance is widened for what the knots miss.
DRAWS, WIDENING = 400, 1.5


class Feature(NamedTuple):
    """`search` fits a curve to partial residuals and their weights. A factor or a line has none, and keeps `first`."""

    first: Block
    search: Callable[[Floats, Floats], Estimate] | None = None


class Term(NamedTuple):
    """`draws` has a column for each."""

    curve: Curve
    draws: Curve
    model: Model | None
    edf: float


class Sum(NamedTuple):
    """A fitted additive model on the link's scale. A feature that was left out has no term."""

    intercept: float
    terms: list[Term | None]
    eta: Floats
    variance: float
    loss: Loss | None


class _Backfitting:
    """`rows` holds y and the weights, in any order of rows."""

    def __init__(self, features: list[Feature], job: Job) -> None:
        self.features, self.job, self.loss, rows = features, job, job.model.loss, job.summary.rows
        self.blocks, self.kept = [feature.first for feature in features], list(range(len(features)))
        self.places, self.searched = np.zeros(len(features)), dict[int, Floats]()
        self.scoring = Scoring(job, self.loss) if isinstance(self.loss, Family) else None
        start = self.scoring.family.link.of(self.scoring.mean) if self.scoring else np.median(rows.y)
        self.eta, self.variance = np.full(rows.n, start), float(np.var(rows.y)) if self.loss is None else 0.0
        if sum(block.basis.size for block in self.blocks) > CROWDED * rows.n:
            self._screen()
        self.solve()

    def solve(self) -> None:
        """To convergence under the loss."""
        for _ in range(STEPS if self.loss else 1):
            self.z, self.w = self._working()
            self.variance = self.variance or float(np.average((self.z - self.eta) ** 2, weights=self.w))
            self.joint = Joint([self.blocks[j] for j in self.kept], self.z, self.w, self.variance)
            if self._update() < SETTLED**2 * self.variance:
                break

    def sweep(self) -> bool:
        """Returns whether any term was searched."""
        residuals, done = self.z - self.eta, False
        for j in sorted(self.kept, key=lambda j: -float(np.var(self.parts[j]))):
            search, x, part = self.features[j].search, self.blocks[j].x, self.parts[j]
            if search is None or not self._moved(j):
                continue
            partial = residuals + part
            found = search(partial if np.ptp(partial) > SMALLEST else 0 * partial, self.w)
            curve, done = found.solution.curve, True
            self.blocks[j] = Block(x, curve.basis, found.solution.model, int(np.argmax(curve.c)))
            self.places[j], self.searched[j] = found.parameters - found.solution.edf, curve(x)
            residuals += part - self.searched[j]
        return done

    def prune(self) -> None:
        """Leave out the weakest term, for as long as it doesn't pay. Lines that were asked for, and factors, stay."""
        joint, among = self.joint, list(range(len(self.kept)))

        def margin(i: int) -> float:
            charge = ENTRY + COEFFICIENT * max(joint.edf[i] - 1, 0) + PLACE * self.places[self.kept[i]]
            return joint.gain(i) / self._variance() - charge

        while margins := {i: margin(i) for i in among if self.features[self.kept[i]].search}:
            weakest = min(margins, key=margins.__getitem__)
            if margins[weakest] >= 0:
                break
            among.remove(weakest)
            joint.solve(among)
        if len(among) < len(self.kept):
            self.kept = [self.kept[i] for i in among]
            self.solve()

    def result(self) -> Sum:
        """The draws let each searched knot move, which to first order is to double it."""
        doubled = [self._doubled(j) for j in self.kept]
        free = Joint(doubled, self.z, self.w, self.variance)
        sd = np.sqrt(self.variance * WIDENING * (self.loss.widening if self.loss else 1.0))
        moves = (
            sd
            * free.spread
            @ private_stream(int(self.job.rng.integers(2**63)), self.job.summary.rows.y).standard_normal(
                (free.spread.shape[1], DRAWS)
            )
        )
        terms: list[Term | None] = [None] * len(self.features)
        for i, j in enumerate(self.kept):
            curve, basis = self.joint.curve(i), doubled[i].basis
            draws = Curve(basis, basis.coefficients(curve)[:, None] + moves[free.parts[i]])
            terms[j] = Term(curve, draws, self.blocks[j].model, float(self.joint.edf[i]))
        return Sum(self.joint.level + self.joint.c[0], terms, self.eta, self.variance, self.loss)

    def _screen(self) -> None:
        """Too few rows for every curve at once. They start as lines, and the lines that gain most come first."""
        optional = [j for j in self.kept if self.features[j].search]
        for j in optional:
            x, _, model, _ = self.blocks[j]
            self.blocks[j] = first_block(x, model, True) if model and not model.space.period else self.blocks[j]
        z, w = self._working()
        self.kept = [j for j in self.kept if j not in optional]
        left = np.column_stack([*(self.blocks[j].x for j in optional), z])
        left = (left - np.average(left, axis=0, weights=w)) * np.sqrt(w)[:, None]
        least = 1e-12 * (left**2).sum(axis=0)[:-1] + 1e-300
        for _ in range(min(len(optional), max(int(CROWDED * len(z) / 2), 1))):
            sizes = (left**2).sum(axis=0)[:-1]
            best = int(np.argmax(np.where(sizes > least, (left[:, -1] @ left[:, :-1]) ** 2 / (sizes + least), -1.0)))
            if sizes[best] > least[best]:
                self.kept.append(optional[best])
                left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])

    def _doubled(self, j: int) -> Block:
        x, basis, model, _ = block = self.blocks[j]
        if model is None:
            return block
        knots = basis.knots
        if self.places[j] and basis.degree:
            single, counts = np.unique(knots, return_counts=True)
            knots = np.repeat(single, np.where(counts > basis.degree, counts, counts + 1))
        return Block(x, Basis.on(knots, basis.ends, basis.degree), replace(model, limits=NO_LIMITS))

    def _moved(self, j: int) -> bool:
        if j not in self.searched:
            return True
        change = self.parts[j] - self.searched[j]
        change -= np.average(change, weights=self.w)
        return bool(self.w @ change**2 > (MOVED + MOVED_EACH * self.blocks[j].basis.size) * self.variance)

    def _variance(self) -> float:
        n = len(self.z)
        return self.joint.rss / max(n - 1 - self.joint.edf.sum() - self.places[self.kept].sum(), n / 10) + 1e-300

    def _update(self) -> float:
        """Returns the mean squared change of the curve."""
        self.parts = {j: self.joint.curve(i)(self.blocks[j].x) for i, j in enumerate(self.kept)}
        eta = sum(self.parts.values(), np.full(len(self.z), self.joint.level + self.joint.c[0]))
        change, self.eta, self.variance = (
            float(np.average((eta - self.eta) ** 2, weights=self.w)),
            eta,
            self._variance(),
        )
        if self.scoring and self.scoring.sparse:
            self.variance = max(self.variance, self.scoring.own_variance / self._scale)
        return change

    def _working(self) -> tuple[Floats, Floats]:
        rows = self.job.summary.rows
        z, w = rows.y, rows.w
        if self.scoring:
            _, z, w, *_ = self.scoring.rows_at(self.eta)
        elif isinstance(self.loss, Influence):  # Its scale may change with the fitted value.
            order = np.argsort(self.eta)
            least = LEAST_SCALE * (np.ptp(self.eta) + np.median(np.abs(z - np.median(z)))) + np.sqrt(SMALLEST)
            eta, residuals = self.eta[order], (z - self.eta)[order]
            self.loss = self.loss.tuned(eta, residuals, w[order], least, lambda squares, _: np.ones(len(squares)))
            _, z, w = working_chunk(self.loss, np.asarray, Chunk(self.eta, z, w))
        self._scale = float(w.mean())
        return z, w / self._scale


def first_block(x: Floats, model: Model, straight: bool) -> Block:
    """A line, or a lightly smoothed spline that leaves good partial residuals for the first sweep."""
    distinct = np.unique(x)
    ends = float(distinct[0]), float(distinct[-1])
    if straight:
        return Block(x, Basis.on(np.empty(0), ends, 1), replace(model, space=Space(1)))
    knots = rules.quantile(distinct, min(FIRST_KNOTS, rules.default_count(len(distinct)), len(x) // FIRST_ROWS))
    space = model.space._replace(degree=min(model.degree, len(distinct) - 1))
    return Block(x, space.basis(knots, ends), Model(space, Penalty("bends", FIRST_LAM)))


def backfitted(features: list[Feature], job: Job) -> Sum:
    state = _Backfitting(features, job)
    for _ in job.crew.each(range(SWEEPS), "fitting"):
        if not state.sweep():
            break
        state.solve()
        state.prune()
    return state.result()
