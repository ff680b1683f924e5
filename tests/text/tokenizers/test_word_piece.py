import codecs

import pytest

from edgetask.errors import ModelError
from edgetask.text.tokenizers import TokenizerSettings, WordPieceTokenizer, from_vocabulary
from tests.text.tokenizers.samples import TOKENS, VOCABULARY, word_piece_json


def pieces(text, **settings):
    ids = WordPieceTokenizer(VOCABULARY, TokenizerSettings(**settings)).encode(text)
    return " ".join(TOKENS[index] for index in ids)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Unbelievable films!", "un ##believ ##able film ##s !"),
        ("filmx the", "[UNK] the"),
        ("CAFÉ cafe\u0301", "cafe cafe"),
        ("the\xa0film\u2009the\tfilm\r\n", "the film the film"),
        ("fi\0l\u200bm\x85\v\ufffd\ud800s", "film ##s"),
        ("the电影a", "the 电 影 a"),
        ("[SEP]", "[ sep ]"),
        ("ΑΣΣ İ", "ασ ##σ i"),
        ("a" * 100, "a" + " ##a" * 99),
        ("a" * 101, "[UNK]"),
        ("é" * 3000 + ",the", "[UNK] , the"),
        ("fi" + "\0" * 3000 + "lm", "film"),
        (" \n ", ""),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_follows_berts_rules(text, expected):
    assert pieces(text) == expected


def test_settings_win():
    assert pieces("The café", lowercase=False) == "[UNK] café"
    assert pieces("CAFÉ", strip_accents=False) == "café"
    assert pieces("café", lowercase=False, strip_accents=True) == "cafe"
    assert pieces("电影", split_cjk=False) == "电 ##影"


def test_offsets_point_into_the_callers_text():
    text = " İ Cafe\u0301s,电\0 " + "x" * 5000 + "\0 a"
    _, offsets = WordPieceTokenizer(VOCABULARY).encode_with_offsets(text)
    expected = ["İ", "Cafe", "s", ",", "电", "x" * 5000, "a"]
    assert [text[start:end] for start, end in offsets] == expected


def test_special_tokens():
    usual = WordPieceTokenizer(VOCABULARY)
    assert (usual.pad_id, usual.unknown_id, usual.cls_id, usual.sep_id) == (0, 1, 2, 3)
    named = WordPieceTokenizer(b"<s>\n<oov>\n", TokenizerSettings(unknown_token="<oov>"))
    assert (named.unknown_id, named.cls_id) == (1, None)
    with pytest.raises(ModelError, match="'<cls>' in the vocabulary"):
        WordPieceTokenizer(VOCABULARY, TokenizerSettings(cls_token="<cls>"))


def test_infers_casing():
    assert WordPieceTokenizer(VOCABULARY + b"<S>\n[unusedA]\n").lowercase
    assert not WordPieceTokenizer(VOCABULARY + b"The\n").lowercase
    assert not WordPieceTokenizer("[UNK]\n한\nが\n".encode()).lowercase


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + VOCABULARY,
        VOCABULARY.replace(b"\n", b"\r\n"),
        VOCABULARY.replace(b"\n", b"\r"),
        VOCABULARY.replace(b"\n", b" \t\n"),
        VOCABULARY.decode().encode("utf-16"),
        codecs.BOM_UTF16_BE + VOCABULARY.decode().encode("utf-16-be"),
        VOCABULARY[:-1],
        VOCABULARY + b"\n \n",
        word_piece_json(),
        word_piece_json().decode().encode("utf-16"),
    ],
    ids=range(10),
)
def test_reads_files_as_people_save_them(data):
    tokenizer = from_vocabulary(data)
    assert tokenizer.size == len(TOKENS)
    assert [tokenizer.token_id(token) for token in TOKENS] == list(range(len(TOKENS)))


def test_odd_lines_do_not_shift_ids():
    tokenizer = WordPieceTokenizer("\n[UNK]\n\n\u2028\n##\x85\na\na\nb\n\u2028\n".encode())
    assert tokenizer.encode("a b") == [6, 7]
    assert tokenizer.size == 9


def test_tokenizer_json_brings_its_settings_and_the_caller_overrides_them():
    data = word_piece_json(normalizer={"type": "BertNormalizer", "lowercase": False})
    assert not from_vocabulary(data).lowercase
    assert from_vocabulary(data, TokenizerSettings(lowercase=True)).encode("CAFÉ") == [8]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "vocab.txt, spiece.model or tokenizer.json"),
        (b"negative\npositive\n", "without it, starting with 'negative'"),
        (b"\x1c\0\0\0TFL3\xff", "binary file"),
        ("[UNK]\ncafé\n".encode("cp1252"), "UTF-8 text, got other bytes on line 2"),
        (b'{"model_type": "bert"}', "JSON with the keys"),
        (word_piece_json()[:200], "Expected JSON"),
        (word_piece_json(model={"merges": []}), "BPE"),
        (word_piece_json(model={"unk_id": 0}), "spiece.model instead"),
        (word_piece_json(model={"type": "WordPiece", "vocab": {"a": 10**12}}), "malformed"),
        (word_piece_json(normalizer={"type": "NFKC"}), "NFKC"),
        (word_piece_json(added_tokens=[{"content": "covid"}]), "added tokens 'covid'"),
    ],
    ids=range(11),
)
def test_refuses_other_files(data, message):
    with pytest.raises(ModelError, match=message):
        from_vocabulary(data)
