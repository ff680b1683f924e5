import configparser
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.examples import running
from tests.examples.running import EXAMPLES, Camera, scene
from tests.vision.tiny_images import colour_model

SPECIES = ("../Red robin", "Greenfinch", "Blue tit")
UNIT = EXAMPLES / "bird-feeder.service"


@pytest.fixture
def models(tmp_path):
    """Where the unit file expects them, if `tmp_path` is the home folder."""
    paths = [tmp_path / "models" / f"{name}.tflite" for name in ("ssd-mobilenet", "birds")]
    paths[0].parent.mkdir()
    paths[0].write_bytes(running.colour_detector())
    paths[1].write_bytes(colour_model(labels=SPECIES))
    return paths


def feed(models, source, *options):
    output = models[0].parents[1] / "birds"
    status, lines, errors = running.run(
        "bird_feeder.py", *models, source, "--output", output, *options
    )
    assert status == 0, errors
    rows = [line.split("\t") for line in lines]
    assert [Path(path) for _, _, path in rows] == sorted(output.glob("*"))
    return rows


def test_the_species_is_that_of_the_crop(models, tmp_path):
    scene("blue", in_box="red").save(tmp_path / "photo.png")
    ((name, score, path),) = feed(models, tmp_path / "photo.png")
    # The softmax of (1, 0, 0).
    assert (name, float(score)) == ("../Red robin", pytest.approx(0.576, abs=0.03))
    assert path.endswith("-Red-robin.jpg")
    assert Image.open(path).size == (160, 120)


def test_a_doubtful_species_is_unknown_and_a_cat_is_no_bird(models, tmp_path):
    scene("red").save(tmp_path / "cat.png")
    assert feed(models, tmp_path / "cat.png") == []
    scene("blue").save(tmp_path / "bird.png")
    assert feed(models, tmp_path / "bird.png", "--min-score", 0.9)[0][0] == "unknown"


def test_a_video_gives_one_picture_of_a_species_in_each_pause(models, tmp_path):
    av = pytest.importorskip("av")
    with av.open(str(tmp_path / "feeder.mp4"), "w") as video:
        stream = video.add_stream("mpeg4", rate=1, width=160, height=120)
        for colour in ("red", "red", "lime", "red", "red"):
            video.mux(stream.encode(av.VideoFrame.from_image(scene("blue", in_box=colour))))
        video.mux(stream.encode())
    rows = feed(models, tmp_path / "feeder.mp4", "--pause", 2.5)
    assert [name for name, _, _ in rows] == ["../Red robin", "Greenfinch", "../Red robin"]


def test_a_real_parrot(reference, tmp_path):
    names = ("coco_ssd_mobilenet_v1_1.0_quant_2018_06_29", "mobilenet_v2_1.0_224_inat_bird_quant")
    models = [reference / "models" / f"{name}.tflite" for name in names]
    photo = reference / "images" / "parrot.jpg"
    status, lines, _ = running.run("bird_feeder.py", *models, photo, "--output", tmp_path)
    assert (status, [line.split("\t")[0] for line in lines]) == (0, ["Ara macao (Scarlet Macaw)"])


def test_a_missing_photo_is_an_error(models, tmp_path):
    status, _, errors = running.run("bird_feeder.py", *models, tmp_path / "absent.jpg")
    assert status == 1
    assert "absent.jpg" in errors


@pytest.fixture
def home(tmp_path, models):
    """A home folder as the docs leave it."""
    (tmp_path / "edgetask").symlink_to(EXAMPLES.parents[1])
    (tmp_path / "edgetask-env").symlink_to(sys.prefix)
    return tmp_path


def test_the_units_command_films_in_true_colours_and_stops_cleanly(home):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(UNIT.read_text().replace("\\\n", " "))
    service = unit["Service"]
    words = [word.replace("%h", str(home)) for word in shlex.split(service["ExecStart"])]
    camera = Camera(home)
    camera.show(scene("blue", in_box="red"))
    with running.started(words, **camera.variables) as process:
        running.wait_until(lambda: any(home.glob("birds/*.jpg")))
        process.send_signal(signal.Signals[service["KillSignal"]])
        assert process.wait(60) == 0
    (picture,) = home.glob("birds/*")
    assert picture.name.endswith("-Red-robin.jpg")
    assert Image.open(picture).getpixel((100, 600)) == pytest.approx((0, 0, 255), abs=5)
    assert camera.events() == ["open 0", "close"]


def test_systemd_accepts_the_unit(home):
    done = subprocess.run(
        [running.program("systemd-analyze"), "--user", "verify", UNIT],
        env={"HOME": str(home), "XDG_RUNTIME_DIR": str(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    # A misspelt key is only a warning.
    assert (done.returncode, UNIT.name in done.stderr) == (0, False), done.stderr
