"""python -m tests.stress.fuzz [--seconds 600] [--seed N] [TARGET...]; fails on a find."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.stress.fuzz.targets import TARGETS


def main():
    parser = argparse.ArgumentParser(description="Fuzz edgetask's parsers with atheris.")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument(
        "--seconds", type=int, default=600, help="CPU time for each; 0 replays what --folder holds"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--folder", type=Path, help="for corpora, logs and finds; may be used again"
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target {', '.join(unknown)}; choose from {', '.join(TARGETS)}")
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="edgetask-fuzz-"))).absolute()
    print(f"Corpora, logs and finds are in {folder}", flush=True)
    clean = [_run(name, folder / name, options) for name in options.targets or TARGETS]
    return 0 if all(clean) else 1


def _run(name, folder, options):
    folder.mkdir(parents=True, exist_ok=True)
    result = folder / "result.json"
    result.unlink(missing_ok=True)
    arguments = map(str, (name, folder, options.seconds, options.seed))
    with (folder / "log").open("a") as log:
        status = subprocess.call(
            [sys.executable, "-m", "tests.stress.fuzz.engine", *arguments],
            stdout=log,
            stderr=log,
            env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        )
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    if status or not result.exists():
        print(f"{name}: died with status {status}; see {folder}/log and its input, `current`")
        return False
    counts = json.loads(result.read_text())
    print(
        f"{name}: {counts['cpu_seconds']} CPU seconds, {counts['executions']:,} executions "
        f"({counts['accepted']:,} accepted), {len(counts['finds'])} finds",
        *(f"  {folder}/finds/{find}.txt" for find in counts["finds"]),
        sep="\n",
        flush=True,
    )
    return not counts["finds"]


if __name__ == "__main__":
    sys.exit(main())
