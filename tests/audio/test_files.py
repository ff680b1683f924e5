import io
import struct
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgetask import EdgeTaskError, InputError
from tests.audio import tiny
from tests.audio.reading import Pipe, samples_of

pytestmark = pytest.mark.filterwarnings("error")

STEREO = np.stack([tiny.tone(440), tiny.tone(1234, level=0.9)], axis=1)
STEPS = np.int16([0, 16384, -32768, 8192] * 2000)
LEVELS = (STEPS / 32768)[:, None]


def chunk(kind, body, size=None):
    return kind + struct.pack("<I", len(body) if size is None else size) + body


def fmt(code=1, channels=1, rate=8000, bits=16, frame=None, more=b""):
    frame = frame or channels * bits // 8
    fields = struct.pack("<HHIIHH", code, channels, rate, rate * frame, frame, bits)
    return chunk(b"fmt ", fields + more)


def riff(*chunks, size=None, kind=b"RIFF"):
    return chunk(kind, b"WAVE" + b"".join(chunks), size)


DATA = chunk(b"data", STEPS.tobytes())


@pytest.fixture
def no_soundfile(monkeypatch):
    monkeypatch.setitem(sys.modules, "soundfile", None)


def encode(samples, rate, kind, subtype=None):
    file = io.BytesIO()
    pytest.importorskip("soundfile").write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_pcm_of_each_width(width, no_soundfile):
    data = tiny.wav(STEREO, width=width)
    np.testing.assert_allclose(samples_of(data), STEREO, atol=max(2.0 ** (-8 * width), 1e-7))
    np.testing.assert_array_equal(samples_of(Pipe(data, step=5)), samples_of(data))


@pytest.mark.parametrize("dtype", ["<f4", "<f8"])
@pytest.mark.parametrize("extensible", [False, True])
def test_floats(dtype, extensible, no_soundfile):
    guid = bytes.fromhex("0300000000001000800000aa00389b71")
    bits = 8 * np.dtype(dtype).itemsize
    more = struct.pack("<HHI", 22, bits, 3) + guid if extensible else b""
    header = fmt(0xFFFE if extensible else 3, 2, bits=bits, more=more)
    data = riff(header, chunk(b"data", STEREO.astype(dtype).tobytes()))
    np.testing.assert_array_equal(samples_of(data), STEREO)


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_reads_what_libsndfile_reads(kind, subtype, monkeypatch):
    data = encode(np.tile(STEREO, (5, 3)), 48000, kind, subtype)
    expected, _ = sys.modules["soundfile"].read(io.BytesIO(data), dtype="float32")
    monkeypatch.setitem(sys.modules, "soundfile", None)
    np.testing.assert_array_equal(samples_of(data), expected)


QUIRKS = {
    "odd chunk": riff(chunk(b"JUNK", b"abc") + b"\0", fmt(), DATA),
    "odd chunk without padding": riff(fmt(), chunk(b"LIST", b"abc"), DATA),
    "long chunk after the samples": riff(fmt(), DATA, chunk(b"id3 ", bytes(9000))),
    "tag after the file": riff(fmt(), DATA) + b"ID3\4" + bytes(9000),
    "18-byte format": riff(fmt(more=b"\0\0"), DATA),
    "wrong outer size": riff(fmt(), DATA, size=4),
    "killed recorder": riff(fmt(), chunk(b"data", STEPS.tobytes(), 0), size=36),
    **{
        f"piped, {size:#x}": riff(fmt(), chunk(b"data", STEPS.tobytes(), size), size=size)
        for size in (0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
    },
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_quirks_read_like_a_clean_file(quirk, no_soundfile):
    np.testing.assert_array_equal(samples_of(QUIRKS[quirk]), LEVELS)
    np.testing.assert_array_equal(samples_of(Pipe(QUIRKS[quirk])), LEVELS)


def test_truncated_file_gives_what_is_there_and_says_so():
    with pytest.warns(UserWarning, match=r"cut short.*1\.00 s.*0\.50 s"):
        samples = samples_of(riff(fmt(), DATA)[:-7999])
    np.testing.assert_array_equal(samples, LEVELS[:4000])


def test_header_that_stops_short_of_the_samples_is_reported():
    with pytest.warns(UserWarning, match="unfinished recording"):
        assert len(samples_of(riff(fmt(), chunk(b"data", STEPS.tobytes(), 800)))) == 400


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (riff(fmt())[:30], "ends before its samples"),
        (riff(DATA), "no format"),
        (riff(chunk(b"fmt ", b"ab"), DATA), "incomplete"),
        (riff(fmt(channels=0), DATA), "no channels"),
        (riff(fmt(rate=0), DATA), "states 0 Hz"),
        (riff(fmt(bits=24, frame=4), DATA), "S24_3LE"),
        (riff(fmt(), chunk(b"data", b""), chunk(b"LIST", bytes(40))), "no samples"),
        (riff(fmt(), chunk(b"JUNK", b"", 1 << 31)), "first 64 MiB"),
        (riff(fmt(3, bits=32), chunk(b"data", np.float32([np.nan]).tobytes())), "NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(data, message):
    with pytest.raises(InputError, match=message):
        samples_of(data)


@given(st.dictionaries(st.integers(0, 43), st.integers(0, 255), max_size=4), st.integers(0, 300))
def test_any_header_gives_samples_or_our_error(changes, length):
    data = bytearray(riff(fmt(), DATA)[:300])
    for position, value in changes.items():
        data[position] = value
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            samples = samples_of(data[:length])
    except EdgeTaskError:
        return
    assert samples.dtype == np.float32
    assert np.isfinite(samples).all()


def test_paths_and_open_files(tmp_path):
    path = tmp_path / "named wrongly.mp3"
    path.write_bytes(riff(fmt(), DATA))
    with path.open("rb") as file:
        for source in (path, str(path), file, file):
            np.testing.assert_array_equal(samples_of(source), LEVELS)
        assert not file.closed
    with path.open() as text, pytest.raises(InputError, match='"rb"'):
        samples_of(text)
    with pytest.raises(FileNotFoundError):
        samples_of(tmp_path / "absent.wav")


def test_a_stated_rate_must_be_the_files():
    assert len(samples_of(riff(fmt(), DATA), 8000)) == 8000
    with pytest.raises(InputError, match="is at 8000 Hz"):
        samples_of(riff(fmt(), DATA), 16000)


@pytest.mark.parametrize(
    ("kind", "subtype"),
    [("FLAC", None), ("AIFF", None), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None),
     ("WAV", "ULAW"), ("WAV", "IMA_ADPCM"), ("WAV", "GSM610")],
)  # fmt: skip
def test_other_formats_in_blocks_equal_one_whole_read(kind, subtype, capfd):
    data = encode(tiny.tone(440, 6, 16000) * tiny.tone(0.7, 6, 16000, 1), 16000, kind, subtype)
    expected, _ = sys.modules["soundfile"].read(io.BytesIO(data), 200_000, dtype="float32")
    for source in (data, Pipe(data)):
        np.testing.assert_allclose(samples_of(source)[:, 0], expected, atol=1e-6)
    assert not capfd.readouterr().err


def test_other_formats_report_damage():
    data = encode(np.tile(STEREO, (10, 1)), 8000, "FLAC")
    with pytest.raises(InputError, match="truncated or damaged"):
        samples_of(data[: len(data) // 2])
    with pytest.raises(InputError, match="none of them"):
        samples_of(b"<html>Not found</html>")


def test_other_formats_name_the_extra(no_soundfile):
    with pytest.raises(ImportError, match=r"not a PCM or float WAV.*\[audio\]"):
        samples_of(b"fLaC" + bytes(100))


NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 44100)


@pytest.mark.parametrize("kind", ["WAV", "MP3", "OGG"])
def test_joined_files_are_not_cut_in_silence(kind):
    with pytest.warns(UserWarning, match="joined"):
        assert len(samples_of(encode(NOISE, 44100, kind) * 2)) == len(NOISE)


def test_an_mp3_whose_length_is_guessed_too_short_warns():
    # The guess goes by the first frame, which noise makes large.
    data = encode(np.concatenate([NOISE, np.zeros(9 * 44100)]), 44100, "MP3")
    without_length = data[data.index(b"\xff\xfb", 100) :]
    with pytest.warns(UserWarning, match="does not state its length"):
        samples_of(without_length)


@pytest.mark.parametrize(
    "tail", [b"TAG" + bytes(125), b"APETAGEX" + b"x" * 9000, bytes(9000)], ids=len
)
def test_tags_and_padding_after_an_mp3_are_not_sound(tail):
    assert len(samples_of(encode(NOISE, 44100, "MP3") + tail)) == len(NOISE)


def test_files_that_give_no_bytes_are_refused(tmp_path):
    with (tmp_path / "new.wav").open("wb") as file, pytest.raises(InputError, match="write-only"):
        samples_of(file)
    with pytest.raises(InputError, match="closed"):
        samples_of(file)
    decoder = pytest.importorskip("soundfile").SoundFile(io.BytesIO(riff(fmt(), DATA)))
    with decoder, pytest.raises(InputError, match="does not read bytes"):
        samples_of(decoder)
