"""Making a folder so that it is either whole or absent."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from edgetask.files import expand_home


def check_unused(target: str | os.PathLike[str]) -> Path:
    path = Path(os.path.realpath(expand_home(target)))
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        problem = "Expected a new or empty folder, and will not overwrite"
        raise FileExistsError(errno.EEXIST, problem, str(target))
    # Replacing it would leave the caller's shell in a deleted folder.
    if path == Path.cwd():
        raise FileExistsError(errno.EEXIST, "Name a new folder, not the working one", str(target))
    return path


@contextlib.contextmanager
def new_folder(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a folder beside `target` that gets its name if the block ends without an error."""
    path = check_unused(target)
    partial = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.part")
    partial.mkdir(parents=True)
    try:
        yield partial
        # Boards lose power; without this the rename can reach the card before the data.
        for file in filter(Path.is_file, partial.rglob("*")):
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())
        # The system refuses this if the target has gained a file meanwhile.
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
