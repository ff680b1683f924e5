"""Text to token ids, the way the model saw it in training."""

from edgetask.text.tokenizers.base import Tokenizer
from edgetask.text.tokenizers.detect import from_vocabulary
from edgetask.text.tokenizers.regex import RegexTokenizer
from edgetask.text.tokenizers.sentence_piece import SentencePieceTokenizer
from edgetask.text.tokenizers.settings import TokenizerSettings
from edgetask.text.tokenizers.word_piece import WordPieceTokenizer

__all__ = [
    "RegexTokenizer",
    "SentencePieceTokenizer",
    "Tokenizer",
    "TokenizerSettings",
    "WordPieceTokenizer",
    "from_vocabulary",
]
