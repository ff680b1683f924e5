"""Audio embeddings."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgetask.audio.audio_input import AudioInput, check_takes_sound
from edgetask.audio.audio_task import DEFAULT_OVERLAP, AudioTask, check_clips
from edgetask.media.sound import SoundSource, Window, read_clip, read_stream
from edgetask.model import Model, ModelSource
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.embedding import EmbeddingHead


class AudioEmbedder(AudioTask):
    """Turns each window of sound into a vector; compare them with `edgetask.cosine_similarity`."""

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        head: str | int | None = None,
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
        check_takes_sound(self._model, "AudioEmbedder")
        self._head = EmbeddingHead.from_model(self._model, "AudioEmbedder", head)
        self._input = AudioInput.from_model(
            self._model, "AudioEmbedder", sample_rate=sample_rate, window=window, overlap=overlap
        )

    def embed(self, audio: SoundSource, sample_rate: int | None = None) -> NDArray[np.float32]:
        """One row a window, not normalised, of a file or an array recorded at `sample_rate`."""
        windows = self._windows(read_clip(audio, sample_rate))
        return np.array([self._embed_window(window) for window in windows])

    def embed_many(
        self, clips: Iterable[SoundSource], *, sample_rate: int | None = None
    ) -> Iterator[NDArray[np.float32]]:
        """Embed separate clips in order, as they are asked for."""
        return (self.embed(clip, sample_rate) for clip in check_clips(clips, "embed"))

    def stream(
        self, source: SoundSource | Iterable[ArrayLike], sample_rate: int | None = None
    ) -> Iterator[NDArray[np.float32]]:
        """The rows of `embed`, each as soon as its window is complete, from chunks or a file."""
        return (self._embed_window(w) for w in self._windows(read_stream(source, sample_rate)))

    def _embed_window(self, window: Window) -> NDArray[np.float32]:
        return self._infer(
            window.samples, self._head.position, self._head.tensor, self._head.decode
        )

    def describe(self) -> dict[str, Any]:
        return super().describe() | self._head.describe()
