"""Which of many terms are curves, and which are lines."""

from __future__ import annotations

from math import log

from .._select.selector import Selection

# A term clearly bends if its score is this much better than its line's.
CLEAR_BEND = 8.0


def straightened(selections: list[Selection], is_optional: list[bool]) -> list[Selection]:
    """Among many lines some bend by chance. So where few terms clearly bend, each must gain the log odds against it."""
    lines = {
        j: line
        for j, one in enumerate(selections)
        if is_optional[j] and (line := next((other for other in one.candidates if other.is_a_line), None))
    }
    gains = {j: line.score - selections[j].candidates[0].score for j, line in lines.items()}
    bending = sum(gain > CLEAR_BEND for gain in gains.values()) + 0.5
    charge, result = 2 * log((len(lines) + 1 - bending) / bending), list(selections)
    for j in (j for j, gain in gains.items() if 0 < gain < charge):
        line, others = (
            lines[j],
            [one._replace(score=one.score + charge) for one in selections[j].candidates if one is not lines[j]],
        )
        result[j] = selections[j].among([line, *others])
    return result
