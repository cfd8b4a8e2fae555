"""Threads, the progress bar and Ctrl-C, for the length of one call."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from .checks import whole

T = TypeVar("T")
R = TypeVar("R")

# Seconds of work before a bar appears.
QUIET = 2.0
# Tasks for each thread that may run ahead of the reader, which bounds the memory of their results.
AHEAD = 4
MAX_THREADS = 4096


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_watched() -> bool:
    """Whether this runs in a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _threads(n_jobs: int | None) -> int:
    """As in joblib, -1 is every core, and -2 all but one."""
    count = -1 if n_jobs is None else whole(n_jobs, "n_jobs", -MAX_THREADS, MAX_THREADS)
    if count == 0:
        raise ValueError("n_jobs must be a number of threads, or -1 for every core, not 0.")
    return count if count > 0 else max(cores() + 1 + count, 1)


class ThreadPool:
    """Runs tasks in order of submission. The tasks never depend on the number of threads, so no result does.

    The pool lives for one call, so a fork inherits no threads.
    """

    def __init__(self, n_jobs: int | None = 1, progress: bool | None = False) -> None:
        self.threads = _threads(n_jobs)
        self.progress = progress
        self._bar_due = time.monotonic() + (QUIET if progress is None else 0.0)
        self._shown = is_watched() if progress is None else bool(progress)
        self._bar: Any = None
        self._label, self._done = "", 0  # What the bar shows. A bar that is disabled keeps neither.
        self._executor: ThreadPoolExecutor | None = None
        self._owner, self._stopped = threading.get_ident(), False
        self._busy = self._sharing = False

    def __enter__(self) -> ThreadPool:
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        self._stopped = True
        if self._executor:
            self._executor.shutdown(wait=error is None, cancel_futures=True)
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
        if self.threads == 1 or len(items) < 2 or self._sharing:
            return self.in_turn(task, items, label)
        return self.each(self._shared(task, items), label, len(items))

    def in_turn(self, task: Callable[[T], R], items: Sequence[T], label: str) -> Iterator[R]:
        """For tasks that mostly hold Python's lock, which threads would only pass back and forth."""
        return (task(item) for item in self.each(items, label))

    def _shared(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """The caller works too, on tasks that it takes back from the pool. Waking it would cost more."""
        self._executor = executor = self._executor or ThreadPoolExecutor(self.threads - 1)
        self._sharing = True
        futures: dict[int, Future[R]] = {}
        own: dict[int, R] = {}
        try:
            for i in range(len(items)):
                for j in range(i + len(futures), min(i + AHEAD * self.threads, len(items))):
                    futures[j] = executor.submit(task, items[j])
                for j, future in futures.items():
                    if futures[i].done():
                        break
                    if j not in own and future.cancel():
                        own[j] = task(items[j])
                future = futures.pop(i)
                yield own.pop(i) if i in own else future.result()
        finally:
            self._sharing = False

    def _show(self, label: str, done: int, total: int | None) -> None:
        from tqdm import tqdm

        if self._bar is not None and (self._label != label or done < self._done):
            self._bar = self._bar.close()
        if self._bar is None:
            self._bar = tqdm(desc=label, total=total, initial=done, leave=False)
        else:
            self._bar.update(done - self._done)
        self._label, self._done = label, done
