import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from edgetask.cli import main
from tests.ops.graphs import GraphFile


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, shape in ("batch", [1, -1, -1, 3]), ("single", [-1, -1, 3]):
        g = GraphFile()
        small = g.op("ResizeBilinear", g.input("image", shape), [2, 2], name="small")
        g.op("RealDiv", small, 10.0, name="scaled")
        g.save(tmp_path / name)
    g = GraphFile()
    g.op("RealDiv", g.input("a"), g.input("b"), name="ratio")
    g.save(tmp_path / "divide")
    Image.new("RGB", (6, 4), (10, 20, 30)).save("photo.png")
    np.save("a.npy", [1.0, -1, 0, 3])
    np.save("b.npy", [0, 0, 0, 2])


def ops(line):
    return CliRunner().invoke(main, ["ops", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("batch/model.json --input image=photo.png", "[1, 2, 2, 3]"),
        ("single -i photo.png", "[2, 2, 3]"),
    ],
)
def test_an_image_gets_the_rank_of_its_input(line, shape):
    done = ops(line)
    assert (done.exit_code, done.output) == (0, f"scaled  float32  {shape}  min 1, max 3, mean 2\n")


def test_small_results_are_shown_whole():
    assert ops("divide -i a=a.npy -i b=b.npy").output == "ratio  float32  [4]  inf -inf nan 1.5\n"


def test_json_stays_valid_with_nan_and_infinity():
    assert json.loads(ops("divide -i a=a.npy -i b=b.npy --json").output) == {
        "name": "ratio",
        "dtype": "float32",
        "shape": [4],
        "values": ["Infinity", "-Infinity", "NaN", 1.5],
    }


def test_outputs_are_chosen_and_saved():
    done = ops("single -i photo.png -o small=out/small.npy -o scaled --json")
    saved, shown = map(json.loads, done.output.splitlines())
    assert saved["file"] == "out/small.npy"
    assert np.load("out/small.npy").tolist() == [[[10, 20, 30]] * 2] * 2
    assert shown["values"] == [[[1, 2, 3]] * 2] * 2


@pytest.mark.parametrize("array", [np.float32(2), np.zeros((0, 3)), np.ones((3, 2), ">i2").T])
def test_unusual_arrays(array):
    np.save("a.npy", array)
    np.save("b.npy", 1)
    done = ops("divide -i a=a.npy -i b=b.npy --json")
    assert json.loads(done.output)["values"] == array.tolist()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("divide -i a=a.npy", 1, "missing: 'b'"),
        ("divide -i a=a.npy -i c=b.npy", 1, "among ['a', 'b']"),
        ("batch -i absent.png", 1, "absent.png"),
        ("batch -i absent.npy", 1, "absent.npy"),
        ("batch -i a.npy", 1, "float32 [1, -1, -1, 3], got [4]"),
        ("batch -i batch/model.json", 1, "image"),
        ("photo.png", 1, "not JSON"),
        ("absent", 1, "absent"),
        ("divide -i a.npy", 2, "NAME=FILE"),
        ("divide -i a=a.npy -i a=b.npy", 2, "once"),
        ("batch -i photo.png -o small=small.png", 2, "FILE.npy"),
        ("batch -i photo.png -o small.npy", 2, "FILE.npy"),
        ("batch -i photo.png -o small=x.npy -o scaled=./x.npy", 2, "once"),
    ],
)
def test_mistakes(line, status, message):
    done = ops(line)
    assert done.exit_code == status
    assert message in done.output


def test_damaged_and_pickled_arrays_are_refused(tmp_path):
    whole = (tmp_path / "a.npy").read_bytes()
    np.save("a.npy", np.array([{}]), allow_pickle=True)
    for content in (tmp_path / "a.npy").read_bytes(), b"", whole[:20], whole[:-1]:
        (tmp_path / "a.npy").write_bytes(content)
        done = ops("divide -i a=a.npy -i b=b.npy")
        assert done.exit_code == 1
        assert "numpy.save" in done.output
