"""One term of a model: a space of splines, its penalty and its constraints. `fit` is a model with one term."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._spline.curve import Basis
from .._spline.penalties import PENALTIES, Band, steps
from .._spline.space import Space
from .constraints.conditions import Constraints
from .criteria import GCV, Criterion

UNCONSTRAINED = Constraints()


@dataclass(frozen=True)
class Penalty:
    """`lam` times the squares of `PENALTIES[name]`'s rows. Where `lam` is None, `criterion` chooses it."""

    name: str
    lam: float | None = None
    criterion: Criterion = GCV

    def rows(self, basis: Basis) -> Band:
        return PENALTIES[self.name](basis)


@dataclass(frozen=True)
class Term:
    """All of it is on the link's scale. `damping` is the lam on coefficients' steps that the guard has added."""

    space: Space
    penalty: Penalty | None = None
    constraints: Constraints = UNCONSTRAINED
    damping: float = 0.0

    @property
    def degree(self) -> int:
        return self.space.degree

    @property
    def has_open_lam(self) -> bool:
        return self.penalty is not None and self.penalty.lam is None

    @property
    def plain(self) -> Term:
        return replace(self, penalty=None, damping=0.0)

    @property
    def reported_penalty(self) -> Penalty | None:
        """The one that gives the same fit again."""
        return self.penalty or (Penalty("steps", self.damping) if self.damping else None)

    def on(self, **space: Any) -> Term:
        return replace(self, space=self.space._replace(**space))

    def at(self, lam: float | None) -> Term:
        return replace(self, penalty=replace(self.penalty, lam=lam)) if self.penalty else self

    def stiffer(self, factor: float) -> Term:
        return self.at(self.penalty.lam * factor) if self.penalty and self.penalty.lam else self

    def tuned_by(self, criterion: Criterion) -> Term:
        return replace(self, penalty=replace(self.penalty, criterion=criterion)) if self.penalty else self

    def penalty_rows(self, basis: Basis) -> list[Band]:
        """Rows whose squares add up to all of the penalty, once `lam` is known."""
        lam = self.penalty.lam if self.penalty else 0.0
        rows = [self.penalty.rows(basis).times(np.sqrt(lam))] if self.penalty and lam else []
        rows += [steps(basis).times(np.sqrt(self.damping))] if self.damping else []
        return [band for band in rows if len(band.first)]
