"""The checks on damaged graphs must pass whatever TensorFlow exports."""

from pathlib import Path

import pytest

from edgetask.model import Model
from tests.peers.run import run_in

pytestmark = pytest.mark.peers


def test_no_exported_operator_is_taken_for_damage(tmp_path):
    script = Path(__file__).with_name("export_operators.py").read_text()
    operators = set()
    for name in run_in("tensorflow", script, tmp_path):
        with Model(tmp_path / name) as model:
            model.check_structure()
            operators |= {op.name for graph in model.contents.graphs for op in graph.operators}
    assert len(operators) > 90
