import pickle
import warnings

import numpy as np
import pytest

import edgetask
from edgetask import InputError, ModelError, TextEmbedder
from tests import tiny as tiny_bert
from tests.text import tiny


def test_a_bert_model_gives_its_vector():
    embedder = edgetask.load(tiny.bert_embedder())
    vector = pickle.loads(pickle.dumps(embedder)).embed("Good films")
    assert (type(embedder), vector.dtype, vector.shape) == (TextEmbedder, np.float32, (4,))
    expected = tiny_bert.expected_logits("good film ##s", classes=4)
    np.testing.assert_allclose(vector, expected, atol=1e-6)


def test_a_regex_model_with_a_long_unlabelled_output_is_an_embedder():
    embedder = edgetask.load(tiny.words(labels=(), width=16, softmax=False))
    first, second = embedder.embed_many(["good", "so bad"])
    np.testing.assert_allclose(first, tiny.word_sum("<START> good", 6, 16), atol=1e-6)
    np.testing.assert_allclose(second, tiny.word_sum("<START> <UNKNOWN> bad", 6, 16), atol=1e-6)


@pytest.mark.parametrize("shape", [{"width": 3}, {"name": "logits"}, {"softmax": True}])
def test_other_unlabelled_outputs_are_scores(shape):
    model = tiny.words(labels=(), **{"width": 16, "softmax": False} | shape)
    assert type(edgetask.load(model)) is edgetask.NLClassifier


def test_the_vocabulary_tells_how_a_bare_row_of_ids_is_filled():
    model = tiny.word_graph(softmax=False, name="embedding").to_bytes()
    vector = edgetask.load(model, vocab=tiny.WORD_VOCAB, delimiter=" ").embed("so-so")
    np.testing.assert_allclose(vector, tiny.word_sum("<START> so-so", 6), atol=1e-6)
    model = tiny_bert.bert_graph(roles=["ids"], ending=None)[0].to_bytes()
    vector = TextEmbedder(model, vocab=tiny_bert.VOCAB).embed("films")
    np.testing.assert_allclose(vector, tiny_bert.expected_logits("film ##s"), atol=1e-6)


def test_a_string_model_gives_its_vector():
    assert TextEmbedder(tiny.string_model()).embed("sí").tolist() == [0, 1]


def test_a_cut_warns_unless_it_was_asked_for():
    with pytest.warns(UserWarning, match="first 512 tokens") as caught:
        cut = TextEmbedder(tiny.bert_embedder()).embed("good " * 600)
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        asked = TextEmbedder(tiny.bert_embedder(), max_length=512).embed("good " * 600)
    assert np.array_equal(cut, asked)


def test_unfit_models_and_input_are_refused():
    with pytest.raises(ModelError, match="for BertQuestionAnswerer"):
        TextEmbedder(tiny.answerer())
    with pytest.raises(InputError, match="Leave delimiter= out"):
        TextEmbedder(tiny.bert_embedder(), delimiter=" ")
    with pytest.raises(InputError, match="_many"):
        TextEmbedder(tiny.bert_embedder()).embed(["good"])


def test_the_task_librarys_regex_model(reference):
    with edgetask.load(reference / "models/regex_one_embedding_with_metadata.tflite") as embedder:
        first = embedder.embed("it's a charming and often affecting journey")
        second = embedder.embed("what a great and fantastic trip")
    # What the Task Library gives.
    assert edgetask.cosine_similarity(first, second) == pytest.approx(0.999937, abs=1e-6)


def test_a_text_without_a_known_word_warns():
    embedder = TextEmbedder(tiny.words(labels=(), width=16, softmax=False))
    with pytest.warns(UserWarning, match="no word that the model knows"):
        embedder.embed("你好 zzz")
    with warnings.catch_warnings(action="error"):
        embedder.embed("zzz good")
