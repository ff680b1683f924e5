"""What a stream of frames yields."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

_Result = TypeVar("_Result", covariant=True)


@dataclass(frozen=True, eq=False)
class FrameResult(Generic[_Result]):
    """A task's `result` for `frame`, which is number `index` of its source, counted from 0.

    `timestamp` is the frame's position in a video file, or else the seconds since the first frame
    arrived. `arrived` is `time.monotonic()` when the frame was read. `dropped` is how many frames
    have been passed over since the stream began.
    """

    result: _Result
    frame: Any = field(repr=False)
    index: int
    timestamp: float
    arrived: float = field(repr=False)
    dropped: int

    def to_dict(self) -> dict[str, Any]:
        """The result's own dictionary, with the frame's number and time but not its pixels."""
        result: Any = self.result
        plain = (
            {"embedding": result.tolist()} if isinstance(result, np.ndarray) else result.to_dict()
        )
        return {"frame": self.index, "timestamp": self.timestamp, "dropped": self.dropped, **plain}
