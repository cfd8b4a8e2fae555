"""The engine: from a pilot, rounds of the noise model and each term's selection, and then the fit on the real rows."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._base.threads import ThreadPool
from .._data.rows import Rows
from .._model.losses.loss import SQUARED_ERROR, MEstimator
from .._noise.correlation import Autoregression, holds_shocks, lag_one
from .._noise.model import NoiseModel
from .._noise.partial import Partial, Timeline
from .._noise.response import Response
from .._select.fixed import Given
from .._select.job import Job
from .._select.selector import Selection
from .._solve.joint import Joint
from .._solve.solver import solve
from .bends import straightened
from .design import Fitted, converged
from .model import Model
from .pilot import pilot

# Rounds of selection at most, and turns that an M-estimator's scale or a lam takes with the reported curve.
ROUNDS, TURNS = 4, 3
# The last step of a fit on the way, and of the one that is reported, in the noise's variances.
ROUGH, EXACT = 0.05, 1e-6
# A term is selected again if its rows, in so many groups, have moved by that many variances.
GROUPS, MOVED_VARIANCES = 32, 4.0
# So it is if their weights have changed by this factor, or what taming took by that share of the variance.
MOVED_WEIGHT, MOVED_SPREAD = 4.0, 0.05
# Of several terms, one can settle the correlation only if its column has this much of its own in time.
MIN_PERSISTENCE = 0.9
# A pilot under a link may have missed a signal if its residuals have this lag-1 correlation along a column.
MISSED_SIGNAL = 0.35


class State(NamedTuple):
    """`views` are the terms' at the fit and the noise, where those have been made."""

    selections: list[Selection]
    fitted: Fitted
    noise: NoiseModel
    views: list[Partial] | None = None

    @property
    def parameters(self) -> float:
        """The coefficients and the searched knots."""
        return float(self.fitted.design.edf.sum()) + sum(len(selection.knots.searched) for selection in self.selections)


def first_state(model: Model, correlation: float | None) -> State:
    """The pilot's. It has no variance function yet, in which what the pilot has missed would pass for noise."""
    selections, fitted = pilot(model)
    edf, given = fitted.design.edf.sum(), correlation or 0.0
    noise = NoiseModel.estimate(model.response, fitted.eta, edf, model.along, given, model.n, is_even=True)
    return State(selections, fitted, noise)


@dataclass
class Engine:
    """`correlation` is the noise's, where it is given. `seen` has the rows that each term was last selected on."""

    model: Model
    pool: ThreadPool
    rng: np.random.Generator
    timeline: Timeline | None = None
    correlation: float | None = None
    seen: dict[int, Rows] = field(default_factory=dict)

    def selected(self, state: State, start: Floats | None = None) -> State:
        """A draft of each term, and then the noise and the selections in turn until they agree.

        The fit in the result may still be that of the round before. start: the knots that coarser cells gave.
        """
        if not self.seen and self._misses_a_signal(state):
            state = self._from_least_squares(state)
        state = state._replace(noise=self._with_correlation(state.noise, state.fitted.eta, 0.0))
        for turn in range(2 if self._is_plain else ROUNDS):  # The rows of least squares don't follow the curve.
            if turn:
                tamed = state.views[0].tamed if state.views else state.noise.tamed(state.fitted.eta, None)
                state = self._refitted(state, tamed)
            before, state = state.selections, self._round(state, turn, start)
            if all(map(operator.is_, before, state.selections)):
                break
        return state

    def _misses_a_signal(self, pilot: State) -> bool:
        """Under a link, the parabolas at a curve that is far off can't lead a search to the right one."""
        response = self.model.response
        if not response.is_mostly_inside:
            return False
        misses = response.linked - pilot.fitted.eta  # In deviance residuals, a few tall rows would drown the rest.
        return any(
            lag_one(along.medians(misses - misses.mean())) > MISSED_SIGNAL
            or holds_shocks(along.medians(response.linked))
            for along in self.model.along
        )

    def _from_least_squares(self, pilot: State) -> State:
        """With the terms that least squares selects for y on the link's scale."""
        response = self.model.response
        z, w, spread = response.working(response.linked)
        model = self.model._replace(response=Response(z, w / w.mean(), response.count, spread / w.mean()))
        timeline = self.timeline if self.timeline and self.timeline.time else None
        plain = Engine(model, self.pool, self.rng, timeline, self.correlation)
        state = plain.selected(first_state(model, self.correlation))
        eta = plain.refitted(state).fitted.eta
        return self.refitted(State(state.selections, pilot.fitted._replace(eta=eta), pilot.noise))

    def _round(self, state: State, turn: int, start: Floats | None) -> State:
        """The term that settles the correlation goes first."""
        views, selections, noise, eta = self.views(state), list(state.selections), state.noise, state.fitted.eta
        for j in self.pool.each(sorted(range(len(views)), key=lambda j: not views[j].reads_correlation), "fitting"):
            whole = replace(views[j], noise=noise, eta=eta)  # Of several, none is kept with all that it works out.
            view, before = whole.on_its_rows(), selections[j]
            job = self._job(j, view)._replace(start=before.knots.searched if before.candidates else start)
            selections[j] = after = self._selection(j, job, before, turn)
            if view.reads_correlation:
                noise = replace(noise, correlation=after.correlation or 0.0)
            if whole.own is not None and after is not before and after.candidates and not view.has_link:
                # Or two terms that resemble each other would both take the same bend.
                eta = eta - whole.own + whole.predictor.spread_out(after.candidates[0].solution.at(view.predictor.x))
        if self.model.is_joint:
            return State(straightened(selections, [not one.stays for one in self.model.features]), state.fitted, noise)
        return State(selections, state.fitted, noise, [view])

    def _selection(self, j: int, job: Job, before: Selection, turn: int) -> Selection:
        selector, view, seen = self.model.features[j].selector, job.view, self.seen
        if j not in seen or (type(selector) is not Given and _has_moved(view, seen[j])):
            after, seen[j] = selector.select(job) if j in seen else selector.drafted(job), view.search
        else:
            after = selector.completed(job, before) if turn == 1 else before
        if after.term.has_open_lam and self.model.is_joint:  # The joint solve chooses none.
            after = after._replace(term=solve(view.real, after.term, after.positions(view.real)).term)
        is_forgotten = before.too_smooth and not (after.too_smooth or view.reads_correlation)
        return after._replace(too_smooth=True) if is_forgotten else after

    def refitted(self, state: State) -> State:
        """On y as it is."""
        return self._refitted(state, state.noise.response.with_prior())

    def finished(self, state: State) -> list[Selection]:
        """Each selection after its selector's last steps."""
        views, selections = list(state.views or self.views(state)), list(state.selections)
        for j, feature in enumerate(self.model.features):
            view = views.pop(0)  # Each is let go once it has been used.
            if selections[j].candidates:
                selections[j] = feature.selector.finished(self._job(j, view.on_its_rows()), selections[j])
        return selections

    def solved(self, selections: list[Selection], start: Floats) -> tuple[Fitted, Response]:
        """The fit that is reported, and the response with the scale that it was fitted under."""
        model, response = self.model, self.model.response
        is_scaled = isinstance(response.loss, MEstimator)
        has_open_lam = response.loss is not SQUARED_ERROR and any(one.term.has_open_lam for one in selections)
        # An M-estimator's steps shrink slowly, and its scale is no surer than this anyway.
        last = np.sqrt(EXACT) if is_scaled else EXACT
        for turn, tolerance in enumerate([*[ROUGH] * (TURNS - 1), last] if is_scaled or has_open_lam else [last]):
            if is_scaled:
                response = NoiseModel.estimate(response, start, 0.0, model.along, n=model.n, is_even=not turn).response
            design = model.design(selections, response, start)
            fitted = converged(design, response, start, tolerance)
            if not fitted.has_top:
                fitted = converged(design, response.with_prior(), start, tolerance)._replace(has_top=False)
            start = fitted.eta
        return fitted, response

    def views(self, state: State) -> list[Partial]:
        """Noise that one term has found uncorrelated stays so."""
        design, views = state.fitted.design, []
        for j, (feature, selection) in enumerate(zip(self.model.features, state.selections)):
            own = design.values(j, state.fitted.c) if isinstance(design, Joint) else None
            reads = j == self._reader and (self.model.is_joint or selection.correlation != 0)
            others = feature.covariates(design, j, state.noise.response.w)
            about = state.noise, feature.predictor, state.fitted.eta, own
            is_selected = type(feature.selector) is not Given
            subjects = design.subjects(j, state.fitted.c) if isinstance(design, Joint) and is_selected else None
            views.append(Partial(*about, not feature.is_factor, self.timeline, reads, others, subjects))
        return views

    @cached_property
    def _reader(self) -> int | None:
        """The term whose choice of knots settles the correlation: the one that moves most slowly in time."""
        each = enumerate(self.model.features)
        choosing = [j for j, one in each if one.selector.reads_noise and one.is_along]
        if self.timeline is None or self.correlation is not None or not choosing:
            return None
        slowness = {j: self.timeline.persistence(self.model.features[j].predictor) for j in choosing}
        slowest = max(slowness, key=slowness.__getitem__)
        return slowest if slowness[slowest] > MIN_PERSISTENCE or not self.model.is_joint else None

    def _refitted(self, state: State, response: Response) -> State:
        model, selections, start, noise = self.model, state.selections, state.fitted.eta, state.noise
        fitted = converged(model.design(selections, response, start, state.fitted.design), response, start, ROUGH)
        parameters = State(selections, fitted, noise).parameters
        noise = NoiseModel.estimate(model.response, fitted.eta, parameters, model.along, noise.correlation, model.n)
        return State(selections, fitted, self._with_correlation(noise, fitted.eta, parameters))

    def _with_correlation(self, noise: NoiseModel, eta: Floats, parameters: float) -> NoiseModel:
        """From the residuals, where no term has a choice that could take slow noise for signal."""
        if self.correlation is not None or not (self.model.is_joint and self.timeline and self._reader is None):
            return noise
        found = Autoregression.of(self.timeline.pooled(noise.standardised(eta)), parameters / noise.response.n)
        return replace(noise, correlation=found.correlation if found.pays else 0.0)

    @property
    def _is_plain(self) -> bool:
        return self.model.response.loss is SQUARED_ERROR and not self.model.is_joint

    def _job(self, j: int, view: Partial) -> Job:
        feature, is_squared = self.model.features[j], self.model.response.loss is SQUARED_ERROR
        is_real = self._is_plain or (is_squared and feature.is_studied and not feature.selector.reads_noise)
        return Job(view.real if is_real else view.search, feature.term, self.pool, self.rng, view)


def _has_moved(view: Partial, before: Rows) -> bool:
    """Whether the rows that a term was selected on have changed enough to matter."""
    now, dispersion = view.search, view.noise.dispersion
    starts = np.arange(min(GROUPS, len(now.x))) * len(now.x) // min(GROUPS, len(now.x))
    weights, earlier = np.add.reduceat(now.w, starts), np.add.reduceat(before.w, starts)
    moves = np.add.reduceat(now.w * now.y, starts) / weights - np.add.reduceat(before.w * before.y, starts) / earlier
    moves, changes = moves - weights @ moves / weights.sum(), weights / earlier
    return bool(
        weights @ moves**2 > MOVED_VARIANCES * dispersion
        or changes.max() > MOVED_WEIGHT * changes.min()
        or abs(before.scatter - now.scatter) > MOVED_SPREAD * dispersion * now.n
    )
