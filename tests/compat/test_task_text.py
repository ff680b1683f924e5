"""The Task Library's text tasks."""

import numpy as np
import pytest

from edgetask.compat.tflite_support.task import core, text
from edgetask.compat.tflite_support.task import processor as p
from tests import tiny
from tests.compat import models
from tests.text import tiny as tiny_text


def make(name, model, *options):
    options = getattr(text, f"{name}Options")(core.BaseOptions(file_content=model), *options)
    return getattr(text, name).create_from_options(options)


def rows(result):
    (head,) = result.classifications
    return [(c.index, c.category_name, c.display_name, c.score) for c in head.categories]


def test_word_classes_are_unsorted_raw_and_all_of_index_0():
    low, high = map(pytest.approx, tiny_text.word_sum("<START> good", 6))
    result = make("NLClassifier", tiny_text.words(softmax=False)).classify("good")
    assert rows(result) == [(0, "negative", "", low), (0, "positive", "", high)]


def test_labels_from_an_output():
    model = tiny_text.string_model(labels=("against", "for"), flip=True)
    result = make("NLClassifier", model).classify("no")
    assert rows(result) == [(0, "against", "", 1), (0, "for", "", 0)]


def test_accented_words_are_tokenized_as_bert_was_trained():
    low, high = (pytest.approx(each, abs=1e-6) for each in tiny.expected_logits("good cafe"))
    result = make("BertNLClassifier", tiny.bert(ending=None)).classify("Good CAFÉ")
    assert rows(result) == [(0, "negative", "", low), (0, "positive", "", high)]


def test_embeddings_are_float64():
    task = make("TextEmbedder", tiny_text.bert_embedder(), p.EmbeddingOptions(l2_normalize=True))
    value = task.embed("good film").embeddings[0].feature_vector.value
    expected = tiny.expected_logits("good film", classes=4)
    assert value.dtype == np.float64
    np.testing.assert_allclose(value, expected / np.linalg.norm(expected), atol=1e-6)


def test_answers_are_whole_words_at_token_positions():
    task = make("BertQuestionAnswerer", models.answerer())
    # [CLS] where [SEP] in ( new york . ) par ##is ##ian [SEP]
    assert task.answer("in (New   York.) Parisian", "where").answers[:2] == [
        p.QaAnswer(p.Pos(5, 6, 18), "(New York.)"),
        p.QaAnswer(p.Pos(5, 10, 15), "(New York.) Parisian"),
    ]
    assert task.answer("", "where").answers == []


@pytest.mark.parametrize("length", [384, -1])
def test_an_answer_beyond_the_window_is_found(length):
    task = make("BertQuestionAnswerer", models.answerer(length=length))
    best = task.answer("the " * 1000 + "new york", "where").answers[0]
    assert best == p.QaAnswer(p.Pos(1003, 1004, 18), "new york")
