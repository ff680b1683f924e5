"""Text of any size, with whichever fonts this system and this Pillow have."""

import contextlib
import functools
import math
import unicodedata
from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow looks for these in the system's font folders. "" is its own font.
_FONTS = (
    *("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial.ttf", "arial.ttf", ""),
    *("NotoSansCJK-Regular.ttc", "DroidSansFallbackFull.ttf", "wqy-microhei.ttc", "FreeSans.ttf"),
    *("Arial Unicode.ttf", "msyh.ttc"),
)
_MAX_LETTERS = 60
_PROBE_SIZE = 16
_BITMAP_HEIGHT = 11
# No font has a glyph for this code point, so it shows what a missing glyph looks like.
_NONCHARACTER = "\uffff"


def first_writable(names: Iterable[str]) -> str:
    """The first name that some font has all the letters of, on one line and not endless."""
    for name in names:
        spaced = " ".join(unicodedata.normalize("NFC", name).split())
        text = "".join(c for c in spaced if unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
        text = text if len(text) <= _MAX_LETTERS else text[: _MAX_LETTERS - 3] + "..."
        if text and _font_for(text) is not None:
            return text
    return "?"


def line_height(size: int) -> int:
    return math.ceil(size * 1.25)


@functools.lru_cache(maxsize=64)
def lettering(text: str, size: int) -> Image.Image:
    """A writable `text` in white on black, at most `line_height` tall. Do not change it."""
    font = _load(_font_for(text) or "", size) or ImageFont.load_default()
    if isinstance(font, ImageFont.FreeTypeFont):
        ink = Image.new("L", (math.ceil(font.getlength(text)) + 1, line_height(size)))
        ImageDraw.Draw(ink).text((0, round(size * 0.95)), text, 255, font, anchor="ls")
        return ink
    # Before 10.1, and without FreeType, Pillow's own font is a small bitmap.
    ink = Image.new("L", (int(font.getbbox(text)[2]) + 1, _BITMAP_HEIGHT))
    ImageDraw.Draw(ink).text((0, 0), text, 255, font)
    scale = max(1, line_height(size) // _BITMAP_HEIGHT)
    return ink.resize((ink.width * scale, ink.height * scale), Image.Resampling.NEAREST)


def _font_for(text: str) -> str | None:
    return next((name for name in _FONTS if all(_has(name, letter) for letter in text)), None)


@functools.lru_cache(maxsize=4096)
def _has(name: str, letter: str) -> bool:
    font = _load(name, _PROBE_SIZE)
    if not isinstance(font, ImageFont.FreeTypeFont):
        return font is not None and ord(letter) < 256
    return letter == " " or bytes(font.getmask(letter)) != bytes(font.getmask(_NONCHARACTER))


@functools.lru_cache(maxsize=64)
def _load(name: str, size: int) -> Font | None:
    with contextlib.suppress(OSError, ImportError, TypeError):
        return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)
    return None if name else ImageFont.load_default()
