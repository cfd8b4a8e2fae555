"""What holds while a kernel compiles: lighter optimisation, and one line that says why the first call is slow."""

import gc
import sys

import numba
from numba.core import event

from .._base.threads import is_watched

NOTICE = "fastknots is compiling its kernels. That takes about 20 seconds, once."
# Unrolling and vectorising their short loops gains the kernels nothing, and takes a fifth of the time to compile.
LIGHT = {"OPT": type(numba.config.OPT)(2), "LOOP_VECTORIZE": 0}


class Compiling(event.Listener):
    """Numba calls it under its compiler's lock, and only where its cache has nothing to load. Calls nest."""

    def __init__(self) -> None:
        self._depth, self._has_shown = 0, False

    def on_start(self, compiled: event.Event) -> None:
        if _is_ours(compiled):
            self._depth += 1
            if self._depth == 1:
                self._enter()

    def on_end(self, compiled: event.Event) -> None:
        if _is_ours(compiled):
            self._depth -= 1
            if self._depth == 0:
                self._leave()

    def _enter(self) -> None:
        self._users_own, self._collects = {name: getattr(numba.config, name) for name in LIGHT}, gc.isenabled()
        vars(numba.config).update(LIGHT)
        gc.disable()  # The compiler makes millions of objects.
        if not self._has_shown and is_watched():
            print(NOTICE, file=sys.stderr, flush=True)
        self._has_shown = True

    def _leave(self) -> None:
        vars(numba.config).update(self._users_own)
        if self._collects:
            gc.enable()


def _is_ours(compiled: event.Event) -> bool:
    return str(compiled.data["dispatcher"].py_func.__module__).startswith(f"{__package__}.")
