"""Runs a model once on a delegate in a child process, where a crash does no harm."""

import json
import os
import signal
import subprocess
import sys
from typing import NamedTuple, NoReturn

import numpy as np

from edgetask.model import Model
from edgetask.runtime.backends import Backend, find_backend
from edgetask.runtime.plugin import Delegate, open_plugin

# Some accelerators compile the model on first use, which is slow on a small board.
TIMEOUT_SECONDS = 300

_CHILD = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from edgetask.runtime.trial import child; child(*json.loads(sys.argv[2]))"
)
_MARK = "\nedgetask trial: "


class Outcome(NamedTuple):
    """`stage` is "done", or where it failed: "create", "run", "crash" or "timeout"."""

    stage: str
    message: str = ""


def try_in_child(backend: Backend, library: str, options: dict[str, str], model: Model) -> Outcome:
    arguments = [json.dumps(list(map(str, sys.path))), json.dumps([backend.name, library, options])]
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _CHILD, *arguments],
            input=b"".join(model.file.chunks()),
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Outcome("timeout", f"gave no answer in {TIMEOUT_SECONDS} seconds")
    _, found, report = done.stdout.decode(errors="replace").rpartition(_MARK)
    if found:
        return Outcome(*json.loads(report.partition("\n")[0]))
    last_words = "".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])
    if done.returncode < 0:
        cause = signal.strsignal(-done.returncode) or f"signal {-done.returncode}"
        return Outcome("crash", f"it crashed ({'; '.join(filter(None, [cause, last_words]))})")
    return Outcome("run", f"the trial ended with status {done.returncode}: {last_words}")


def child(runtime: str, library: str, options: dict[str, str]) -> NoReturn:
    module, stage = find_backend(runtime).module, "create"
    content = sys.stdin.buffer.read()
    try:
        delegate = Delegate(open_plugin(library), options)
        stage = "run"
        interpreter = module.Interpreter(model_content=content, experimental_delegates=[delegate])
        interpreter.allocate_tensors()
        inputs = interpreter.get_input_details()
        if all(np.dtype(detail["dtype"]).kind in "fiub" for detail in inputs):
            for detail in inputs:
                interpreter.set_tensor(detail["index"], np.zeros(detail["shape"], detail["dtype"]))
            interpreter.invoke()
        # Hand the device back in good order, for the parent to open.
        del interpreter, delegate
    except Exception as error:
        _report(Outcome(stage, str(error)))
    _report(Outcome("done"))


def _report(outcome: Outcome) -> NoReturn:
    print(_MARK + json.dumps(outcome), flush=True)
    os._exit(0)
