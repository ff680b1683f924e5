"""Runs each Python file that standard input names, in one namespace, and then marks it done."""

import contextlib
import sys
from pathlib import Path

namespace = {"__name__": "__main__"}
for line in sys.stdin:
    script = Path(line.strip())
    with contextlib.suppress(KeyboardInterrupt):
        exec(compile(script.read_text(encoding="utf-8"), script, "exec"), namespace)
    script.with_suffix(".done").touch()
