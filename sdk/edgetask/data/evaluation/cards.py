"""The worst mistakes, as pictures or quotations for the report."""

import base64
import io
from pathlib import Path
from typing import Any

from PIL import Image

from edgetask.data.datasets.detection import pictures
from edgetask.data.evaluation.markup import Markup, tag
from edgetask.data.evaluation.results import JudgedBox, JudgedImage, Mistake, name_of
from edgetask.errors import InputError
from edgetask.media import read_image

_MAX_CHARACTERS = 600


def mistake_card(mistake: Mistake, modality: str) -> Markup:
    caption = [
        *("Labelled ", tag("b", tag("bdi", mistake.label)), f" ({mistake.label_score:.3f})"),
        tag("br"),
        *("Taken for ", tag("b", tag("bdi", mistake.predicted)), f" ({mistake.score:.3f})"),
    ]
    if modality == "text":
        texts = mistake.input if isinstance(mistake.input, tuple | list) else [mistake.input]
        shown = [tag("blockquote", clip(text, _MAX_CHARACTERS), dir="auto") for text in texts]
        return tag("figure", *shown, tag("figcaption", *caption))
    name = Path(name_of(mistake.input)).name
    picture = _thumbnail(mistake.input, 360) if modality == "image" else None
    shown = [tag("img", src=picture, alt=name)] if picture else []
    return tag("figure", *shown, tag("figcaption", *caption, tag("br"), tag("small", name)))


def image_card(judged: JudgedImage) -> Markup:
    width, height = judged.image.size
    try:
        picture = _thumbnail(next(pictures([judged.image]))[1], 720)
    except (InputError, OSError):
        picture = None
    # The card is 4:3, so this is about the same size on the page for any image.
    letters = max(width, height * 4 / 3) / 48
    boxes = sorted(judged.boxes, key=lambda box: box.verdict != "missed")
    drawing = tag(
        "svg",
        tag("image", href=picture, width=width, height=height) if picture else "",
        *(_outline(box, letters, width) for box in boxes),
        viewBox=f"0 0 {width} {height}",
        font_size=f"{letters:.3g}",
        role="img",
        aria_label=judged.image.name,
    )
    counts = ", ".join(f"{judged.total(each)} {each}" for each in ("missed", "false", "found"))
    caption = tag("figcaption", tag("b", counts), " ", tag("small", judged.image.name))
    return tag("figure", drawing, caption)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _outline(box: JudgedBox, letters: float, image_width: int) -> Markup:
    x0, y0, x1, y1 = box.box
    name = box.label if box.score is None else f"{box.label} {box.score:.2f}"
    place = {"x": x0, "y": y0, "width": x1 - x0, "height": y1 - y0}
    at_right = x0 > image_width * 0.8
    label = tag(
        "text",
        clip(name, 30),
        x=f"{x1 if at_right else x0:.1f}",
        y=f"{max(y0 - letters / 4, letters):.1f}",
        text_anchor="end" if at_right else "start",
    )
    outline = tag("rect", **{key: f"{value:.1f}" for key, value in place.items()})
    return tag("g", tag("title", f"{box.verdict}: {name}"), outline, label, class_=box.verdict)


def _thumbnail(source: Any, side: int) -> str | None:
    """A data URL, or None if the picture has gone since it was scored."""
    try:
        picture = Image.fromarray(read_image(source))
    except (InputError, OSError):
        return None
    picture.thumbnail((side, side))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
