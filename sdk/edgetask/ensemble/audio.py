"""The audio classifier's verbs, for a group: each window of a sound is an input of its own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgetask.audio.audio_task import check_clips
from edgetask.ensemble.members import Question
from edgetask.ensemble.verbs import Verbs
from edgetask.media.sound import (
    Block,
    SoundSource,
    Window,
    WindowSpec,
    cut_windows,
    read_clip,
    read_stream,
)
from edgetask.results.audio import AudioWindow, AudioWindows
from edgetask.results.categories import Categories


class AudioVerbs(Verbs):
    names = ("classify", "classify_many", "stream")

    def classify(self, audio: SoundSource, sample_rate: int | None = None) -> AudioWindows:
        """The classes of each window of a file, or of an array recorded at `sample_rate`."""
        windows = tuple(self._classify(read_clip(audio, sample_rate)))
        rows = [window.categories.scores for window in windows]
        mean = np.asarray(np.mean(rows, axis=0, dtype=np.float64), np.float32)
        group = self._group
        return AudioWindows(windows, Categories(mean, group._selection.rank(mean), *group._names))

    def classify_many(
        self, clips: Iterable[SoundSource], *, sample_rate: int | None = None
    ) -> Iterator[AudioWindows]:
        """Classify separate clips in order, as they are asked for."""
        return (self.classify(clip, sample_rate) for clip in check_clips(clips, "classify"))

    def stream(
        self, source: SoundSource | Iterable[ArrayLike], sample_rate: int | None = None
    ) -> Iterator[AudioWindow]:
        """The windows of `classify`, each as soon as it is complete, from chunks or a file."""
        return self._classify(read_stream(source, sample_rate))

    def questions(self, item: Any) -> Iterable[Question]:
        """`item` is a file, or a tuple of samples and their rate."""
        blocks = read_clip(*item) if isinstance(item, tuple) and len(item) == 2 else read_clip(item)
        spec = self._spec()
        return (_question(window, spec) for window in cut_windows(blocks, spec))

    def _classify(self, blocks: Iterable[Block]) -> Iterator[AudioWindow]:
        spec = self._spec()
        for window in cut_windows(blocks, spec):
            yield AudioWindow(window.start, window.end, self._answer(_question(window, spec)))

    def _spec(self) -> WindowSpec:
        """The windows of the member that hears the longest, with all that any member can use."""
        tasks: Sequence[Any] = self._group.members
        specs: list[WindowSpec] = [task.input_spec for task in tasks]
        lead = max(
            specs, key=lambda spec: (spec.length / spec.sample_rate, -spec.hop / spec.length)
        )
        rate = max(spec.sample_rate for spec in specs)
        length, hop = (frames * rate // lead.sample_rate for frames in (lead.length, lead.hop))
        return WindowSpec(rate, max(spec.channels for spec in specs), length, hop)


def _question(window: Window, spec: WindowSpec) -> Question:
    """A member with shorter windows gives its mean over this one, without any padding."""
    heard = window.samples[: round((window.end - window.start) * spec.sample_rate)]
    return lambda task: task.classify(heard, spec.sample_rate).overall
