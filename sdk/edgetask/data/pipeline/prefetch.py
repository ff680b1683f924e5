"""Threads that work ahead of the reader and keep its order.

No thread ever waits for the reader: each ends once enough is ready, and `take` starts new ones.
So a loop that is left, for whatever reason, leaves none behind.
"""

import atexit
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from edgetask.errors import EdgeTaskError

_Result = TypeVar("_Result")
_Output = TypeVar("_Output")
_In = TypeVar("_In", contravariant=True)
_Out = TypeVar("_Out", covariant=True)


class Collector(Protocol[_In, _Out]):
    """Gets the results in order, one at a time, and now and then has an output."""

    def add(self, result: _In) -> _Out | None: ...

    def finish(self) -> _Out | None: ...


class _End:
    """Stands in line after the last result, or in place of a job that raised."""

    def __init__(self, error: BaseException | None = None) -> None:
        self.error = error


class Prefetcher(Generic[_Result, _Output]):
    """Runs `jobs` on `workers` threads until `ahead` outputs wait. Errors come out in order too."""

    def __init__(
        self,
        jobs: Iterator[Callable[[], _Result]],
        collector: Collector[_Result, _Output],
        *,
        workers: int,
        ahead: int,
    ) -> None:
        self._jobs, self._collector = jobs, collector
        self._workers, self._ahead = workers, ahead
        self._reading = threading.Lock()  # Guards the jobs; taken before `_changed`.
        self._changed = threading.Condition()  # Guards all below.
        self._working: set[threading.Thread] = set()
        self._threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()  # Also those leaving.
        self._started = self._collected = 0
        self._results: dict[int, _Result | _End] = {}
        self._ready: deque[_Output] = deque()
        self._last: _End | None = None
        self._exhausted = self._paused = self._closed = False
        self._process: int | None = None
        _prefetchers.add(self)

    def take(self) -> _Output | None:
        """The next output, or None after the last."""
        if self._process not in (None, os.getpid()):
            raise EdgeTaskError(
                "This input was started in another process. Make one in each, with shard=(i, n)."
            )
        self._process = os.getpid()
        try:
            with self._changed:
                while not (self._ready or self._last or self._closed):
                    self._hire()
                    self._changed.wait()
                if self._closed:
                    raise EdgeTaskError("This input has been closed. Make a new one to read again.")
                if self._ready:
                    output = self._ready.popleft()
                    self._hire()
                    return output
        except KeyboardInterrupt:
            self._paused = True
            raise
        if self._last and self._last.error:
            raise self._last.error
        return None

    def stop(self) -> None:
        """Takes no lock, since the garbage collector may call it on any thread."""
        self._closed = True

    def close(self) -> None:
        """Stop, wait for the jobs in hand, and let go of files and outputs."""
        self.stop()
        if self._process != os.getpid():
            return
        with self._changed:
            threads = list(self._threads)
            self._changed.notify_all()
        for thread in threads:
            thread.join()
        with self._changed:
            self._jobs = iter(())
            self._results.clear()
            self._ready.clear()

    def _wanted(self) -> bool:
        ended = self._closed or self._paused or self._exhausted or self._last
        return not ended and len(self._ready) < self._ahead

    def _hire(self) -> None:
        self._paused = False
        while self._wanted() and len(self._working) < self._workers:
            thread = threading.Thread(target=self._work, name="edgetask-input", daemon=True)
            thread.start()
            self._working.add(thread)
            self._threads.add(thread)

    def _work(self) -> None:
        while True:
            with self._reading:
                with self._changed:
                    # One slow job must not let the others' results pile up.
                    while self._wanted() and len(self._results) > 2 * self._workers:
                        self._changed.wait()
                    if not self._wanted():
                        self._working.discard(threading.current_thread())
                        self._changed.notify_all()
                        return
                    number, self._started = self._started, self._started + 1
                job = self._next_job()
            self._deliver(number, _outcome(job) if callable(job) else job)

    def _next_job(self) -> Callable[[], _Result] | _End:
        job = _outcome(lambda: next(self._jobs, _End()))
        self._exhausted = not callable(job)
        return job

    def _deliver(self, number: int, outcome: _Result | _End) -> None:
        with self._changed:
            crowded, ready = len(self._results) > 2 * self._workers, len(self._ready)
            self._results[number] = outcome
            while self._collected in self._results and not self._last:
                self._collect(self._results.pop(self._collected))
                self._collected += 1
            if self._last:
                self._results.clear()
            if crowded or self._last or len(self._ready) > ready:
                self._changed.notify_all()

    def _collect(self, outcome: _Result | _End) -> None:
        if isinstance(outcome, _End) and outcome.error:
            self._last = outcome
            return
        try:
            if isinstance(outcome, _End):
                self._last, output = outcome, self._collector.finish()
            else:
                output = self._collector.add(outcome)
        except BaseException as error:
            self._last, output = _End(error), None
        if output is not None:
            self._ready.append(output)


def _outcome(job: Callable[[], _Result]) -> _Result | _End:
    try:
        return job()
    except BaseException as error:  # The reader raises it when its turn comes.
        return _End(error)


_prefetchers: "weakref.WeakSet[Prefetcher[Any, Any]]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    # A thread that is still in native code while Python shuts down can crash the process.
    for prefetcher in list(_prefetchers):
        prefetcher.close()
