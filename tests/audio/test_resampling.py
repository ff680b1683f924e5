import numpy as np
import pytest

from edgetask import InputError
from tests.audio.reading import resample
from tests.audio.tiny import tone

PAIRS = [
    *((rate, 16000) for rate in (8000, 11025, 22050, 32000, 44100, 48000, 96000, 192000)),
    (16000, 44100),
    (48000, 44100),
    (22254, 16000),
]
INNER = slice(400, -400)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_tones_keep_their_level_and_phase(source, target):
    for share in (0.013, 0.5, 0.9):
        pitch = share * min(source, target) / 2
        result = resample(tone(pitch, 1, source, level=1), source, target)
        assert len(result) == target
        np.testing.assert_allclose(result[INNER], tone(pitch, 1, target, 1)[INNER], atol=1e-4)


@pytest.mark.parametrize("source", [22050, 44100, 48000])
def test_what_the_new_rate_cannot_hold_is_85_db_down(source):
    for pitch in (8010, 8100, 9000, source * 0.49):
        result = resample(tone(pitch, 0.5, source, level=1), source, 16000)
        assert np.abs(result[INNER]).max() < 10 ** (-85 / 20)


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_agrees_with_soxr_to_the_edges(source, target):
    soxr = pytest.importorskip("soxr")
    count = source + 37
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.2, count))
    spectrum[int(0.4 * min(source, target)) :] = 0
    # Faded, since a sudden start holds frequencies at which any two filters differ.
    fade = np.minimum(np.hanning(count) * 20, 1)
    noise = (np.fft.irfft(spectrum, count) * fade).astype(np.float32)
    expected = soxr.resample(noise, source, target, "VHQ")
    np.testing.assert_allclose(resample(noise, source, target), expected, atol=5e-5)


def test_one_sample_stays_one():
    assert len(resample(np.float32([0.5]), 48000, 16000)) == 1


def test_an_enormous_filter_is_refused():
    with pytest.raises(InputError, match="rounded"):
        resample(np.zeros(9), 767_999, 16000)
