"""Finds the answer to a question in a text of any length."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgetask.errors import InputError
from edgetask.model import Model, ModelSource
from edgetask.options import check_count, check_many
from edgetask.results.answers import Answers
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.task import Task
from edgetask.text.bert_input import BertInput, check_text
from edgetask.text.span_head import SpanHead
from edgetask.text.spans import best_answers, plan_windows
from edgetask.text.tokenizers.base import Span
from edgetask.text.vocabulary import VocabSource

# The window that SQuAD models are trained with, though they have positions for more.
DEFAULT_WINDOW = 384
_SPECIAL_TOKENS = 3


class BertQuestionAnswerer(Task):
    """Points at the words of a context that answer a question.

    `max_length` is the size of the windows in which the context is read.
    """

    modality = "text"

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        vocab: VocabSource | None = None,
        lowercase: bool | None = None,
        max_length: int | None = None,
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
        task = "BertQuestionAnswerer"
        self._head = SpanHead.from_model(self._model, task)
        self._input = BertInput.from_model(
            self._model, task, vocab=vocab, lowercase=lowercase, max_length=max_length
        )
        check_count("max_length", self._input.max_length, least=_SPECIAL_TOKENS + 2)
        if max_length is None and self._input.padded_length is None:
            window = min(self._input.max_length, DEFAULT_WINDOW)
            self._input = replace(self._input, max_length=window)

    def answer(self, *, question: str, context: str) -> Answers:
        """Up to five answers, best first, with their character offsets in `context`."""
        return self._answer(question, context, *self._tokenize(context))

    def answer_many(self, questions: Iterable[str], *, context: str) -> Iterator[Answers]:
        """Answer questions about one context in order, as they are asked for."""
        ids, offsets = self._tokenize(context)
        return (self._answer(q, context, ids, offsets) for q in check_many(questions, "answer"))

    def describe(self) -> dict[str, Any]:
        return self._input.describe() | self._head.describe()

    def _tokenize(self, context: str) -> tuple[list[int], list[Span]]:
        return self._input.tokenizer.encode_with_offsets(check_text(context, "context"))

    def _answer(self, question: str, context: str, ids: list[int], offsets: list[Span]) -> Answers:
        self._session.check_open()
        most = (self._input.max_length - _SPECIAL_TOKENS) // 2
        asked = self._input.tokenizer.encode(check_text(question, "question"), most + 1)
        if not asked:
            raise InputError(f"Expected a question, got {question!r:.40}.")
        answers = best_answers(self._logits(asked[:most], ids), context, offsets) if ids else ()
        return Answers(answers, truncated=len(asked) > most)

    def _logits(self, question: list[int], context: list[int]) -> NDArray[np.float32]:
        """Those of all windows, joined, so that one softmax weighs the whole context."""
        logits = np.full((2, len(context) + 1), np.inf, np.float32)
        room = self._input.max_length - _SPECIAL_TOKENS - len(question)
        before = len(question) + 2
        for start, end, kept in plan_windows(len(context), room):
            outputs = self._session.run(self._input.tensors(question, context[start:end]))
            found = self._head.logits(outputs, before + end - start)
            logits[:, kept] = found[:, before + kept.start - start : before + kept.stop - start]
            # "No answer" counts only as much as in the window that believes it least.
            logits[:, -1] = np.minimum(logits[:, -1], found[:, 0])
        return logits
