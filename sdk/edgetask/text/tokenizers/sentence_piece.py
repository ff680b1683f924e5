"""SentencePiece, with the text preparation of ALBERT in front of it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from edgetask.errors import ModelError
from edgetask.extras import require
from edgetask.text.tokenizers.base import ChunkTokenizer, Span, special_id
from edgetask.text.tokenizers.characters import CharacterTable, albert_rule
from edgetask.text.tokenizers.settings import INFERRED, TokenizerSettings
from edgetask.text.tokenizers.vocabulary import looks_uncased

# The first piece of a run can depend on its last character, so only a cut bounds the work.
LONGEST_RUN = 16384
_RUN = re.compile(f"[^ ]{{1,{LONGEST_RUN}}}")
_RUN_WITH_SPACES = re.compile(f".{{1,{LONGEST_RUN}}}", re.DOTALL)
_DOUBLED_QUOTE = re.compile("``|''")


class SentencePieceTokenizer(ChunkTokenizer):
    """A SentencePiece model, such as ALBERT's spiece.model.

    Metadata may pack a `vocabulary` beside the model. It only lists the model's own pieces, so
    it is not read, here or in the Task Library.
    """

    kind = "sentencepiece"

    def __init__(
        self,
        model: bytes,
        settings: TokenizerSettings = INFERRED,
        vocabulary: bytes | None = None,
    ) -> None:
        self._processor, pieces = _load(model)
        self._hidden: dict[str, int] = {}
        self.size = len(pieces)
        self.unknown_id: int | None = self._processor.unk_id()
        self.cls_id = special_id(self.token_id, settings.cls_token, "[CLS]")
        self.sep_id = special_id(self.token_id, settings.sep_token, "[SEP]")
        self.pad_id = special_id(self.token_id, settings.pad_token, "<pad>", "[PAD]")
        self._hide_special_pieces(model, pieces)

        self.lowercase = looks_uncased(pieces) if settings.lowercase is None else settings.lowercase
        strip_accents = self.lowercase if settings.strip_accents is None else settings.strip_accents
        self._table = CharacterTable(
            partial(albert_rule, lowercase=self.lowercase, strip_accents=strip_accents)
        )
        like_albert = self.token_id("[CLS]") is not None
        self._fold_quotes = like_albert if settings.fold_quotes is None else settings.fold_quotes

        encode = self._processor.encode
        cuts_at_spaces = encode(" a  b ") == encode("a") + encode("b") and not re.search(
            "▁(?<=[^\n]▁)", "\n".join(pieces)
        )
        self._runs = _RUN if cuts_at_spaces else _RUN_WITH_SPACES
        super().__init__(cuts_at_spaces=cuts_at_spaces)

    def token_id(self, token: str) -> int | None:
        found: int = self._processor.piece_to_id(token.encode(errors="replace").decode())
        return found if self._processor.id_to_piece(found) == token else self._hidden.get(token)

    def _hide_special_pieces(self, model: bytes, pieces: list[str]) -> None:
        """Keep text from matching special tokens that were trained as user-defined pieces."""
        for index in {self.cls_id, self.sep_id, self.pad_id, self.token_id("[MASK]")}:
            if index is None or index == self.unknown_id or self._processor.is_control(index):
                continue
            self._hidden[pieces[index]] = index
            # Spaces have become "▁" before matching, so a name with a space never matches.
            name = pieces[index].encode()
            field = b"\n" + bytes([len(name) % 256])
            model = model.replace(field + name, field + f" {index}".encode().ljust(len(name)), 1)
        if self._hidden:
            self._processor, _ = _load(model)

    def _chunks(self, text: str) -> Iterator[Span]:
        return (run.span() for run in self._runs.finditer(text))

    def _encode_chunk(self, chunk: str) -> Sequence[int]:
        ids: list[int] = self._processor.encode(self._folded(chunk).translate(self._table))
        return ids

    def _locate(self, chunk: str) -> list[Span]:
        folded = self._folded(chunk)
        starts = list(range(len(chunk) + 1))
        if len(folded) < len(chunk):
            seconds = {pair.start() + 1 for pair in _DOUBLED_QUOTE.finditer(chunk)}
            starts = [index for index in starts if index not in seconds]
        sources = [*self._table.sources(folded), len(folded)]
        spans = []
        for start, end in self._piece_spans(folded.translate(self._table)):
            left = starts[sources[start]]
            right = starts[sources[end - 1] + 1] if end > start else left
            spans.append((right - len(chunk[left:right].lstrip()), right))
        return spans

    def _folded(self, chunk: str) -> str:
        return chunk.replace("``", '"').replace("''", '"') if self._fold_quotes else chunk

    def _piece_spans(self, text: str) -> list[Span]:
        if hasattr(self._processor, "encode_as_offset_mapping"):
            return list(self._processor.encode_as_offset_mapping(text)["offsets"])
        pieces = self._processor.encode_as_immutable_proto(text).pieces
        return [(piece.begin, piece.end) for piece in pieces]


def _load(model: bytes) -> tuple[Any, list[str]]:
    processor = require("sentencepiece").SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(model)
        return processor, processor.id_to_piece(list(range(processor.get_piece_size())))
    except (RuntimeError, OSError, ValueError, IndexError) as error:
        raise ModelError(
            f"Expected a SentencePiece model, got {len(model)} bytes that do not load as one "
            f"({error}). Use the spiece.model that the model was trained with."
        ) from None
