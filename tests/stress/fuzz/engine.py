"""Runs one target under atheris, in this process, until its CPU time is spent."""

import collections
import contextlib
import json
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path
from random import Random

REFERENCE = Path(__file__).resolve().parents[4] / "shared" / "reference"
SLOW_SECONDS = 5
_MAX_INPUT = 16384
_MAX_MEMORY = 4 << 30


class TooSlow(BaseException):
    """Not an Exception, so that the code under test cannot swallow it."""


class Watcher:
    """Tries inputs, and keeps the shortest one for each kind of error and place."""

    def __init__(self, attempt, folder):
        self._attempt, self._folder = attempt, folder
        self._current = os.open(folder / "current", os.O_WRONLY | os.O_CREAT)
        self.finds, self.executions, self.accepted = {}, 0, 0
        self.recent = collections.deque(maxlen=2000)  # Accepted inputs.
        signal.signal(signal.SIGPROF, _interrupt)

    def __call__(self, data):
        # On disk first, in case this one kills the process.
        os.ftruncate(self._current, os.pwrite(self._current, data, 0))
        self.executions += 1
        try:
            try:
                signal.setitimer(signal.ITIMER_PROF, SLOW_SECONDS)
                if self._attempt(data):
                    self.accepted += 1
                    self.recent.append(data)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, TooSlow) as error:
            self._keep(data, error)

    def report(self, seconds):
        counts = {"cpu_seconds": round(seconds), "executions": self.executions}
        counts |= {"accepted": self.accepted, "finds": sorted(self.finds)}
        (self._folder / "result.json").write_text(json.dumps(counts))

    def _keep(self, data, error):
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "/edgetask" in frame.filename] or frames
        name = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].name.strip('<>')}"
        if len(data) < self.finds.get(name, sys.maxsize):
            self.finds[name] = len(data)
            (self._folder / "finds" / name).write_bytes(data)
            story = "".join(traceback.format_exception(error))
            (self._folder / "finds" / f"{name}.txt").write_text(story, errors="backslashreplace")


def _interrupt(*_):
    raise TooSlow


def fuzz(name, folder, seconds, seed):
    """With no `seconds`, only what earlier runs kept in `folder` is tried again."""
    # Native code that never returns is out of the reach of the timer.
    resource.setrlimit(resource.RLIMIT_CPU, (seconds + 300,) * 2)
    resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY,) * 2)
    if seconds:
        import atheris

        # Left on, since much of the package is imported at first use.
        atheris.instrument_imports(include=["edgetask", "edgetask_converters"]).__enter__()
    from tests.stress.fuzz.targets import open_target

    for part in ("corpus", "finds", "scratch"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=folder / "scratch"))
    with open_target(name, scratch, REFERENCE if REFERENCE.is_dir() else None) as (attempt, seeds):
        watcher = Watcher(attempt, folder)
        for number, data in enumerate(seeds):
            (folder / "corpus" / f"seed-{number}").write_bytes(data)
            # Imports are slow under instrumentation, so they are done before the timer is on.
            with contextlib.suppress(Exception):
                attempt(data)
        for old in sorted(folder.glob("finds/*")):
            old.unlink() if old.suffix == ".txt" else old.replace(folder / "corpus" / old.name)
        if seconds:
            _search(watcher, seeds, folder, seconds, seed)
        for path in sorted(folder.glob("corpus/*")):
            watcher(path.read_bytes())
        watcher.report(time.process_time())


def _search(watcher, seeds, folder, seconds, seed):
    import atheris

    from tests.stress.fuzz.mutation import mutate, single_changes

    start = time.process_time()
    planned = (changed for data in seeds for changed in single_changes(data))

    def test(data):
        watcher(data)
        if (spent := time.process_time() - start) >= seconds:
            watcher.report(spent)
            os._exit(0)  # libFuzzer can only stop by the wall clock.

    def mutator(data, max_size, number):
        random = Random(number)

        if random.random() < 0.5 and (changed := next(planned, None)):
            return changed[:max_size]
        # Most of a corpus is refused early, for some fault that a further change only adds to.
        if random.random() < 0.5:
            data = random.choice(random.choice([seeds, watcher.recent or seeds]))

        def mutate_bytes(body):
            return atheris.Mutate(body or b"\0", max_size - 1)

        return mutate(data or b"\0", random.choice(seeds), random, mutate_bytes)[:max_size]

    flags = [
        f"-seed={seed}",
        f"-max_len={_MAX_INPUT}",
        "-timeout=86400",
        "-report_slow_units=86400",
    ]
    flags += ["-rss_limit_mb=0", f"-artifact_prefix={folder}/", str(folder / "corpus")]
    atheris.Setup([sys.argv[0], *flags], test, custom_mutator=mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    fuzz(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
