"""What a classifier of whole words returns."""

from dataclasses import dataclass
from typing import Any

from edgetask.results.categories import TextCategories


@dataclass(frozen=True, eq=False, repr=False)
class WordCategories(TextCategories):
    """`unknown` says that the model knew no word of the text, so the scores are only its bias."""

    unknown: bool

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "unknown": self.unknown}

    def _remarks(self) -> list[str]:
        return super()._remarks() + (["no known word"] if self.unknown else [])
