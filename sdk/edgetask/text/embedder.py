"""Text embeddings."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.errors import InputError
from edgetask.model import Model, ModelSource
from edgetask.model.traits import takes_bert_tokens, takes_word_row
from edgetask.options import check_many
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.embedding import EmbeddingHead
from edgetask.task import Task
from edgetask.text.bert_input import BertInput
from edgetask.text.vocabulary import VocabSource, read_vocab
from edgetask.text.word_input import (
    Prepared,
    StringInput,
    WordInput,
    holds_subwords,
    word_or_string_input,
)


class TextEmbedder(Task):
    """Turns a text into a vector; compare two with `edgetask.cosine_similarity`."""

    modality = "text"

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        vocab: VocabSource | None = None,
        delimiter: str | None = None,
        lowercase: bool | None = None,
        max_length: int | None = None,
        head: str | int | None = None,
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
        self._input = embedder_input(
            self._model,
            vocab=vocab,
            lowercase=lowercase,
            delimiter=delimiter,
            max_length=max_length,
        )
        self._head = EmbeddingHead.from_model(self._model, "TextEmbedder", head)
        self._warns_of_cuts = max_length is None

    def embed(self, text: str) -> NDArray[np.float32]:
        """The model's vector. Warns of a text with no known word, or cut without `max_length`."""
        prepared = self._input.prepare(text)
        if prepared[1] and self._warns_of_cuts:
            length = self._input.describe()["max_length"]
            warnings.warn(
                f"Only the first {length} tokens of a longer text were embedded. Split it, or "
                f"pass max_length={length} to cut without this warning.",
                stacklevel=2,
            )
        if isinstance(prepared, Prepared) and prepared.unknown:
            warnings.warn(
                "A text has no word that the model knows, so its embedding says nothing about it. "
                "Check its language, or try lowercase=True.",
                stacklevel=2,
            )
        return self._head.decode(self._session.run(prepared[0]))

    def embed_many(self, texts: Iterable[str]) -> Iterator[NDArray[np.float32]]:
        """Embed texts in order, as they are asked for."""
        return map(self.embed, check_many(texts, "embed"))

    def describe(self) -> dict[str, Any]:
        return self._input.describe() | self._head.describe()


def embedder_input(
    model: Model,
    *,
    vocab: VocabSource | None = None,
    lowercase: bool | None = None,
    delimiter: str | None = None,
    max_length: int | None = None,
) -> BertInput | WordInput | StringInput:
    """Each kind's `prepare(text)` starts with the tensors and whether the text was cut."""
    subwords = takes_bert_tokens(model)
    if vocab is not None and takes_word_row(model):
        # One row of ids could be either kind, so the vocabulary decides.
        vocab = read_vocab(vocab)
        subwords = holds_subwords(vocab)
    options: dict[str, Any] = {"vocab": vocab, "lowercase": lowercase, "max_length": max_length}
    if not subwords:
        return word_or_string_input(model, "TextEmbedder", delimiter=delimiter, **options)
    if delimiter is not None:
        raise InputError(f"{model.name} reads subwords, not whole words. Leave delimiter= out.")
    return BertInput.from_model(model, "TextEmbedder", **options)
