import json
import wave

import numpy as np
import pytest

import edgetask
from tests.audio import tiny


@pytest.fixture(scope="module")
def case(reference):
    cases = json.loads((reference / "task_library.json").read_text())["cases"]
    [audio] = [case for case in cases if case["task"].startswith("AudioClassifier")]
    return audio


@pytest.fixture(scope="module")
def yamnet(reference, case):
    with edgetask.load(reference / case["model"]) as classifier:
        yield classifier


def test_first_window_matches_the_task_library(reference, case, yamnet):
    result = yamnet.classify(reference / case["input"])
    for found, expected in zip(result[0].categories[:3], case["expected"], strict=True):
        assert (found.index, found.label) == (expected["index"], expected["label"])
        assert found.score == pytest.approx(expected["score"], abs=1e-4)
    assert (result[0].end, result[-1].end) == (0.975, 68360 / 16000)
    assert {window.categories[0].label for window in result} == {"Speech"}


def test_speech_at_44100_hz_in_24_bit_stereo(reference, case, yamnet, tmp_path):
    with wave.open(str(reference / case["input"])) as file:
        speech = np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768
    # Resampled by another method than ours: zeros added to the spectrum.
    count = round(len(speech) * 44100 / 16000)
    fine = np.fft.irfft(np.fft.rfft(speech), count) * count / len(speech)
    path = tmp_path / "stereo.wav"
    path.write_bytes(tiny.wav(np.stack([fine * 1.1, fine * 0.9], axis=1), 44100, width=3))
    result, original = yamnet.classify(path), yamnet.classify(speech, 16000)
    assert [(w.start, w.end) for w in result] == [(w.start, w.end) for w in original]
    assert {window.categories[0].label for window in result} == {"Speech"}
    assert result.overall[0].score == pytest.approx(original.overall[0].score, abs=0.03)
