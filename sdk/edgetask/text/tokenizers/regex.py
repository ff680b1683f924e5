"""Whole words between delimiters, as in Model Maker's average-word-embedding models."""

from collections.abc import Iterator
from itertools import islice

from edgetask.errors import ModelError
from edgetask.text.tokenizers.base import Span, checked_limit, special_id
from edgetask.text.tokenizers.characters import without_accents
from edgetask.text.tokenizers.delimiters import compile_delimiters
from edgetask.text.tokenizers.settings import INFERRED, TokenizerSettings
from edgetask.text.tokenizers.vocabulary import read_numbered


class RegexTokenizer:
    """Splits at `pattern` and looks each word up in "token id" lines. `cls_id` is <START>."""

    kind = "regex"

    def __init__(
        self, pattern: str, vocabulary: bytes, settings: TokenizerSettings = INFERRED
    ) -> None:
        self.lowercase = bool(settings.lowercase)
        self._strip_accents = bool(settings.strip_accents)
        self._delimiters = compile_delimiters(pattern, ignore_case=self.lowercase)
        self._ids = read_numbered(vocabulary)
        unknown = special_id(self.token_id, settings.unknown_token, "<UNKNOWN>")
        if unknown is None:
            raise ModelError(
                f"Expected <UNKNOWN> in the vocabulary, got {len(self._ids)} tokens without it. "
                "Use the vocabulary that the model was trained with."
            )
        self._unknown = unknown
        self.unknown_id: int | None = unknown
        self.cls_id = special_id(self.token_id, settings.cls_token, "<START>")
        self.sep_id = special_id(self.token_id, settings.sep_token)
        self.pad_id = special_id(self.token_id, settings.pad_token, "<PAD>")
        self.size = max(self._ids.values()) + 1
        self._special_ids = {self.cls_id, self.sep_id, self.pad_id}

    def encode(self, text: str, limit: int | None = None) -> list[int]:
        return self.encode_with_offsets(text, limit)[0]

    def encode_with_offsets(
        self, text: str, limit: int | None = None
    ) -> tuple[list[int], list[Span]]:
        spans = list(islice(self._words(text), checked_limit(limit)))
        return [self._word_id(text[start:end]) for start, end in spans], spans

    def token_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def _words(self, text: str) -> Iterator[Span]:
        start = 0
        for delimiter in self._delimiters.finditer(text):
            end, next_start = delimiter.span()
            if end > start:
                yield start, end
            start = next_start
        if start < len(text):
            yield start, len(text)

    def _word_id(self, word: str) -> int:
        word = without_accents(word) if self._strip_accents else word
        found = self._ids.get(word.lower() if self.lowercase else word, self._unknown)
        return self._unknown if found in self._special_ids else found
