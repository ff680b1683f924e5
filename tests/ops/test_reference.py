"""Recorded answers of TensorFlow and TensorFlow.js."""

import json

import pytest

from edgetask import ops
from edgetask.errors import InputError
from edgetask.ops import native_resize
from tests.ops.compare import assert_same, from_json


@pytest.fixture(scope="module")
def recorded(reference):
    return json.loads((reference / "ops.json").read_text())


def run(case):
    return ops.execute(case["op"], [from_json(each) for each in case["inputs"]], case["attrs"])


def test_every_case(recorded):
    assert recorded["cases"]
    for case in recorded["cases"]:
        assert_same(run(case), from_json(case["expected"]), case["id"])


def test_every_case_with_small_resizes_on_the_runtime(recorded, monkeypatch):
    monkeypatch.setattr(native_resize, "_MIN_RESULT_PIXELS", 1)
    test_every_case(recorded)


def test_disagreements_go_tensorflows_way(recorded):
    assert recorded["disagreements"]
    for case in recorded["disagreements"]:
        if "error" in case["tf"]:
            with pytest.raises(InputError, match=case["op"]):
                run(case)
        else:
            assert_same(run(case), from_json(case["tf"]), case["id"])


def test_every_rejection(recorded):
    assert recorded["rejected"]
    for case in recorded["rejected"]:
        with pytest.raises(InputError, match=case["op"]):
            run(case)
