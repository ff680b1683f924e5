"""Models from the Hugging Face Hub, converted once and kept in the user's cache folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from edgetask.files import expand_home
from edgetask_converters.hub_names import HUB_PREFIX, check_hub_name

# Raise this when files that were converted earlier should no longer be used.
_GENERATION = 1


def cache_folder() -> Path:
    if chosen := os.environ.get("EDGETASK_CACHE"):
        return expand_home(chosen)
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "edgetask"


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait until no other process writes to this cache folder, and clear what one left behind."""
    folder.mkdir(parents=True, exist_ok=True)
    # The system lifts this lock when its holder ends, however that happens.
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            for left_by_a_killed_process in folder.glob(".*.part"):
                left_by_a_killed_process.unlink()
            yield
        finally:
            # Closing would leave it with any child that was forked meanwhile.
            fcntl.flock(lock, fcntl.LOCK_UN)


def cached_path(name: str) -> Path:
    """Where the converted model of this name is kept, whether or not it is there yet."""
    file_name = f"{check_hub_name(name).replace('/', '--')}.tflite"
    return cache_folder() / f"converted-{_GENERATION}" / file_name


def converted_model(name: str) -> Path:
    """The int8, dynamic-length file of a Hub model. Only the first call needs the network."""
    path = cached_path(name)
    if path.is_file():
        return path
    from edgetask_converters.huggingface import from_huggingface

    with sole_writer(path.parent):
        if not path.is_file():
            from_huggingface(HUB_PREFIX + check_hub_name(name), path)
    return path
