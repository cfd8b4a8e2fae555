"""A small random stream for kernels (SplitMix64). Each task owns one, so threads can't change a result."""

import numpy as np
from numpy.typing import NDArray

from .._base.arrays import Floats
from .compiler import greater, inline, int64, lesser

Stream = NDArray[np.uint64]


def new_stream(rng: np.random.Generator) -> Stream:
    """One word of state, padded so that two threads' streams never share a cache line."""
    return np.full(16, rng.bit_generator.random_raw(), np.uint64)


@inline
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(stream: Stream) -> float:
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return int64(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@inline
def below(stream: Stream, stop: int) -> int:
    return int(uniform(stream) * stop)


@inline
def nudge(stream: Stream) -> float:
    """A number in (-1, 1) whose size is spread over several powers of ten."""
    u = 2 * uniform(stream) - 1
    return u * u * u


@inline
def at_rank(x: Floats, rank: float) -> float:
    """The place that lies `rank` rows along the sorted x, which end with +inf."""
    i = lesser(greater(int(rank), 0), len(x) - 3)
    return x[np.uint64(i)] + lesser(greater(rank - i, 0.0), 1.0) * (x[np.uint64(i + 1)] - x[np.uint64(i)])
