"""The keywords of `fit`, checked one by one and against each other."""

import copy
from dataclasses import dataclass, field, fields, replace
from math import inf
from typing import Any

import numpy as np

from .._base.arrays import Floats
from .._base.checks import MAX_DEGREE, MAX_KNOTS, one_of, real, whole
from .._data.axis import Axis
from .._data.binned import BinnedRows
from .._model.constraints.conditions import Constraints
from .._model.constraints.shapes import OPPOSITES
from .._model.criteria import CRITERIA, Criterion
from .._model.losses.families import FAMILIES
from .._model.losses.loss import SQUARED_ERROR, Loss
from .._model.losses.quantile import Quantile
from .._model.losses.robust import Robust
from .._model.term import Penalty, Term
from .._search.rules import RULES
from .._search.settings import SEARCHES, Search, Settings
from .._select.chosen import Chosen
from .._select.default import Default, Freedom
from .._select.fixed import Counted, Given
from .._select.max_error import MaxError
from .._select.rule import Rule
from .._select.selector import Selector
from .._select.tolerance import MaxRss, rounding
from .._spline.penalties import PENALTIES
from .._spline.space import Space
from .._spline.table import EXTRAPOLATIONS
from .knots import read_knots
from .limits import read_bounds, read_shapes, read_through

# The default `min_points`, and what it gives way to where a count or a tolerance needs that.
MIN_POINTS, RELAXED_POINTS = 2, 1
# The default degree.
CUBIC = 3
LOSSES: dict[str, Loss] = {"squared_error": SQUARED_ERROR, "robust": Robust(), **FAMILIES}

Seed = int | np.random.Generator | None


def entropy(seed: Seed) -> int:
    """One integer from which a fit and, later, its bands draw."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return whole(seed, "seed", 0, inf)


@dataclass(frozen=True)
class Options:
    """See `fit`. `model` and `selector` trust the options that `checked` returns."""

    degree: Any = None
    n_knots: int | range | None = None
    max_rss: float | None = None
    max_error: float | None = None
    knots: Any = None
    method: str = "genetic"
    penalty: str | None = "auto"
    lam: float | None = None
    criterion: str = "auto"
    folds: int = 10
    min_points: Any = None
    correlation: float | None = None
    extrapolate: str = "linear"
    time_unit: str | None = None
    seed: Any = 0
    settings: Settings = field(default_factory=Settings)
    natural: bool | None = None
    loss: str = "squared_error"
    quantile: float | None = None
    shape: Any = None
    bounds: Any = None
    through: Any = None
    period: Any = None
    min_width: Any = None
    fixed_knots: Any = None
    jumps: bool = False
    may_penalise: bool = False  # `checked` sets it, where `penalty` was "auto".

    @classmethod
    def named(cls, function: str, options: dict[str, Any]) -> "Options":
        """Checked, for a function that passes `fit`'s keywords on. Each of its fits starts from the same seed."""
        if unknown := set(options) - ({field.name for field in fields(cls)} - {"may_penalise"}):
            raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")
        return cls(**options | {"seed": copy.deepcopy(options.get("seed", 0))}).checked()

    @property
    def searched(self) -> bool:
        return self.knots is None and self.method in SEARCHES

    @property
    def to_tolerance(self) -> bool:
        return self.max_rss is not None or self.max_error is not None

    @property
    def chooses_count(self) -> bool:
        free = self.n_knots is None and self.searched and not self.to_tolerance
        return free or isinstance(self.n_knots, range)

    @property
    def fewest_knots(self) -> int:
        return self.n_knots[0] if isinstance(self.n_knots, range) else self.n_knots or 0

    @property
    def count_criterion(self) -> Criterion:
        name = "gcv" if self.criterion == "auto" and not self.searched else self.criterion
        return Criterion(name, self.folds, self.correlation)

    def checked(self) -> "Options":
        one_of(self.method, "method", SEARCHES + RULES)
        one_of(self.penalty, "penalty", ("auto", None, *PENALTIES))
        one_of(self.criterion, "criterion", CRITERIA)
        one_of(self.extrapolate, "extrapolate", EXTRAPOLATIONS)
        one_of(self.loss, "loss", tuple(LOSSES))
        if self.quantile is not None and real(self.quantile, "quantile", below=1.0) == 0:
            raise ValueError("quantile must be above 0.")
        if not (self.natural is None or isinstance(self.natural, bool | np.bool_)):
            raise TypeError(f"natural must be True, False or None, not {self.natural!r}.")
        if not isinstance(self.jumps, bool | np.bool_):
            raise TypeError(f"jumps must be True or False, not {self.jumps!r}.")
        if not isinstance(self.settings, Settings):
            raise TypeError(f"settings must be a fastknots.Settings, not {self.settings!r}.")
        amounts: dict[str, Any] = {
            name: real(value, name, below=1.0 if name == "correlation" else inf)
            for name in ("max_rss", "max_error", "lam", "correlation")
            if (value := getattr(self, name)) is not None
        }
        options = replace(
            self,
            degree=None if self.degree is None else whole(self.degree, "degree", 0, MAX_DEGREE),
            n_knots=_counts(self.n_knots),
            penalty=self.penalty if self.penalty != "auto" else "jump" if self.method in RULES else None,
            may_penalise=self.penalty == "auto",
            shape=read_shapes(self.shape),
            bounds=read_bounds(self.bounds),
            folds=whole(self.folds, "folds", 2, 1000),
            min_points=None if self.min_points is None else whole(self.min_points, "min_points", 0, inf),
            seed=entropy(self.seed),
            **amounts,
        )
        options._refuse_contradictions()
        return options

    @property
    def limiting(self) -> list[str]:
        """The keywords that limit the curve, of those that `checked` returns."""
        given = self.shape, self.bounds != (-inf, inf), self.through is not None, self.period is not None
        return [name for name, value in zip(("shape", "bounds", "through", "period"), given) if value]

    @property
    def reflects(self) -> bool:
        """A reflection keeps a curve monotone, but would turn any other shape over, and leave any bounds."""
        return set(self.shape) <= {"increasing", "decreasing"} and self.bounds == (-inf, inf)

    def _refuse_against_limits(self) -> None:
        refused = {
            "extrapolate='polynomial'": self.extrapolate == "polynomial",
            "extrapolate='reflect'": self.extrapolate == "reflect" and not self.reflects,
            "max_rss or max_error": self.to_tolerance,
        }
        if self.period is not None:
            refused |= {
                "a shape that only a constant could repeat": bool(set(self.shape) & {*OPPOSITES[0], *OPPOSITES[1]}),
                "natural": bool(self.natural),
                "min_width": self.min_width is not None,
            }
        if self.limiting and (other := next((name for name, given in refused.items() if given), None)):
            raise ValueError(f"{self.limiting[-1]} can't be combined with {other}. Leave one out.")
        if self.min_width is not None and not self.searched:
            raise ValueError("min_width is for searched knots, so it can't be combined with knots or a rule.")
        if self.degree == 0 and {"convex", "concave"} & set(self.shape):
            raise ValueError("shape can't be convex or concave at degree=0, since steps are neither.")

    def _refuse_contradictions(self) -> None:
        self._refuse_against_limits()
        given = [name for name in ("knots", "n_knots", "max_rss", "max_error") if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each decide the number of knots. Give only one.")
        if self.method != "genetic" and given and given != ["n_knots"]:
            raise ValueError(f"{given[0]} can't be combined with method={self.method!r}. Leave one out.")
        if self.to_tolerance and (self.penalty or self.criterion != "auto"):
            other = "penalty" if self.penalty else "criterion"
            raise ValueError(f"{given[0]} can't be combined with {other}. Leave one out.")
        if self.quantile is not None and self.loss != "squared_error":
            raise ValueError(f"quantile is a loss of its own, so it can't be combined with loss={self.loss!r}.")
        if self.to_tolerance and (self.quantile is not None or self.loss != "squared_error"):
            other = "quantile" if self.quantile is not None else f"loss={self.loss!r}"
            raise ValueError(f"{given[0]} is a tolerance for least squares, so it can't be combined with {other}.")
        if self.jumps and (self.penalty or self.max_error is not None):
            other = f"penalty={self.penalty!r}" if self.penalty else "max_error"
            raise ValueError(f"jumps can't be combined with {other}, which is for curves that join. Leave one out.")
        if self.lam is not None and not self.penalty:
            raise ValueError("lam needs a penalty. Add penalty='jump' or penalty='curvature'.")
        if self.penalty == "curvature" and self.degree is not None and self.degree < 2:
            raise ValueError(f"penalty='curvature' needs degree=2 or more, not {self.degree}. Use 'jump'.")
        if self.criterion == "rss" and (self.chooses_count or (self.penalty and self.lam is None)):
            raise ValueError(
                "criterion='rss' always prefers more knots and a smaller lam. Fix n_knots and lam, or use 'gcv'."
            )

    @property
    def chosen_loss(self) -> Loss:
        return LOSSES[self.loss] if self.quantile is None else Quantile(float(self.quantile))

    def term(self, x: Floats, n: int, axis: Axis) -> Term:
        """x: the distinct ones, in order. Unless the degree was asked for, few rows get a lower one."""
        degree, distinct = self.degree, len(x)
        if degree is None:
            counted = self.knots is not None or self.fixed_knots is not None or isinstance(self.n_knots, int)
            degree = min(CUBIC, distinct - 1, CUBIC if counted else max(1, (n - 1) // 2))
            degree = max(degree, 2) if self.penalty == "curvature" else degree
        if degree >= distinct:
            raise ValueError(
                f"degree={degree} needs at least {degree + 1} distinct x, but there are {distinct}. "
                f"Use degree={distinct - 1} or less."
            )
        tuning = Criterion("gcv" if self.criterion == "auto" else self.criterion, self.folds, self.correlation)
        penalty = Penalty(self.penalty, self.lam, tuning) if self.penalty else None
        link = self.chosen_loss.link
        through = read_through(self.through, axis, self.bounds, link)
        min_width = 0.0 if self.min_width is None else axis.width(self.min_width, "min_width")
        space = Space(degree, bool(self.natural), axis.period, tuple(at for at, _ in through), jumps=bool(self.jumps))
        if self.fixed_knots is not None:
            space = space._replace(fixed=tuple(read_knots(self.fixed_knots, "fixed_knots", x, axis, space).tolist()))
        constraints = Constraints(self.shape, self.bounds, through, min_width, axis.period is not None)
        return Term(space, penalty, constraints.linked(link))

    def selector(self, binned: BinnedRows, term: Term, min_points: int) -> Selector:
        search = Search(self.method, self.settings, min_points)
        if self.max_rss is not None:
            return MaxRss(self.max_rss, search, binned.mean_weight, binned.n * rounding(binned.rows.y) ** 2)
        if self.max_error is not None:
            return MaxError(self.max_error, search, binned.envelope())
        x = binned.distinct() if self.method in RULES and self.method != "uniform" else binned.rows.x
        return self.placer(x, binned.source.axis, term, min_points, by_path=binned.rows.y.ndim > 1)

    def placer(self, x: Floats, axis: Axis, term: Term, min_points: int, by_path: bool) -> Selector:
        """The selector, where no tolerance decides the count. by_path: only the path can weigh a free count."""
        search = Search(self.method, self.settings, min_points)
        if self.knots is not None:
            return Given(read_knots(self.knots, "knots", x, axis, term.space))
        if self.method in RULES:
            return Rule(self.method, self.n_knots, self.count_criterion, x)
        if isinstance(self.n_knots, int):
            return Counted(self.n_knots, search)
        if self.n_knots or self.method != "genetic" or self.criterion != "auto" or self.penalty or by_path:
            return Chosen(self.n_knots, search, self.count_criterion)
        is_open = not (term.space.fixed or term.space.jumps)  # Another degree or a P-spline would change their meaning.
        return Default(
            search, Freedom(is_open and self.degree is None, self.natural is None, is_open and self.may_penalise)
        )


def _counts(n_knots: Any) -> int | range | None:
    if not isinstance(n_knots, range):
        return None if n_knots is None else whole(n_knots, "n_knots", 0, MAX_KNOTS)
    if not n_knots:
        raise ValueError(f"n_knots={n_knots} is empty.")
    for end in (n_knots[0], n_knots[-1]):
        whole(end, "n_knots", 0, MAX_KNOTS)
    return n_knots if n_knots.step > 0 else n_knots[::-1]
