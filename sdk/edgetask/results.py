"""What tasks return. Results are frozen, own their memory, and convert to plain data."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

_SHOWN = 5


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
class Categories(Sequence[Category]):
    """The classes that passed the task's filters, best first.

    `scores`, `labels` and `display_names` hold every class in model order; `indices` are the
    classes of this sequence. Rows are made on access, so a thousand classes cost nothing.
    """

    scores: NDArray[np.float32]
    indices: NDArray[np.intp]
    labels: tuple[str, ...]
    display_names: tuple[str, ...]

    def __post_init__(self) -> None:
        self.scores.setflags(write=False)
        self.indices.setflags(write=False)

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, position: int) -> Category: ...
    @overload
    def __getitem__(self, position: slice) -> tuple[Category, ...]: ...
    def __getitem__(self, position: int | slice) -> Category | tuple[Category, ...]:
        if isinstance(position, slice):
            return tuple(map(self._row, self.indices[position].tolist()))
        return self._row(int(self.indices[position]))

    def __iter__(self) -> Iterator[Category]:
        return map(self._row, self.indices.tolist())

    def _row(self, index: int) -> Category:
        score = float(self.scores[index])
        return Category(index, self.labels[index], score, self.display_names[index])

    def to_dict(self) -> dict[str, Any]:
        return {"categories": [category.to_dict() for category in self]}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Categories)
            and np.array_equal(self.scores, other.scores)
            and self.to_dict() == other.to_dict()
        )

    def __repr__(self) -> str:
        rows = [str(category) for category in self[:_SHOWN]]
        if len(self) > _SHOWN:
            rows.append(f"and {len(self) - _SHOWN} more")
        return f"Categories({', '.join(rows + self._remarks())})"

    def _remarks(self) -> list[str]:
        return []

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that the arrays come back read-only.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


@dataclass(frozen=True, eq=False, repr=False)
class TextCategories(Categories):
    """`truncated` says that the text was longer than the model's window, and its end unread."""

    truncated: bool

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "truncated": self.truncated}

    def _remarks(self) -> list[str]:
        return ["truncated"] if self.truncated else []
