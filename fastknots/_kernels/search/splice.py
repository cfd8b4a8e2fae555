"""Crossover of two refined sets. Knots act locally, so each is the better one somewhere."""

import numpy as np

from ..._base.arrays import Floats
from ..compiler import ZERO, greater, kernel
from ..jit.score import FORWARD, HELD, STACK, Problem, advance, copy, join, same, stack

# Along the way, a child may have this many knots more or fewer than its first parent. More gain little.
LEAD = 5
_SIZES = 2 * LEAD + 2
HEAD_ROWS = 2 * _SIZES


@kernel
def splice(problem: Problem, tape: Floats, first: Floats, second: Floats) -> Floats:
    """The best child of the first's size that changes parents at any number of cuts, by Viterbi's recurrence.

    For each parent and size there is a head: the best set that ends on that parent's latest knot. A head is
    extended from whichever parent gives the better score with the new knot's own tail. The tape needs room
    for both sets and for HEAD_ROWS.
    """
    stack(problem, tape, second)
    tails, total = (STACK, STACK + len(first) + 1), len(first) + len(second)
    for j in range(len(second), -1, -1):
        copy(tape[STACK + j], tape[tails[1] + j])
    stack(problem, tape, first)
    heads = STACK + total + 2
    copy(tape[HELD], tape[heads])
    # For each head its size, and its last knot; for each knot and size, the knot before it.
    sizes, last = np.empty(HEAD_ROWS, np.int64), np.empty(HEAD_ROWS, np.int64)
    for head in range(HEAD_ROWS):
        sizes[head], last[head] = -head, -1
    knots, before = np.empty(total), np.empty((total, _SIZES), np.int64)
    a = b = chosen = ZERO
    for i in range(total + 1):
        own = int(a == len(first) or (b < len(second) and second[b] < first[a]))
        tail = tails[1] + b if own else tails[0] + a
        for size in range(a + LEAD, greater(a - LEAD, 0) - 1, -1):
            source, least = -1, np.inf
            for head in (size % _SIZES, _SIZES + size % _SIZES):
                score = join(problem, tape, heads + head, tail)[0] if sizes[head] == size else np.inf
                if score < least:
                    source, least = head, score
            target = own * _SIZES + (size + 1) % _SIZES
            if i == total:
                chosen = source if size == a else chosen
            elif source >= 0:
                knots[i], before[i, (size + 1) % _SIZES] = second[b] if own else first[a], last[source]
                advance(problem, tape, heads + source, heads + target, same(knots[i]), FORWARD)
                sizes[target], last[target] = size + 1, i
        if i < total:
            a, b = a + 1 - own, b + own
    child, at = np.empty(len(first)), last[chosen]
    for j in range(len(child) - 1, -1, -1):
        child[j], at = (knots[at], before[at, (j + 1) % _SIZES]) if chosen >= 0 else (first[j], at)
    return child
