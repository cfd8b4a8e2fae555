"""An additive model's posterior on the knots that were chosen: the Gaussian of its joint solve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._base.arrays import Floats
from .._base.cached import cached_property
from .._data.predictor import Predictor
from .._data.rows import Rows
from .._engine.additive import Whole
from .._engine.model import Feature
from .._model.criteria import variance_inflation
from .._model.term import UNCONSTRAINED
from .._noise.partial import Partial
from .._select.fixed import Given
from .._solve.covariates import covariates
from .._solve.draws import matched_normals
from .._solve.joint import Block, Joint
from .._solve.solver import unguarded
from .._solve.surface import Surface
from .._solve.system import System
from .._spline.curve import Curve
from .._spline.penalties import Band
from .sandwich import sandwich_root, summed_design
from .significance import components_of, probing_block, probing_surface, smooth_test

# The tests of all terms together spend at most this share of the rows' degrees of freedom.
TESTED_SHARE = 0.3
# The degrees of freedom that each curve gains where lines and factors are judged. More cost those their power.
FREER = 4
# A term is weak if its own sum of squares is under this share of the residuals'. Its p-value is checked below that.
WEAK_SHARE, DOUBTED = 1.0, 0.2
# That is where the rows that decide one of so many leading components are that many times noisier than all.
LEADING, NOISIER = 3, 1.6


class Linear:
    """With no shrinkage and no shape. `c` is the mean, and `root` one of the dense coefficients' covariance."""

    def __init__(self, whole: Whole) -> None:
        self.whole, response = whole, whole.noise.response
        self.working = response.working(response.within_reach(whole.eta))
        chosen = whole.model.design(whole.selections, response, whole.eta)
        assert isinstance(chosen, Joint)
        blocks = [
            one._replace(term=replace(one.term, constraints=UNCONSTRAINED), shrinkage=0.0) for one in chosen.blocks
        ]
        self.joint = Joint(blocks, chosen.surfaces, response.w, chosen.ridge, chosen)
        self.c, variance = self.joint.solve(self.working), self._noise_variance()
        # A quantile's excess lies in its level alone, unless that is shifted by a scale which varies.
        self.variance = variance * (response.loss.excess if np.ptp(response.emphasis) else 1.0)
        self.level_variance = (variance * response.loss.excess - self.variance) / response.n
        self.root = self._root(self.joint)

    def view(self, j: int, is_adjusted: bool = False) -> Partial:
        """A term's, on the others' residuals. is_adjusted: with their columns as covariates."""
        whole, feature = self.whole, self.whole.model.features[j]
        own = self.joint.values(j, self.c) + whole.eta - self.joint.eta(self.c)
        noise = replace(whole.noise, variance=self.variance)
        others = partial(covariates, self.joint, j, noise.response.w) if is_adjusted else None
        about = noise, feature.predictor, whole.eta, own
        return Partial(
            *about, not feature.is_factor, whole.timeline, False, others, self.joint.subjects(j, self.c)
        ).on_its_rows()

    def level_sd(self, j: int) -> float:
        """That between a random intercept's levels."""
        return float(np.sqrt(self.variance * self.joint.level_variance(j)))

    def freedom(self, j: int) -> float:
        """Student's, for a term's effect. One that is much the same within a random intercept's levels has theirs."""
        blocks, freedom = (
            self.joint.blocks,
            self.whole.noise.overall_freedom(self.whole.parameters, self._persistences[j]),
        )
        groups = [one.predictor for k, one in enumerate(blocks) if one.is_random and k != j and j < len(blocks)]
        shares = sum(_share_between(blocks[j].predictor, one) ** 2 / max(len(one.x) - 2, 1) for one in groups)
        return 1 / max(1 / freedom, shares)

    def made_way(self, added: list[list[Curve]], count: int) -> Floats:
        """How the dense coefficients move where so many curves, which their columns resemble, are added to terms."""
        joint, crossed = self.joint, np.zeros((len(self.root), count))
        for block, groups in zip(joint.blocks, added):
            if groups and not joint.absorbed:
                x, sums = block.predictor.x, summed_design(joint, block.predictor, self.working.w).toarray().T
                crossed += np.hstack([sums @ Band(*basis.rows(x)).dense(basis.size) @ c for basis, c in groups])
        return -joint.spread @ (joint.spread.T @ crossed)

    def undersmoothed(self, made_way: Floats, rng: np.random.Generator) -> Floats:
        """Further moves of the dense coefficients, which give lines and factors their posterior beside freer curves.

        A column that resembles a curve in x would otherwise take for its own what that curve was too stiff to follow.
        """
        chosen, response, features = self.joint, self.whole.noise.response, self.whole.model.features
        free = [j for j, one in enumerate(features) if one.selector.free_count and not one.is_studied]
        given = [
            j
            for j, one in enumerate(chosen.blocks)
            if not (is_a_curve(features[j], one) or one.is_random or one.is_absorbed)
        ]
        if not (given and (free or not self.whole.noise.is_even)):
            return 0 * made_way
        most, edf = int(TESTED_SHARE * (response.n - len(features)) / max(len(free), 1)), chosen.edf
        blocks = [
            probing_block(one, min(int(edf[j]) + FREER, most)) if j in free else one
            for j, one in enumerate(chosen.blocks)
        ]
        joint, added = self._probed(blocks, chosen.surfaces)
        own, theirs = (np.r_[tuple(one.parts[j] for j in given)] for one in (chosen, joint))
        freer = self._root(joint, is_empirical=True)[theirs]
        root, shift = self.root[own], made_way[own].mean(axis=1)
        covariance = root @ root.T
        sizes, directions = np.linalg.eigh(freer @ freer.T - covariance - np.cov(made_way[own]))
        moves = directions * np.sqrt(np.maximum(sizes, 0.0)) @ matched_normals(rng, len(own), made_way.shape[1])
        return np.asarray(
            self.root @ root.T @ np.linalg.pinv(covariance, hermitian=True) @ (moves + (added[theirs] - shift)[:, None])
        )

    def pvalues(self) -> dict[int, float]:
        """Of curves, searched lines and surfaces. They are tested on components that no search has flattered."""
        chosen, response, features = self.joint, self.whole.noise.response, self.whole.model.features
        searched = [j for j, one in enumerate(features) if is_a_curve(one, chosen.blocks[j])]
        if not (searched or chosen.surfaces):
            return {}
        size = int(TESTED_SHARE * (response.n - len(features)) / (len(searched) + len(chosen.surfaces)))
        blocks = [probing_block(block, size) if j in searched else block for j, block in enumerate(chosen.blocks)]
        surfaces = [probing_surface(one, size, chosen.ridge) for one in chosen.surfaces]
        joint, added = self._probed(blocks, surfaces)
        root, probes = self._root(joint), list[Block | Surface]((*blocks, *surfaces))
        fitted = {j: _nearest(chosen.curve(j, self.c), blocks[j], self.working.w) for j in searched}
        fitted |= {j: self.c[chosen.parts[j]] for j in range(len(blocks), len(probes))}
        return {j: self._pvalue(joint, j, probes[j], added[joint.parts[j]] + c, root) for j, c in fitted.items()}

    def _pvalue(self, joint: Joint, j: int, probe: Block | Surface, c: Floats, root: Floats) -> float:
        """A weak term may only have followed rows that are noisier than any variance function shows.

        So it must also pass a score test, in which each row's squared residual without the term is its variance.
        """
        (components, orders), part, working = components_of(probe), joint.parts[j], self.working
        found = smooth_test(components @ c, components @ root[part], orders, self.freedom(j))
        eta, own = self.joint.eta(self.c), self.joint.values(j, self.c)
        if found > DOUBTED or working.w @ own**2 > WEAK_SHARE * working.squares(eta).sum():
            return found
        influences = joint.shifts(joint.spread @ (components @ joint.spread[part]).T)
        squares, says = working.squares(eta - own), np.square(influences[:, :LEADING]) * working.w[:, None]
        if np.max(squares @ says / (says.sum(axis=0) + 1e-300)) < NOISIER * squares.mean():
            return found
        root = influences.T * np.sqrt(working.w * squares)
        return max(found, smooth_test(components @ c, root, orders, self.freedom(j)))

    @cached_property
    def _persistences(self) -> Floats:
        timeline, joint = self.whole.timeline, self.joint
        if not (timeline and self.whole.noise.correlation):
            return np.zeros(len(joint.parts))
        columns = [[one] for one in joint.blocks] + [one[:2] for one in joint.surfaces]
        return np.array([min(timeline.persistence(one.predictor) for one in each) for each in columns])

    def _noise_variance(self) -> float:
        """Only a term that moves slowly in time takes more than its share of correlated noise."""
        whole, noise = self.whole, self.whole.noise
        sizes = self.joint.edf
        sizes[: len(whole.selections)] += [len(selection.knots.searched) for selection in whole.selections]
        inflation = (sizes @ variance_inflation(noise.correlation * self._persistences) + 1e-9) / (sizes.sum() + 1e-9)
        return noise.under((inflation - 1) / (inflation + 1), whole.parameters).variance

    def _root(self, joint: Joint, is_empirical: bool = False) -> Floats:
        """is_empirical: uneven noise is judged by each row's own squared residual (White 1980)."""
        noise = self.whole.noise
        if is_empirical and not noise.is_even:
            squares = self.working.squares(self.joint.eta(self.c)) + 1e-300
            noise = replace(noise, shape=squares / squares.mean())
        return np.sqrt(self.variance) * sandwich_root(joint, self.working.w, noise, self.whole.timeline)

    def _probed(self, blocks: list[Block], surfaces: Sequence[Surface]) -> tuple[Joint, Floats]:
        """A freer model of the residuals, and its coefficients."""
        joint = Joint(blocks, surfaces, self.whole.noise.response.w, self.joint.ridge)
        return joint, joint.solve(self.working._replace(z=self.working.z - self.joint.eta(self.c)))


def is_a_curve(feature: Feature, block: Block) -> bool:
    return not (feature.is_factor or (isinstance(feature.selector, Given) and block.basis.size == 2))


def _share_between(column: Predictor, groups: Predictor) -> float:
    """Of the variance of a column's ranks, the share that lies between the groups, beyond chance."""
    ranks, n = column.places - column.places.mean(), len(column.places)
    within = np.square(ranks - groups.spread_out(groups.sums(ranks) / groups.ties)).sum() / max(n - len(groups.x), 1)
    return max(1 - float(within * (n - 1) / (ranks @ ranks)), 0.0)


def _nearest(curve: Curve, block: Block, w: Floats) -> Floats:
    """The coefficients in the block's basis that come closest to the curve, on the rows."""
    x, ones = block.predictor.x, np.ones(len(block.predictor.x))
    rows = Rows(x, curve.along(x), block.predictor.sums(w), ones, 0 * ones, block.predictor.exact)
    return unguarded(System(rows, block.term.space, block.basis.knots), block.term).curve.c
