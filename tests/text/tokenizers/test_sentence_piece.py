import subprocess
import sys

import pytest
from sentencepiece import SentencePieceProcessor

from edgetask.errors import ModelError
from edgetask.text.tokenizers import SentencePieceTokenizer, TokenizerSettings, from_vocabulary
from tests.text.tokenizers.samples import trained_model


def library_ids(model, text):
    return SentencePieceProcessor(model_proto=model).encode(text)


def test_prepares_text_like_albert():
    tokenizer = from_vocabulary(trained_model())
    assert (tokenizer.kind, tokenizer.lowercase) == ("sentencepiece", True)
    assert (tokenizer.pad_id, tokenizer.unknown_id) == (0, 1)
    assert (tokenizer.cls_id, tokenizer.sep_id, tokenizer.token_id("absent")) == (2, 3, None)
    expected = library_ids(trained_model(), 'the cafe is "good"')
    assert tokenizer.encode("The  CAFÉ\x85is\n``good''") == expected


def test_settings_win():
    settings = TokenizerSettings(lowercase=False, fold_quotes=False)
    text = "The café is ``good''"
    tokenizer = SentencePieceTokenizer(trained_model(), settings)
    assert tokenizer.encode(text) == library_ids(trained_model(), text)


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "unigram"},
        {"model_type": "bpe"},
        {"model_type": "bpe", "split_by_whitespace": False},
        {"add_dummy_prefix": False},
        {"remove_extra_whitespaces": False},
    ],
)
def test_other_models_get_the_librarys_ids(options):
    model = trained_model(cased=True, **options)
    text = " The film  is ``good'', a Café in 2010, and so on. "
    assert SentencePieceTokenizer(model).encode(text) == library_ids(model, text)


def test_a_user_defined_special_token_in_the_text_stays_text():
    model = trained_model(cased=True, user_defined_symbols="[CLS],[SEP]")
    assert 3 in library_ids(model, "a [SEP]")
    tokenizer = SentencePieceTokenizer(model)
    assert tokenizer.sep_id == tokenizer.token_id("[SEP]") == 3
    ids = tokenizer.encode("a [SEP]")
    assert 3 not in ids
    assert SentencePieceProcessor(model_proto=model).decode(ids) == "a [SEP]"


def test_a_comma_after_a_number_is_a_piece_of_its_own():
    model = trained_model(control_symbols="[CLS]", user_defined_symbols='"0,"')
    joined = SentencePieceProcessor(model_proto=model).piece_to_id("0,")
    kept = SentencePieceTokenizer(model, TokenizerSettings(split_number_commas=False))
    assert kept.encode("2010,")[-1] == joined
    split = SentencePieceTokenizer(model)
    assert split.encode("2010,")[-1] == split.token_id(",")


def test_offsets_point_into_the_callers_text():
    model = trained_model(control_symbols="[CLS]", user_defined_symbols="cafe,film")
    tokenizer = SentencePieceTokenizer(model)
    text = "  ``CAFÉ''\tﬁlm 电影"
    _, offsets = tokenizer.encode_with_offsets(text)
    covered = [text[start:end] for start, end in offsets if end > start]
    assert covered == ["``", "CAFÉ", "''", "ﬁlm", "电影"]


@pytest.mark.parametrize("length", [0, 40, 1000])
def test_refuses_a_damaged_model(length):
    with pytest.raises(ModelError, match="Expected a SentencePiece model"):
        SentencePieceTokenizer(trained_model()[:length])


def test_the_library_is_not_imported_until_it_is_needed():
    script = "import sys, edgetask.text.tokenizers; sys.exit('sentencepiece' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
