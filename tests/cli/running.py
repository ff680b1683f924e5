import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "edgetask"]


def edgetask(*arguments, stdin=b"", **options):
    """Run the real command; no test of it ever expects a traceback."""
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(
        command, input=stdin, capture_output=True, timeout=300, check=False, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
