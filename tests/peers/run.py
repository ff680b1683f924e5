"""Runs a script in a peer's own environment."""

import json
import subprocess

from benchmarks.peers.environments import python_command


def run_in(environment, script, *arguments):
    """Run `script` (source text) and return the JSON value on the last line that it prints."""
    command = [*python_command(environment), "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
