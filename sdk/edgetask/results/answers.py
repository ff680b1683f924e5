"""What a question answerer returns."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, overload

from edgetask.results.base import Result, first_rows


@dataclass(frozen=True, slots=True)
class Answer:
    """`text` is `context[start:end]`; `score` is its start's probability times its end's."""

    text: str
    start: int
    end: int
    score: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.text!r} {self.score:.3f}"


@dataclass(frozen=True, eq=False, repr=False)
class Answers(Result, Sequence[Answer]):
    """Best first. `truncated` says that the question was cut; the context never is."""

    _rows: tuple[Answer, ...]
    truncated: bool = False

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, position: int) -> Answer: ...
    @overload
    def __getitem__(self, position: slice) -> Self: ...
    def __getitem__(self, position: int | slice) -> Answer | Self:
        if isinstance(position, slice):
            return replace(self, _rows=self._rows[position])
        return self._rows[position]

    def __iter__(self) -> Iterator[Answer]:
        return iter(self._rows)

    def to_dict(self) -> dict[str, Any]:
        return {"answers": [answer.to_dict() for answer in self], "truncated": self.truncated}

    def __repr__(self) -> str:
        remarks = ["truncated"] if self.truncated else []
        return f"Answers({', '.join(first_rows(self, len(self)) + remarks)})"
