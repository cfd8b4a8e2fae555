"""How knots are searched."""

from dataclasses import dataclass, replace

from .._base.checks import real, whole

SEARCHES = ("genetic", "golden")
# Up to this many knots, whole sets are bred and exchanged. Beyond, a random change so rarely helps
# that local moves do better.
FEW_KNOTS = 48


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
class Search:
    """`min_points` is the fewest observations between two knots."""

    method: str
    settings: Settings
    min_points: int

    def with_restarts(self, restarts: int | None) -> "Search":
        """So many restarts, unless the user has set their number."""
        return replace(self, settings=replace(self.settings, restarts=self.settings.restarts or restarts))
