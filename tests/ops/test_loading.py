import copy
import json

import numpy as np
import pytest

from edgetask.errors import EdgeTaskError, ModelError
from edgetask.ops import OpGraph
from tests.ops.compare import assert_same
from tests.ops.graphs import INT64, GraphFile


@pytest.fixture
def g():
    return GraphFile()


@pytest.fixture
def model(g, tmp_path):
    g.op("Add", g.input("x", [-1]), [1.0, 2.0], name="y")
    return g.save(tmp_path / "model")


def edit(model, change):
    document = json.loads(model.read_text())
    change(document)
    model.write_text(json.dumps(document))


def adds_one_and_two(model):
    return OpGraph.load(model).run({"x": [0, 0]})["y"].tolist() == [1, 2]


def test_weights_of_every_kind_across_shards(g, tmp_path):
    g.constant([True, False, True], "flags")
    g.constant(2.5, "scalar")
    g.constant(np.zeros((0, 2)), "empty")
    g.stored(np.uint8([0, 255]), "float32", "bytes", {"min": -1, "scale": 0.5})
    g.stored(np.uint16([1, 60000]), "int32", "rounded", {"min": -2, "scale": 1.5})
    g.stored(np.float16([0.25, np.inf]), "float32", "halves", {})
    g.stored(np.uint8([114, 255]), "uint8", "levels")
    g.stored(np.int32([7]), "int32", "wide")
    g.nodes[-1]["attr"] = {"dtype": INT64}
    results = OpGraph.load(g.save(tmp_path, shard_bytes=3)).run({})
    assert_same(results["flags"], np.array([True, False, True]))
    assert_same(results["scalar"], np.array(2.5, np.float32))
    assert_same(results["empty"], np.zeros((0, 2), np.float32))
    assert_same(results["bytes"], np.float32([-1, 126.5]))
    assert_same(results["rounded"], np.int32([0, 89998]))
    assert_same(results["halves"], np.float32([0.25, np.inf]))
    assert_same(results["levels"], np.uint8([114, 255]))
    assert_same(results["wide"], np.int64([7]))


def test_all_unknown_ops_and_missing_inputs_are_named_at_once(g, tmp_path):
    g.op("Relu", g.op("Split", g.input("x"), name="split") + ":1")
    g.op("Add", "ghost", "x:1", "^gone", name="sum")
    with pytest.raises(ModelError, match="Relu, Split") as caught:
        OpGraph.load(g.save(tmp_path))
    assert all(
        f"'{name}' (an input of 'sum')" in str(caught.value) for name in ("ghost", "x:1", "gone")
    )
    assert "split:1" not in str(caught.value)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda g: g.op("Identity", g.op("Identity", "b", name="a"), name="b"), "cycle '[ab]' ->"),
        (lambda g: g.op("Identity", "x", name="x"), r"\['x'\] twice"),
        (lambda g: g.op("Const", name="c"), "'c' .* weightsManifest"),
        (lambda g: g.op("Add", "x"), "got 1 inputs"),
        (lambda g: g.op("Add", "x", "x", saturate=True), "saturate"),
        (lambda g: g.input("text", [], {"type": "DT_STRING"}), "DT_STRING"),
        (lambda g: g.stored(np.uint8([1]), "string"), "float32 or int32"),
    ],
)
def test_bad_graphs(g, tmp_path, add, message):
    g.input("x")
    add(g)
    with pytest.raises(ModelError, match=message):
        OpGraph.load(g.save(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b"\x1c\0\0\0TFL3\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "no nodes"),
        (b'{"format": "layers-model", "modelTopology": {"model_config": {}}}', "layers model"),
    ],
    ids=["empty", "tflite", "deep", "list", "layers"],
)
def test_other_files(model, content, message):
    model.write_bytes(content)
    with pytest.raises(ModelError, match=message):
        OpGraph.load(model)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_model_saved_by_a_windows_editor(model, encoding):
    text = json.dumps(json.loads(model.read_text()), indent=2)
    model.write_text(text, encoding, newline="\r\n")
    assert adds_one_and_two(model)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_shards_outside_the_folder_are_refused(model, tmp_path, way):
    outside = model.with_name("group1-shard1.bin").rename(tmp_path / "outside.bin")
    model.with_name("link.bin").symlink_to(outside)
    name = {"relative": "../outside.bin", "absolute": str(outside), "link": "link.bin"}[way]
    edit(model, lambda document: document["weightsManifest"][0].update(paths=[name]))
    with pytest.raises(ModelError, match="outside the folder"):
        OpGraph.load(model)


def test_a_folder_of_links_into_a_download_cache(model, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for file in model.parent.iterdir():
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    assert adds_one_and_two(tmp_path / "snapshot")


def test_missing_short_and_long_shards(model):
    shard = model.with_name("group1-shard1.bin")
    for size in 7, 9:
        shard.write_bytes(bytes(size))
        with pytest.raises(ModelError, match=f"lists 8 bytes .* hold {size}"):
            OpGraph.load(model)
    shard.unlink()
    with pytest.raises(FileNotFoundError, match=shard.name):
        OpGraph.load(model)


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def test_no_wrong_value_anywhere_in_the_file_escapes_as_another_error(model):
    document, refused = json.loads(model.read_text()), 0
    for *parents, key in places(document):
        for wrong in None, -1, 10**30, 1.5, "?", [], [[]], {}:
            parent = changed = copy.deepcopy(document)
            for step in parents:
                parent = parent[step]
            parent[key] = wrong
            model.write_text(json.dumps(changed))
            try:
                OpGraph.load(model).run({"x": [0, 0]})
            except (EdgeTaskError, FileNotFoundError):
                refused += 1
    assert refused > 100


@pytest.mark.parametrize("dtype", ["9" * 5000, "01f", "(,)f"], ids=["digits", "zero", "comma"])
def test_a_dtype_that_numpy_takes_for_python_code(g, tmp_path, dtype):
    g.input("x", dtype={"type": dtype})
    with pytest.raises(ModelError, match="Expected a dtype"):
        OpGraph.load(g.save(tmp_path))


def test_a_shard_name_too_long_for_a_file(model):
    edit(model, lambda document: document["weightsManifest"][0].update(paths=["x" * 300]))
    with pytest.raises(ModelError, match=r"weightsManifest of .* is damaged"):
        OpGraph.load(model)
