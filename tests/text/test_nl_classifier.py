import json
import pickle

import numpy as np
import pytest

import edgetask
from edgetask import InputError, ModelError, NLClassifier
from edgetask.model import Model
from edgetask.runtime import Session
from tests import tiny as tiny_bert
from tests.text import tiny


def assert_scores(result, tokens, length=6):
    powers = np.exp(tiny.word_sum(tokens, length))
    np.testing.assert_allclose(result.scores, powers / powers.sum(), atol=1e-6)


def test_words_follow_start_and_are_padded():
    classifier = edgetask.load(tiny.words())
    result = classifier.classify("  It isn't... good!")
    assert type(classifier) is NLClassifier
    assert_scores(result, "<START> <UNKNOWN> isn't good")
    assert (result[0].label, result.truncated, result.unknown) == ("positive", False, False)


def test_casing_is_kept_unless_asked():
    assert_scores(NLClassifier(tiny.words()).classify("Good bad"), "<START> <UNKNOWN> bad")
    lowered = NLClassifier(tiny.words(), lowercase=True)
    assert_scores(lowered.classify("Good BAD"), "<START> good bad")


@pytest.mark.parametrize("text", ["", "?!", "sehr gut", "很好", "\ud800", "x " * 5 + "good"])
def test_a_text_without_a_known_word_says_so(text):
    result = NLClassifier(tiny.words()).classify(text)
    assert result.unknown
    assert result[:1].to_dict()["unknown"] is True
    assert "no known word" in repr(result)


def test_a_long_text_is_cut_at_the_end():
    classifier = NLClassifier(tiny.words())
    assert not classifier.classify("bad " * 5).truncated
    result = classifier.classify("bad " * 5 + "good " * 100_000)
    assert result.truncated
    assert_scores(result, "<START> bad bad bad bad bad")
    assert_scores(NLClassifier(tiny.words(), max_length=2).classify("bad good"), "<START> bad")


@pytest.mark.parametrize(
    ("shape", "dtype", "length"),
    [((1, 6), np.int64, 6), ((6,), np.int32, 6), ((1, 6), np.float32, 6), ((1, -1), np.int32, 0)],
)
def test_a_bare_model_runs_with_its_vocabulary(shape, dtype, length):
    model = tiny.word_graph(shape, dtype).to_bytes()
    classifier = edgetask.load(model, vocab=tiny.WORD_VOCAB, labels=["no", "yes"])
    result = classifier.classify("so-so, good")
    assert_scores(result, "<START> <UNKNOWN> <UNKNOWN> good", length)
    assert result[0].label == "yes"


def test_a_vocabulary_without_start_adds_none():
    vocab = tiny.WORD_VOCAB.replace(b"<START> 1\n", b"")
    classifier = NLClassifier(tiny.word_graph((1, -1)).to_bytes(), vocab=vocab)
    assert_scores(classifier.classify("good"), "good", 0)
    assert_scores(classifier.classify(""), "<PAD>", 0)


def test_padding_need_not_be_zero():
    vocab = b"<UNKNOWN> 0\n<PAD> 2\ngood 3"
    classifier = NLClassifier(tiny.word_graph().to_bytes(), vocab=vocab)
    assert_scores(classifier.classify("good x"), "good <PAD>" + " <UNKNOWN>" * 4)
    assert classifier.classify("x").unknown


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("spaces", [1, 5000])
def test_short_and_long_texts_are_split_alike(lowercase, spaces):
    classifier = NLClassifier(tiny.words(" +"), lowercase=lowercase)
    result = classifier.classify(" <START> Good bad" + " " * spaces)
    assert_scores(result, f"<START> <UNKNOWN> {'good' if lowercase else '<UNKNOWN>'} bad")


def test_the_delimiter_comes_from_the_keyword_or_else_the_metadata():
    assert_scores(NLClassifier(tiny.words(" ")).classify("so-so"), "<START> so-so")
    classifier = NLClassifier(tiny.words(), delimiter=r"\s+")
    assert_scores(classifier.classify("so-so"), "<START> so-so")
    described = classifier.describe()
    assert (described["tokenizer"], described["delimiter"]) == ("regex, 7 tokens", r"\s+")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ModelError, "no tokenizer.*vocab="),
        ({"vocab": tiny_bert.VOCAB}, ModelError, 'task="BertNLClassifier"'),
        ({"vocab": b"good\nbad\n"}, ModelError, '"token id" on line 1'),
        ({"vocab": tiny.WORD_VOCAB + b"more 7"}, ModelError, "has 8 tokens"),
        ({"vocab": tiny.WORD_VOCAB, "delimiter": "("}, ModelError, "delimiter pattern"),
        ({"vocab": tiny.WORD_VOCAB, "delimiter": 1}, InputError, "delimiter to be a str"),
        ({"vocab": tiny.WORD_VOCAB, "max_length": 7}, InputError, "from 2 to 6"),
    ],
)
def test_unfit_options_are_explained(options, error, message):
    with pytest.raises(error, match=message):
        NLClassifier(tiny.word_graph().to_bytes(), **options)


def test_each_classifier_names_the_other():
    with pytest.raises(ModelError, match="for BertNLClassifier"):
        NLClassifier(tiny_bert.bert())
    with pytest.raises(ModelError, match="for NLClassifier"):
        edgetask.BertNLClassifier(tiny.words())


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_a_string_model_gets_the_text_as_it_is(shape):
    classifier = edgetask.load(tiny.string_model(("no", "sí", "", "no\0"), shape))
    found = [
        result.scores.tolist() for result in classifier.classify_many(["no", "sí", "", "no\0"])
    ]
    assert found == np.eye(4).tolist()
    assert not classifier.classify("No\ud800").scores.any()
    with pytest.raises(InputError, match="Leave lowercase= out"):
        NLClassifier(tiny.string_model(), lowercase=True)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("labels", [("refusal", "señal"), (7, 3)])
def test_labels_can_come_from_an_output_in_any_order(labels, flip):
    classifier = NLClassifier(tiny.string_model(labels=labels, flip=flip))
    assert classifier.labels == tuple(map(str, labels))
    assert [classifier.classify(text)[0].label for text in ("no", "sí")] == list(map(str, labels))
    renamed = NLClassifier(tiny.string_model(labels=labels, flip=flip), labels=["a", "b"])
    assert renamed.classify("no")[0].label == "a"


def test_tasks_and_results_pickle():
    classifier = NLClassifier(tiny.words(), lowercase=True, top_k=1)
    result = classifier.classify("GOOD")
    assert pickle.loads(pickle.dumps(classifier)).classify("GOOD") == result
    assert pickle.loads(pickle.dumps(result)) == result


def test_bad_input_is_refused():
    classifier = NLClassifier(tiny.words())
    with pytest.raises(InputError, match="Decode it"):
        classifier.classify(b"good")
    with pytest.raises(InputError, match="call classify"):
        classifier.classify_many("good")


def test_scores_match_the_task_library(reference):
    cases = json.loads((reference / "task_library.json").read_text())["cases"]
    cases = [case for case in cases if case["task"] == "NLClassifier"]
    assert cases
    for case in cases:
        with edgetask.load(reference / case["model"]) as classifier:
            found = {each.label: each.score for each in classifier.classify(case["input"])}
        expected = {each["label"]: each["score"] for each in case["expected"]}
        assert found == pytest.approx(expected, abs=1e-5)


def test_movie_review_runs_bare_with_its_vocabulary(reference):
    path, vocab = (
        reference / "models/movie_review.tflite",
        reference / "labels/movie_review_vocab.txt",
    )
    ids = dict(line.split(" ") for line in vocab.read_text(encoding="utf-8").strip().split("\n"))
    row = [ids[word] for word in ["<START>", "what", "a", "waste", "of", "my", "time"]] + [0] * 249
    with Model(path) as model:
        expected = Session(model).run([np.array([row]).astype(np.int32)])[0][0]
    labels = reference / "labels/movie_review_labels.txt"
    with edgetask.load(path, vocab=vocab, labels=labels, lowercase=True) as classifier:
        result = classifier.classify("What a waste of my time.")
        assert classifier.classify("The best movie in years!")[0].label == "Positive"
    assert result[0].label == "Negative"
    np.testing.assert_allclose(result.scores, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, ["positive", "negative"]),
        ({"top_k": 1}, ["positive"]),
        ({"min_score": 0.5}, ["positive"]),
        ({"deny": ["positive"]}, ["negative"]),
    ],
)
def test_filters_choose_the_classes(options, kept):
    result = NLClassifier(tiny.words(), **options).classify("good good")
    assert [category.label for category in result] == kept
    assert_scores(result, "<START> good good")


def test_scores_that_are_not_numbers_are_an_error():
    table = tiny.word_table()
    damaged = tiny.words().replace(table.tobytes(), (table * np.nan).tobytes())
    with pytest.raises(ModelError, match="NaN"):
        NLClassifier(damaged).classify("good")
