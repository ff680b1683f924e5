import contextlib
import gzip
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgetask import InputError
from edgetask.data.records import (
    Example,
    RecordError,
    encode_example,
    find_shards,
    read_records,
    write_records,
)


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def framed(*records):
    lengths = [struct.pack("<Q", len(data)) for data in records]
    pairs = zip(lengths, records, strict=True)
    return b"".join(n + masked_crc(n) + data + masked_crc(data) for n, data in pairs)


def contents(path):
    return [record.read() for record in read_records(path)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
# The length 0x8B1F is spelt like GZIP's signature.
@pytest.mark.parametrize("records", [[], [b"one", b"", b"three"], [bytes(0x8B1F)]], ids=len)
def test_reads_plain_and_gzip_whatever_the_name(tmp_path, pack, records):
    (tmp_path / "a").write_bytes(pack(framed(*records)))
    assert contents(tmp_path / "a") == records


def test_writes_shards_in_turn(tmp_path):
    paths = write_records(tmp_path / "a@2.gz", [b"0", b"1", b"2"])
    assert [path.name for path in paths] == ["a-00000-of-00002.gz", "a-00001-of-00002.gz"]
    assert [gzip.decompress(p.read_bytes()) for p in paths] == [framed(b"0", b"2"), framed(b"1")]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path,) = write_records(tmp_path / "a", [b"old"])
    with pytest.raises(ZeroDivisionError):
        write_records(path, (bytes(1 // n) for n in (1, 0)))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == framed(b"old")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_damage_is_reported_or_harmless(tmp_path, pack):
    whole, path = pack(framed(b"one", b"two")), tmp_path / "a"
    cuts = [whole[:n] for n in range(1, len(whole)) if whole[:n] != framed(b"one")]
    flips = [whole[:n] + bytes([whole[n] ^ 4]) + whole[n + 1 :] for n in range(len(whole))]
    harmless = 0
    for data in cuts + flips:
        path.write_bytes(data)
        with contextlib.suppress(RecordError):
            assert contents(path) == [b"one", b"two"]
            harmless += 1
    assert harmless <= (0 if pack is bytes else 8)  # GZIP's time stamp and the like.


def test_bad_data_spoil_only_their_record(tmp_path):
    (tmp_path / "a").write_bytes(framed(b"one", b"two", b"three").replace(b"two", b"too"))
    _, second, third = read_records(tmp_path / "a")
    with pytest.raises(RecordError, match=r"a, record 2: .*checksum"):
        second.read()
    assert third.read() == b"three"


def test_other_files_and_huge_lengths(tmp_path):
    huge = struct.pack("<Q", 1 << 60)
    for data, cause in (b"item { id: 1 }", "a TFRecord file"), (huge + masked_crc(huge), "at most"):
        (tmp_path / "a").write_bytes(data)
        with pytest.raises(RecordError, match=cause):
            contents(tmp_path / "a")


def test_finding_shards(tmp_path, monkeypatch):
    home = tmp_path / "set [1]"
    shards = write_records(home / "a@3", [])
    assert find_shards(home / "a@3") == find_shards("a-?????-of-*", beside=home) == shards
    assert find_shards(shards[0]) == shards[:1]
    monkeypatch.chdir(tmp_path)
    assert find_shards("a@3", beside=home) == shards
    nearer = write_records("a@3", [])
    assert find_shards("a@3", beside=home) == nearer
    shards[1].unlink()
    for pattern, cause in ("a@3", "1 of the 3 .*a-00001"), ("b*", "No file"), ("", "a folder"):
        with pytest.raises(FileNotFoundError, match=cause):
            find_shards(home / pattern)


def test_example_wire_format():
    # features { feature { key: "n" value { int64_list { value: [1, 300] } } } }
    wire = bytes.fromhex("0a0e 0a0c 0a016e 1207 1a05 0a03 01ac02")
    assert encode_example({"n": [1, 300]}) == wire
    assert Example(wire).integers("n").tolist() == [1, 300]


def test_example_values():
    features = {"text": ["é", b"\xff\0"], "f": np.float64(0.5), "flags": [True], "none": []}
    example = Example(encode_example(features))
    assert example.blobs("text") == ["é".encode(), b"\xff\0"]
    assert example.strings("text") == ["é", "\\xff\0"]
    assert (example.floats("f").tolist(), example.integers("flags").tolist()) == ([0.5], [1])
    assert example.blobs("none") == example.strings("absent") == []
    assert example.keys() == sorted(features)
    assert example.boxes().shape == (0, 4)
    with pytest.raises(InputError, match="int64_list for f, got float_list"):
        example.integers("f")
    for wrong in None, 2**70, ["a", 1]:
        with pytest.raises(InputError, match="for key"):
            encode_example({"key": wrong})


@given(st.binary(max_size=40))
def test_any_bytes_parse_or_are_refused(data):
    with contextlib.suppress(InputError):
        assert Example(data).boxes().shape == (0, 4)


def test_patterns_that_no_file_could_have(tmp_path):
    with pytest.raises(FileNotFoundError, match="No file matches"):
        find_shards(tmp_path / ("x" * 300))
    with pytest.raises(InputError, match="NUL"):
        find_shards("~a\0")
