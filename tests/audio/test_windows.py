import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgetask.media.sound import WindowSpec, cut_windows, read_stream

NOISE = np.random.default_rng(0).uniform(-1, 1, (6000, 2)).astype(np.float32)


def windows(source, rate=1000, hop=50):
    return cut_windows(read_stream(source, rate), WindowSpec(1000, 1, 100, hop))


@pytest.mark.parametrize(
    ("count", "hop", "starts"),
    [
        (100, 50, [0]),
        (101, 50, [0, 1]),
        (200, 50, [0, 50, 100]),
        (230, 50, [0, 50, 100, 130]),
        (230, 100, [0, 100, 130]),
    ],
)
def test_windows_cover_the_clip_without_padding(count, hop, starts):
    found = list(windows(NOISE[:count, 0], hop=hop))
    assert [(w.start, w.end) for w in found] == [(s / 1000, (s + 100) / 1000) for s in starts]
    for start, window in zip(starts, found, strict=True):
        np.testing.assert_array_equal(window.samples, NOISE[start : start + 100, :1])


def test_a_short_clip_is_padded_and_keeps_its_own_end():
    [window] = windows(np.float32([[0.25, 0.75], [-1, 0]]))
    assert (window.start, window.end) == (0, 0.002)
    assert window.samples[:, 0].tolist() == [0.5, -0.5] + [0] * 98


def test_no_chunks_give_no_windows():
    assert list(windows([])) == list(windows([np.zeros(0)], 8000)) == []


@given(
    st.sampled_from([700, 1000, 2205, 3000]),
    st.lists(st.integers(0, 1500), min_size=1, max_size=30),
    st.sampled_from([33, 100]),
)
def test_chunk_sizes_change_no_bit(rate, cuts, hop):
    clip = NOISE[: max(cuts) + 1]
    whole, live = windows(clip, rate, hop), windows(np.split(clip, sorted(cuts)), rate, hop)
    for expected, window in zip(whole, live, strict=True):
        assert window[:2] == expected[:2]
        np.testing.assert_array_equal(window.samples, expected.samples)


@pytest.mark.parametrize(("rate", "needed"), [(1000, [100, 150]), (3000, [492, 642])])
def test_a_window_comes_once_its_samples_and_the_filters_64_are_in(rate, needed):
    fed = []

    def microphone():
        while True:
            fed.append(1)
            yield np.zeros(1)

    assert [len(fed) for _ in itertools.islice(windows(microphone(), rate), 2)] == needed


def test_a_source_may_reuse_its_buffer():
    def microphone():
        buffer = np.empty(10, np.float32)
        for part in NOISE[:100, 0].reshape(10, 10):
            buffer[:] = part
            yield buffer

    [window] = windows(microphone())
    np.testing.assert_array_equal(window.samples, NOISE[:100, :1])
