import numpy as np
import pytest
from PIL import Image, ImageFont

from edgetask import Categories, Detections, InputError, Pose, Segmentation, draw
from edgetask.media.drawing import lettering, save_picture

GREY = 128


@pytest.fixture(params=["system fonts", "Pillow's font", "bitmap font"])
def fonts(request, monkeypatch):
    def forget():
        for cached in (lettering.lettering, lettering._has, lettering._load):
            cached.cache_clear()

    forget()
    if request.param != "system fonts":
        monkeypatch.setattr(lettering, "_FONTS", ("",))
    if request.param == "bitmap font":
        bitmap = getattr(ImageFont, "load_default_imagefont", ImageFont.load_default)()
        monkeypatch.setattr(ImageFont, "load_default", lambda: bitmap)
    yield
    forget()


def blank(width, height):
    return np.full((height, width, 3), GREY, np.uint8)


def changes(result, size=None):
    return (np.asarray(draw(blank(*(size or result.image_size)), result)) != GREY).any(axis=2)


def bounds(changed):
    return Image.fromarray(changed).getbbox()


def categories(*scores, label="cat", shown=None):
    labels = (label,) * len(scores)
    shown = (shown or label,) * len(scores)
    return Categories(np.float32(scores).reshape(-1), np.arange(len(scores)), labels, shown)


def detections(size, *boxes, label="cat"):
    count = len(boxes)
    scores, names = np.full(count, 0.9, np.float32), (label,) * count
    corners = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(corners, scores, np.arange(count), names, names, size)


def segmentation(mask, labels=("background", "cat", "dog")):
    return Segmentation(mask, labels, labels)


def arm(size, wrist_score=0.9):
    points = np.float32([(0.2, 0.2), (0.8, 0.2), (0.8, 0.8)]) * np.float32(size)
    names = ("left_shoulder", "left_elbow", "left_wrist")
    return Pose(points, np.float32([0.9, 0.9, wrist_score]), names, size)


def all_kinds(size):
    mask = segmentation(np.ones(size[::-1], np.uint8))
    return [detections(size, (0, 0, *size)), mask, arm(size), categories(0.7, 0.3)]


def test_a_box_is_outlined_where_it_lies_with_its_label_above():
    changed = changes(detections((400, 300), (100, 120, 300, 250)))
    assert bounds(changed[120:]) == (100, 0, 300, 130)
    assert changed[120:250, [100, 299]].all()
    assert not changed[130:240, 110:290].any()
    assert changed[110:120, 100:130].all()


@pytest.mark.parametrize("corner", [(0, 0), (396, 0), (0, 296), (396, 296)])
def test_a_label_in_a_corner_is_as_whole_as_one_in_the_middle(fonts, corner):
    def area(x, y):
        return changes(detections((400, 300), (x, y, x + 4, y + 4), label="toothbrush")).sum()

    assert area(*corner) >= area(200, 150) - 16


def test_the_labels_of_boxes_on_one_spot_do_not_hide_each_other():
    box = (100, 100, 300, 200)
    one, two = (changes(detections((400, 300), *[box] * count)) for count in (1, 2))
    assert two[:100].sum() == 2 * one[:100].sum()


def test_text_grows_with_the_picture(fonts):
    for size, least, most in [((64, 64), 11, 16), ((640, 480), 16, 30), ((4000, 3000), 100, 170)]:
        picture = np.asarray(draw(blank(*size), categories(0.9)))[:400, :800]
        _, top, _, bottom = bounds((picture != GREY).any(axis=2))
        _, ink_top, _, ink_bottom = bounds(picture[..., 0] > 200)
        assert least <= bottom - top <= most
        assert ink_bottom - ink_top > 0.4 * (bottom - top)


def test_a_long_label_is_cut_inside_the_picture(fonts):
    picture = np.asarray(draw(blank(100, 100), categories(0.9, label="W" * 5000)))
    assert 60 < bounds(picture[..., 0] > 200)[2] < 100


@pytest.mark.parametrize(
    "label", ["猫", "кошка", "قطة", "बिल्ली", "🐈", "é", "a\nb\0\t", "\ud800", "", " ", "%s {}"]
)
def test_any_label_leaves_something_to_read(fonts, label):
    picture = np.asarray(draw(blank(300, 200), categories(0.9, label=label)))
    ink = bounds(picture[..., 0] > 200)
    assert ink[2] - ink[0] > 20
    assert ink[3] < 20


def test_a_name_that_no_font_has_gives_way_to_the_label_and_then_the_id(fonts):
    def drawn(**names):
        return draw(blank(300, 200), categories(0.9, **names)).tobytes()

    unassigned = "\u0378"
    assert drawn(shown=unassigned) == drawn() != drawn(shown="Katze")
    assert drawn(label=unassigned) == drawn(label="class 0")


def test_at_most_three_categories_and_no_hopeless_ones():
    def height(*scores):
        return bounds(changes(categories(*scores), (400, 400)))[3]

    assert height(0.001) == height(0.9, 0.001) < height(0.5, 0.3) < height(0.4, 0.3, 0.2)
    assert height(0.4, 0.3, 0.2, 0.1) == height(0.4, 0.3, 0.2)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_classes_are_tinted_and_listed_but_not_background_or_unseen_pixels(dtype):
    mask = np.zeros((800, 600), dtype)
    mask[400:, :200], mask[400:, 200:400], mask[400:, 400:] = 1, 2, np.iinfo(dtype).max
    picture = np.asarray(draw(blank(600, 800), segmentation(mask))).astype(int)
    changed = (picture != GREY).any(axis=2)
    np.testing.assert_array_equal(changed[100:], np.isin(mask, (1, 2))[100:])
    assert np.abs(picture[600, 100] - picture[600, 300]).max() > 60
    # The legend's first row has the colour of which the first class's tint is a blend.
    left, top, _, _ = bounds(changed[:100])
    blend = GREY + (picture[top, left] - GREY) * 0.55
    np.testing.assert_allclose(picture[600, 100], blend, atol=2)


def test_limbs_join_only_keypoints_that_were_seen():
    whole, partial = changes(arm((200, 200))), changes(arm((200, 200), wrist_score=0.1))
    assert whole[40, 40:160].all()
    assert whole[40:160, 160].all()
    assert partial[40, 40:160].all()
    assert not partial[50:].any()


def test_empty_results_leave_the_picture_as_it_is():
    for result in detections((50, 40)), categories(), segmentation(np.zeros((40, 50), np.uint8)):
        assert not changes(result, (50, 40)).any()


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (500, 3), (64, 64)])
def test_every_result_shows_at_any_size(fonts, size):
    for result in all_kinds(size):
        assert changes(result, size).any()


def test_the_source_is_left_alone():
    for source in blank(80, 60), Image.fromarray(blank(80, 60)):
        for result in all_kinds((80, 60)):
            assert draw(source, result).mode == "RGB"
        assert (np.asarray(source) == GREY).all()


def test_the_drawing_is_upright_rgb(tmp_path):
    upright = np.random.default_rng(0).integers(0, 256, (30, 50, 3), np.uint8)
    exif, nothing = Image.Exif(), detections((50, 30))
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(draw(tmp_path / "turned.png", nothing), upright)
    np.testing.assert_array_equal(draw(upright[..., ::-1], nothing, pixel_format="bgr"), upright)


def test_a_result_from_another_image_is_an_error():
    for result in all_kinds((80, 60))[:3]:
        with pytest.raises(InputError, match=r"the 80x60 image .* got one of 60x80"):
            draw(blank(60, 80), result)
    with pytest.raises(InputError, match="got list"):
        draw(blank(60, 80), list(categories(0.9)))


@pytest.mark.parametrize(
    ("name", "kind"), [("a.JPG", "JPEG"), ("new/b.png", "PNG"), ("c.tif", "TIFF")]
)
def test_saving_by_suffix(tmp_path, name, kind):
    save_picture(Image.fromarray(blank(20, 10)), tmp_path / name)
    with Image.open(tmp_path / name) as saved:
        assert (saved.format, saved.size, saved.getpixel((5, 5))) == (kind, (20, 10), (GREY,) * 3)


def test_a_failed_save_changes_nothing(tmp_path):
    target = tmp_path / "old.jpg"
    target.write_bytes(b"old")
    with pytest.raises(InputError, match=r"\.jpg, \.jpeg, \.png"):
        save_picture(Image.new("RGB", (2, 2)), tmp_path / "drawing.txt")
    with pytest.raises(InputError, match=r"Save it as \.png"):
        save_picture(Image.new("RGB", (70_000, 1)), target)
    with pytest.raises(OSError, match="mode F"):
        save_picture(Image.new("F", (2, 2)), target)
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(target, b"old")]
