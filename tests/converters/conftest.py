import pytest

from tests.converters.checkpoints import write_checkpoint
from tests.converters.real_models import converted  # noqa: F401


@pytest.fixture
def folder(tmp_path):
    return write_checkpoint(tmp_path / "tiny")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.tflite"
