"""Seeded draws against the textbook distributions. A right sampler fails one test in 1,000."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from edgetask import ops
from edgetask.errors import InputError

COUNT = 100_000
CALLS = {"RandomUniform": [[50]], "TruncatedNormal": [[50]], "Multinomial": [[[0.0, 1, 2]], 50]}


def assert_follows(draws, cdf):
    """Kolmogorov and Smirnov's test at the 0.001 level."""
    levels = np.array([cdf(x) for x in np.sort(draws, None).tolist()])
    steps = np.arange(len(levels)) / len(levels)
    assert np.abs(levels - steps).max() < 1.95 / math.sqrt(len(levels))


def assert_shares(draws, shares):
    """Each count lies within four standard deviations of its binomial mean."""
    shares, counts = np.array(shares), np.bincount(draws, minlength=len(shares))
    spread = np.sqrt(len(draws) * shares * (1 - shares))
    assert (np.abs(counts - len(draws) * shares) <= 4 * spread).all()


def test_uniform_floats():
    draws = ops.random_uniform([COUNT // 10, 10], seed=1)
    assert (draws.dtype, draws.shape) == (np.float32, (COUNT // 10, 10))
    assert_follows(draws, lambda x: x)
    assert abs(np.corrcoef(draws.ravel()[1:], draws.ravel()[:-1])[0, 1]) < 4 / math.sqrt(COUNT)
    attrs = {"minval": -3, "maxval": 5, "seed": 2, "T": "int32", "dtype": "float32"}
    assert_follows(ops.execute("RandomUniform", [[COUNT]], attrs), lambda x: (x + 3) / 8)


def test_rounding_never_reaches_maxval():
    assert ops.random_uniform([COUNT], dtype="float16", seed=1).max() < 1


def test_uniform_integers_cover_the_range_evenly():
    draws = ops.random_uniform([COUNT], minval=-3, maxval=3, dtype="int32", seed=1)
    assert draws.dtype == np.int32
    assert_shares(draws + 3, [1 / 6] * 6)
    assert ops.random_uniform([COUNT], maxval=256, dtype="uint8", seed=1).max() == 255


@pytest.mark.parametrize("attrs", [{}, {"means": 10.0, "stddev": 3.0}, {"mean": -1, "stddev": 0.5}])
def test_truncated_normal(attrs):
    mean, stddev = attrs.get("means", attrs.get("mean", 0)), attrs.get("stddev", 1)
    draws = (ops.execute("TruncatedNormal", [[COUNT]], attrs | {"seed": 1}) - mean) / stddev
    cdf = NormalDist().cdf
    assert_follows(draws, lambda x: (cdf(x) - cdf(-2)) / (cdf(2) - cdf(-2)))
    assert np.abs(draws).max() <= 2
    assert draws.std() == pytest.approx(0.8796, abs=0.006)


def test_truncated_normal_integers_are_rounded_and_then_cut():
    draws = ops.truncated_normal([COUNT], mean=2, dtype="int32", seed=1)
    shares = np.diff([NormalDist(2).cdf(edge - 0.5) for edge in range(6)])
    assert_shares(draws, shares / shares.sum())


def test_multinomial_draws_each_row_from_its_softmax():
    shares = np.array([0.1, 0.2, 0.7])
    logits = [np.log(shares), np.log(shares) + 1000, np.log(shares), [0, -np.inf, 0]]
    draws = ops.multinomial(logits, COUNT, seed=1)
    assert (draws.dtype, draws.shape) == (np.int64, (4, COUNT))
    for found, expected in zip(draws, [shares, shares, shares, [0.5, 0, 0.5]], strict=True):
        assert_shares(found, expected)
    assert (draws[0] != draws[2]).any()


def test_multinomial_edges():
    draws = ops.execute("Multinomial", [[5.0], 3], {"output_dtype": "int32"})
    assert (draws.dtype, draws.tolist()) == (np.int32, [0, 0, 0])
    assert ops.multinomial([[-np.inf, -np.inf], [np.nan, 0]], 1).tolist() == [[2], [1]]


@pytest.mark.parametrize("op", CALLS)
def test_seeds(op):
    def draw(**attrs):
        return ops.execute(op, CALLS[op], attrs).tolist()

    assert draw(seed=7) == draw(seed=7, seed2=0) != draw(seed=8)
    assert draw(seed=-7, seed2=1) == draw(seed=-7, seed2=1) != draw(seed=-7, seed2=2)
    assert draw() != draw()
    assert draw(seed=0, seed2=0) != draw(seed=0, seed2=0)


def test_for_the_functions_zero_is_a_seed_like_any_other():
    assert ops.random_uniform([9], seed=0).tolist() == ops.random_uniform([9], seed=0).tolist()


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("RandomUniform", [[2]], {"minval": 2}, "minval < maxval"),
        ("RandomUniform", [[2]], {"maxval": np.inf}, "finite"),
        ("RandomUniform", [[2]], {"maxval": 300, "dtype": "uint8"}, "fit uint8"),
        ("RandomUniform", [[10**6] * 2], {}, "4 GiB"),
        ("TruncatedNormal", [[2]], {"stddev": -1}, "stddev >= 0"),
        ("TruncatedNormal", [[2]], {"means": np.nan}, "finite"),
        ("TruncatedNormal", [[2]], {"means": 0.5, "stddev": 0.1, "dtype": "int32"}, "an integer"),
        ("Multinomial", [[[]], 1], {}, "logits of shape"),
        ("Multinomial", [[1.0], -1], {}, "at least 0"),
        ("Multinomial", [[1.0], 10**12], {}, "4 GiB"),
    ],
)
def test_refusals(op, inputs, attrs, message):
    with pytest.raises(InputError, match=message):
        ops.execute(op, inputs, attrs)


@pytest.mark.parametrize("attrs", [{"seed": np.array([1, 2])}, {"means": 1e38, "stddev": -1}])
def test_numpys_own_errors_do_not_escape(attrs):
    with pytest.raises(InputError):
        ops.execute("TruncatedNormal", [[2]], attrs)
