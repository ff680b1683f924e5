import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from edgetask import Cascade, EdgeTaskError, InputError
from edgetask.ensemble.cascade import choose_thresholds
from tests.ensemble.members import member, picture

# Both always say cat or dog. The truth is cat, cat, dog, cat, dog.
CHEAP = [[0.95, 0.05, 0], [0.85, 0.15, 0], [0.75, 0.25, 0], [0.65, 0.35, 0], [0.55, 0.45, 0]]
GOOD = [[0.9, 0.1, 0], [0.9, 0.1, 0], [0.3, 0.7, 0], [0.9, 0.1, 0], [0.3, 0.7, 0]]
EXAMPLES = [(picture(n), label) for n, label in enumerate(["cat", "cat", "dog", "cat", "dog"])]


def cascade(thresholds=None, **options):
    return Cascade([member(CHEAP), member(GOOD)], thresholds, **options)


def asked(group):
    return [len(result.members) for result in group.classify_many(map(picture, range(5)))]


def test_the_next_member_runs_only_when_the_answer_is_unsure():
    group = cascade()
    unsure = group.classify(picture(2))
    assert_allclose(unsure.scores, GOOD[2], atol=1e-6)
    assert ([each.result[0].label for each in unsure.members], unsure.agreement) == (
        ["cat", "dog"],
        0.5,
    )
    group.members[1].close()
    assert_allclose(group.classify(picture(1)).scores, CHEAP[1], atol=1e-6)


def test_a_threshold_is_inclusive_and_none_passes_a_member_over():
    exact = member(CHEAP).classify(picture(2))[0].score
    assert asked(pickle.loads(pickle.dumps(cascade([exact])))) == [1, 1, 1, 2, 2]
    without = cascade([None])
    without.members[0].close()
    assert_allclose(without.classify(picture(0)).scores, GOOD[0], atol=1e-6)


def test_a_failure_can_fall_to_the_other_member():
    for members in ([member(GOOD[:1]), member(CHEAP)], [member(CHEAP), member(GOOD[:1])]):
        with pytest.raises(EdgeTaskError):
            Cascade(members).classify(picture(4))
        result = Cascade(members, on_error="skip").classify(picture(4))
        assert_allclose(result.scores, CHEAP[4], atol=1e-6)
        assert len(result.failed) == 1


@pytest.mark.parametrize(
    ("accuracy", "threshold", "members"),
    [(None, 0.85, [1, 1, 2, 2, 2]), (0.8, 0.65, [1, 1, 1, 1, 2]), (0.6, 0.55, [1] * 5)],
)
def test_fit_finds_the_lowest_threshold_for_an_accuracy(accuracy, threshold, members):
    blank = cascade()
    fitted = blank.fit(EXAMPLES, accuracy=accuracy)
    assert (blank.thresholds, fitted.thresholds) == ((0.8,), (pytest.approx(threshold),))
    assert asked(fitted) == members


def test_fit_says_what_is_within_reach():
    with pytest.raises(InputError, match=r"accuracy of 0\.9: the best get 3 of the 5"):
        Cascade([member(CHEAP), member(CHEAP)]).fit(EXAMPLES, accuracy=0.9)


def test_fit_passes_over_a_member_that_is_sure_and_wrong():
    group = Cascade([member([[0, 0, 1]] * 5), member(CHEAP), member(GOOD)]).fit(EXAMPLES)
    assert group.thresholds == (None, pytest.approx(0.85))


@given(data=st.data(), members=st.integers(2, 4), count=st.integers(1, 12))
def test_fitted_thresholds_keep_the_last_members_accuracy(data, members, count):
    levels = st.sampled_from([0.25, 0.3, 0.7, 1])
    confidence = data.draw(arrays(np.float64, (members, count), elements=levels)).astype("float32")
    correct = data.draw(arrays(bool, (members, count)))
    limits = [2 if each is None else each for each in choose_thresholds(confidence, correct, None)]
    answering = (confidence >= np.float32([*limits, 0])[:, None]).argmax(axis=0)
    assert correct[answering, range(count)].sum() >= correct[-1].sum()


@pytest.mark.parametrize("thresholds", [0.8, [0.8, 0.8], [80], ["high"]])
def test_wrong_thresholds(thresholds):
    with pytest.raises(InputError, match="threshold"):
        cascade(thresholds)
