import numpy as np
import pytest
from numpy.testing import assert_allclose

from edgetask import Ensemble, InputError, ModelError
from tests.ensemble.members import PETS, member, picture

FIRST, SECOND = [0.6, 0.3, 0.1], [0.2, 0.0, 0.8]
THOUSAND = [f"thing {number}" for number in range(1000)]

pytestmark = pytest.mark.filterwarnings("error")


def averaged(*members, **options):
    result = Ensemble(members, "average", **options).classify(picture())
    return dict(zip(result.labels, result.scores.astype(float).round(4).tolist(), strict=True))


def sure_of(index, labels, count=None):
    return member(np.eye(count or len(labels))[index], labels)


@pytest.mark.parametrize(
    "labels", [PETS, ("Cat", "hound", "fowl"), None, ("LABEL_0", "LABEL_1", "LABEL_2")]
)
def test_equal_counts_line_up_by_index(labels):
    assert averaged(member(FIRST), member(SECOND, labels)) == {
        "cat": 0.4,
        "dog": 0.15,
        "bird": 0.45,
    }


def test_the_names_come_from_a_member_that_has_some():
    assert Ensemble([member(FIRST, None), member(SECOND)]).labels == PETS


def test_names_in_another_order_win():
    other = member(SECOND, ("BIRD", "Cat", "dog"))
    assert averaged(member(FIRST), other) == {"cat": 0.3, "dog": 0.55, "bird": 0.15}
    assert Ensemble([member(FIRST), other]).classify(picture()).members[1].result[0].index == 2


def test_another_order_with_other_names_is_not_guessed():
    with pytest.raises(ModelError, match=r"'dog' is number 0, not 1.*'kitten'.*mapping="):
        Ensemble([member(FIRST), member(SECOND, ("dog", "kitten", "bird"))])


def test_no_name_in_common_is_worth_a_warning():
    with pytest.warns(UserWarning, match="'a' counts as 'cat'"):
        assert averaged(member(FIRST), member(SECOND, ("a", "b", "c")))["cat"] == 0.4


def test_a_shared_word_does_not_reorder_a_long_list_but_a_swap_shows():
    ours, theirs = list(THOUSAND), [f"{name}, or so" for name in THOUSAND[:500]] + THOUSAND[500:]
    ours[134], ours[517], theirs[134], theirs[517] = "crane", "crane2", "crane bird", "crane"
    assert averaged(sure_of(517, ours), sure_of(517, theirs))["crane2"] == 1
    theirs[600], theirs[601] = theirs[601], theirs[600]
    with pytest.raises(ModelError, match="another order"):
        Ensemble([sure_of(0, ours), sure_of(0, theirs)])


@pytest.mark.parametrize("short", [THOUSAND, None])
@pytest.mark.parametrize("long", [["background", *THOUSAND], None])
@pytest.mark.parametrize("step", [1, -1])
def test_1000_classes_against_1001(short, long, step):
    ensemble = Ensemble([sure_of(7, short, 1000), sure_of(8, long, 1001)][::step])
    best = ensemble.classify(picture())[0]
    assert (best.index, best.label) == (8, "thing 7" if short or long else "8")
    assert best.score == pytest.approx(1)
    assert len(ensemble.labels) == 1001


def test_a_background_at_the_end():
    both = averaged(member(FIRST), member([0.2, 0, 0.4, 0.4], (*PETS, "_background_")))
    assert both == {"cat": 0.4, "dog": 0.15, "bird": 0.25, "_background_": 0.2}


@pytest.mark.parametrize("labels", [(*PETS, "fish"), None, ("cat", "dog")])
def test_other_counts_need_a_mapping(labels):
    with pytest.raises(ModelError, match=r"line up.*mapping="):
        Ensemble([member(FIRST), sure_of(0, labels, len(labels or "four"))])


def test_a_mapping_renames_merges_and_drops():
    labels = ("pug", "Cat", "collie", "car")
    mapping = [None, {"pug": "dog", "collie": "dog", "car": None}]
    for ending, dog in (("SOFTMAX", 0.45), ("LOGISTIC", 0.35)):
        fine = member([0.4, 0.3, 0.2, 0.1], labels, ending=ending)
        both = averaged(member(FIRST), fine, mapping=mapping)
        assert both == {"cat": 0.45, "dog": dog, "bird": 0.05}


def test_mapping_every_member_gives_the_union():
    other = member([0.5, 0.5], ("fish", "Dog"))
    result = Ensemble([member(FIRST), other], "average", mapping=[{}, {}]).classify(picture())
    assert result.labels == (*PETS, "fish")
    assert_allclose(result.scores, [0.3, 0.4, 0.05, 0.25], atol=1e-6)


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"cat": "dog"}, "a list of 2 entries"),
        ([None, {0: "dog"}], "a list of 2 entries"),
        ([None, {"cta": "dog"}], "no class of.*Did you mean 'cat'"),
        ([None, {"cat": "dgo"}], "the ensemble has not.*Did you mean 'dog'"),
        ([None, dict.fromkeys(PETS)], "drops every class"),
    ],
)
def test_a_wrong_mapping(mapping, message):
    with pytest.raises(InputError, match=message):
        Ensemble([member(FIRST), member(SECOND)], mapping=mapping)
