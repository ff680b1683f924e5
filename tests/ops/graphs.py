"""Writes TensorFlow.js graph models for tests."""

import base64
import json

import numpy as np

FLOAT, INT32, UINT8, INT64 = (
    {"type": f"DT_{name}"} for name in ("FLOAT", "INT32", "UINT8", "INT64")
)


def attribute(value):
    match value:
        case dict():
            return value
        case bool():
            return {"b": value}
        case int():
            return {"i": str(value)}
        case float():
            return {"f": value}
        case str():
            return {"s": base64.b64encode(value.encode()).decode()}
    return {"list": {"i": [str(item) for item in value]}}


class GraphFile:
    """Each method adds a node and returns its name. An input that is not a name is a constant."""

    def __init__(self):
        self.nodes, self.weights, self.data = [], [], b""

    def op(self, op, *inputs, name=None, **attrs):
        sources = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = name or f"{op}_{len(self.nodes)}"
        attrs = {key: attribute(value) for key, value in attrs.items()}
        self.nodes.append({"name": name, "op": op, "input": sources, "attr": attrs})
        return name

    def input(self, name, shape=None, dtype=FLOAT):
        dims = (
            {"unknownRank": True} if shape is None else {"dim": [{"size": str(n)} for n in shape]}
        )
        return self.op("Placeholder", name=name, dtype=dtype, shape={"shape": dims})

    def constant(self, values, name=None):
        array = np.asarray(values)
        array = array.astype({"f": "<f4", "i": "<i4", "b": "?"}[array.dtype.kind])
        return self.stored(array, array.dtype.name, name)

    def stored(self, array, dtype, name=None, quantization=None):
        name = self.op("Const", name=name)
        entry = {"name": name, "shape": list(array.shape), "dtype": dtype}
        if quantization is not None:
            entry["quantization"] = {"dtype": array.dtype.name, **quantization}
        self.weights.append(entry)
        self.data += array.tobytes()
        return name

    def save(self, folder, shard_bytes=4 << 20, **extra):
        folder.mkdir(exist_ok=True)
        paths = []
        for start in range(0, len(self.data), shard_bytes):
            paths.append(f"group1-shard{len(paths) + 1}.bin")
            (folder / paths[-1]).write_bytes(self.data[start : start + shard_bytes])
        document = {
            "format": "graph-model",
            "modelTopology": {"node": self.nodes, "versions": {"producer": 1}},
            "weightsManifest": [{"paths": paths, "weights": self.weights}],
        }
        (folder / "model.json").write_text(json.dumps(document | extra))
        return folder / "model.json"
