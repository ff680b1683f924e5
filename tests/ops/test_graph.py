import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edgetask import ops
from edgetask.errors import InputError
from edgetask.ops import OpGraph, registry
from tests.ops.compare import assert_same
from tests.ops.graphs import FLOAT, UINT8, GraphFile

f32 = np.float32


@pytest.fixture
def g():
    return GraphFile()


@pytest.fixture
def normalise(g, tmp_path):
    cast = g.op("Cast", g.input("image", [-1, 2], UINT8), name="cast", DstT=FLOAT, Truncate=False)
    g.op("RealDiv", g.op("Sub", f"{cast}:0", 100.0), 50.0, name="out")
    g.nodes.reverse()
    return OpGraph.load(g.save(tmp_path).parent)


def test_a_graph_describes_itself_and_runs(normalise):
    assert normalise.inputs == {"image": ("uint8", (-1, 2))}
    assert normalise.outputs == ("out",)
    results = normalise.run({"image": [[0, 200]]})
    assert list(results) == ["out"]
    assert_same(results["out"], f32([[-2, 2]]))


def test_any_node_can_be_asked_for_or_fed(normalise):
    assert_same(normalise.run({"image:0": [[1, 2]]}, ["cast:0"])["cast:0"], f32([[1, 2]]))
    assert_same(normalise.run({"cast": [150.0]}, "out")["out"], f32([1]))


@pytest.mark.parametrize(
    ("feeds", "outputs", "message"),
    [
        ({}, None, r"missing: 'image' \(uint8 \[-1, 2\]\)"),
        ({"imag": [[1, 2]]}, None, "Did you mean 'image'"),
        ({"image": [[1, 2]]}, ["oot"], "Did you mean 'out'"),
        ({"image": [1, 2]}, None, "batch axis"),
        ({"image": [[1, 2, 3]]}, None, r"got \[1, 3\]"),
        ({"image": [[0.5, 1]]}, None, "fit uint8"),
        ({"image": [[256, 1]]}, None, "fit uint8"),
        ({"image": [[1, 2]], "image:0": [[1, 2]]}, None, "got two"),
        (np.zeros((1, 2)), None, "a dict"),
    ],
)
def test_bad_runs(normalise, feeds, outputs, message):
    with pytest.raises(InputError, match=message):
        normalise.run(feeds, outputs)


@pytest.mark.parametrize("old_place", [False, True])
def test_a_signature_names_inputs_and_outputs(g, tmp_path, old_place):
    g.op("Mul", g.input("x"), 2.0, name="double")
    g.op("NoOp", "^double", name="wait")
    g.op("Identity", "double", "^wait", name="Identity")
    g.op("Mul", "x", 3.0)
    extra = {
        "signature": {"inputs": {"a": {"name": "x:0"}}, "outputs": {"b": {"name": "Identity:0"}}}
    }
    graph = OpGraph.load(
        g.save(tmp_path, **({"userDefinedMetadata": extra} if old_place else extra))
    )
    assert list(graph.inputs) == ["a"]
    assert graph.run({"a": 4}) == graph.run({"x": 4}) == {"b": 8}


def test_only_what_the_outputs_need_is_run_or_asked_for(g, tmp_path):
    g.op("Add", g.input("x"), 1.0, name="cheap")
    g.op("Add", g.input("y"), g.op("Zeros", [10**6, 10**6], name="huge"), name="dear")
    graph = OpGraph.load(g.save(tmp_path))
    assert graph.run({"x": 1}, ["cheap"]) == {"cheap": 2}
    with pytest.raises(InputError, match=r"In node 'huge', Zeros: .* 4 GiB"):
        graph.run({"x": 1, "y": 1})


def test_constants_are_folded_once_but_random_and_registered_ops_are_not(g, tmp_path, monkeypatch):
    calls = []
    counted = registry.Op(lambda x: calls.append("fold") or np.ones_like(x))
    monkeypatch.setitem(registry.OPS, "OnesLike", counted)
    ops.register("Tick")(lambda: calls.append("tick") or 0.0)
    g.op("Add", g.op("OnesLike", [5.0]), g.op("Tick"), name="sum")
    g.op("RandomUniform", [8], name="noise", seed=0, seed2=0)
    g.op("RandomUniform", [8], name="seeded", seed=1, seed2=2)
    graph = OpGraph.load(g.save(tmp_path))
    first, second = graph.run({}), graph.run({})
    assert calls == ["fold", "tick", "tick"]
    assert second["sum"].tolist() == [1]
    assert first["noise"].tolist() != second["noise"].tolist()
    assert first["seeded"].tolist() == second["seeded"].tolist()


def test_values_are_freed_when_used_up_even_in_a_long_chain(g, tmp_path):
    last = g.input("x")
    for _ in range(1500):
        last = g.op("Add", last, 1.0)
    graph, x = OpGraph.load(g.save(tmp_path)), np.zeros(50_000, f32)
    graph.run({"x": x})
    tracemalloc.start()
    try:
        result = graph.run({"x": x})[last]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (result == 1500).all()
    assert peak < 4 * x.nbytes


def test_results_share_no_memory(g, tmp_path):
    g.op("Identity", g.input("x"), name="fed")
    g.op("Reshape", g.op("Add", [1.0], 1.0, name="folded"), [1, 1], name="view")
    g.op("Identity", g.op("Add", "x", 1.0, name="sum"), name="same")
    graph, x = OpGraph.load(g.save(tmp_path)), f32([1])
    names = ["fed", "folded", "view", "sum", "same"]
    for _ in range(2):
        for result in graph.run({"x": x}, names).values():
            result += 10
            assert result.item() in (11, 12)
    assert x.item() == 1


def test_threads_share_a_graph(normalise):
    def run(n):
        return normalise.run({"image": [[n, n]]}, ["out", "cast"][n % 2 :])["cast"][0, 0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(200))) == list(range(200))


def test_a_graph_pickles(normalise):
    normalise.run({"image": [[0, 0]]})
    assert_same(
        pickle.loads(pickle.dumps(normalise)).run({"image": [[0, 0]]})["out"], f32([[-2, -2]])
    )


def test_attributes_of_every_kind_reach_a_registered_op(g, tmp_path):
    seen = {}
    ops.register("Look")(lambda **attrs: seen.update(attrs) or 0)
    attrs = {"flag": True, "count": -3, "share": 0.5, "word": "née", "sizes": [1, 2]}
    raw = {"far": {"f": "-Infinity"}, "kind": {"type": 3}, "codes": {"s": [104, 105]}}
    g.op("Look", **attrs, **raw, none={"list": {}}, T=FLOAT, _class="x")
    OpGraph.load(g.save(tmp_path)).run({})
    assert seen == attrs | {"far": -np.inf, "kind": "int32", "codes": "hi", "none": []}
