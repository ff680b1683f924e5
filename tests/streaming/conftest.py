import threading

import pytest

from edgetask import ImageClassifier
from tests.vision.tiny_images import colour_model


@pytest.fixture
def task():
    """A classifier of colours. No test that uses it may leave a reading thread behind."""
    with ImageClassifier(colour_model(), threads=1) as classifier:
        yield classifier
    assert "edgetask-stream" not in [thread.name for thread in threading.enumerate()]
