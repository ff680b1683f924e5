"""The regex tokenizer, made quick for models that take less time to run than a text to split."""

from collections.abc import Iterable
from itertools import repeat

from edgetask.text.tokenizers import RegexTokenizer, TokenizerSettings
from edgetask.text.tokenizers.base import checked_limit

# Longer texts are split lazily, so that what does not fit costs nothing.
_SHORT_TEXT = 4096


class WordTokenizer(RegexTokenizer):
    def __init__(self, pattern: str, vocabulary: bytes, settings: TokenizerSettings) -> None:
        super().__init__(pattern, vocabulary, settings)
        self._words_only = {w: n for w, n in self._ids.items() if n not in self._special_ids}

    def encode(self, text: str, limit: int | None = None) -> list[int]:
        if len(text) > _SHORT_TEXT or self._strip_accents:
            return super().encode(text, limit)
        words: Iterable[str] = filter(None, self._delimiters.split(text))
        if self.lowercase:
            words = map(str.lower, words)
        return list(map(self._words_only.get, words, repeat(self._unknown)))[: checked_limit(limit)]
