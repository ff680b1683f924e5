"""Pools and a Dask cluster label a folder as one process does, with one load in each worker."""

import collections
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from PIL import Image

from tests.vision.tiny_images import COLOURS, colour_model

PAGE = Path(__file__).resolve().parents[1] / "docs/many-workers.md"
LABELS = [COLOURS[number * number % 7 % 3] for number in range(24)]
PRINTED = "".join(f"{number:02}.jpg {label}\n" for number, label in enumerate(LABELS))

# Python imports this at the start of every process. It logs each load and each call of a model,
# and keeps Dask from looking for this machine's outward address.
WATCHER = """
import os, sys
from edgetask.runtime import Session

def logged(event, method):
    def wrapper(session, *arguments):
        with open(os.environ["LOG"], "a") as log:
            log.write(f"{event} {os.getpid()}\\n")
        return method(session, *arguments)
    return wrapper

def loopback_only(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        if arguments[1][0] != "127.0.0.1":
            raise OSError("only loopback")

Session._load, Session.run = logged("load", Session._load), logged("run", Session.run)
sys.addaudithook(loopback_only)
"""

COMPARISON = """
import os, sys
from pathlib import Path
import edgetask

def label(task, photo):
    return task.classify(photo)

if __name__ == "__main__":
    print(os.getpid())
    photos = sorted(Path("photos").resolve().iterdir())
    members = [edgetask.load(path, threads=1) for path in sys.argv[1:]]
    task = members[0] if len(members) == 1 else edgetask.Ensemble(members, threads=1)
{}
    alone = [task.classify(photo) for photo in photos]
    assert [each.to_dict() for each in results] == [each.to_dict() for each in alone]
    assert all((a.scores == b.scores).all() for a, b in zip(results, alone))
    for photo, result in zip(photos, results):
        print(photo.name, result[0].label)
"""
POOL = """
import multiprocessing
with multiprocessing.get_context({!r}).Pool(2) as pool:
    results = pool.map(task.classify, photos, chunksize=1)
"""
DASK = """
from dask.distributed import Client, LocalCluster
local = dict(host="127.0.0.1", dashboard_address="127.0.0.1:0")
with LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster, Client(cluster) as client:
    results = client.gather(client.map(task.classify, photos))
    # Without a shared folder: the model and the pictures travel as bytes.
    sent = client.scatter(edgetask.load(Path("a.tflite").read_bytes(), threads=1), broadcast=True)
    os.rename("a.tflite", "gone")
    by_value = client.gather([client.submit(label, sent, each.read_bytes()) for each in photos])
    os.rename("gone", "a.tflite")
    assert [each[0].label for each in by_value] == [each[0].label for each in results]
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "photos").mkdir()
    for number, label in enumerate(LABELS):
        colour = tuple(200 if name == label else 3 * number for name in COLOURS)
        Image.new("RGB", (40, 30), colour).save(tmp_path / f"photos/{number:02}.jpg")
    (tmp_path / "a.tflite").write_bytes(colour_model())
    (tmp_path / "b.tflite").write_bytes(colour_model(std=(64.0,), size=16))
    (tmp_path / "sitecustomize.py").write_text(WATCHER)

    def run(script, *arguments):
        if "dask" in script:
            pytest.importorskip("distributed")
        (tmp_path / "script.py").write_text(script)
        done = subprocess.run(
            [sys.executable, "script.py", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path), "LOG": str(tmp_path / "log")},
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, [line.split() for line in (tmp_path / "log").read_text().splitlines()]

    return run


@pytest.mark.parametrize("models", [["a.tflite"], ["a.tflite", "b.tflite"]], ids=["task", "group"])
@pytest.mark.parametrize("way", ["fork", "spawn", "forkserver", "dask"])
def test_the_same_results_with_one_load_in_each_worker(run, way, models):
    work = DASK if way == "dask" else POOL.format(way)
    printed, log = run(COMPARISON.format(textwrap.indent(work, "    ")), *models)
    parent, _, labelled = printed.partition("\n")
    assert labelled == PRINTED

    # Dask's workers are also sent the model that is given as bytes.
    count = len(models) + (way == "dask")
    in_workers = [(event, process) for event, process in log if process != parent]
    loads = collections.Counter(process for event, process in in_workers if event == "load")
    assert list(loads.values()) in ([count], [count, count])
    assert len(in_workers) - loads.total() == len(LABELS) * count


@pytest.mark.parametrize("number", [0, 1])
def test_the_examples_in_the_manual(run, number):
    example = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[number]
    assert run(example)[0] == PRINTED
