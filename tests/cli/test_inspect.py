import hashlib

import numpy as np
from click.testing import CliRunner

from edgetask import Ensemble, load
from edgetask.cli import main
from edgetask.model import Quantization
from tests import tiny
from tests.cli.running import edgetask, json_lines
from tests.model.whole_metadata import FILES, METADATA


def test_tensors_metadata_labels_and_processing(tmp_path):
    data = tiny.bert(length=8, quantization=(np.int8, Quantization.uniform(1 / 256, -128)))
    (tmp_path / "m.tflite").write_bytes(data)
    (facts,) = json_lines(edgetask("inspect", tmp_path / "m.tflite", "--json", "--no-lowercase"))
    assert facts["sha256"] == hashlib.sha256(data).hexdigest()
    assert (facts["task"], facts["problem"]) == ("BertNLClassifier", None)
    assert facts["processing"]["labels"] == ["negative", "positive"]
    assert (facts["processing"]["lowercase"], facts["processing"]["padded_to"]) == (False, 8)
    assert facts["packed_files"]["vocab.txt"] == len(tiny.VOCAB)
    text = edgetask("inspect", tmp_path / "m.tflite").stdout
    assert "scores (probability)  int8  [1, 2]  scale 0.00390625, zero point -128" in text
    assert "BertTokenizerOptions" in text


def test_a_model_that_cannot_run_is_still_shown_with_the_reason(tmp_path):
    tiny.bert_graph()[0].save(tmp_path / "m.tflite")
    done = edgetask("inspect", tmp_path / "m.tflite")
    assert done.returncode == 0
    for part in ("BertNLClassifier", "Pass --vocab", "attention_mask", "Metadata: none"):
        assert part in done.stdout


def test_every_kind_of_metadata_is_shown(tmp_path):
    tiny.bert_graph()[0].save(tmp_path / "m.tflite", METADATA, FILES)
    text = edgetask("inspect", tmp_path / "m.tflite").stdout
    for part in ("sample_rate: 16000", "locale: fr", "data: 3 bytes", "INVERSE_LOGISTIC"):
        assert part in text


def test_every_real_model(reference):
    for path in (reference / "models").iterdir():
        done = CliRunner().invoke(main, ["inspect", str(path)], catch_exceptions=False)
        assert (done.exit_code, "Operators\n" in done.output) == (0, True)


def test_a_manifest(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.tflite").write_bytes(tiny.bert())
    Ensemble([load(tmp_path / f"{name}.tflite") for name in "ab"]).save(tmp_path / "both.json")
    text = edgetask("inspect", tmp_path / "both.json").stdout
    for part in ("Task  Ensemble", "b.tflite", "negative, positive"):
        assert part in text
