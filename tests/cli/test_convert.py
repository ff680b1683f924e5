import pytest

from edgetask.model import Model
from tests.cli.running import edgetask
from tests.converters.checkpoints import write_checkpoint


@pytest.fixture
def convert(tmp_path):
    write_checkpoint(tmp_path / "tiny-v1.2")
    return lambda *arguments: edgetask("convert", *arguments, cwd=tmp_path)


def form_of(path):
    with Model(path) as model:
        int8 = any(tensor.dtype == "int8" for tensor in model.graph.tensors)
        return "int8" if int8 else "float32", model.inputs[0].signature


def test_the_default_is_int8_of_any_length_named_after_the_checkpoint(convert, tmp_path):
    done = convert("tiny-v1.2/")
    assert (done.returncode, done.stdout, done.stderr) == (0, "tiny-v1.2.tflite\n", "")
    assert form_of(tmp_path / "tiny-v1.2.tflite") == ("int8", (1, -1))


def test_options_choose_the_file_and_its_form(convert, tmp_path):
    done = convert("tiny-v1.2", "-o", "new/m.tflite", "--precision", "float32", "--length", 16)
    assert done.stdout == "new/m.tflite\n"
    assert form_of(tmp_path / "new" / "m.tflite") == ("float32", (1, 16))


def test_only_a_file_that_was_named_is_replaced(convert, tmp_path):
    old = tmp_path / "tiny-v1.2.tflite"
    old.write_bytes(b"mine")
    done = convert("tiny-v1.2")
    assert (done.returncode, old.read_bytes()) == (2, b"mine")
    assert "--output" in done.stderr
    assert convert("tiny-v1.2", "-o", old).returncode == 0
    assert form_of(old) == ("int8", (1, -1))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["./typo"], 1, "No such checkpoint folder"),
        (["tiny-v1.2", "--length", 100], 1, "at most 24"),
        (["tiny-v1.2", "--length", 0], 2, "--length"),
    ],
)
def test_mistakes_get_a_message(convert, tmp_path, arguments, status, message):
    done = convert(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert not list(tmp_path.glob("*.tflite"))
