"""The one example in the manual that needs transformers."""

import pytest

import edgetask
from edgetask_converters import from_huggingface
from tests.converters.real_models import SST2
from tests.docs.pages import blocks_of
from tests.peers.run import run_in

pytestmark = [pytest.mark.peers, pytest.mark.hub]


def test_a_checkpoint_that_was_saved_again_converts(tmp_path):
    (code,) = (b.code for b in blocks_of("converting.md") if b.code.startswith("from transformers"))
    code = code.replace("OWNER/NAME", SST2).replace("my-model", str(tmp_path / "my-model"))
    run_in("transformers", f"{code}\nprint(0)")
    with edgetask.load(from_huggingface(tmp_path / "my-model", tmp_path / "m.tflite")) as task:
        assert task.classify("What a lovely film")[0].label == "POSITIVE"
