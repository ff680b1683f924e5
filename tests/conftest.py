import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.runtime.stand_in"]

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of real models and expected values, read in place."""
    if not REFERENCE.is_dir():
        reason = "the reference data (../shared/reference) is absent"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return REFERENCE
