"""The figures of a result, which are saved."""

from dataclasses import dataclass, field
from math import inf

from .._data.axis import Axis
from .._model.losses.families import FAMILIES
from .._spline.curve import Curve
from .._spline.graph import Graph, Turns
from .._spline.links import LINKS

LINK_OF = dict.fromkeys(("squared_error", "robust", "quantile"), "identity")
LINK_OF |= {name: family.link.name for name, family in FAMILIES.items()}


@dataclass(frozen=True)
class Record:
    """RSS and criteria are on the scale of the user's weights."""

    curve: Curve
    axis: Axis
    labels: tuple[str, str]
    method: str  # One of `fit`'s methods, "given", "shared" or "smooth".
    natural: bool
    penalty: str | None
    lam: float | None
    extrapolate: str
    n: int
    n_dropped: int
    rss: float
    edf: float
    added: tuple[float, ...]
    criterion: str | None
    criteria: dict[int, float]
    loss: str = "squared_error"  # Or "quantile", beside `fit`'s own names.
    quantile: float | None = None
    power: float | None = None  # Tweedie's.
    turns: tuple[Turns, Turns] = ((), ())
    shapes: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-inf, inf)
    fixed: tuple[float, ...] = ()  # Those of the knots that were not searched beside the others.
    candidates: dict[str, float] = field(default_factory=dict)  # Each kind's score over the best, which comes first.

    def graph(self, extrapolate: str | None = None) -> Graph:
        kept = {"polynomial": set(), "reflect": {"increasing", "decreasing"}}.get(extrapolate or "")
        if kept is not None and (set(self.shapes) - kept or self.bounds != (-inf, inf)):
            raise ValueError(f"extrapolate={extrapolate!r} would break the fit's shape or bounds.")
        link, periodic = LINKS[LINK_OF[self.loss]], self.axis.period is not None
        return Graph(self.curve, link, extrapolate or self.extrapolate, self.turns, self.bounds, periodic)
