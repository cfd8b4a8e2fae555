"""The default's list of candidates. Each function enters some of them in a contest, from the term's path."""

from __future__ import annotations

from math import log

import numpy as np

from .._base.arrays import Floats, Ints, median
from .._data.rows import Rows
from .._kernels.charges import COEFFICIENT, PLACE
from .._model.criteria import Criterion
from .._noise.tails import NORMAL_MEDIAN
from .._noise.variance import pseudo_residuals
from .._search.settings import FEW_KNOTS
from .._solve.system import Solution, System
from .._spline.space import Space
from .constrained import NEARBY, binds, within_constraints
from .contest import BROKEN_LINE, NATURAL, POLYNOMIAL, SEARCHED, STEPS, Contest
from .counts import Counts
from .score import ACCEPTED_PLACE, HOPELESS

# What a polynomial of a lower degree than the term's must gain. Less takes a faint wave for a line.
LOWER_POLYNOMIAL = 2.0
# A smaller set is no candidate if the path has it this far behind, beyond the charge for the best one's ends.
FAR_BEHIND = 30.0
# Straight ends are tried where free ones, and the rows that decide their own fit, are charged this much.
UNSOUND_ENDS = 2.0
# Where they are charged this much, sets with up to that many fewer knots are tried.
NEEDLE_CHARGE, NEEDLE_KNOTS = 10.0, 5
# Lower degrees are tried on this few rows, if a curve with no misfit and no charge would be that far ahead.
FEW_ROWS, ROOM_FOR_A_BREAK = 40, 20.0
# So they are past a squared residual that is this many variances above the largest that chance gives.
JUMP_VARIANCES = 6.0
# So they are where two knots lie within this many rows, if a broken line on them leaves at most that times the RSS.
CLOSE_ROWS, BROKEN_RSS = 4, 1.25
# So they are where one step of y is this many standard deviations of the steps longer than the two beside it together.
JUMP_SDS = 4.0
# With fewer rows than this for each break, a lower degree only joins up the rows of a smooth curve.
ROWS_PER_BREAK = 4
_ALONE = np.array([-1.0, 1.0, -1.0])


def offer_polynomials(contest: Contest, counts: Counts, lowest: int) -> None:
    """From the term's degree down, for as long as they have a chance."""
    term, has_knots = contest.job.term, len(contest.first.knots.searched) > 0
    if not _has_a_chance(contest, counts, 0):
        return
    for degree in range(term.degree if has_knots else term.degree - 1, lowest - 1, -1):
        contest.offer(POLYNOMIAL, np.empty(0), term.on(degree=degree), LOWER_POLYNOMIAL * (degree < term.degree))
        if contest.candidates[-1].score > contest.ranked[0].score + HOPELESS:
            break


def offer_earlier_knots(contest: Contest) -> None:
    """Under a link, the parabolas about a tall feature understate what it is worth, so the path may drop it."""
    earlier = contest.job.start
    if contest.view.has_link and earlier is not None and (more := len(earlier) - len(contest.first.knots.searched)) > 0:
        contest.offer(SEARCHED, earlier, contest.job.term, (PLACE - ACCEPTED_PLACE) * more * contest.inflation)


def offer_other_counts(contest: Contest, counts: Counts) -> None:
    job, term, count = counts.job, counts.job.term, len(contest.first.knots.searched)
    if count > FEW_KNOTS:
        return
    # The last knot may have bought only a hook at an end, and the last few only a needle.
    fewer = range(count - 1, max(count - 1 - (NEEDLE_KNOTS if contest.first.end_charge > NEEDLE_CHARGE else 1), 0), -1)
    for size in fewer:
        for knots in counts.near(size, 0, exchange=False) if _has_a_chance(contest, counts, size) else []:
            contest.offer(SEARCHED, knots, term)
    if binds(job.rows, term, contest.first.solution.curve.basis.knots):
        for near in counts.near(count, NEARBY, exchange=False):  # A flat end needs its knots moved for each count.
            moved = within_constraints(job, near, counts.min_points) if term.constraints.has_flat_end else near
            contest.offer(SEARCHED, moved, term)
        contest.offer(SEARCHED, within_constraints(job, contest.ranked[0].knots.searched, counts.min_points), term)


def _has_a_chance(contest: Contest, counts: Counts, size: int) -> bool:
    """The path knows nothing of constraints, and sees a loss under a link as a parabola."""
    is_unsure = contest.view.has_link or bool(contest.job.term.constraints.names)
    return is_unsure or not counts.behind(size) > contest.first.end_charge + FAR_BEHIND * contest.inflation


def offer_straight_ends(contest: Contest) -> None:
    term, knots = contest.job.term, contest.first.knots.searched
    is_open_cubic = term.degree == 3 and not term.space.period
    if is_open_cubic and 0 < len(knots) <= FEW_KNOTS and contest.first.end_charge > UNSOUND_ENDS:
        contest.offer(NATURAL, knots, term.on(natural=True))


def offer_lower_degrees(contest: Contest, counts: Counts) -> None:
    job = counts.job
    # Steps that the user didn't ask for hold two rows at least. One row alone would be a spike.
    for kind, degree, min_points in (BROKEN_LINE, 1, counts.min_points), (STEPS, 0, max(counts.min_points, 2)):
        if degree < job.term.degree:
            lower = Counts(job._replace(term=job.term.on(degree=degree)), None, min_points, Criterion("auto"))
            if degree:
                lower.start_from_jumps(jumps_in(job.rows))
            found = lower.best(exchange=degree > 0 and len(job.rows.x) <= FEW_ROWS)
            if len(found) == (most := len(job.rows.x) // ROWS_PER_BREAK) + 1:
                found = lower.near(most, 0, exchange=False)[0]
            if 0 < len(found) <= most:
                contest.offer_as_the_cause(kind, found, lower.job.term)


def may_break(rows: Rows, solution: Solution, knots: Floats) -> bool:
    """Whether the searched curve may stand for one with kinks or jumps. Each lower degree takes a search of its own."""
    if len(knots) > FEW_KNOTS or may_miss_a_jump(rows, solution):
        return len(knots) <= FEW_KNOTS
    if len(jumps_in(rows)):
        return True
    cuts = rows.x.searchsorted(knots)
    are_close = (cuts[1:] - cuts[:-1] <= CLOSE_ROWS).any()
    return bool(are_close and System(rows, Space(1), knots).least_rss < BROKEN_RSS * rows.rss(solution.at(rows.x)))


def jumps_in(rows: Rows) -> Ints:
    """The rows from which y steps far out and doesn't come back at once, from the longest step down."""
    steps = rows.y[1:] - rows.y[:-1]
    sizes = np.abs(steps - median(steps)) / np.sqrt(1 / rows.w[1:] + 1 / rows.w[:-1])
    found = (np.convolve(sizes, _ALONE)[1:-1] > JUMP_SDS * median(sizes) / NORMAL_MEDIAN).nonzero()[0]
    return found[(-sizes[found]).argsort()][: FEW_KNOTS // 2]


def may_miss_a_jump(rows: Rows, solution: Solution) -> bool:
    """Among few rows no residual stands out, but neighbours and ties show how much less another curve could leave."""
    if 2 < len(rows.x) <= FEW_ROWS:
        pure_error = rows.scatter / (rows.n - len(rows.x)) if rows.n > len(rows.x) else np.inf
        variance = min((median(np.abs(pseudo_residuals(rows))) / NORMAL_MEDIAN) ** 2, pure_error)
        least = (len(rows.x) - 2) * variance + rows.scatter
        gain = rows.n * log((rows.rss(solution.at(rows.x)) + 1e-290) / (least + 1e-290))
        return gain + COEFFICIENT * solution.edf + PLACE * len(solution.curve.basis.knots) > ROOM_FOR_A_BREAK
    squares = rows.w * np.square(rows.y - solution.at(rows.x))
    return bool(squares.max() > (2 * log(len(rows.x)) + JUMP_VARIANCES) * (squares.sum() + rows.scatter) / rows.n)
