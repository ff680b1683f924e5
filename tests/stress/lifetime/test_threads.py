"""Eight threads on one task all get the answers that one thread gets."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from edgetask import EdgeTaskError
from tests.stress.lifetime.workloads import (
    INPUTS,
    NAMES,
    answers,
    plain,
    real_workloads,
    tiny_workloads,
)

THREADS = 8
CALLS = [3, pytest.param(200, marks=pytest.mark.stress)]


@pytest.fixture(autouse=True)
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def check_shared(workload, calls):
    expected, together = answers(workload), threading.Barrier(THREADS)

    def work(seed):
        numbers = random.Random(seed).choices(range(INPUTS), k=calls)
        together.wait()
        return [n for n in numbers if plain(workload.call(opened, n)) != expected[n]]

    with workload.open() as opened, ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(work, range(THREADS))) == [[]] * THREADS


@pytest.mark.parametrize("calls", CALLS)
@pytest.mark.parametrize("name", NAMES)
def test_tiny_models(files, name, calls):
    check_shared(tiny_workloads(files)[name], calls)


@pytest.mark.stress
@pytest.mark.parametrize("name", ["real text", "real image"])
def test_real_models(reference, name):
    check_shared(real_workloads(reference)[name], 200)


@pytest.mark.parametrize("rounds", [1, pytest.param(100, marks=pytest.mark.stress)])
@pytest.mark.parametrize("name", ["mapped", "image ensemble", "cascade", "unpickled", "stream"])
def test_closing_under_the_callers_gives_an_answer_or_says_so(files, name, rounds):
    workload = tiny_workloads(files)[name]
    expected = answers(workload)

    def work(opened, number, busy):
        try:
            while True:
                assert plain(workload.call(opened, number)) == expected[number]
                busy.set()
        finally:
            busy.set()

    for _ in range(rounds):
        busy = threading.Event()
        with ThreadPoolExecutor(THREADS) as pool, workload.open() as opened:
            callers = [pool.submit(work, opened, n % INPUTS, busy) for n in range(THREADS)]
            busy.wait()
        for caller in callers:
            with pytest.raises(EdgeTaskError, match="closed"):
                caller.result()
