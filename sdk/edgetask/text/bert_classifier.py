"""Text classification with BERT and its relatives."""

from collections.abc import Iterable, Iterator
from typing import Any

from edgetask.model import Model, ModelSource
from edgetask.model.labels import LabelSource
from edgetask.options import check_many, text_and_pair
from edgetask.results.categories import TextCategories
from edgetask.runtime import DelegateOption, RuntimeName, WeightCacheOption
from edgetask.scoring.head import ClassifierHead
from edgetask.task import Task
from edgetask.text.bert_input import BertInput
from edgetask.text.vocabulary import VocabSource


class BertNLClassifier(Task):
    """Classifies a text, or a pair of texts. Keywords beat the model's metadata.

    with BertNLClassifier("sentiment.tflite") as classifier:
        best = classifier.classify("What a lovely film")[0]
    """

    modality = "text"

    def __init__(
        self,
        model: ModelSource | Model,
        *,
        vocab: VocabSource | None = None,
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
        self._input = BertInput.from_model(
            self._model, "BertNLClassifier", vocab=vocab, lowercase=lowercase, max_length=max_length
        )
        self._head = ClassifierHead.from_model(
            self._model,
            "BertNLClassifier",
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

    def classify(self, text: str, pair: str | None = None) -> TextCategories:
        """The classes, best first. Text beyond `max_length` tokens sets `truncated`."""
        tensors, truncated = self._input.prepare(text, pair)
        return TextCategories(*self._head.decode(self._session.run(tensors)), truncated)

    def classify_many(
        self, texts: Iterable[str | tuple[str, str]], *, pair: str | None = None
    ) -> Iterator[TextCategories]:
        """Classify texts or (text, pair) tuples in order, as they are asked for."""
        return (self.classify(*text_and_pair(item, pair)) for item in check_many(texts, "classify"))

    def describe(self) -> dict[str, Any]:
        return self._input.describe() | self._head.describe()
