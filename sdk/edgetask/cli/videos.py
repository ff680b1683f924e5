"""`edgetask run` on a video file, a camera or a stream address."""

import contextlib
import itertools
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edgetask.cli.printer import Printer
from edgetask.results.frames import FrameResult


class VideoSettings(NamedTuple):
    live: bool | None
    max_frames: int | None
    options: Mapping[str, str]


def run_video(
    task: Any,
    source: str,
    name: str,
    settings: VideoSettings,
    target: Path | None,
    printer: Printer,
) -> None:
    """Print each frame's result, and draw them into the file `target`, if there is one."""
    from edgetask.media.video import Video

    with task.stream(Video(source, options=settings.options), live=settings.live) as stream:
        items = _counted(itertools.islice(stream, settings.max_frames))
        if target is not None:
            _record(items, name, target, printer)
            return
        for item in items:
            printer.show(name, item)


def _record(items: Iterator[FrameResult[Any]], name: str, target: Path, printer: Printer) -> None:
    """A camera has no end, so Ctrl-C and a service's SIGTERM finish the file."""
    from edgetask.media.drawing import draw
    from edgetask.media.video.writer import write_video

    first = next(items, None)
    if first is None:
        return
    with _Interrupts() as interrupts, write_video(target) as video:
        item: FrameResult[Any] | None = first
        while item is not None:
            video.add(np.asarray(draw(item.frame, item.result)), item.timestamp)
            try:
                with interrupts.allowed():
                    printer.show(name, item, drawing=target)
                    item = next(items, None)
            except KeyboardInterrupt:
                break


class _Interrupts:
    """Holds Ctrl-C and SIGTERM back, so that neither lands in the middle of writing."""

    def __enter__(self) -> "_Interrupts":
        self._came = self._allowed = False
        self._before = {
            number: signal.signal(number, self._note)
            for number in (signal.SIGINT, signal.SIGTERM)
            if signal.getsignal(number) != signal.SIG_IGN
        }
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        if self._came and kind is None:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            if self._came:
                raise KeyboardInterrupt
            yield
        finally:
            self._allowed = False

    def _note(self, number: int, frame: object) -> None:
        self._came = True
        if self._allowed:
            raise KeyboardInterrupt


def _counted(items: Iterable[FrameResult[Any]]) -> Iterator[FrameResult[Any]]:
    """Show the count and rate on a terminal that the results themselves do not go to."""
    if sys.stderr and sys.stderr.isatty() and not (sys.stdout and sys.stdout.isatty()):
        from tqdm import tqdm

        items = tqdm(items, unit="frame", leave=False)
    return iter(items)
