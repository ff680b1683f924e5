"""What classifiers return."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from edgetask.results.base import Result, first_rows


@dataclass(frozen=True, slots=True)
class Category:
    """One class. `display_name` is its name in the chosen locale, or else its label."""

    index: int
    label: str
    score: float
    display_name: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.display_name} {self.score:.3f}"


@dataclass(frozen=True, eq=False, repr=False)
class Categories(Result, Sequence[Category]):
    """The classes that passed the task's filters, best first.

    `scores`, `labels` and `display_names` hold every class in model order; `indices` are the
    classes of this sequence. Rows are made on access, so a thousand classes cost nothing.
    """

    scores: NDArray[np.float32]
    indices: NDArray[np.intp]
    labels: tuple[str, ...]
    display_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, position: int) -> Category: ...
    @overload
    def __getitem__(self, position: slice) -> Self: ...
    def __getitem__(self, position: int | slice) -> Category | Self:
        if isinstance(position, slice):
            return replace(self, indices=self.indices[position])
        return self._row(int(self.indices[position]))

    def __iter__(self) -> Iterator[Category]:
        return map(self._row, self.indices.tolist())

    def _row(self, index: int) -> Category:
        score = float(self.scores[index])
        return Category(index, self.labels[index], score, self.display_names[index])

    def to_dict(self) -> dict[str, Any]:
        return {"categories": [category.to_dict() for category in self]}

    def __repr__(self) -> str:
        return f"Categories({', '.join(first_rows(self, len(self)) + self._remarks())})"

    def _remarks(self) -> list[str]:
        return []


@dataclass(frozen=True, eq=False, repr=False)
class TextCategories(Categories):
    """`truncated` says that the text was longer than the model's window, and its end unread."""

    truncated: bool

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "truncated": self.truncated}

    def _remarks(self) -> list[str]:
        return ["truncated"] if self.truncated else []
