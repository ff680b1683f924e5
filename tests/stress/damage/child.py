"""Runs a function in a forked process, under caps on memory and time."""

import faulthandler
import json
import os
import resource
import signal
import traceback
from pathlib import Path

EXTRA_MEMORY = 2 << 30
CPU_SECONDS = 20
WALL_SECONDS = 600


def in_child(function):
    """Gives the function's own [outcome, detail], or "signal", "hang" or "foreign" and why."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            _confine()
            with os.fdopen(writing, "w") as pipe:
                json.dump(_outcome(function), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        report = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        out_of_time = -status in (signal.SIGXCPU, signal.SIGALRM)
        return ["hang" if out_of_time else "signal", signal.Signals(-status).name]
    return json.loads(report) if report else ["foreign", f"the process left with status {status}"]


def _confine():
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    memory = pages * resource.getpagesize() + EXTRA_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(WALL_SECONDS)
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _outcome(function):
    try:
        return function()
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return ["foreign", f"{error!r:.200} at {Path(place.filename).name}:{place.lineno}"]
