"""Converted files against transformers, and inside the Task Library and MediaPipe."""

import json

import numpy as np
import pytest

from edgetask import BertNLClassifier
from edgetask_converters import from_huggingface
from tests.converters.checkpoints import MODEL_TYPES, POSITIONS, write_checkpoint
from tests.converters.forward import converted_scores, token_samples
from tests.converters.real_models import SST2, converted, read_expected, read_sst2  # noqa: F401
from tests.peers.run import run_in

pytestmark = pytest.mark.peers

SAMPLES = token_samples()
VARIANTS = {
    **{model_type: (model_type, {}) for model_type in MODEL_TYPES},
    "grouped": ("albert", {"num_hidden_layers": 5, "num_hidden_groups": 2, "inner_group_num": 2}),
    "swish": ("bert", {"hidden_act": "swish", "layer_norm_eps": 0.01}),
    "gelu_fast": ("bert", {"hidden_act": "gelu_fast"}),
}

# Each checkpoint is saved again, so that we convert what transformers itself writes.
TRANSFORMERS = """
import json, sys, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
samples, answers = json.loads(sys.argv[1]), []
for folder in sys.argv[2:]:
    model, report = AutoModelForSequenceClassification.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values()), report
    model.save_pretrained(folder + "/saved", max_shard_size="100KB")
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder + "/saved")
    answers.append([])
    for ids, segments in samples:
        inputs = {"input_ids": torch.tensor([ids])}
        if model.config.model_type != "distilbert":
            inputs["token_type_ids"] = torch.tensor([segments])
        answers[-1].append(model(**inputs).logits.softmax(-1)[0].tolist())
print(json.dumps(answers))
"""

_ANSWER = """
import json, sys
classifier = load(sys.argv[1])
results = [classifier.classify(text).classifications[0] for text in json.loads(sys.argv[2])]
print(json.dumps([{c.category_name: c.score for c in result.categories} for result in results]))
"""
PEERS = {
    "task-library": """
from tflite_support.task.text import BertNLClassifier
load = BertNLClassifier.create_from_file
""",
    "mediapipe": """
from mediapipe.tasks.python.text import TextClassifier
load = TextClassifier.create_from_model_path
""",
}


@pytest.fixture(scope="module")
def from_transformers(tmp_path_factory):
    root = tmp_path_factory.mktemp("checkpoints")
    folders = [
        write_checkpoint(root / name, model_type, **changes)
        for name, (model_type, changes) in VARIANTS.items()
    ]
    answers = run_in("transformers", TRANSFORMERS, json.dumps(SAMPLES), *folders)
    return {f.name: (f / "saved", scores) for f, scores in zip(folders, answers, strict=True)}


def peer_scores(peer, path, texts, labels):
    answers = run_in(peer, PEERS[peer] + _ANSWER, path, json.dumps(texts))
    return np.array([[answer[label] for label in labels] for answer in answers])


@pytest.mark.parametrize("length", [None, POSITIONS])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("int8", 0.03)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_scores_match_transformers(
    from_transformers, tmp_path, variant, precision, tolerance, length
):
    folder, expected = from_transformers[variant]
    path = from_huggingface(folder, tmp_path / "out.tflite", precision=precision, length=length)
    scores = converted_scores(path, SAMPLES, length or 0)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("length", [None, POSITIONS])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("int8", 0.03)])
@pytest.mark.parametrize("model_type", MODEL_TYPES)
@pytest.mark.parametrize("peer", PEERS)
def test_peers_run_each_architecture(tmp_path, peer, model_type, precision, tolerance, length):
    folder = write_checkpoint(tmp_path, model_type)
    path = from_huggingface(folder, tmp_path / "out.tflite", precision=precision, length=length)
    texts = ["the film", "a cafe, the films, the film", "a"]
    with BertNLClassifier(path) as classifier:
        ours = [result.scores for result in classifier.classify_many(texts)]
        theirs = peer_scores(peer, path, texts, classifier.labels)
    np.testing.assert_allclose(theirs, ours, rtol=0, atol=tolerance)


@pytest.mark.hub
@pytest.mark.parametrize("length", [None, 64])
@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("peer", PEERS)
def test_peers_give_the_same_sst2_labels(converted, reference, peer, precision, length):  # noqa: F811
    texts, path = read_sst2(reference)[0][:20], converted(SST2, precision, length)
    expected = np.array(read_expected(reference)["sst2_dev_positive"][:20])
    theirs = peer_scores(peer, path, texts, ["POSITIVE"])[:, 0]
    with BertNLClassifier(path) as classifier:
        ours = [result[0].label == "POSITIVE" for result in classifier.classify_many(texts)]
    assert list(theirs > 0.5) == ours == list(expected > 0.5)
    assert np.abs(theirs - expected).max() <= (1e-3 if precision == "float32" else 0.05)
