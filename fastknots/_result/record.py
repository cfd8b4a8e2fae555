"""The figures of a result, which are saved."""

from dataclasses import dataclass

from .._data.axis import Axis
from .._spline.curve import Curve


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
