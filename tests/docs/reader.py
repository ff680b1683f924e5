"""Someone at a terminal and a Python prompt, who keep their state from one example to the next."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.examples.running import wait_until

# A test run in the background inherits a SIGINT that is ignored.
_WITH_CTRL_C = ["env", "--default-signal=INT"]
_PATIENCE = 300
_ADDRESS = re.compile(r"\w://(?!(\S*@)?127\.0\.0\.1:)|\.local\b|/dev/(video|v4l)")


class Reader(contextlib.ExitStack):
    """`shell` and `python` return what was printed. With `until`, Ctrl-C comes once that holds."""

    def __init__(self, folder, notes, variables):
        super().__init__()
        self._variables = {**variables, "PWD": str(folder)}
        self._out, self._err, self._notes = notes / "out", notes / "err", notes
        self._python = None

    def has_printed(self):
        return b"\n" in self._out.read_bytes()

    def shell(self, command, until=None):
        state = self._notes / "variables"
        script = f"trap 'env -0 > {state}' EXIT\ntrap : INT\n{command}"
        self._begin(command)
        process = self._start(["bash", "-euo", "pipefail", "-c", script], subprocess.DEVNULL)
        printed = self._finish(command, process, lambda: False, until)
        status = process.returncode
        assert status in ((0, 1, 128 + signal.SIGINT) if until else (0,)), (
            f"Status {status}: {self._account(command)}"
        )
        self._variables = dict(pair.split("=", 1) for pair in state.read_text().split("\0")[:-1])
        return printed

    def python(self, code, until=None):
        script, done = self._notes / "example.py", self._notes / "example.done"
        script.write_text(code, encoding="utf-8")
        done.unlink(missing_ok=True)
        self._begin(code)
        if self._python is None:
            program = Path(__file__).with_name("interpreter.py")
            self._python = self._start([sys.executable, "-P", program], subprocess.PIPE)
        print(script, file=self._python.stdin, flush=True)
        printed = self._finish(code, self._python, done.exists, until)
        assert done.exists(), self._account(code)
        return printed

    def _begin(self, example):
        assert not _ADDRESS.search(example), f"This address or device needs a stand-in: {example}"
        self._out.write_bytes(b"")
        self._err.write_bytes(b"")

    def _start(self, words, stdin):
        with self._out.open("ab") as out, self._err.open("ab") as err:
            process = subprocess.Popen(
                [*_WITH_CTRL_C, *words],
                cwd=self._variables["PWD"],
                env=self._variables,
                stdin=stdin,
                stdout=out,
                stderr=err,
                text=True,
                start_new_session=True,
            )
        self.enter_context(process)
        self.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        return process

    def _finish(self, example, process, is_done, until):
        def over():
            return is_done() or process.poll() is not None

        if until:
            wait_until(lambda: over() or until(), _PATIENCE)
            assert not over(), f"It ended before Ctrl-C: {self._account(example)}"
            os.killpg(process.pid, signal.SIGINT)
        wait_until(over, _PATIENCE)
        assert not re.search("Warning|Error", self._err.read_text()), self._account(example)
        return self._out.read_text(encoding="utf-8")

    def _account(self, example):
        return f"{example}\n{self._out.read_text()[-2000:]}\n{self._err.read_text()}"
