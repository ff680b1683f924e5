import json

import numpy as np
import pytest

from tests import tiny
from tests.examples.running import run

LONG = "good " * 600


@pytest.fixture
def models(tmp_path):
    """Two that are right, and one that always says the opposite."""
    right = ("negative", "positive")
    for name, labels in {"a": right, "b": right, "c": right[::-1]}.items():
        (tmp_path / f"{name}.tflite").write_bytes(tiny.bert(labels))
    return sorted(tmp_path.glob("*.tflite"))


def triage(models, data, *options):
    status, lines, errors = run("text_triage.py", *models, *options, stdin=data)
    assert status == 0, errors
    return [json.loads(line) for line in lines]


def test_the_median_outvotes_one_model_and_doubt_goes_to_review(models):
    good, bad, unclear, long = triage(models, f"good good\n\nbad bad\nfilm\n{LONG}".encode())
    odds = np.exp(tiny.expected_logits("good good"))
    assert good == {
        "text": "good good",
        "label": "positive",
        "score": pytest.approx(odds[1] / odds.sum(), abs=1e-3),
        "agreement": 0.67,
        "review": False,
    }
    assert (bad["label"], bad["review"]) == ("negative", False)
    assert unclear["review"]
    assert (long["score"], long["review"]) == (1, True)


def test_files_from_windows(models):
    text = "good café\r\nbad\r\n"
    wide = triage(models, text.encode("utf-16"), "--encoding", "utf-16")
    assert [row["text"] for row in wide] == ["good café", "bad"]
    assert triage(models, text.encode("utf-8-sig")) == wide

    status, _, errors = run("text_triage.py", *models, stdin=text.encode("cp1252"))
    assert status == 1
    assert "--encoding" in errors
