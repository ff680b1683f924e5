"""What a vocabulary file does not say about its tokenizer."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

from edgetask.errors import ModelError


@dataclass(frozen=True, kw_only=True)
class TokenizerSettings:
    """None means "infer it". Converted models store these names, so they never change."""

    lowercase: bool | None = None
    strip_accents: bool | None = None
    split_cjk: bool | None = None
    fold_quotes: bool | None = None
    split_number_commas: bool | None = None
    cls_token: str | None = None
    sep_token: str | None = None
    pad_token: str | None = None
    unknown_token: str | None = None

    def to_dict(self) -> dict[str, bool | str]:
        """The settings that are set, ready for JSON."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_dict(cls, mapping: Mapping[str, object]) -> Self:
        """The inverse of `to_dict`. Keys that a later version may have added are ignored."""
        if not isinstance(mapping, Mapping):
            raise ModelError(
                f"Expected the tokenizer settings as a JSON object, got {mapping!r:.60}. "
                "Convert the model again."
            )
        known = {field.name: mapping.get(field.name) for field in fields(cls)}
        for name, value in known.items():
            kind, expected = (str, "text") if name.endswith("_token") else (bool, "true or false")
            if value is not None and not isinstance(value, kind):
                raise ModelError(
                    f"Expected {expected} for the tokenizer setting {name}, got {value!r:.60}. "
                    "Correct it where the model came from, and convert the model again."
                )
        return cls(**known)  # type: ignore[arg-type]

    def over(self, defaults: Self) -> Self:
        """These settings, with `defaults` filling in those that are not set."""
        return replace(defaults, **self.to_dict())  # type: ignore[arg-type]


INFERRED = TokenizerSettings()
