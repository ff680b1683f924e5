"""Normalisation one character at a time, so that every output character has one source."""

import unicodedata
from collections.abc import Callable

WHITE_SPACE = (
    "\t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

_TABLE_SIZE = 8192
_CJK = (
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),  # The block starts at 2B820, but this is Hugging Face's range.
    (0x2F800, 0x2FA1F),
)


class CharacterTable(dict[int, str]):
    """A bounded table for `str.translate` that fills itself from `rule` as characters turn up."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        if len(self) >= _TABLE_SIZE:
            self.clear()
        self[code] = replacement = self._rule(chr(code))
        return replacement

    def sources(self, text: str) -> list[int]:
        """For each character of `text.translate(self)`, its index in `text`."""
        return [index for index, character in enumerate(text) for _ in self[ord(character)]]


def bert_rule(character: str, *, lowercase: bool, strip_accents: bool, split_cjk: bool) -> str:
    """BERT's clean-up, with spaces put round whatever is a word on its own."""
    category = unicodedata.category(character)
    if character in "\t\n\r" or category[0] == "Z":
        return " "
    if category in ("Cc", "Cf", "Co", "Cs") or character == "\ufffd":
        return ""
    text = without_accents(character) if strip_accents else character
    text = text.lower() if lowercase else text
    if split_cjk and any(first <= ord(character) <= last for first, last in _CJK):
        return f" {text} "
    return "".join(f" {part} " if _is_punctuation(part) else part for part in text)


def albert_rule(character: str, *, lowercase: bool, strip_accents: bool, spaces: str) -> str:
    """What ALBERT does to text before the SentencePiece model's own normaliser sees it."""
    if "\ud800" <= character <= "\udfff":
        return "\ufffd"  # A lone surrogate has no UTF-8 form.
    if character in spaces:
        return " "
    text = character
    if strip_accents:
        parts = unicodedata.normalize("NFKD", character)
        text = "".join(part for part in parts if unicodedata.category(part)[0] != "M")
    return text.lower() if lowercase else text


def without_accents(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    return "".join(part for part in parts if unicodedata.category(part) != "Mn")


def _is_punctuation(character: str) -> bool:
    if character.isascii():
        return not character.isalnum()
    return unicodedata.category(character)[0] == "P"
