"""Runs one contender in its own environment and times it when asked. Standard library only.

A contender is a function that does its set-up and returns the call to be timed.
"""

import importlib
import json
import os
import sys
import time
from pathlib import Path


def memory() -> dict[str, float]:
    """The peak of all resident memory, and what is now resident and backed by no file."""
    # ru_maxrss would include the parent's peak, which survives exec.
    status = Path("/proc/self/status").read_text()
    fields = {"peak_mib": "VmHWM:", "private_mib": "RssAnon:"}
    return {name: int(status.partition(key)[2].split()[0]) / 1024 for name, key in fields.items()}


def main() -> None:
    # Libraries print; keep the channel to the harness clean.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    module, function = sys.argv[1].split(":")
    call = getattr(importlib.import_module(module), function)(**json.loads(sys.argv[2]))
    for line in sys.stdin:
        repeats = int(line)
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
        seconds = (time.perf_counter() - start) / repeats
        plain = result if isinstance(result, str | int | float | list | dict) else None
        answer = {"seconds": seconds, "result": plain, **memory()}
        print(json.dumps(answer, default=str), file=answers)


if __name__ == "__main__":
    main()
