import pytest

from edgetask.ops import registry


@pytest.fixture(autouse=True)
def _forget_registered_ops():
    before = set(registry.OPS)
    yield
    for name in set(registry.OPS) - before:
        del registry.OPS[name]
