"""The keywords of `fit`, checked one by one and against each other."""

from dataclasses import dataclass, replace
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_DEGREE = 10
MAX_KNOTS = 100_000
# The default `min_points`, and what it gives way to where a count or a tolerance needs that.
MIN_POINTS, RELAXED_POINTS = 2, 1
SEARCHES = ("genetic", "golden")
RULES = ("extrema", "quantile", "uniform")
CRITERIA = ("auto", "rss", "gcv", "adj_gcv", "aic", "aicc", "bic", "adj_aic", "cv")
EXTRAPOLATIONS = ("linear", "constant", "nan", "polynomial")

Seed = int | np.random.Generator | None


def whole(value: Any, name: str, low: int, high: float) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if not low <= int(value) <= high:
        limits = f"from {low} to {high:,}" if high < inf else f"at least {low}"
        raise ValueError(f"{name} must be {limits}, not {value}.")
    return int(value)


def real(value: Any, name: str, low: float = 0.0, below: float = inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not low <= float(value) < below:
        upper = f"below {below:g}" if below < inf else "finite"
        raise ValueError(f"{name} must be at least {low:g} and {upper}, not {value}.")
    return float(value)


def one_of(value: Any, name: str, choices: tuple[Any, ...]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def entropy(seed: Seed) -> int:
    """One integer from which a fit and, later, its bands draw."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**63))
    return whole(seed, "seed", 0, inf)


@dataclass(frozen=True)
class Settings:
    """The genetic algorithm's own settings. `restarts=None` runs more of them while they disagree."""

    population: int = 48
    generations: int = 10
    restarts: int | None = None
    crossover: float = 0.7
    mutation: float = 0.9

    def __post_init__(self) -> None:
        whole(self.population, "population", 4, 10_000)
        whole(self.generations, "generations", 0, 10_000)
        if self.restarts is not None:
            whole(self.restarts, "restarts", 1, 100_000)
        for name in ("crossover", "mutation"):
            if real(getattr(self, name), name) > 1:
                raise ValueError(f"{name} is a rate from 0 to 1, not {getattr(self, name)}.")


@dataclass(frozen=True)
class Options:
    """See `fit`. Code below `fit` trusts the options that `checked` returns."""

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
    settings: Settings = Settings()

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
    def count_criterion(self) -> str:
        return "gcv" if self.criterion == "auto" and not self.searched else self.criterion

    def checked(self) -> "Options":
        one_of(self.method, "method", SEARCHES + RULES)
        one_of(self.penalty, "penalty", ("auto", None, "jump", "curvature"))
        one_of(self.criterion, "criterion", CRITERIA)
        one_of(self.extrapolate, "extrapolate", EXTRAPOLATIONS)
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
            folds=whole(self.folds, "folds", 2, 1000),
            min_points=None if self.min_points is None else whole(self.min_points, "min_points", 0, inf),
            seed=entropy(self.seed),
            **amounts,
        )
        options._refuse_contradictions()
        return options

    def _refuse_contradictions(self) -> None:
        given = [name for name in ("knots", "n_knots", "max_rss", "max_error") if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each decide the number of knots. Give only one.")
        if self.method != "genetic" and given and given != ["n_knots"]:
            raise ValueError(f"{given[0]} can't be combined with method={self.method!r}. Leave one out.")
        if self.to_tolerance and (self.penalty or self.criterion != "auto"):
            other = "penalty" if self.penalty else "criterion"
            raise ValueError(f"{given[0]} can't be combined with {other}. Leave one out.")
        if self.lam is not None and not self.penalty:
            raise ValueError("lam needs a penalty. Add penalty='jump' or penalty='curvature'.")
        if self.penalty == "curvature" and self.degree is not None and self.degree < 2:
            raise ValueError(f"penalty='curvature' needs degree=2 or more, not {self.degree}. Use 'jump'.")
        if self.criterion == "rss" and (self.chooses_count or (self.penalty and self.lam is None)):
            raise ValueError(
                "criterion='rss' always prefers more knots and a smaller lam. Fix n_knots and lam, or use 'gcv'."
            )

    def for_data(self, n: int, distinct: int) -> "Options":
        """Settle the degree. Unless it was asked for, few rows get a lower one."""
        if self.degree is None:
            counted = self.knots is not None or isinstance(self.n_knots, int)
            degree = min(3, distinct - 1, 3 if counted else max(1, (n - 1) // 2))
            return replace(self, degree=max(degree, 2) if self.penalty == "curvature" else degree).for_data(n, distinct)
        if self.degree >= distinct:
            raise ValueError(
                f"degree={self.degree} needs at least {self.degree + 1} distinct x, but there are {distinct}. "
                f"Use degree={distinct - 1} or less."
            )
        return self


def _counts(n_knots: Any) -> int | range | None:
    if not isinstance(n_knots, range):
        return None if n_knots is None else whole(n_knots, "n_knots", 0, MAX_KNOTS)
    if not n_knots:
        raise ValueError(f"n_knots={n_knots} is empty.")
    for end in (n_knots[0], n_knots[-1]):
        whole(end, "n_knots", 0, MAX_KNOTS)
    return n_knots if n_knots.step > 0 else n_knots[::-1]
