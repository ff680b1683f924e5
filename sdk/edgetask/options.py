"""Checks of keyword values, with one wording for all of them."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import TypeVar

from edgetask.errors import InputError

_Item = TypeVar("_Item")


def check_count(name: str, value: object, *, least: int = 1, most: int | None = None) -> int | None:
    """`value` as an int, if it is a whole number in range; None stays None."""
    if value is None:
        return None
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if least <= count and (most is None or count <= most):
            return count
    limits = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise InputError(f"Expected {name} to be a whole number {limits}, got {value!r}.")


def check_fraction(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1:
        return float(value)
    raise InputError(f"Expected {name} to be a number from 0 to 1, got {value!r}.")


def check_flag(name: str, value: object) -> bool | None:
    if value is None:
        return None
    if isinstance(value, str) or value not in (True, False):
        raise InputError(f"Expected {name} to be True or False, got {value!r}.")
    return bool(value)


def check_many(items: Iterable[_Item], verb: str) -> Iterable[_Item]:
    """Refuse a single input where many are expected: a string would be taken letter by letter."""
    if isinstance(items, str | bytes | bytearray) or not isinstance(items, Iterable):
        raise InputError(
            f"{verb}_many takes a list or other iterable of inputs, got {type(items).__name__}. "
            f"For one input, call {verb}."
        )
    return items


def text_and_pair(item: str | tuple[str, str], pair: str | None) -> tuple[str, str | None]:
    """The arguments of `classify` for one of the items of `classify_many`."""
    if not isinstance(item, tuple | list):
        return item, pair
    if len(item) != 2 or pair is not None:
        raise InputError(
            "Expected texts, or (text, pair) tuples without pair=, "
            f"got a {type(item).__name__} of {len(item)}{'' if pair is None else ' and pair='}."
        )
    return item[0], item[1]


def near_matches(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests what `name` may have meant."""
    import difflib

    by_folded = {each.casefold(): each for each in known}
    folded = name.casefold()
    close = [each for each in by_folded if folded and folded in each][:3]
    close += difflib.get_close_matches(folded, by_folded)
    if close:
        return f"Did you mean {' or '.join(repr(by_folded[c]) for c in dict.fromkeys(close))}?"
    names = list(by_folded.values())
    return f"There are: {', '.join(map(repr, names[:12]))}{', ...' if len(names) > 12 else '.'}"
