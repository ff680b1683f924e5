import zipfile

import pytest

from edgetask.errors import ModelError
from edgetask.text.tokenizers import RegexTokenizer, TokenizerSettings

VOCABULARY = b"<PAD> 0\n<START> 1\n<UNKNOWN> 2\nit's 7\ngood 4\ncaf 5\ncafe 6\n"
USUAL = r"[^\w\']+"


def test_looks_up_whole_words_without_lowercasing():
    tokenizer = RegexTokenizer(USUAL, VOCABULARY)
    assert tokenizer.encode("...it's Good, good café") == [7, 2, 4, 5]
    assert (tokenizer.pad_id, tokenizer.cls_id, tokenizer.unknown_id) == (0, 1, 2)
    assert (tokenizer.sep_id, tokenizer.size, tokenizer.lowercase) == (None, 8, False)


def test_settings_win():
    settings = TokenizerSettings(lowercase=True, strip_accents=True)
    assert RegexTokenizer(" ", VOCABULARY, settings).encode("GOOD CAFÉ") == [4, 6]
    assert RegexTokenizer("[^a-z]+", VOCABULARY, settings).encode("GOOD") == [4]


def test_a_special_token_in_the_text_stays_text():
    assert RegexTokenizer(" ", VOCABULARY).encode("<PAD> <START>") == [2, 2]


@pytest.mark.parametrize(
    ("pattern", "text", "words"),
    [
        (r"\s+", "a\vb\xa0c \n d", ["a\vb\xa0c", "d"]),
        (r"[^\S]", "a\vb c", ["a\vb", "c"]),
        (r"(\s|--|[,.])+", "a--b-c, d", ["a", "b-c", "d"]),
        (r"\r?\n|, *", "a\r\nb,  c\nd", ["a", "b", "c", "d"]),
        (r"[[:punct:][:space:]]+", "a]b\\c d", ["a", "b", "c", "d"]),
        (r"[]a-c\x{e9}-]", "x]ybzéw-v", ["x", "y", "z", "w", "v"]),
        (r"\||\x20", "a|b c", ["a", "b", "c"]),
    ],
)
def test_reads_re2_syntax(pattern, text, words):
    _, offsets = RegexTokenizer(pattern, VOCABULARY).encode_with_offsets(text)
    assert [text[start:end] for start, end in offsets] == words


@pytest.mark.parametrize(
    "pattern",
    [
        *["(a+)+b", r"\s*,", "a?" * 30 + "a" * 30, "(a|a)*b", "(a)|(b)", "a{1,9999}b", "a" * 501],
        *["", "a*", "a|", r"\p{L}", r"[\pL]", r"(a)\1", "[a", "[z-a]", "a\\", "(?i)a", "^a"],
    ],
    ids=lambda pattern: pattern[:12],
)
def test_refuses_patterns_that_are_not_known_to_be_safe(pattern):
    with pytest.raises(ModelError, match="delimiter pattern"):
        RegexTokenizer(pattern, VOCABULARY)


def test_reads_a_vocabulary_saved_on_windows():
    data = VOCABULARY.decode().replace(" ", "\t").replace("\n", "\r\n\r\n").encode("utf-16")
    assert RegexTokenizer(USUAL, data).encode("it's good") == [7, 4]


@pytest.mark.parametrize(
    ("data", "message"), [(b"<UNKNOWN> 0\ngood\n", "line 2"), (b"good 1\n", "<UNKNOWN>")]
)
def test_refuses_other_vocabularies(data, message):
    with pytest.raises(ModelError, match=message):
        RegexTokenizer(USUAL, data)


def test_reads_the_vocabulary_of_a_real_model(reference):
    path = next(reference.rglob("test_model_nl_classifier_with_regex_tokenizer.tflite"))
    with zipfile.ZipFile(path) as packed:
        data = packed.read("vocab.txt")
    listed = dict(line.rsplit(" ", 1) for line in data.decode().split("\n") if line)
    expected = [int(listed[word]) for word in ("it's", "a", "great", "movie")]
    assert RegexTokenizer(USUAL, data).encode("it's a great movie!") == expected
