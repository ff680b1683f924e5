"""Tiny checkpoints with random weights, laid out as transformers saves them."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file

from tests.text.tokenizers.samples import VOCABULARY, trained_model

MODEL_TYPES = ("bert", "distilbert", "albert")
WORDS, POSITIONS, WIDTH, NARROW, INNER, HEADS = 64, 24, 48, 16, 80, 4

_SIZES = {
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_attention_heads": HEADS,
    "type_vocab_size": 2,
    "layer_norm_eps": 1e-12,
}
_CONFIGS = {
    "bert": _SIZES | {"num_hidden_layers": 2, "hidden_act": "gelu"},
    "distilbert": {
        "dim": WIDTH,
        "hidden_dim": INNER,
        "n_heads": HEADS,
        "n_layers": 2,
        "activation": "gelu",
    },
    "albert": _SIZES
    | {
        "embedding_size": NARROW,
        "num_hidden_layers": 3,
        "num_hidden_groups": 1,
        "inner_group_num": 1,
        "hidden_act": "gelu_new",
    },
}
_CLASSES = {"bert": "Bert", "distilbert": "DistilBert", "albert": "Albert"}
POOLERS = {"bert": "bert.pooler.dense", "distilbert": "pre_classifier", "albert": "albert.pooler"}

# Query, key, value, attention output, its norm, feed-forward in and out, and their norm.
_LAYER_PARTS = {
    "bert": "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
    "distilbert": "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    "albert": "attention.query attention.key attention.value attention.dense "
    "attention.LayerNorm ffn ffn_output full_layer_layer_norm",
}


def write_checkpoint(folder, model_type="bert", labels=("bad", "so-so", "good"), **changes):
    """Write a sequence classifier in `folder`, and return that. `changes` go into its config."""
    config = {
        "model_type": model_type,
        "architectures": [f"{_CLASSES[model_type]}ForSequenceClassification"],
        "vocab_size": WORDS,
        "max_position_embeddings": POSITIONS,
        "id2label": dict(enumerate(labels)),
        **_CONFIGS[model_type],
        **changes,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    save_file(_random_weights(config, len(labels)), folder / "model.safetensors", {"format": "pt"})
    if model_type == "albert":
        (folder / "spiece.model").write_bytes(trained_model())
    else:
        (folder / "vocab.txt").write_bytes(VOCABULARY)
    return folder


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(folder, change):
    """`change` takes the dict of weights, and edits it or returns another."""
    weights = load_file(folder / "model.safetensors")
    save_file(change(weights) or weights, folder / "model.safetensors")


def split_into_shards(folder):
    weights = load_file(folder / "model.safetensors")
    places = {
        name: f"model-0000{at % 2 + 1}-of-00002.safetensors" for at, name in enumerate(weights)
    }
    for shard in set(places.values()):
        save_file({name: weights[name] for name in places if places[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "model.safetensors").unlink()


def layer_names(config):
    """For each layer in the order in which they run, the names of its eight parts."""
    model_type = config["model_type"]
    if model_type == "bert":
        layers = [f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
    elif model_type == "distilbert":
        layers = [f"transformer.layer.{n}" for n in range(config["n_layers"])]
    else:
        steps, groups = config["num_hidden_layers"], config["num_hidden_groups"]
        layers = [
            f"encoder.albert_layer_groups.{step * groups // steps}.albert_layers.{n}"
            for step in range(steps)
            for n in range(config["inner_group_num"])
        ]
    parts = _LAYER_PARTS[model_type].split()
    return [[f"{model_type}.{layer}.{part}" for part in parts] for layer in layers]


def _random_weights(config, classes):
    # Large enough that attention is far from uniform and every bias and gain matters.
    random, weights, model_type = np.random.default_rng(7), {}, config["model_type"]

    def linear(name, inputs, outputs):
        weights[f"{name}.weight"] = random.normal(0, 1.2 * inputs**-0.5, (outputs, inputs))
        weights[f"{name}.bias"] = random.normal(0, 0.2, outputs)

    def norm(name, width):
        weights[f"{name}.weight"] = random.uniform(0.5, 1.5, width)
        weights[f"{name}.bias"] = random.normal(0, 0.2, width)

    narrow = config.get("embedding_size", WIDTH)
    tables = {"word": WORDS, "position": POSITIONS, "token_type": config.get("type_vocab_size")}
    for kind, rows in tables.items():
        if rows:
            name = f"{model_type}.embeddings.{kind}_embeddings.weight"
            weights[name] = random.normal(0, 1, (rows, narrow))
    norm(f"{model_type}.embeddings.LayerNorm", narrow)
    if model_type == "albert":
        linear("albert.encoder.embedding_hidden_mapping_in", narrow, WIDTH)
    for *attention, first_norm, expand, contract, second_norm in layer_names(config):
        for name in attention:
            linear(name, WIDTH, WIDTH)
        linear(expand, WIDTH, INNER)
        linear(contract, INNER, WIDTH)
        norm(first_norm, WIDTH)
        norm(second_norm, WIDTH)
    linear(POOLERS[model_type], WIDTH, WIDTH)
    linear("classifier", WIDTH, classes)
    return {name: values.astype(np.float32) for name, values in weights.items()}
