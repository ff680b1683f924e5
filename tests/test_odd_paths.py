"""Paths and sizes that Python itself would refuse are refused in our own words."""

import pytest

import edgetask
import edgetask_converters
from edgetask import data
from edgetask.data.records import write_records
from edgetask.media import InputSpec
from edgetask.media.drawing import save_picture
from edgetask.ops import OpGraph
from tests import tiny
from tests.audio import tiny as sounds
from tests.vision.tiny_images import colour_model, plain


def colours():
    return edgetask.load(colour_model())


TAKERS = {
    "load": edgetask.load,
    "model": edgetask.ImageClassifier,
    "fallback": lambda path: edgetask.load(colour_model(), fallback=path),
    "labels": lambda path: edgetask.load(colour_model(), labels=path),
    "vocab": lambda path: edgetask.load(tiny.bert(), vocab=path),
    "image": lambda path: colours().classify(path),
    "sound": lambda path: edgetask.load(sounds.classifier()).classify(path),
    "video": lambda path: list(colours().stream(path)),
    "manifest": lambda path: edgetask.Ensemble([colours(), colours()]).save(path),
    "drawing": lambda path: save_picture(
        edgetask.draw(plain(0), colours().classify(plain(0))), path
    ),
    "op graph": OpGraph.load,
    "config": data.train_input,
    "dataset": lambda path: data.evaluate(colours(), path),
    "records": lambda path: write_records(path, []),
    "annotated": lambda path: edgetask_converters.annotate(colour_model(), path, name="new"),
    "checkpoint": lambda path: edgetask_converters.from_huggingface(path, path.with_name("m")),
}


@pytest.mark.parametrize("name", TAKERS)
def test_a_nul_character(name, tmp_path):
    with pytest.raises(edgetask.InputError, match=r"NUL|names none"):
        TAKERS[name](tmp_path / "a\0b.png")


def test_a_folder_is_no_sound(tmp_path):
    with pytest.raises(edgetask.InputError, match="is a folder"):
        edgetask.load(sounds.classifier()).classify(tmp_path)


def test_an_absurd_input_size_is_refused_before_it_is_allocated():
    with pytest.raises(edgetask.ModelError, match="at most 250 megapixels"):
        InputSpec(10**6, 10**6)
