"""Audio classification."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgetask.audio.audio_input import AudioInput, check_takes_sound
from edgetask.audio.audio_task import DEFAULT_OVERLAP, AudioTask, check_clips
from edgetask.media.sound import SoundSource, Window, read_clip, read_stream
from edgetask.model import Model, ModelSource
from edgetask.model.labels import LabelSource
from edgetask.model.purpose import guess_task, wrong_kind
from edgetask.results.audio import AudioWindow, AudioWindows
from edgetask.results.categories import Categories
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.head import ClassifierHead


class AudioClassifier(AudioTask):
    """Says what is heard, and when. `sample_rate` here is the model's own, not the sound's.

    with AudioClassifier("yamnet.tflite", top_k=3) as classifier:
        for window in classifier.classify("street.wav"):
            print(window.start, window.categories)
    """

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        head: str | int | None = None,
        labels: LabelSource | None = None,
        locale: str | None = None,
        multi_label: bool = False,
        top_k: int | None = None,
        min_score: float | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
        sample_rate: int | None = None,
        window: float | None = None,
        overlap: float = DEFAULT_OVERLAP,
        threads: int | None = None,
        delegate: DelegateOption = "auto",
        fallback: ModelSource | None = None,
        runtime: RuntimeName | None = None,
        sha256: str | None = None,
        mmap: bool = True,
        max_memory: int | None = None,
        weight_cache: WeightCacheOption = False,
    ) -> None:
        super().__init__(
            model,
            threads=threads,
            delegate=delegate,
            fallback=fallback,
            runtime=runtime,
            sha256=sha256,
            mmap=mmap,
            max_memory=max_memory,
            weight_cache=weight_cache,
        )
        check_takes_sound(self._model, "AudioClassifier")
        # Labels or a head are the caller's word that an output which looks otherwise is scores.
        if labels is None and head is None and guess_task(self._model) == "AudioEmbedder":
            needed = "one score a class out (pass labels= if that is so)"
            raise wrong_kind(self._model, "AudioClassifier", needed)
        self._head = ClassifierHead.from_model(
            self._model,
            "AudioClassifier",
            head=head,
            labels=labels,
            locale=locale,
            multi_label=multi_label,
            top_k=top_k,
            min_score=min_score,
            allow=allow,
            deny=deny,
        )
        self._input = AudioInput.from_model(
            self._model, "AudioClassifier", sample_rate=sample_rate, window=window, overlap=overlap
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes in model order."""
        return self._head.names.labels

    def classify(self, audio: SoundSource, sample_rate: int | None = None) -> AudioWindows:
        """The classes of each window of a file, or of an array recorded at `sample_rate`."""
        windows = tuple(map(self._classify_window, self._windows(read_clip(audio, sample_rate))))
        if len(windows) == 1:
            return AudioWindows(windows, windows[0].categories)
        mean = np.mean([window.categories.scores for window in windows], axis=0, dtype=np.float64)
        return AudioWindows(windows, self._categories(np.asarray(mean, np.float32)))

    def classify_many(
        self, clips: Iterable[SoundSource], *, sample_rate: int | None = None
    ) -> Iterator[AudioWindows]:
        """Classify separate clips in order, as they are asked for."""
        return (self.classify(clip, sample_rate) for clip in check_clips(clips, "classify"))

    def stream(
        self, source: SoundSource | Iterable[ArrayLike], sample_rate: int | None = None
    ) -> Iterator[AudioWindow]:
        """The windows of `classify`, each as soon as it is complete, from chunks or a file."""
        return (self._classify_window(w) for w in self._windows(read_stream(source, sample_rate)))

    def _classify_window(self, window: Window) -> AudioWindow:
        head = self._head
        scores = self._infer(window.samples, head.position, head.tensor, head.scores)
        return AudioWindow(window.start, window.end, self._categories(scores))

    def _categories(self, scores: NDArray[np.float32]) -> Categories:
        return Categories(scores, self._head.selection.rank(scores), *self._head.names)

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._head.describe()
