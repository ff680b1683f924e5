"""Every command ends cleanly when its output has no reader, is full, or is closed."""

import contextlib
import os
from pathlib import Path

import pytest

from tests.stress.lifetime.commands import COMMANDS, WRITERS, cases

ALL = [*COMMANDS, "--help", "--version", "run --help"]


@contextlib.contextmanager
def pipe_without_reader():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        yield pipe


def full_device():
    return Path("/dev/full").open("wb")


@pytest.mark.parametrize("name", cases(ALL, quick=["--help"]))
def test_a_reader_that_has_gone_ends_it_quietly(runner, name):
    with pipe_without_reader() as pipe:
        done = runner.run(name, stdout=pipe)
    assert (done.returncode, "Error" in done.errors) == (1, False)
    if name in WRITERS:
        runner.check_nothing_half_written(name, done)
    if name == "eval":
        assert done.files == runner.whole(name)


@pytest.mark.parametrize("name", cases(ALL, quick=["run texts", "--help"]))
def test_a_full_output_is_reported_once(runner, name):
    with full_device() as full:
        done = runner.run(name, stdout=full)
    assert (done.returncode, done.errors.count("No space left on device")) == (1, 1)
    if name in WRITERS:
        runner.check_nothing_half_written(name, done)


@pytest.mark.parametrize("broken", [pipe_without_reader, full_device])
@pytest.mark.parametrize(
    ("line", "status", "results"),
    [
        ("run pitches.tflite gone.wav sound.wav --json", 1, 2),
        pytest.param("run gone.tflite text", 1, 0, marks=pytest.mark.stress),
    ],
)
def test_having_nowhere_to_complain_changes_nothing_else(runner, broken, line, status, results):
    with broken() as errors:
        done = runner.run(line, stderr=errors)
    assert (done.returncode, len(done.output.splitlines())) == (status, results)


@pytest.mark.stress
@pytest.mark.parametrize("closed", [(1, 2), (2, 3), (0, 3)], ids=["output", "errors", "all"])
@pytest.mark.parametrize("name", ALL)
def test_closed_descriptors_are_like_dev_null(runner, name, closed):
    done = runner.run(name, prepare=lambda: os.closerange(*closed))
    assert done.returncode == 0 or name == "doctor"
    assert done.files == runner.whole(name)
