"""Iteratively reweighted least squares, with step control. It is the one loop for every loss and every model."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .._base.arrays import Floats

MAX_STEPS, MAX_HALVINGS = 300, 30
# A step must win this share of what it promised (Armijo), or it may go to and fro across a kink in the loss.
SUFFICIENT = 0.05


class NotConverged(ValueError):
    """The loss has no least value that could be reached."""


class Step(NamedTuple):
    """Where the weighted least squares at some coefficients leads, and the deviance that it promises to save."""

    target: Floats
    gain: float
    variance: float


# For some coefficients: the penalised deviance, and a function that takes the step from there.
Linearise = Callable[[Floats], tuple[float, Callable[[], Step]]]


def irls(linearise: Linearise, c: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """The best coefficients from a start that is near, and the last step that led to them."""
    objective, step_from_here = linearise(c)
    for _ in range(MAX_STEPS):
        target, gain, variance = step_from_here()
        if gain <= tolerance * variance:
            return target, target - c
        for halvings in range(MAX_HALVINGS):
            share = 0.5**halvings
            lower, step_from_here = linearise(trial := c + share * (target - c) if halvings else target)
            if lower < objective - SUFFICIENT * share * gain:
                break
            if share * gain <= tolerance * variance:  # What is left to gain is lost in the deviance's rounding.
                return c, 0 * c
        else:
            break
        c, objective = trial, lower
    raise NotConverged("The fit did not converge. Give fewer knots, or a penalty.")
