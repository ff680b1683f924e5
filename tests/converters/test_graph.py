"""Converted graphs against the formulas, on whichever runtime is installed."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from edgetask.model import Model
from edgetask.runtime import Session
from edgetask_converters import from_huggingface
from tests.converters.checkpoints import MODEL_TYPES, POSITIONS, edit_weights, write_checkpoint
from tests.converters.forward import converted_scores, expected_logits, token_samples

SAMPLES = token_samples()
TOLERANCES = {"float32": 1e-5, "int8": 0.03}


def check(folder, output, precision="float32", *, length=None, pad_to=0, squash=softmax):
    from_huggingface(folder, output, precision=precision, length=length)
    expected = np.array([squash(expected_logits(folder, *sample)) for sample in SAMPLES])
    assert np.ptp(expected, axis=0).max() > 0.1, "the answers must depend on the tokens"
    scores = converted_scores(output, SAMPLES, pad_to)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=TOLERANCES[precision])


@pytest.mark.parametrize(("length", "pad_to"), [(None, 0), (None, 16), (POSITIONS, POSITIONS)])
@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_scores_follow_the_formulas(tmp_path, output, model_type, precision, length, pad_to):
    check(write_checkpoint(tmp_path, model_type), output, precision, length=length, pad_to=pad_to)


@pytest.mark.parametrize(
    ("model_type", "changes"),
    [
        ("bert", {"hidden_act": "gelu_new"}),
        ("bert", {"hidden_act": "silu"}),
        ("bert", {"layer_norm_eps": 0.1}),
        ("bert", {"num_hidden_layers": 1}),
        ("distilbert", {"activation": "relu"}),
        ("albert", {"num_hidden_layers": 3, "num_hidden_groups": 2, "inner_group_num": 2}),
    ],
)
def test_the_config_is_followed(tmp_path, output, model_type, changes):
    check(write_checkpoint(tmp_path, model_type, **changes), output)


@pytest.mark.parametrize(
    "changes",
    [
        {"problem_type": "multi_label_classification"},
        {"labels": ["relevant"]},
        {"labels": ["similarity"], "problem_type": "regression"},
    ],
)
def test_independent_classes_get_a_sigmoid(tmp_path, output, changes):
    check(write_checkpoint(tmp_path, **changes), output, squash=expit)


def test_a_model_with_one_segment_takes_pairs(tmp_path, output):
    folder = write_checkpoint(tmp_path, type_vocab_size=1)
    from_huggingface(folder, output, precision="float32")
    expected = [softmax(expected_logits(folder, ids, [0] * len(ids))) for ids, _ in SAMPLES]
    np.testing.assert_allclose(converted_scores(output, SAMPLES), expected, atol=1e-5)


def test_int8_copes_with_pruned_and_uneven_weights(folder, output):
    def prune(weights):
        for values in weights.values():
            if values.ndim == 2 and len(values) > 3:
                values[0], values[1], values[2], values[:, 3] = 0, 1e-40, values[2] / 1000, 0
        weights["bert.encoder.layer.0.intermediate.dense.weight"][:] = 0

    edit_weights(folder, prune)
    check(folder, output, "int8")


def test_int8_keeps_its_accuracy_beside_a_huge_channel(folder, output):
    def inflate(weights):
        weights["bert.embeddings.LayerNorm.weight"][5] *= 15
        for part in ("query", "key", "value"):
            weights[f"bert.encoder.layer.0.attention.self.{part}.weight"][:, 5] /= 15

    edit_weights(folder, inflate)
    check(folder, output, "int8")


def test_albert_stores_repeated_layers_once(tmp_path):
    def stored_bytes(layers):
        folder = write_checkpoint(tmp_path / str(layers), "albert", num_hidden_layers=layers)
        with Model(from_huggingface(folder, folder / "out.tflite")) as model:
            return sum(tensor.nbytes for tensor in model.graph.tensors if model.is_constant(tensor))

    assert stored_bytes(12) == stored_bytes(2)


@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_the_layers_run_as_one_xnnpack_partition(tmp_path, output, model_type, precision):
    pytest.importorskip("ai_edge_litert")
    from_huggingface(write_checkpoint(tmp_path, model_type), output, precision=precision)
    with Model(output) as model:
        nodes = Session(model)._interpreter._get_ops_details()
        (partition,) = (node for node in nodes if node["op_name"] == "DELEGATE")
        assert list(partition["outputs"]) == [model.outputs[0].number]
