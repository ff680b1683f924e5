"""Makes a program that would overwrite a mapped file wait until we have finished reading it.

Reading a mapping whose file has been truncated ends the process with SIGBUS, which cannot be
caught. While Linux's read lease is held, opening the file for writing blocks.
"""

import errno
import fcntl
import os
import signal
import time
import weakref
from collections.abc import Callable

# How long a program that has opened the file for writing gets to make its change, or to leave.
_WRITER_SECONDS = 1.0


class Leases:
    """Each holder has a descriptor of its own, since one lease goes with each."""

    def __init__(self, descriptor: int) -> None:
        self._path = f"/proc/self/fd/{descriptor}"
        self._possible = hasattr(fcntl, "F_SETLEASE")
        self._had_one = False
        self._process = os.getpid()
        self._spare: list[int] = []
        self._close_spare = weakref.finalize(self, _close_all, self._spare)
        self._close_spare.atexit = False

    def close(self) -> None:
        # The descriptor's number is about to become that of some other file.
        self._possible = False
        self._close_spare()

    def take(self, check_unchanged: Callable[[], None]) -> int | None:
        """A lease, or None if the file is another user's, is open for writing or is remote."""
        if not self._possible:
            return None
        lease = self._try()
        if lease is None and self._had_one:
            # This is likely the writer that the last lease held up, about to truncate the file.
            deadline = time.monotonic() + _WRITER_SECONDS
            while lease is None and self._possible and time.monotonic() < deadline:
                check_unchanged()
                time.sleep(0.001)
                lease = self._try()
        self._had_one = lease is not None
        return lease

    def give_back(self, lease: int | None) -> bool:
        """Whether it has kept writers out. The system ends one that they have waited long for."""
        if lease is None:
            return False
        try:
            fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError:
            return False
        finally:
            self._spare.append(lease)
        return True

    def _try(self) -> int | None:
        if self._process != os.getpid():
            # A forked child's descriptors would share their leases with the parent's.
            _close_all(self._spare)
            self._process = os.getpid()
        try:
            lease = self._spare.pop()
        except IndexError:
            try:
                lease = os.open(self._path, os.O_RDONLY)
            except OSError:
                self._possible = False
                return None
        try:
            # A waiting writer is announced by a signal: not SIGIO, which kills, but an ignored one.
            fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BaseException as error:
            os.close(lease)
            if not isinstance(error, OSError):
                raise
            self._possible = error.errno == errno.EAGAIN
            return None
        return lease


def _close_all(descriptors: list[int]) -> None:
    while descriptors:
        os.close(descriptors.pop())
