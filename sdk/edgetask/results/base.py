"""What all results share."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

import numpy as np

_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Its arrays are read-only, and it equals a result of the same type and values."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result) or type(other) is not type(self):
            return NotImplemented
        return all(
            np.array_equal(mine, theirs) if isinstance(mine, np.ndarray) else mine == theirs
            for mine, theirs in zip(self._values(), other._values(), strict=True)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that the arrays come back read-only.
        return type(self), self._values()


def first_rows(rows: Iterable[object], count: int) -> list[str]:
    """The first few of `count` rows as text, for a result's repr."""
    shown = [str(row) for row in islice(rows, _SHOWN)]
    return [*shown, f"and {count - _SHOWN} more"] if count > _SHOWN else shown
