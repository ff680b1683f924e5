import os
import pickle

import pytest

import edgetask
from edgetask import EdgeTaskError, unpickling
from edgetask.runtime import Session
from tests import tiny


@pytest.fixture
def loads(monkeypatch):
    """Gets an entry each time that a runtime loads a model."""
    entries, load = [], Session._load
    monkeypatch.setattr(unpickling, "_kept", {})
    monkeypatch.setattr(Session, "_load", lambda self: entries.append(self.threads) or load(self))
    return entries


@pytest.fixture
def path(tmp_path):
    (tmp_path / "m.tflite").write_bytes(tiny.bert())
    return tmp_path / "m.tflite"


def test_copies_share_one_load_but_are_closed_one_by_one(path, loads):
    stored = pickle.dumps(edgetask.load(path))
    first, second = pickle.loads(stored), pickle.loads(stored)
    first.close()
    with pytest.raises(EdgeTaskError, match="closed"):
        first.classify("good")
    assert second.classify("good") == pickle.loads(stored).classify("good")
    assert len(loads) == 2


def test_an_ensemble_loads_its_members_once_too(path, loads):
    stored = pickle.dumps(edgetask.Ensemble([edgetask.load(path, top_k=k) for k in (1, 2)]))
    pickle.loads(stored).close()
    before = len(loads)
    assert pickle.loads(stored).classify("good")[0].label == "positive"
    assert len(loads) == before


def test_a_changed_label_file_is_read_again(path, loads):
    labels = path.with_name("labels.txt")
    labels.write_text("a\nb\n")
    stored = pickle.dumps(edgetask.load(path, labels=labels))
    assert pickle.loads(stored).labels == ("a", "b")
    labels.write_text("c\nd\n")
    os.utime(labels, (1, 1))
    assert pickle.loads(stored).labels == ("c", "d")


def test_only_a_few_models_stay_loaded(path, loads):
    copies = [pickle.loads(pickle.dumps(edgetask.load(path, top_k=k))) for k in range(1, 12)]
    assert len(unpickling._kept) == 8
    assert len(copies[0].classify("good")) == 1
