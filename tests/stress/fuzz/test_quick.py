"""A short seeded run of each target, without atheris."""

from random import Random

import pytest

from tests.stress.fuzz.mutation import mutate
from tests.stress.fuzz.targets import TARGETS, open_target


@pytest.mark.parametrize("name", TARGETS)
def test_only_our_errors_come_out(name, tmp_path):
    random = Random(0)
    with open_target(name, tmp_path) as (attempt, seeds):
        seeds = random.sample(seeds, min(len(seeds), 12))
        # Seeds that are all refused would leave everything behind the first check untried.
        assert sum(map(attempt, seeds)) > len(seeds) / 2
        inputs = [mutate(*random.choices(seeds, k=2), random) for _ in range(60)]
        assert {attempt(data) for data in inputs} == {True, False}
