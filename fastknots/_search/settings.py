"""How knots are searched."""

from dataclasses import dataclass, replace

from .._base.checks import real, whole

SEARCHES = ("genetic", "golden")
# Up to this many knots, whole sets are bred and exchanged. Beyond, a random change so rarely helps
# that local moves do better.
FEW_KNOTS = 48


@dataclass(frozen=True)
class Settings:
    """The settings of the genetic algorithm that searches the knots.

    Parameters
    ----------
    population : int
        The sets of knots in a generation.
    generations : int
        The generations of each restart. With 0, sets are only refined by local moves.
    restarts : int, optional
        Independent searches, of which the best is taken. By default more are run for as long as they disagree.
    crossover, mutation : float
        The chances that a child has two parents, and that one of its knots is drawn again.

    Examples
    --------
    >>> import fastknots as fk
    >>> thorough = fk.Settings(population=100, restarts=20)
    >>> fk.fit(range(9), [4, 3, 2, 1, 0, 1, 2, 3, 4], degree=1, n_knots=1, settings=thorough).knots.round(3)
    array([4.])
    """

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
