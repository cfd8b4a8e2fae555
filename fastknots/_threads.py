"""Threads, the progress bar and Ctrl-C, for the length of one call."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from ._options import whole

T, R = TypeVar("T"), TypeVar("R")

# Seconds of work before a bar appears.
QUIET = 2.0


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    """Runs tasks in order of submission. The tasks never depend on the number of threads, so no result does.

    The pool lives for one call, so a fork inherits no threads.
    """

    def __init__(self, n_jobs: int | None = 1, progress: bool | None = False) -> None:
        self.threads = cores() if n_jobs is None or n_jobs == -1 else whole(n_jobs, "n_jobs", 1, 4096)
        self.progress = progress
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._bar_due = time.monotonic() + (QUIET if progress is None else 0.0)
        self._shown = watched if progress is None else bool(progress)
        self._bar: Any = None
        self._pool: ThreadPoolExecutor | None = None
        self._owner, self._stopped, self._busy = threading.get_ident(), False, False

    def __enter__(self) -> Crew:
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        self._stopped = True
        if self._pool:
            self._pool.shutdown(wait=error is None, cancel_futures=True)
        if self._bar is not None:
            self._bar.close()

    def each(self, items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
        """Iterate, with a bar for the outermost loop. A task that was abandoned ends here."""
        outermost = not self._busy and threading.get_ident() == self._owner
        total = len(items) if isinstance(items, Sequence) else total
        self._busy |= outermost
        try:
            for done, item in enumerate(items):
                if self._stopped:
                    raise CancelledError
                if outermost and self._shown and time.monotonic() >= self._bar_due:
                    self._show(label, done, total)
                yield item
        finally:
            if outermost:
                self._busy = False

    def map(self, task: Callable[[T], R], items: Sequence[T], label: str) -> Iterator[R]:
        """Results in order. Inside a task, further tasks run on that task's thread."""
        alone = self.threads == 1 or len(items) < 2 or threading.get_ident() != self._owner
        if alone:
            return (task(item) for item in self.each(items, label))
        return self.each(self._pooled(task, items), label, len(items))

    def _pooled(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        self._pool = self._pool or ThreadPoolExecutor(self.threads)
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(self._pool.submit(task, item))
            if len(waiting) > 4 * self.threads:  # Bounds the memory of results that aren't read yet.
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _show(self, label: str, done: int, total: int | None) -> None:
        from tqdm import tqdm

        if self._bar is not None and (self._bar.desc != label or done < self._bar.n):
            self._bar = self._bar.close()
        if self._bar is None:
            self._bar = tqdm(desc=label, total=total, initial=done, leave=False)
        self._bar.update(done - self._bar.n)
