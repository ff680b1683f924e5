"""Text classification with small models that read whole words."""

from collections.abc import Iterable, Iterator
from typing import Any

from edgetask.model import Model, ModelSource
from edgetask.model.labels import LabelSource
from edgetask.options import check_many
from edgetask.results.word_categories import WordCategories
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.head import ClassifierHead
from edgetask.scoring.names import label_files
from edgetask.task import Task
from edgetask.text.label_output import (
    SCORE_OUTPUT,
    LabelOutput,
    find_label_output,
    read_label_output,
)
from edgetask.text.vocabulary import VocabSource
from edgetask.text.word_input import word_or_string_input


class NLClassifier(Task):
    """Classifies a text with a model that takes ids of whole words, or the string itself.

    Words are looked up as they are written, as in the Task Library, unless `lowercase` is set.
    """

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
        labels: LabelSource | None = None,
        locale: str | None = None,
        multi_label: bool = False,
        top_k: int | None = None,
        min_score: float | None = None,
        allow: Iterable[str] | None = None,
        deny: Iterable[str] | None = None,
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
        model = self._model
        self._input = word_or_string_input(
            model,
            "NLClassifier",
            vocab=vocab,
            lowercase=lowercase,
            delimiter=delimiter,
            max_length=max_length,
        )
        self._label_output = None
        if (position := find_label_output(model)) is not None:
            outputs = self._session.run(self._input.prepare("").tensors)
            self._label_output = LabelOutput(position, read_label_output(outputs[position]))
            if labels is None and not any(map(label_files, model.output_metadata)):
                labels = self._label_output.labels
        if head is None and any(SCORE_OUTPUT in model.names_of(each) for each in model.outputs):
            head = SCORE_OUTPUT
        self._head = ClassifierHead.from_model(
            model,
            "NLClassifier",
            head=head,
            labels=labels,
            locale=locale,
            multi_label=multi_label,
            top_k=top_k,
            min_score=min_score,
            allow=allow,
            deny=deny,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes in model order."""
        return self._head.names.labels

    def classify(self, text: str) -> WordCategories:
        """The classes, best first. The result says if the text was `truncated` or all `unknown`."""
        tensors, truncated, unknown = self._input.prepare(text)
        outputs = self._session.run(tensors)
        if self._label_output:
            position = self._head.position
            outputs[position] = self._label_output.align(outputs[position], outputs)
        return WordCategories(*self._head.decode(outputs), truncated, unknown)

    def classify_many(self, texts: Iterable[str]) -> Iterator[WordCategories]:
        """Classify texts in order, as they are asked for."""
        return map(self.classify, check_many(texts, "classify"))

    def describe(self) -> dict[str, Any]:
        return self._input.describe() | self._head.describe()
