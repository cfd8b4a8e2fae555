"""A model: the response, a feature for each term, and the design that their selections make."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.arrays import Floats
from .._data.predictor import Predictor, Subset
from .._model.losses.loss import SQUARED_ERROR
from .._model.term import Term
from .._noise.response import Response
from .._select.fixed import Given, ShrunkLevels
from .._select.selector import Selection, Selector
from .._solve.covariates import covariates
from .._solve.joint import Block, Joint
from .._solve.surface import Surface
from .._spline.curve import Basis
from .._spline.penalties import Band
from .design import Banded, Design

# The knots of a curve's pilot.
PILOT_KNOTS = 12
# The weak prior of a joint solve: its variance under a link, and otherwise in units of y's.
LINKED_PRIOR, PLAIN_PRIOR = 25.0, 30.0
# A whole curve has a prior this many times as strong, which keeps features that resemble each other from cancelling.
CURVE_PRIOR = 150.0
# Under a link, so many times as strong is that on its steps. A few rows at an end then can't take the mean far out.
LINKED_FIRMNESS = 4.0
# A term that is studied is searched on up to so many distinct x as they are. More are pooled, as the others' are.
MAX_STUDIED_ROWS = 1 << 17


class Feature(NamedTuple):
    """A term on its column, and how its knots are decided. `shrinkage` is as for a `Block`.

    is_studied: the user chose its form. It is never shrunk, and its search fits the other terms too.
    """

    predictor: Predictor
    term: Term
    selector: Selector
    is_factor: bool = False
    pilot_knots: int = PILOT_KNOTS
    shrinkage: float = 0.0
    is_studied: bool = False

    @property
    def stays(self) -> bool:
        return self.is_studied or isinstance(self.selector, Given)

    @property
    def is_along(self) -> bool:
        """Whether its column puts all observations in an order."""
        return not (self.is_factor or isinstance(self.predictor, Subset))

    def pooled(self) -> Feature:
        """With its x pooled, if they are many."""
        is_kept_whole = self.is_factor or (self.is_studied and len(self.predictor.x) <= MAX_STUDIED_ROWS)
        return self if is_kept_whole else self._replace(predictor=self.predictor.pooled())

    def covariates(self, design: Design, j: int, w: Floats) -> Callable[[], Floats] | None:
        """For a `Partial`, where it is term j of the design."""
        is_adjusted = self.is_studied or isinstance(self.selector, ShrunkLevels)
        return partial(covariates, design, j, w) if is_adjusted and isinstance(design, Joint) else None


class Model(NamedTuple):
    """A joint one has an intercept and centred terms. `n` is the number of rows, where the response is a sample."""

    response: Response
    features: list[Feature]
    is_joint: bool = False
    n: int | None = None
    surfaces: Sequence[Surface] = ()

    @property
    def along(self) -> list[Predictor]:
        return [one.predictor for one in self.features if one.is_along]

    def design(
        self, selections: list[Selection], response: Response, eta: Floats, like: Design | None = None
    ) -> Design:
        """response: the model's own, perhaps with its scale, a prior or tamed tails. like: an earlier one."""
        if self.is_joint:
            ridge = _ridge(response, eta)
            uneven = _unevenness(response, eta)
            prior, firmness = (
                uneven * ridge * CURVE_PRIOR / response.w.sum(),
                uneven * LINKED_FIRMNESS**response.has_link,
            )
            blocks = [_block(*pair, prior, firmness, response.y) for pair in zip(self.features, selections)]
            return Joint(blocks, self.surfaces, response.w, ridge, like if isinstance(like, Joint) else None)
        (feature,), (selection,) = self.features, selections
        design = Banded(feature.predictor, response.count, selection.term, selection.positions(feature.predictor))
        if selection.term.has_open_lam and response.loss is not SQUARED_ERROR:
            design.solve(response.working(response.within_reach(eta)))
        return design


def _block(feature: Feature, selection: Selection, prior: float, firmness: float, y: Floats) -> Block:
    basis = selection.term.space.basis(selection.positions(feature.predictor), feature.predictor.ends)
    turns = basis.size // 2, 0
    if "unimodal" in selection.term.constraints.shapes:
        best = selection.candidates[:1]
        c = best[0].solution.curve(basis.sites) if best else _rough(feature, basis, y)
        turns = int(c.argmax()), int(c.argmin())
    shrinkage, firmness = (0.0, 1.0) if feature.stays else (max(feature.shrinkage, prior), firmness)
    return Block(feature.predictor, selection.term, basis, feature.is_factor, shrinkage, turns, firmness)


def _rough(feature: Feature, basis: Basis, y: Floats) -> Floats:
    """y's weighted mean under each B-spline."""
    rows, along = Band(*basis.rows(feature.predictor.x)), feature.predictor
    return rows.sums(along.sums(y - y.mean()), basis.size) / (rows.sums(along.ties, basis.size) + 1.0)


def _unevenness(response: Response, eta: Floats) -> float:
    """Under a link, how many times the dispersion of the rows that weigh most exceeds that of all."""
    if not response.has_link or response.is_binary:
        return 1.0
    working = response.working(eta := response.within_reach(eta))
    weighted = np.average(working.squares(eta) / response.count, weights=working.w)
    return max(float(weighted) / response.mean_deviance(eta), 1.0)


def _ridge(response: Response, eta: Floats) -> float:
    variance = response.mean_deviance(response.within_reach(eta))
    if response.has_link:
        return variance / LINKED_PRIOR
    return min(variance / (float(np.var(response.y)) + 1e-300), 1.0) / PLAIN_PRIOR
