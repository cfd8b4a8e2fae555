"""The model that is being fitted. Everything below the public functions reads this, and not their keywords."""

from dataclasses import dataclass, replace

from .._spline.curve import Basis
from .._spline.links import IDENTITY, Link
from .._spline.penalties import PENALTIES, Band
from .._spline.space import Space
from .constraints.limits import Limits
from .criteria import GCV, Criterion
from .losses.loss import Loss

NO_LIMITS = Limits()


@dataclass(frozen=True)
class Penalty:
    """`lam` times the squares of `PENALTIES[name]`'s rows. Where `lam` is None, `criterion` chooses it."""

    name: str
    lam: float | None = None
    criterion: Criterion = GCV

    def rows(self, basis: Basis) -> Band:
        return PENALTIES[self.name](basis)


@dataclass(frozen=True)
class Model:
    space: Space
    penalty: Penalty | None = None
    loss: Loss | None = None  # None is least squares.
    limits: Limits = NO_LIMITS

    @property
    def limited(self) -> bool:
        return bool(self.space.period or self.limits.names)

    @property
    def link(self) -> Link:
        return self.loss.link if self.loss else IDENTITY

    def on(self, space: Space) -> "Model":
        return replace(self, space=space)

    @property
    def degree(self) -> int:
        return self.space.degree

    @property
    def plain(self) -> "Model":
        return replace(self, penalty=None)

    def at(self, lam: float | None) -> "Model":
        return replace(self, penalty=replace(self.penalty, lam=lam)) if self.penalty else self

    def tuned_by(self, criterion: Criterion) -> "Model":
        return replace(self, penalty=replace(self.penalty, criterion=criterion)) if self.penalty else self
