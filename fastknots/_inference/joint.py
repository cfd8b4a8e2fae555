"""An additive model's posterior: draws of all its terms together.

On the knots that were chosen it is Gaussian. Each searched term then gains the remainder that its own posterior over
knots holds beyond those, and the other terms make way for that.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._base.threads import ThreadPool
from .._data.predictor import Predictor, Subset
from .._data.privacy import coarse_profile, private_stream
from .._engine.additive import FittedTerm, Whole
from .._engine.design import converged
from .._engine.engine import ROUGH
from .._model.knots import Knots
from .._model.losses.families import Family
from .._model.losses.loss import SQUARED_ERROR, MEstimator
from .._model.parts import Crossed, Missing, Within
from .._model.term import Term
from .._noise.partial import Partial
from .._search.pooling import pooled
from .._select.job import Job
from .._select.selector import Selection
from .._solve.covariates import covariates
from .._solve.draws import Gaussian, matched_normals, needs_projection
from .._solve.joint import Joint
from .._solve.solver import unguarded
from .._solve.system import System
from .._spline.curve import Basis, Curve
from .._spline.space import Space
from . import knots
from .breaks import BreakTest, break_test, null_space
from .grounds import Kept, NoiseFigures
from .joint_figures import Contrasts, Effects, JointDraws, KeptJoint
from .linear import Linear
from .posterior import DRAWS, Posterior
from .predictive import Predictive, error_quantiles

# Coefficients times draws that are kept, and so saved. A curve's draws have about that many more than its own.
KEPT, MORE_COEFFICIENTS = 1_000_000, 20
# Along a feature, noise counts as correlated from this on.
SERIAL = 0.05


@dataclass
class JointGrounds:
    """`estimates` has each of the model's curves, by its name."""

    whole: Whole
    estimates: dict[Any, FittedTerm]
    seed: int
    threads: int
    progress: bool | None
    _counted: dict[Any, Posterior] = field(default_factory=dict)

    @property
    def effects(self) -> Effects:
        return self._inferred[1]

    def draws(self) -> JointDraws:
        return self._inferred[0]

    def kept(self, bands: bool) -> KeptJoint:
        return KeptJoint(self.effects, self.draws()) if bands else KeptJoint()

    def rug(self, name: Any) -> Floats:
        """The distinct x of a feature."""
        return self._column(name).x if name in self.whole.features else np.empty(0)

    def scatter(self, pair: tuple[Any, Any], count: int) -> Floats:
        """Two features at up to so many rows."""
        return np.array([np.append((along := self._column(name)).x, np.nan)[along.places[:count]] for name in pair])

    def posterior(self, name: Any) -> Posterior:
        if isinstance(known := self.draws().terms.get(name), Posterior):
            return known
        if name not in self.whole.features:  # It is constant.
            return self._of_a_term(name, [Curve(self.estimates[name].curve.basis, np.zeros((1, 2)))])
        line, along = self._screened_out(name).draws(self._stream(), DRAWS), self._column(name)
        centre = np.array([np.average(along.x, weights=along.ties)])
        return self._of_a_term(name, [line._replace(c=line.c - line(centre))])

    def with_the_count(self, name: Any) -> Posterior:
        """A term's posterior for its number of knots, with the other terms fitted too."""
        if name not in self._counted:
            j, term = self._place(name), self.estimates[name]
            if not term.edf:
                raise ValueError("This term was left out, so it has no segments. Name it in degree to keep it.")
            view, search = Linear(self.whole).view(j, is_adjusted=True), self.whole.model.features[j].selector.search
            with ThreadPool(self.threads, self.progress) as pool:
                job = Job(view.search, term.selection.term, pool, self._stream(), view)
                count = knots.draw_count([job.term], term.curve.basis.size)
                groups = knots.with_the_count(job, term.selection, search.min_points if search else None, count)
            x, shares = view.predictor.x, view.predictor.ties / view.predictor.ties.sum()
            centred = [
                group._replace(c=group.c - shares @ group(x))
                for group in knots.within_constraints(groups, job.rows, job.term, False)
            ]
            self._counted[name] = self._of_a_term(name, centred)
        return self._counted[name]

    def break_test(self, name: Any) -> BreakTest:
        whole, j, response = self.whole, self._place(name), self.whole.noise.response.with_prior()
        feature, selections = whole.model.features[j], list(whole.selections)
        selections[j] = Selection(Knots(), Term(space := null_space(feature.term.space)))
        design, c, eta, _ = converged(whole.model.design(selections, response, whole.eta), response, whole.eta, ROUGH)
        assert isinstance(design, Joint)
        null = Partial(whole.noise, feature.predictor, eta, design.values(j, c), timeline=whole.timeline)
        others = partial(covariates, design, j, response.w)
        null = replace(null, covariates=others, subjects=design.subjects(j, c)).on_its_rows()
        is_serial = whole.noise.correlation * null.persistence > SERIAL
        return break_test(null, space, self.estimates[name].curve, is_serial, None, self.seed)

    def _place(self, name: Any) -> int:
        if name not in self._joined:
            raise ValueError("This feature is constant, or the rows left no room for it, so it has no knots to study.")
        return self._joined.index(name)

    @cached_property
    def _inferred(self) -> tuple[JointDraws, Effects]:
        linear, terms, rng = Linear(self.whole), [one.term for one in self.whole.model.features], self._stream()
        joint, count = linear.joint, knots.draw_count(terms, len(linear.c) + MORE_COEFFICIENTS * len(terms), KEPT)
        with ThreadPool(self.threads, self.progress) as pool:
            remainders = [
                self._remainders(linear, j, count, pool, rng) for j in pool.each(range(len(terms)), "drawing")
            ]
        made_way, drawn = linear.made_way(remainders, count), dict[Any, Posterior | Floats]()
        made_way += linear.undersmoothed(made_way, rng)
        dense = linear.root @ matched_normals(rng, linear.root.shape[1], count) + made_way
        intercept = linear.c[0] + dense[0] + np.sqrt(linear.level_variance) * rng.standard_normal(count)
        for j, (name, block) in enumerate(zip(self._joined, joint.blocks)):
            own = linear.c[joint.parts[j], None] + joint.moves(dense, j)
            if block.is_absorbed:
                own += np.sqrt(joint.own_variances(j) * linear.variance)[:, None] * rng.standard_normal(own.shape)
            if not isinstance(block.predictor, Subset):
                centre = own[0] if isinstance(name, Missing) else joint.means(j) @ own
                if block.is_random:  # The levels' mean is not that of all levels which might have been.
                    centre = centre + linear.level_sd(j) / np.sqrt(len(own)) * matched_normals(rng, 1, count)[0]
                intercept, own = intercept + centre, own - centre
            if block.is_factor:
                drawn[name] = own
                continue
            groups = _added(Curve(block.basis, own), remainders[j])
            if needs_projection(terms[j]):
                groups = knots.within_constraints(groups, linear.view(j).search, terms[j], bool(remainders[j]))
            drawn[name] = self._of_a_term(name, groups)
        for j, name in self._surfaces.items():
            drawn[name] = linear.c[joint.parts[j], None] + joint.moves(dense, j)
        return JointDraws(intercept, drawn, self._freedom, *self._predictive()), self._effects(linear, made_way)

    def _remainders(
        self, linear: Linear, j: int, count: int, pool: ThreadPool, rng: np.random.Generator
    ) -> list[Curve]:
        """What the chosen knots can't hold of each draw from a term's own posterior. Given knots leave none."""
        selection, feature, chosen = (
            self.whole.selections[j],
            self.whole.model.features[j],
            linear.joint.blocks[j].basis,
        )
        if not (search := feature.selector.search) or not (
            feature.selector.free_count or len(selection.knots.searched)
        ):
            return []
        view, space = linear.view(j), selection.term.space
        job = Job(view.search, selection.term_among_others(feature.term.space), pool, rng, view)
        if job.rows.is_exact(linear.variance * job.rows.n):
            return []
        if feature.selector.free_count:
            groups = knots.with_any_knots(job, selection, count)
        else:
            groups = knots.with_a_held_count(job, selection, search.min_points, count)
        rows = pooled(job.rows, job.term.space)

        def beyond(group: Curve) -> Curve:
            held = unguarded(System(rows._replace(y=group(rows.x)), space, chosen.knots), Term(space)).curve
            both = Basis.common([group.basis, chosen])
            return Curve(both, group.on(both).c - held.on(both).c)

        return list(map(beyond, groups))

    def _effects(self, linear: Linear, made_way: Floats) -> Effects:
        """From the Gaussian that the draws come from, and so with none of their chance."""
        joint, shift, found = linear.joint, made_way.mean(axis=1, keepdims=True), {}
        root = np.hstack([linear.root, (made_way - shift) / np.sqrt(made_way.shape[1])])
        pvalues, edfs = linear.pvalues(), joint.edf.tolist()
        for j, (name, block) in enumerate(zip(self._joined, joint.blocks)):
            mean = Curve(block.basis, linear.c[joint.parts[j]] + joint.moves(shift, j)[:, 0])
            means, errors = _contrasts(
                mean, joint.moves(root, j), joint.own_variances(j) * linear.variance, block.is_factor
            )
            found[name] = Contrasts(means, errors, linear.freedom(j), edfs[j], pvalues.get(j, np.nan))
        for j, name in self._surfaces.items():
            found[name] = Contrasts(np.empty(0), np.empty(0), self._freedom, edfs[j], pvalues[j])
        for name in [name for name in self.whole.features if name not in found]:
            line = self._screened_out(name)
            means, errors = _contrasts(line.mean, line.moves(np.eye(2)), np.zeros(2), False)
            found[name] = Contrasts(means, errors, self._freedom, 1.0, np.nan)
        for name in [name for name in found if isinstance(name, Crossed | Within)]:
            found[name] = found[name]._replace(pvalue=float(np.minimum(found[name].pvalue * self.whole.tried, 1.0)))
        sds = {name: linear.level_sd(j) for j, name in enumerate(self._joined) if joint.blocks[j].is_random}
        return Effects(found, self._dispersion, self.whole.noise.correlation, sds)

    def _predictive(self) -> tuple[Predictive, Any]:
        whole, response = self.whole, self.whole.noise.response
        loss, variances, precision = response.loss, self._dispersion * whole.noise.shape, np.sqrt(response.w)
        if isinstance(loss, MEstimator):  # A new row has the noise's own scale, and not the working one.
            variances = np.square(response.scale * (precision := loss.precision(response.w)))
        each = zip(self._joined, whole.model.features)
        columns = {None: whole.eta} | {
            name: one.predictor.spread_out(one.predictor.x) for name, one in each if one.is_along
        }
        along = min(columns, key=lambda name: np.abs(np.diff(variances[columns[name].argsort()])).sum())
        (x, first), variance = np.unique(columns[along], return_index=True), float(variances.mean()) + 1e-290
        places, shape = coarse_profile(x, variances[first] / variance + 1e-12) if len(x) > 1 else (x, np.ones(1))
        if isinstance(loss, Family):
            return Predictive(variance, places, shape, loss), along
        u = (response.y - whole.eta) * precision / np.sqrt(variances + 1e-290)
        u *= np.sqrt(response.n / max(response.n - whole.parameters, 1.0))
        return Predictive(variance, places, shape, None, error_quantiles(u, loss is SQUARED_ERROR)), along

    def _screened_out(self, name: Any) -> Gaussian:
        """A feature for which the rows left no room, as a line through the others' residuals."""
        whole, line = self.whole, Term(Space(1, covers=self.estimates[name].curve.basis.ends))
        rows = Partial(whole.noise, self._column(name), whole.eta, 0 * whole.eta).on_its_rows().search
        return Gaussian.on(rows, line, np.empty(0), whole.noise.variance)

    def _of_a_term(self, name: Any, draws: list[Curve]) -> Posterior:
        curve = self.estimates[name].curve
        return Posterior(
            curve, draws, self._freedom, Predictive(self.whole.noise.variance, np.array(curve.basis.ends), np.ones(2))
        )

    def _column(self, name: Any) -> Predictor:
        return self.whole.features[name].predictor

    def _stream(self) -> np.random.Generator:
        return private_stream(self.seed, self.whole.model.response.y)

    @property
    def _joined(self) -> list[Any]:
        """The names of the curves and factors that were solved together."""
        return self.whole.names[: len(self.whole.selections)]

    @property
    def _surfaces(self) -> dict[int, Any]:
        """Their names, by their places among the terms."""
        return dict(list(enumerate(self.whole.names))[len(self._joined) :])

    @cached_property
    def _freedom(self) -> float:
        return self.whole.noise.freedom(self.whole.eta, self.whole.parameters)

    @property
    def _dispersion(self) -> float:
        noise = self.whole.noise
        return float(noise.variance / (noise.response.emphasis if isinstance(noise.response.loss, Family) else 1.0))


class TermGrounds(NamedTuple):
    """What stands behind one term of a model that has its rows."""

    figures: NoiseFigures
    model: JointGrounds
    name: Any

    def posterior(self, method: str) -> Posterior:
        if method == "held":
            raise ValueError("A term of an additive model has no band with its knots held.")
        return self.model.posterior(self.name) if method == "search" else self.model.with_the_count(self.name)

    def break_test(self) -> BreakTest:
        return self.model.break_test(self.name)

    def kept(self, bands: bool) -> Kept:
        term = self.model.estimates[self.name]
        has_segments = term.edf and term.curve.basis.degree <= 1 and len(term.curve.basis.knots)
        methods = ["search", "count"][: 1 + bool(has_segments)] if bands else []
        return Kept(self.figures, {method: self.posterior(method) for method in methods})


def _added(linear: Curve, remainders: list[Curve]) -> list[Curve]:
    if not remainders:
        return [linear]
    shares = np.split(linear.c, np.cumsum([group.c.shape[1] for group in remainders[:-1]], dtype=int), axis=1)
    return [Curve(basis, c + Curve(linear.basis, own).on(basis).c) for (basis, c), own in zip(remainders, shares)]


def _contrasts(mean: Curve, moves: Floats, own: Floats, is_factor: bool) -> Floats:
    """Their means and errors. moves: a root of the coefficients' covariance. own: their variances beyond that."""
    variances = np.square(moves - moves[0]).sum(axis=1) + (own + own[0]) * (np.arange(len(own)) > 0)
    found, basis = np.array([mean.c - mean.c[0], np.sqrt(variances)]), mean.basis
    return found if is_factor else found[:, 1 : 1 + (basis.size == 2 and basis.degree == 1)] / np.ptp(basis.ends)
