"""The one line that tells a terminal or a notebook why its first call takes so long."""

import sys

from numba.core import event

from .._base.threads import is_watched

NOTICE = "fastknots is compiling its kernels. That takes about 20 seconds, once."


class CompileNotice(event.Listener):
    """Numba calls it only where its cache has nothing to load."""

    has_shown = False

    def on_start(self, compile: event.Event) -> None:
        if not self.has_shown and compile.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.has_shown = True
            if is_watched():
                print(NOTICE, file=sys.stderr, flush=True)

    def on_end(self, compile: event.Event) -> None:
        """Numba asks for this too."""
