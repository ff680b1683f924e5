"""The papers' formulas in float64, and the same tokens through a converted file."""

import json

import numpy as np
from safetensors.numpy import load_file
from scipy.special import erf, expit, softmax

from edgetask.model import Model
from edgetask.runtime import Session
from tests.converters.checkpoints import HEADS, POOLERS, POSITIONS, WORDS, layer_names

ACTIVATIONS = {
    "gelu": lambda x: x * (1 + erf(x / np.sqrt(2))) / 2,
    "gelu_new": lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: np.maximum(x, 0),
    "silu": lambda x: x * expit(x),
}


def token_samples(lengths=(2, POSITIONS, 7, 1, 13, HEADS)):
    """(ids, segments) of lengths that go up and down, with a second segment in most."""
    random = np.random.default_rng(1)
    return [
        (random.integers(0, WORDS, n).tolist(), [int(at > n // 2) for at in range(n)])
        for n in lengths
    ]


def expected_states(folder, ids, segments):
    """The last layer's, one row a token."""
    config = json.loads((folder / "config.json").read_text())
    weights = {k: v.astype(np.float64) for k, v in load_file(folder / "model.safetensors").items()}
    model_type = config["model_type"]
    # A checkpoint without a head has no prefix.
    weights |= {f"{model_type}.{name}": values for name, values in weights.items()}
    activate = ACTIVATIONS[config.get("hidden_act") or config["activation"]]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        spread = np.sqrt(x.var(1, keepdims=True) + config.get("layer_norm_eps", 1e-12))
        unit = (x - x.mean(1, keepdims=True)) / spread
        return unit * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def table(kind):
        return weights[f"{model_type}.embeddings.{kind}_embeddings.weight"]

    x = table("word")[ids] + table("position")[: len(ids)]
    if model_type != "distilbert":
        x += table("token_type")[segments]
    x = norm(x, f"{model_type}.embeddings.LayerNorm")
    if model_type == "albert":
        x = linear(x, "albert.encoder.embedding_hidden_mapping_in")
    for *projections, mix, first_norm, expand, contract, second_norm in layer_names(config):
        by_head = zip(*(np.hsplit(linear(x, name), HEADS) for name in projections), strict=True)
        heads = [softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in by_head]
        x = norm(x + linear(np.hstack(heads), mix), first_norm)
        x = norm(x + linear(activate(linear(x, expand)), contract), second_norm)
    return x


def expected_logits(folder, ids, segments):
    model_type = json.loads((folder / "config.json").read_text())["model_type"]
    pooled = apply_linear(folder, POOLERS[model_type], expected_states(folder, ids, segments)[0])
    pooled = np.maximum(pooled, 0) if model_type == "distilbert" else np.tanh(pooled)
    return apply_linear(folder, "classifier", pooled)


def apply_linear(folder, name, x):
    weights = load_file(folder / "model.safetensors")
    return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)


def converted_scores(path, samples, pad_to=0):
    """One row of scores a sample, from one loaded model."""
    with Model(path) as model:
        session, scores = Session(model, threads=1), []
        for ids, segments in samples:
            padding = [0] * (pad_to - len(ids))
            rows = ids, [1] * len(ids), segments
            scores.append(session.run([np.array([row + padding], np.int32) for row in rows])[0][0])
        session.close()
    return np.array(scores)
