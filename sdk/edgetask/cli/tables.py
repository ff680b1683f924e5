"""Results as rows of a readable table, printed as they come."""

from collections.abc import Sequence

from edgetask.cli.output import print_row, shorten, width_of
from edgetask.results.categories import Categories

_LABEL_LENGTH = 40
_INPUT_LENGTH = 70


class CategoryTable:
    """Shows the three best classes, or all that the user's own filters keep."""

    def __init__(self, *, show_all: bool) -> None:
        self._show_all = show_all
        self._widths: Sequence[int] = ()

    def add(self, subject: str, result: Categories) -> None:
        if not self._widths:
            names = (shorten(name, _LABEL_LENGTH) for name in ("label", *result.display_names))
            self._widths = max(map(width_of, names)), len("0.000")
            print_row(("label", "score", "input"), self._widths)
        # The second of two classes that sum to one says nothing new.
        either_or = len(result.scores) == 2 and abs(result.scores.sum() - 1) < 0.01
        shown = result[: None if self._show_all else 1 if either_or else 3]
        rows = [(shorten(c.display_name, _LABEL_LENGTH), f"{c.score:.3f}") for c in shown]
        for number, row in enumerate(rows or [("-", "-")]):
            print_row((*row, "" if number else shorten(subject, _INPUT_LENGTH)), self._widths)
