import numpy as np
from PIL import Image

from edgetask.data.pipeline.preview import Sample
from edgetask_converters.datasets.previews import write_previews
from tests.cli.running import edgetask, json_lines
from tests.data.datasets import samples
from tests.data.datasets.samples import put

CONFIG = """
model { ssd {
  num_classes: 5
  image_resizer { fixed_shape_resizer { height: 150 width: 160 } }
  feature_extractor { type: "ssd_mobilenet_v2" }
} }
train_config { data_augmentation_options { random_horizontal_flip {} } }
train_input_reader { tf_record_input_reader { input_path: "PATH_TO_BE_CONFIGURED" } }
"""


def test_check_counts_and_lists_problems(tmp_path):
    samples.yolo(tmp_path)
    done = edgetask("dataset", "check", tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No problems.")
    assert ["1", "dog", "1", "1"] in [line.split() for line in done.stdout.splitlines()]
    put(tmp_path / "labels" / "b.txt", "0 0.5 0.5 -0.1 0.1\n")
    done = edgetask("dataset", "check", tmp_path, "--json")
    [found] = json_lines(done)
    assert (done.returncode, found["images"], found["boxes"]) == (1, 1, 2)
    assert [problem["kind"] for problem in found["problems"]] == ["inverted box"]


def test_convert_drops_nothing_unasked_and_overwrites_nothing(tmp_path):
    source, output = samples.voc(tmp_path / "in"), tmp_path / "out"
    (source / "JPEGImages" / "b.jpg").unlink()
    command = ["dataset", "convert", source, output, "--to", "tfrecord"]
    done = edgetask(*command)
    assert (done.returncode, output.exists(), "--skip-bad" in done.stderr) == (1, False, True)
    done = edgetask(*command, "--skip-bad")
    assert (done.returncode, done.stdout) == (0, f"Wrote 1 image to {output}\n")
    assert sorted(path.name for path in output.iterdir()) == ["data.tfrecord", "label_map.pbtxt"]
    done = edgetask(*command, "--skip-bad")
    assert (done.returncode, "will not overwrite" in done.stderr) == (1, True)


def test_preview_draws_the_boxes_and_repeats_with_a_seed(tmp_path):
    source = samples.coco(tmp_path / "in")
    runs = {"plain": ["--no-augment"], "one": ["--seed", 1], "two": ["--seed", 1]}
    for name, flags in runs.items():
        assert edgetask("dataset", "preview", source, tmp_path / name, *flags).returncode == 0
    plain, one, two = (np.array(Image.open(tmp_path / name / "sample-001.jpg")) for name in runs)
    assert plain[55, 24:28].max() > 100 > plain[55, 60].max()
    assert np.array_equal(one, two)
    assert not np.array_equal(one, plain)


def test_a_preview_names_a_box_without_a_score(tmp_path):
    """Beside a box's corner there is room for "dog", and what "100%" would cover stays black."""
    sample = Sample(np.zeros((640, 640, 3), np.uint8), np.array([[50, 90, 60, 99]]), ["dog"])
    write_previews([sample], 1, tmp_path / "out")
    above = np.array(Image.open(tmp_path / "out" / "sample-001.jpg"))[60:86]
    assert above[:, 50:90].max() > 200 > 20 > above[:, 104:].max()


def test_preview_follows_a_config(tmp_path):
    command = ["dataset", "preview", put(tmp_path / "pipeline.config", CONFIG), tmp_path / "out"]
    done = edgetask(*command)
    assert (done.returncode, "--records" in done.stderr) == (1, True)
    done = edgetask(*command, "--records", samples.tfrecord(tmp_path), "--count", 1)
    assert [Image.open(path).size for path in (tmp_path / "out").iterdir()] == [(160, 150)]
