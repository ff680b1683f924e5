"""A progress bar for a pass over a dataset."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def counted(
    items: Iterable[_Item], verb: str, shown: bool, total: int | None = None
) -> Iterator[_Item]:
    """`items`, with a bar on standard error if that is a terminal."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        return iter(items)
    from tqdm import tqdm

    return iter(tqdm(items, verb, total, leave=False, unit=""))
