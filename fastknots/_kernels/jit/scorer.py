"""The owner of all that the search kernels reach by address."""

from typing import Any

import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from ..._base.arrays import Floats, writable
from ..locate import locator
from ..search import refine
from . import algebra, crossing, moments, score, steps
from .lanes import LANES

# Machine code lives as long as the process.
_BUILT: dict[Any, Any] = {}


def _once(build: Any, *arguments: Any) -> Any:
    """`functools.cache` would let two threads build at once, and free the loser's code while it is in use."""
    key = build, arguments
    if key not in _BUILT:
        with global_compiler_lock:
            if key not in _BUILT:
                _BUILT[key] = build(*arguments)
    return _BUILT[key]


def _c_functions(*modules: Any) -> tuple[list[Any], list[int]]:
    """Those of some modules, and their addresses."""
    functions = [function for module in modules for function in module.compiled()]
    return functions, [function.address for function in functions]


class Scorer:
    """Scores sets of knots on sorted rows. `problem` holds raw addresses, so it must not outlive this object.

    x has a range of 1, and y, (m, columns), has Σwy² = 1 or is zero. `constants` fills `algebra`'s slots,
    and `straighten` is the weight on f″ at the two ends.
    """

    def __init__(
        self,
        formula: algebra.Formula,
        rows: tuple[Floats, Floats, Floats],
        reach: NDArray[np.int32],
        constants: list[float],
        straighten: float,
    ) -> None:
        x, y, w = rows
        self.code, (step, close, descend) = _once(algebra.machine_code, formula), _once(_c_functions, steps, refine)[1]
        self._table = moments.build_table(x, y, writable(w), formula.degree, formula.width)
        self._constants = np.array(constants).repeat(LANES).reshape(-1, LANES)
        self._ends = algebra.end_messages(formula, len(x), (x[0], x[-1]), straighten)
        among = locator(x)
        arrays = [array.ctypes.data for array in (among.points, among.guide, self._table, reach, self._constants)]
        code = [code.address for code in self.code]
        fields = (*arrays, len(x), *self._table.shape, formula.degree, *code, step, close, descend, *steps.UNCROSSED)
        self._header = np.array([(*fields, among.start, among.rate)], steps.HEADER)
        self.problem = score.Problem(among, reach, formula.degree, self._header.ctypes.data, step, close, descend)

    def __reduce__(self) -> Any:
        raise TypeError("A Scorer holds addresses, so it can't be copied or pickled.")

    def cross(self, fixed: Floats, jumps: bool) -> None:
        """From now on, every set has the `fixed` knots too. With `jumps`, each of its own is one."""
        (step, close), problem, header = _once(_c_functions, crossing)[1], self.problem, self._header
        anywhere, plain = np.arange(problem.reach.shape[1], dtype=np.int32), header.copy()
        plain["reach"], self._crossed = anywhere.ctypes.data, (fixed, anywhere, plain)
        header["plain"], header["plain_step"], header["plain_close"] = plain.ctypes.data, problem.advance, problem.join
        header["fixed"], header["fixed_count"], header["slots"] = (
            fixed.ctypes.data,
            len(fixed),
            self._ends.shape[1] // LANES,
        )
        header["step"], header["close"], header["repeats"] = step, close, problem.degree * jumps + 1
        self.problem = problem._replace(degree=0 if jumps else problem.degree, advance=step, join=close)

    def set_lam(self, lam: float) -> None:
        self._constants[algebra.LAM] = lam

    def tape(self, max_knots: int) -> Floats:
        """Working memory for one task, with room for the knots that an exchange adds and for its offers."""
        return score.new_tape(self._ends, max_knots + 8)

    def scores(self, sets: Floats) -> Floats:
        scores = np.empty(len(sets))
        score.score_rows(self.problem, self.tape(0), writable(sets), scores)
        return scores
