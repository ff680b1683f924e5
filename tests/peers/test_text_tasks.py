"""Word classifiers, question answerers and embedders beside the Task Library and MediaPipe."""

import json

import numpy as np
import pytest

import edgetask
from edgetask_converters import annotate, from_huggingface
from tests.converters.checkpoints import MODEL_TYPES, POSITIONS
from tests.converters.other_heads import write_embedder
from tests.converters.real_models import converted, read_sst2  # noqa: F401
from tests.converters.xquad import SQUAD
from tests.peers.run import run_in
from tests.text import tiny

pytestmark = pytest.mark.peers

ODD_TEXTS = ["", "GREAT Fun", "isn't it a café-au-lait?", "good\u00a0bad\tugly", "so bad " * 200]

CLASSIFY = """
import json, sys
from tflite_support.task.text import NLClassifier
classifier = NLClassifier.create_from_file(sys.argv[1])
results = [classifier.classify(text).classifications[0] for text in json.loads(sys.argv[2])]
print(json.dumps([{c.category_name: c.score for c in result.categories} for result in results]))
"""
_EMBED = """
import json, sys
embedder = load(sys.argv[1])
results = [embedder.embed(text).embeddings[0] for text in json.loads(sys.argv[2])]
print(json.dumps([list(map(float, vector(result))) for result in results]))
"""
EMBEDDERS = {
    "task-library": """
from tflite_support.task.text import TextEmbedder
load, vector = TextEmbedder.create_from_file, lambda result: result.feature_vector.value
""",
    "mediapipe": """
from mediapipe.tasks.python.text import TextEmbedder
load, vector = TextEmbedder.create_from_model_path, lambda result: result.embedding
""",
}
ANSWER = """
import json, sys
from tflite_support.task.text import BertQuestionAnswerer
answerer = BertQuestionAnswerer.create_from_file(sys.argv[1])
print(json.dumps([answerer.answer(sys.argv[2], asked).answers[0].text for asked in sys.argv[3:]]))
"""


def assert_same_scores(path, texts):
    theirs = run_in("task-library", CLASSIFY, path, json.dumps(texts))
    with edgetask.load(path) as classifier:
        for result, expected in zip(classifier.classify_many(texts), theirs, strict=True):
            assert {c.label: c.score for c in result} == pytest.approx(expected, abs=1e-5)


def assert_same_vectors(peer, path, texts, tolerance):
    theirs = run_in(peer, EMBEDDERS[peer] + _EMBED, path, json.dumps(texts))
    with edgetask.load(path) as embedder:
        np.testing.assert_allclose(list(embedder.embed_many(texts)), theirs, rtol=0, atol=tolerance)


def test_a_regex_classifier_gives_the_same_scores(reference):
    path = reference / "models/test_model_nl_classifier_with_regex_tokenizer.tflite"
    assert_same_scores(path, ODD_TEXTS + read_sst2(reference)[0][:200])


def test_an_annotated_classifier_gives_the_same_scores(reference, tmp_path):
    path = annotate(
        reference / "models/movie_review.tflite",
        tmp_path / "out.tflite",
        vocab=reference / "labels/movie_review_vocab.txt",
        labels=reference / "labels/movie_review_labels.txt",
    )
    assert_same_scores(path, ODD_TEXTS + read_sst2(reference)[0][:200])


def test_a_string_classifier_gives_the_same_scores(tmp_path):
    (tmp_path / "m.tflite").write_bytes(tiny.string_model())
    assert_same_scores(tmp_path / "m.tflite", ["no", "sí", "No"])


@pytest.mark.parametrize("peer", EMBEDDERS)
def test_a_regex_embedder_gives_the_same_vectors(reference, peer):
    path = reference / "models/regex_one_embedding_with_metadata.tflite"
    assert_same_vectors(peer, path, ODD_TEXTS[:-1] + read_sst2(reference)[0][:50], 1e-5)


@pytest.mark.parametrize(
    ("precision", "length", "tolerance"),
    [("float32", None, 1e-5), ("float32", POSITIONS, 1e-5), ("int8", None, 0.03)],
)
@pytest.mark.parametrize("model_type", MODEL_TYPES)
@pytest.mark.parametrize("peer", EMBEDDERS)
def test_peers_run_a_converted_embedder(tmp_path, peer, model_type, precision, length, tolerance):
    folder = write_embedder(tmp_path, model_type)
    path = from_huggingface(folder, tmp_path / "out.tflite", precision=precision, length=length)
    assert_same_vectors(peer, path, ["the film", "a cafe, the films, the film", "a"], tolerance)


@pytest.mark.hub
def test_the_task_library_runs_a_converted_answerer_of_384_tokens(converted):  # noqa: F811
    context = "the pump is in the cellar and it was last serviced in march by a local plumber"
    questions = ["where is the pump?", "when was the pump serviced?"]
    path = converted(SQUAD, "int8", 384)
    theirs = run_in("task-library", ANSWER, path, context, *questions)
    with edgetask.load(path) as answerer:
        ours = [answers[0].text for answers in answerer.answer_many(questions, context=context)]
    assert ours == theirs
    assert [text.split()[-1] for text in ours] == ["cellar", "march"]
