"""Where kernels leave the best set that they have seen of each size."""

from ..._base.arrays import Floats, Ints
from ..compiler import brief
from ..jit.score import copy

# For each size its score, and where its knots start in the store, or 0. One more start tells the first free place.
Shelves = tuple[Floats, Ints, Floats]


@brief
def shelve(shelves: Shelves, knots: Floats, score: float) -> None:
    """Keep the set, if it is the first or the best of its size, and there is room."""
    (scores, starts, store), size = shelves, len(knots)
    if size >= len(scores):
        return
    if starts[size] == 0 and starts[-1] + size <= len(store):
        starts[size] = starts[-1]
        starts[-1] += size
    elif not (starts[size] and score < scores[size]):
        return
    scores[size] = score
    copy(knots, store[starts[size] :])
