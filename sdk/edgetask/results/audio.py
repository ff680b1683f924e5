"""What audio classifiers return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from edgetask.results.base import Result, first_rows
from edgetask.results.categories import Categories


@dataclass(frozen=True, slots=True)
class AudioWindow:
    """What is heard from `start` to `end`, in seconds from the first sample."""

    start: float
    end: float
    categories: Categories

    def to_dict(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, **self.categories.to_dict()}

    def __str__(self) -> str:
        best = self.categories[0] if self.categories else "nothing"
        return f"{self.start:.2f}-{self.end:.2f} s {best}"


@dataclass(frozen=True, eq=False, repr=False)
class AudioWindows(Result, Sequence[AudioWindow]):
    """The windows of a clip, in order of time; there is at least one.

    `overall` is for the whole clip: each class's mean score over the windows, then filtered and
    ranked as a window's are. A slice is a plain tuple of windows.
    """

    windows: tuple[AudioWindow, ...]
    overall: Categories

    def __len__(self) -> int:
        return len(self.windows)

    @overload
    def __getitem__(self, position: int) -> AudioWindow: ...
    @overload
    def __getitem__(self, position: slice) -> tuple[AudioWindow, ...]: ...
    def __getitem__(self, position: int | slice) -> AudioWindow | tuple[AudioWindow, ...]:
        return self.windows[position]

    def __iter__(self) -> Iterator[AudioWindow]:
        return iter(self.windows)

    @property
    def scores(self) -> NDArray[np.float32]:
        """A new array with one row a window, and every class in model order."""
        return np.stack([window.categories.scores for window in self])

    def to_dict(self) -> dict[str, Any]:
        return {
            "windows": [window.to_dict() for window in self],
            "overall": self.overall.to_dict(),
        }

    def __repr__(self) -> str:
        return f"AudioWindows({', '.join(first_rows(self, len(self)))})"
