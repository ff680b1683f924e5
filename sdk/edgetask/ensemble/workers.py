"""Runs the members side by side, within a number of threads."""

import contextlib
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Value = TypeVar("_Value")


class Workers:
    """The calling thread and up to `most - 1` others, which start on first use in each process."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pools: dict[int, ThreadPoolExecutor] = {}

    def map(self, job: Callable[[int], _Value], jobs: int, at_once: int) -> list[_Value]:
        """`job` of 0, 1 and so on. No job is still running when this returns or raises."""
        at_once = min(at_once, jobs, self._most)
        if at_once <= 1:
            return [job(number) for number in range(jobs)]
        waiting = deque(range(jobs))
        done: dict[int, _Value] = {}

        def work() -> None:
            while waiting:
                try:
                    number = waiting.popleft()
                except IndexError:
                    return
                done[number] = job(number)

        helpers = []
        # A pool takes no work once the main thread has ended, though other threads may go on.
        with contextlib.suppress(RuntimeError):
            for _ in range(at_once - 1):
                helpers.append(self._pool().submit(work))
        try:
            work()
        finally:
            waiting.clear()
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
        for error in filter(None, errors):
            raise error
        return [done[number] for number in range(jobs)]

    def close(self) -> None:
        if pool := self._pools.get(os.getpid()):
            pool.shutdown()

    def _pool(self) -> ThreadPoolExecutor:
        # A forked child inherits the pool, but none of its threads.
        process = os.getpid()
        if process not in self._pools:
            self._pools.setdefault(process, ThreadPoolExecutor(self._most - 1, "edgetask-ensemble"))
        return self._pools[process]
