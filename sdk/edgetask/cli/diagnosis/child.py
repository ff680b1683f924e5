"""Runs a function of `probes` in a child process, where a crash or a hang does no harm."""

import json
import os
import signal
import subprocess
import sys
from typing import Any, NamedTuple, NoReturn

from edgetask.errors import EdgeTaskError

TIMEOUT_SECONDS = 120

_CHILD = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from edgetask.cli.diagnosis.child import answer; answer(*sys.argv[2:])"
)
_MARK = "\nedgetask probe: "


class Probed(NamedTuple):
    """A value, or an error; `explained` says that the error is one of ours, with its remedy."""

    value: Any = None
    error: str = ""
    explained: bool = False


def probe(name: str, *arguments: str) -> Probed:
    paths = json.dumps(list(map(str, sys.path)))
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD, paths, name, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Probed(error=f"no answer in {TIMEOUT_SECONDS} seconds")
    _, found, report = done.stdout.decode(errors="replace").rpartition(_MARK)
    if found:
        return Probed(*json.loads(report.partition("\n")[0]))
    if done.returncode < 0:
        return Probed(error=f"it crashed ({signal.strsignal(-done.returncode)})")
    last_words = "".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])
    return Probed(error=f"it ended with status {done.returncode}. {last_words}".strip())


def answer(name: str, *arguments: str) -> NoReturn:
    from edgetask.cli.diagnosis import probes

    try:
        outcome = Probed(getattr(probes, name)(*arguments))
    except EdgeTaskError as error:
        outcome = Probed(error=" ".join(str(error).split()), explained=True)
    except Exception as error:
        # NumPy wraps the cause in a page of advice.
        cause = error.__cause__ or error
        outcome = Probed(error=f"{type(cause).__name__}: {' '.join(str(cause).split())[:300]}")
    print(_MARK + json.dumps(outcome), flush=True)
    os._exit(0)
