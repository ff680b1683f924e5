"""Tells files, cameras and addresses apart, and makes an address fit to print."""

import os
import re

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "rtp", "srt")

_ADDRESS = re.compile(r"\s*([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
# Cameras also take passwords in the query or the path, as in /user=admin&password=secret.
_SETTINGS = re.compile(r"\?|(?:pass\w*|pwd?|token|key|secret|auth\w*)=", re.IGNORECASE)


def scheme_of(name: str) -> str | None:
    found = _ADDRESS.match(name)
    return found[1].lower() if found else None


def is_camera(name: str) -> bool:
    return "\0" not in name and bool(
        re.fullmatch(r"/dev/(video\d+|v4l/.+)", os.path.realpath(name))
    )


def without_secrets(name: str) -> str:
    """An address with stars for its login and its query. Any other name stays as it is."""
    address = _ADDRESS.match(name)
    if address is None:
        return name
    start, rest = address[0], name[address.end() :]
    # People leave @, / and ? unescaped in passwords, so parsing by the standard would show them.
    login_end = rest.rfind("@")
    if settings := _SETTINGS.search(rest):
        if settings.start() < login_end:
            return f"{start}***"
        rest = f"{rest[: settings.end()]}***"
    return start + (rest if login_end < 0 else f"***{rest[login_end:]}")
