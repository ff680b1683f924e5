import numpy as np
import pytest

from tests.audio import tiny
from tests.examples.running import run, wait_until

# The high tone sounds from 1 to 2 s, from 2.5 to 3 s, and from 6 to 7 s.
PARTS = [("low", 1), ("high", 1), ("low", 0.5), ("high", 0.5), ("middle", 3), ("high", 1)]
SOUND = tiny.wav(np.concatenate([tiny.tone(*part) for part in PARTS]))


@pytest.fixture
def model(tmp_path):
    (tmp_path / "pitch.tflite").write_bytes(tiny.classifier())
    return tmp_path / "pitch.tflite"


@pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])
def test_a_sound_is_one_alarm_until_there_has_been_quiet(model, tmp_path, piped):
    (tmp_path / "night.wav").write_bytes(SOUND)
    source = "-" if piped else tmp_path / "night.wav"
    options = ["--sound", "high", "--quiet", 2, "--min-score", 0.9]
    status, lines, _ = run("sound_alarm.py", model, source, *options, stdin=SOUND if piped else b"")
    assert status == 0
    assert [line.split("\t")[:2] for line in lines] == [["1.0 s", "high"], ["6.0 s", "high"]]


def test_the_program_gets_the_label(model, tmp_path):
    bell, rung = tmp_path / "ring bell", tmp_path / "ring bell.txt"
    bell.write_text('#!/bin/sh\necho "$1" > "$0.txt"\n')
    bell.chmod(0o755)
    assert (
        run("sound_alarm.py", model, "-", "--sound", "middle", "--run", bell, stdin=SOUND)[0] == 0
    )
    wait_until(lambda: rung.exists() and rung.read_text() == "middle\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--sound", "hihg"], "'hihg'"), (["--sound", "high", "--run", "./absent"], "not a program")],
)
def test_an_alarm_that_could_never_ring_is_refused(model, options, message):
    status, lines, errors = run("sound_alarm.py", model, "-", *options, stdin=SOUND)
    assert (status, lines) == (1, [])
    assert message in errors


def test_yamnet_hears_speech_and_no_glass(reference):
    model = reference / "models" / "yamnet_audio_classifier_with_metadata.tflite"
    sounds = ["--sound", "Speech", "--sound", "Glass", "--sound", "Smoke detector, smoke alarm"]
    status, lines, _ = run("sound_alarm.py", model, reference / "audio" / "speech.wav", *sounds)
    assert (status, [line.split("\t")[:2] for line in lines]) == (0, [["0.0 s", "Speech"]])
