"""HTML in which every string is text, unless this module made it."""

import html
import re

# Controls, direction overrides and lone surrogates, which would hide text or fail to encode.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_VOID = ("br", "img", "meta")


class Markup(str):
    """A string that is HTML already."""


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """An element. `class_` stands for class, and `_` within a name for `-`."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escape(str(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(each if isinstance(each, Markup) else _escape(each) for each in children)
    return Markup(f"<{name}{opening}>" + ("" if name in _VOID else f"{inside}</{name}>"))


def _escape(text: str) -> str:
    return html.escape(_UNSAFE.sub("\ufffd", text))
