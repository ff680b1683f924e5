"""Compares what an example printed with what its page shows."""

import math
import re

# How far the scores of quantized models differ between processors; see docs/raspberry-pi.md.
_TOLERANCE = 0.06
_PIECE = re.compile(r"(\d+\.\d*)|(\w+|\S)")


def shown_in_comments(code):
    """The values in lines such as `print(x)  # (1, 2)`. A comment of words is no value."""
    return re.findall(r"^\s*print\(.*\)  # ([-\d\[({].*?)(?:, [a-z ]+)?$", code, re.MULTILINE)


def agrees(shown, printed):
    """Equal, but for spacing and the last digits of decimals."""
    ours, theirs = _PIECE.findall(shown), _PIECE.findall(printed)
    return len(ours) == len(theirs) and all(
        math.isclose(float(a), float(b), abs_tol=_TOLERANCE) if a and b else word == other
        for (a, word), (b, other) in zip(ours, theirs, strict=True)
    )
