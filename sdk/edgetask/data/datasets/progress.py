"""A progress bar for a pass over a dataset."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def counted(
    items: Iterable[_Item], verb: str, shown: bool, total: int | None = None
) -> Iterator[_Item]:
    """`items`, with a bar on standard error if that is a terminal."""
    if not shown:
        return iter(items)
    from tqdm import tqdm

    return iter(tqdm(items, verb, total, leave=False, unit="", disable=None))
