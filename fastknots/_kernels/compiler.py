"""Numba's compiler options, set once for every kernel."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import signature
from numba.extending import lower_builtin, register_jitable, type_callable

from .cache import cache_folder
from .compiling import Compiling

F = TypeVar("F", bound=Callable[..., Any])
N = TypeVar("N", int, float)

# Only the fast-math flag that keeps inf and NaN intact: they mark rejected candidates.
_COMMON = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}

# Numba compiles a callee again for each distinct literal argument. NumPy scalars are not literals.
int64 = cast(Callable[[Any], int], np.int64)
ZERO, ONE = int64(0), int64(1)

CACHE = cache_folder()
event.register("numba:compile", Compiling())


def _chooser(comparison: Callable[[Any, Any], bool]) -> Callable[[N, N], N]:
    """`min` or `max` of two numbers, as one instruction. Numba compiles its own again for each type and option."""

    def chosen(a: N, b: N) -> N:
        return b if comparison(b, a) else a

    @type_callable(chosen)
    def _(context: Any) -> Any:
        return lambda a, b: signature(*[context.unify_types(*map(numba.types.unliteral, (a, b)))] * 3)

    @lower_builtin(chosen, numba.types.Number, numba.types.Number)
    def _(context: Any, builder: Any, typed: Any, values: Any) -> Any:
        compare = context.get_function(comparison, signature(numba.types.boolean, *typed.args))
        return builder.select(compare(builder, values[::-1]), *values[::-1])

    return chosen


lesser, greater = _chooser(operator.lt), _chooser(operator.gt)


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    if CACHE is None:
        return compiler()(function)
    # Numba has one setting for the folder, which it reads when a function is decorated.
    with global_compiler_lock:
        users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE)
        try:
            return compiler(cache=True)(function)
        finally:
            numba.config.CACHE_DIR = users_own


def kernel(function: F) -> F:
    """Compile a function that Python calls, and cache it on disk."""
    return _cached(partial(numba.njit, **_COMMON), function)


def brief(function: F) -> F:
    """Like `kernel`, for calls that are mostly over in microseconds. Handing Python's lock on would take longer."""
    return _cached(partial(numba.njit, **_COMMON | {"nogil": False}), function)


def c_function(function: Callable[..., None], arguments: list[Any]) -> Any:
    """Compile a function, now, that kernels call by its address."""
    options = {name: _COMMON[name] for name in ("fastmath", "error_model")}
    return _cached(partial(numba.cfunc, numba.types.void(*arguments), _nrt=False, **options), function)


def inner(function: F) -> F:
    """Compile a function that only kernels call. It can't allocate, so it counts no references."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, **_COMMON)(function)


def shared(function: F) -> F:
    """Leave a function of numbers as it is for Python, and compile it as `inner` does for kernels."""
    return register_jitable(_nrt=False, fastmath=_COMMON["fastmath"], error_model="numpy")(function)


def inline(function: F) -> F:
    """Like `inner`, for a few lines that must melt into their caller."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, forceinline=True, **_COMMON)(function)
