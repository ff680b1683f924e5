"""Finding a dataset's files among what operating systems leave in folders."""

import os
from pathlib import Path

SUFFIXES = {
    "image": {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff"}
    | {".ppm", ".pgm", ".avif", ".heic"},
    "audio": {".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".m4a"},
    "text": {".txt"},
}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def files_under(folder: Path, suffixes: set[str]) -> list[Path]:
    """Sorted, from any depth. Linked folders are followed once."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(folders)
            if not is_hidden(name) and os.path.realpath(Path(parent, name)) not in seen
        ]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def locate(name: str, folders: list[Path]) -> Path:
    """Where `name` is in the first of `folders` that has it, or else would be in the first."""
    for spelling in dict.fromkeys([name, name.replace("\\", "/")]):
        for folder in folders:
            if os.path.isfile(folder / spelling):  # noqa: PTH113  (any length is fine)
                return folder / spelling
    return folders[0] / name


def _raise(error: OSError) -> None:
    raise error
