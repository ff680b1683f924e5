"""How each kind of result is painted on its picture."""

from itertools import islice

import numpy as np
from PIL import Image, ImageDraw

from edgetask.media.drawing.tags import (
    BLACK,
    CHARCOAL,
    WHITE,
    Colour,
    class_colour,
    line_width,
    make_tag,
    paste_list,
    paste_near,
)
from edgetask.results.categories import Categories, Category
from edgetask.results.detections import Detection, Detections
from edgetask.results.pose import Pose
from edgetask.results.segmentation import Segmentation, count_pixels

_TOP_CATEGORIES = 3
_MIN_RUNNER_UP = 0.01
_LEGEND_ROWS = 10
_MASK_OPACITY = 140
_BAND_PIXELS = 1 << 18
# An unnamed class 0 is the background by convention.
_BACKGROUNDS = {"background", "bg", "unlabeled", "unlabelled", "0"}

# The threshold that MoveNet's model card recommends.
_MIN_KEYPOINT_SCORE = 0.3
_SIDE_COLOURS = {"left": (255, 150, 0), "right": (0, 200, 255)}
_LIMBS = (
    *(("eye", "ear"), ("shoulder", "elbow"), ("elbow", "wrist")),
    *(("shoulder", "hip"), ("hip", "knee"), ("knee", "ankle")),
)
_BONES = (
    *((f"left_{part}", f"right_{part}", WHITE) for part in ("shoulder", "hip")),
    *(("nose", f"{side}_eye", colour) for side, colour in _SIDE_COLOURS.items()),
    *(
        (f"{side}_{start}", f"{side}_{end}", colour)
        for side, colour in _SIDE_COLOURS.items()
        for start, end in _LIMBS
    ),
)


def paint_categories(picture: Image.Image, result: Categories) -> None:
    best = [*result[:1], *(c for c in result[1:_TOP_CATEGORIES] if c.score >= _MIN_RUNNER_UP)]
    paste_list(picture, (_row_tag(picture, category, CHARCOAL) for category in best))


def paint_detections(picture: Image.Image, result: Detections) -> None:
    pen, width = ImageDraw.Draw(picture), line_width(picture)
    tags, choices = [], []
    for found in reversed(result):
        colour = class_colour(found.index)
        x0, y0, x1, y1 = map(round, found.box)
        x0, y0 = min(x0, picture.width - 1), min(y0, picture.height - 1)
        # Pillow's corners are inclusive, and its outline grows inwards.
        x1, y1 = max(x1, x0 + 1), max(y1, y0 + 1)
        solid = min(x1 - x0, y1 - y0) <= 2 * width
        pen.rectangle(
            (x0, y0, x1 - 1, y1 - 1), colour if solid else None, colour, 1 if solid else width
        )
        tag = _row_tag(picture, found, colour)
        rows = (y0 - tag.height, y0, y1 - tag.height, y1)
        tags.append(tag)
        choices.append([(x, y) for y in rows for x in (x0, x1 - tag.width)])
    paste_near(picture, tags[::-1], choices[::-1])


def paint_segmentation(picture: Image.Image, result: Segmentation) -> None:
    pixels = {
        index: count
        for index, count in count_pixels(result).items()
        if result.labels[index].lower().strip("_<> ") not in _BACKGROUNDS
    }
    # One RGBA word a class; the last is for pixels that the model did not see.
    tints = np.zeros((len(result.labels) + 1, 4), np.uint8)
    for index in pixels:
        tints[index] = (*class_colour(index), _MASK_OPACITY)
    step = max(1, _BAND_PIXELS // picture.width)
    for top in range(0, picture.height, step):
        words = tints.view(np.uint32).take(result.mask[top : top + step], mode="clip")
        band = Image.fromarray(words[..., None].view(np.uint8))
        picture.paste(band, (0, top), band)
    legend = (
        make_tag(
            picture,
            (result.display_names[index], result.labels[index], f"class {index}"),
            count / result.mask.size,
            class_colour(index),
        )
        for index, count in islice(pixels.items(), _LEGEND_ROWS)
    )
    paste_list(picture, legend)


def paint_pose(picture: Image.Image, result: Pose) -> None:
    pen, width = ImageDraw.Draw(picture), line_width(picture)
    seen = {each.name: (each.x, each.y) for each in result if each.score >= _MIN_KEYPOINT_SCORE}
    bones = [((seen[a], seen[b]), colour) for a, b, colour in _BONES if a in seen and b in seen]
    # A dark rim keeps the figure visible on any ground, where there is room for one.
    rim = round(width / 3)
    for ends, _ in bones:
        pen.line(ends, BLACK, width + 2 * rim)
    for ends, colour in bones:
        pen.line(ends, colour, width)
    radius = 1.3 * width + rim
    for name, (x, y) in seen.items():
        colour = _SIDE_COLOURS.get(name.partition("_")[0], WHITE)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour, BLACK, rim)


def _row_tag(picture: Image.Image, row: Category | Detection, fill: Colour) -> Image.Image:
    return make_tag(picture, (row.display_name, row.label, f"class {row.index}"), row.score, fill)
