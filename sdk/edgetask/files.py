"""Users' paths, and writing a file so that it is either whole or untouched."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def expand_home(path: str | os.PathLike[str]) -> Path:
    """As a shell does it: "~old.tflite" names no user, so it stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextlib.contextmanager
def replace_atomically(target: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file beside `target` that takes its place if the block ends without an error.

    Missing folders are made. A process that has the old file mapped keeps seeing the old one.
    """
    # Following a link keeps the link and replaces what it points to.
    path = Path(os.path.realpath(target))
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Expected a file name, got a folder", str(target))
    if path.exists() and not path.is_file():
        raise OSError(errno.EINVAL, "Expected a file name, got a device or pipe", str(target))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.part")
    try:
        with partial.open("x+b") as file:
            yield file
            file.flush()
            # Boards lose power; without this the rename can reach the card before the data.
            os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode & 0o777)
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(target)
        raise
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
