import math

import numpy as np
import pytest

from edgetask import ModelError
from edgetask.model.calibration import Calibration
from edgetask.model.metadata import ScoreCalibrationOptions, ScoreTransformation


def parse(text, classes, transformation="IDENTITY"):
    options = ScoreCalibrationOptions(ScoreTransformation[transformation], 0.125)
    return Calibration.parse(text.encode(), "calibration.csv", classes, options)


@pytest.mark.parametrize(
    ("transformation", "transformed"),
    [("IDENTITY", 0.25), ("LOG", math.log(0.25)), ("INVERSE_LOGISTIC", math.log(1 / 3))],
)
def test_the_formula_of_the_schema(transformation, transformed):
    calibration = parse("0.9,2,-1\n\n1,1,0,0.5\n0.9,2,-1,0.25", 4, transformation)
    fitted = 0.9 / (1 + math.exp(-(2 * transformed - 1)))
    scores = calibration.apply(np.full(4, 0.25, np.float32))
    assert scores == pytest.approx([fitted, 0.125, 0.125, fitted])


def test_the_ends_of_the_range_stay_finite():
    scores = parse("1,1,0\n1,1,0", 2, "INVERSE_LOGISTIC").apply(np.float32([0, 1]))
    assert scores == pytest.approx([0, 1], abs=1e-9)


def test_scores_of_chosen_classes():
    scores = parse("1,0,0\n\n", 2).apply(np.float32([0.3, 0.3, 0.3]), np.array([1, 0, 1]))
    assert scores.tolist() == [0.125, 0.5, 0.125]


@pytest.mark.parametrize("text", ["1,0,0\n", "1,0,0\n\n", "\ufeff1, 0, 0,\r\n,,,\r\n"])
def test_a_last_class_without_calibration(text):
    assert parse(text, 2).apply(np.float32([0, 0])).tolist() == [0.5, 0.125]


@pytest.mark.parametrize("line", ["1,2", "a,b,c", "-1,1,0", "1,nan,0", "0,9;1,5;0,1"])
def test_a_bad_line_is_named(line):
    with pytest.raises(ModelError, match=r"Line 2 of calibration\.csv"):
        parse(f"1,1,0\n{line}", 2)


def test_the_wrong_number_of_lines():
    with pytest.raises(ModelError, match=r"Expected 5 lines .* got 2"):
        parse("1,1,0\n1,1,0", 5)
