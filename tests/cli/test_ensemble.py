import json

import pytest
from PIL import Image

from tests import tiny
from tests.cli.running import edgetask, json_lines
from tests.ensemble.members import picture, saved, table_model
from tests.ensemble.test_cascade import CHEAP, EXAMPLES, GOOD

BOTH = ("ensemble", "cheap.tflite", "good.tflite", "-o", "both.json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "cheap.tflite", table_model(CHEAP))
    saved(tmp_path / "good.tflite", table_model(GOOD))
    for number, (_, label) in enumerate(EXAMPLES):
        (tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(number)).save(tmp_path / f"photos/{label}/{number}.png")
    return tmp_path


def written(folder):
    return json.loads((folder / "both.json").read_text())


def test_run_takes_what_it_makes():
    done = edgetask(*BOTH, "--weights", "1,3", "--top-k", "1")
    assert (done.returncode, done.stderr) == (0, "")
    assert "good.tflite   3.000" in done.stdout
    (line,) = json_lines(edgetask("run", "both.json", "photos/dog/2.png", "--json"))
    (best,) = line["categories"]
    assert (best["label"], best["score"]) == ("dog", pytest.approx((0.25 + 3 * 0.7) / 4))
    assert [member["name"] for member in line["members"]] == ["cheap.tflite", "good.tflite"]


def test_fits_weights_on_class_folders(folder):
    saved(folder / "photos/fish/0.png", (folder / "photos/cat/0.png").read_bytes())
    done = edgetask(*BOTH, "--fit", "photos")
    assert "left out: 'fish'" in done.stderr
    assert written(folder)["options"]["weights"] == [0.6, 1]


def test_fits_a_cascade(folder):
    done = edgetask(*BOTH, "--cascade", "--fit", "photos", "--accuracy", "0.8")
    assert "cheap.tflite  0.650" in done.stdout
    assert written(folder)["options"]["thresholds"] == [pytest.approx(0.65)]


def test_stacks_text_models_on_a_table(folder):
    saved(folder / "text.tflite", tiny.bert())
    # The table's labels are the opposite of the model's, so only a fitted answer can match them.
    saved(folder / "rows.csv", b"text,label\n" + b"good film,negative\nbad film,positive\n" * 20)
    edgetask(
        "ensemble", "text.tflite", "--combiner", "stacking", "--fit", "rows.csv", "-o", "s.json"
    )
    (line,) = json_lines(edgetask("run", "s.json", "good film", "--json"))
    assert line["categories"][0]["label"] == "negative"


def test_options_and_mappings_for_one_model(folder):
    saved(folder / "names.txt", b"dog\nkitten\nfish\n")
    own = ("--set", "2", "labels=names.txt", "--set", "2", "antialias=true", "--resize", "crop")
    done = edgetask(*BOTH, *own)
    assert (done.returncode, "--map N OLD=NEW" in done.stderr) == (1, True)
    edgetask(*BOTH, *own, "--map", "2", "kitten=cat", "--map", "2", "fish=", "--skip-failures")
    first, second = written(folder)["members"]
    assert first["options"] == {"resize": "crop"}
    assert second["options"] == {
        "resize": "crop",
        "antialias": True,
        "labels": ["dog", "kitten", "fish"],
    }
    assert second["mapping"] == {"kitten": "cat", "fish": None}
    assert written(folder)["options"]["on_error"] == "skip"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("--cascade", "--weights", "1,2"), 2, "--cascade takes no"),
        (("--thresholds", "0.5"), 2, "Add --cascade"),
        (("--combiner", "stacking"), 2, "add --fit"),
        (("--set", "3", "mean=0"), 2, "from 1 to 2"),
        (("--set", "1", "maen=0"), 2, "--mean"),
        (("--set", "1", "mean=x"), 2, "Error: --set: Invalid value"),
        (("-o", "good.tflite"), 2, "is no manifest"),
        (("--weights", "1"), 1, "Expected 2 weights"),
        (("--fit", "nowhere"), 1, "nowhere"),
    ],
)
def test_mistakes_write_nothing(folder, arguments, status, message):
    done = edgetask(*BOTH, *arguments)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert not (folder / "both.json").exists()
