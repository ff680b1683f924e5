"""What ensembles and cascades return: their members' kind of result, and who said what."""

from dataclasses import dataclass
from typing import Any

from edgetask.results.base import Result
from edgetask.results.categories import Categories
from edgetask.results.detections import Detections
from edgetask.results.word_categories import WordCategories


@dataclass(frozen=True, slots=True)
class MemberAnswer:
    """A member's own `result`, in its own classes, or else the `error` that left it out."""

    name: str
    result: Categories | Detections | None
    error: str | None

    def to_dict(self) -> dict[str, Any]:
        """Of a classifier's result, only the best class is given."""
        result = self.result[:1] if isinstance(self.result, Categories) else self.result
        answer = {} if result is None else result.to_dict()
        return {"name": self.name, **answer, "error": self.error}


@dataclass(frozen=True, eq=False, repr=False)
class Combined(Result):
    """`members` are those that were asked. `agreement` is the share that back the answer."""

    members: tuple[MemberAnswer, ...]
    agreement: float

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the members that were left out."""
        return tuple(member.name for member in self.members if member.result is None)

    def _added(self) -> dict[str, Any]:
        return {"members": [each.to_dict() for each in self.members], "agreement": self.agreement}

    def _notes(self) -> list[str]:
        return [f"agreement {self.agreement:.2f}", *(f"without {name}" for name in self.failed)]


@dataclass(frozen=True, eq=False, repr=False)
class CombinedCategories(Combined, Categories):
    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self._added()

    def _remarks(self) -> list[str]:
        return super()._remarks() + self._notes()


@dataclass(frozen=True, eq=False, repr=False)
class CombinedTextCategories(CombinedCategories, WordCategories):
    """`truncated` says that some member left the end unread; `unknown`, that none knew a word."""


@dataclass(frozen=True, eq=False, repr=False)
class CombinedDetections(Combined, Detections):
    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self._added()

    def __repr__(self) -> str:
        rows = super().__repr__().removesuffix(")") + (", " if len(self) else "")
        return f"{rows}{', '.join(self._notes())})"
