import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

import edgetask
from edgetask import Cascade, Ensemble
from tests.audio.tiny import RATE, classifier, tone, wav
from tests.ensemble.members import saved

SOUND = np.concatenate([tone("low"), tone("high")])


def listener(overlap=0.5, **shape):
    return edgetask.AudioClassifier(classifier(**shape), overlap=overlap)


def test_equal_windows_are_combined_one_by_one():
    members = [listener(), listener(gain=4)]
    result = Ensemble(members).classify(io.BytesIO(wav(SOUND)))
    alone = [member.classify(wav(SOUND)) for member in members]
    assert [(w.start, w.end) for w in result] == [(w.start, w.end) for w in alone[0]]
    assert_allclose(result.scores, (alone[0].scores + alone[1].scores) / 2, atol=1e-6)
    assert_allclose(result.overall.scores, result.scores.mean(axis=0), atol=1e-6)
    assert result[0].to_dict()["agreement"] == 1


@pytest.mark.parametrize("rate", [RATE, 16000])
def test_the_longest_window_leads(rate):
    if rate != RATE:
        pytest.importorskip("soxr")
    short = listener(length=rate // 8, rate=rate, labels=("high", "middle", "low"))
    ensemble = Ensemble([short, listener(0, length=RATE)])
    result = ensemble.classify(SOUND, RATE)
    heard = [(w.start, w.end, w.categories[0].label, w.categories.agreement) for w in result]
    assert heard == [(0, 1, "low", 1), (1, 2, "high", 1)]
    # Each member's logits are 16 * 0.5 ** 2 for the tone and 0 for the others.
    assert result[0].categories[0].score == pytest.approx(np.e**4 / (np.e**4 + 2), abs=0.005)
    live = ensemble.stream(np.array_split(SOUND, 7), RATE)
    assert_allclose([window.categories.scores for window in live], result.scores, atol=1e-5)


def test_a_short_member_does_not_hear_the_padding():
    ensemble = Ensemble([listener(), listener(length=RATE)])
    (result,) = ensemble.classify_many([tone("low", 0.25)], sample_rate=RATE)
    own = result[0].categories.members[0].result[0]
    assert own.score == pytest.approx(np.e**4 / (np.e**4 + 2), abs=1e-4)


def test_a_cascade_pays_window_by_window(tmp_path):
    paths = [saved(tmp_path / f"{gain}.tflite", classifier(gain=gain)) for gain in (16, 400)]
    Cascade([edgetask.load(path, overlap=0) for path in paths]).save(tmp_path / "ears.json")
    sound = np.concatenate([tone("low", 0.25), tone("high", 0.25, level=0.1)])
    result = edgetask.load(tmp_path / "ears.json").classify(sound, RATE)
    assert [len(window.categories.members) for window in result] == [1, 2]


def test_fit_takes_files_and_arrays():
    wrong = edgetask.AudioClassifier(classifier(), labels=["low", "high", "middle"])
    examples = [(wav(tone("low")), "low"), ((tone("high"), RATE), "high")]
    assert Ensemble([listener(), wrong]).fit(examples).weights == (1, 0.5)
