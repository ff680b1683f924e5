"""A progress bar on standard error that results can be printed round."""

import contextlib
import sys
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

_Item = TypeVar("_Item")


def with_progress(items: Iterable[_Item], unit: str) -> Iterator[_Item]:
    """The items, counted in a bar if there are several and standard error is a terminal."""
    if not (isinstance(items, Sized) and len(items) > 1 and sys.stderr and sys.stderr.isatty()):
        yield from items
        return
    from tqdm import tqdm

    with tqdm(total=len(items), unit=unit, leave=False) as bar:
        for item in items:
            yield item
            bar.update()


def bar_hidden() -> contextlib.AbstractContextManager[object]:
    """Take any bar off the screen while lines are printed."""
    if "tqdm" not in sys.modules:
        return contextlib.nullcontext()
    from tqdm import tqdm

    return tqdm.external_write_mode()
