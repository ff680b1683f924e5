import numpy as np
import pytest

from edgetask import InputError
from edgetask.media.sound import read_stream
from tests.audio.reading import samples_of


@pytest.mark.parametrize(
    "array",
    [
        np.uint8([0, 128, 192]),
        np.int8([-128, 0, 64]),
        np.int16([-32768, 0, 16384]),
        np.array([-32768, 0, 16384], ">i2"),
        np.int32([-(2**31), 0, 2**30]),
        np.float16([-1, 0, 0.5]),
        np.float64([-1, 9, 0, 9, 0.5])[::2],
        [-1, 0, 0.5],
    ],
)
def test_full_scale_is_one(array):
    samples = samples_of(array, 8000)
    assert samples.dtype == np.float32
    assert samples.tolist() == [[-1], [0], [0.5]]


def test_overshoot_is_kept():
    assert samples_of([1.5, -2.0], 44100.0).tolist() == [[1.5], [-2]]


@pytest.mark.parametrize("channels", [1, 2, 6, 16])
def test_channels_come_first_or_last(channels):
    frames = np.random.default_rng(0).uniform(-1, 1, (100, channels)).astype(np.float32)
    np.testing.assert_array_equal(samples_of(frames, 8000), frames)
    np.testing.assert_array_equal(samples_of(frames.T, 8000), frames)


def test_the_first_chunk_settles_the_layout():
    def shapes(*chunks):
        return [block.samples.shape for block in read_stream(map(np.zeros, chunks), 8000)]

    assert shapes((1, 2), (0, 2), (50, 2)) == [(1, 2), (50, 2)]
    assert shapes((2, 50), (2, 1), (2, 2)) == [(50, 2), (1, 2), (2, 2)]
    with pytest.raises(InputError, match="first one's 2 channel"):
        shapes((50, 2), (50,))


@pytest.mark.parametrize(
    ("array", "rate", "message"),
    [
        (np.zeros(9), None, "sample_rate=16000"),
        (np.zeros(9), 44.1, "whole number"),
        (np.zeros(9), 16, "from 100"),
        (np.zeros(0), 8000, "at least one sample"),
        (np.float32([0, np.nan]), 8000, "NaN"),
        (np.float32([-np.inf]), 8000, "NaN or infinity"),
        (np.float32([0, -20000]), 8000, "reaches 20000.*32768"),
        ([1, 2, 3], 8000, "int.*full scale is unknown|int64"),
        (np.uint16([1]), 8000, "uint16"),
        (np.complex64([1]), 8000, "complex64"),
        (np.zeros((1, 9, 2)), 8000, r"\(1, 9, 2\)"),
        (np.zeros((100, 128)), 8000, "up to 64 channels"),
        (None, 8000, "got NoneType"),
        ((np.zeros(9), 8000), None, "got tuple"),
        (["a.wav"], None, "got list"),
    ],
)
def test_refusals(array, rate, message):
    with pytest.raises(InputError, match=message):
        samples_of(array, rate)


@pytest.mark.parametrize(("chunk", "message"), [(b"\0\0", "frombuffer"), ("a.wav", "got str")])
def test_chunks_are_arrays(chunk, message):
    with pytest.raises(InputError, match=message):
        list(read_stream([chunk], 8000))


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_raw_buffers_are_not_taken_for_8_bit_samples(kind):
    with pytest.raises(InputError, match="frombuffer"):
        list(read_stream([kind(np.int16([1, 2, 3]).tobytes())], 16000))
