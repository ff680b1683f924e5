import io
import os
import struct
import warnings
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps, JpegImagePlugin

from edgetask.errors import InputError
from edgetask.media import InputSpec, open_image, prepare, read_image
from tests.media.pictures import bilinear, distance, encoded, exif, noise, smooth

RGB = noise(40, 30)


@pytest.fixture
def decoded_sizes(monkeypatch):
    """The size at which each JPEG is decoded, if even small ones are reduced."""
    monkeypatch.setattr("edgetask.media.image._SMALL_PIXELS", 0)
    sizes = []

    def load_end(image):
        sizes.append(image.size)

    monkeypatch.setattr(JpegImagePlugin.JpegImageFile, "load_end", load_end)
    return sizes


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_every_kind_of_source(tmp_path, kind):
    data = encoded(RGB, kind)
    expected = np.asarray(Image.open(io.BytesIO(data)))
    path = tmp_path / "no extension é"
    path.write_bytes(data)
    just_written = io.BytesIO()
    just_written.write(data)
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    with path.open("rb") as file, os.fdopen(reading, "rb") as pipe, Image.open(path) as image:
        buffers = [data, bytearray(data), memoryview(data)]
        for source in [
            path,
            str(path),
            *buffers,
            file,
            pipe,
            just_written,
            image,
            open_image(data),
        ]:
            assert np.array_equal(read_image(source, pixel_format="bgr"), expected)
        assert not file.closed


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP"])
def test_an_opened_image_does_not_need_its_file(tmp_path, kind):
    path = tmp_path / "picture"
    path.write_bytes(encoded(RGB, kind))
    expected, image = read_image(path), open_image(path)
    path.write_bytes(b"")
    assert np.array_equal(read_image(image), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGBA", "CMYK")],
        *[("BMP", mode, {}) for mode in ("1", "L", "P", "RGB")],
        *[("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")],
        ("PNG", "P", {"transparency": bytes(range(200))}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("JPEG", "RGB", {"progressive": True}),
        ("WEBP", "RGB", {}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("GIF", "P", {}),
        ("PPM", "RGB", {}),
    ],
)
def test_colour_modes_match_pillow(kind, mode, options):
    picture = Image.fromarray(noise(40, 30, 4) if "A" in mode else RGB).convert(mode)
    data = encoded(picture, kind, **options)
    expected = np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))[..., :3]
    assert np.array_equal(read_image(data), expected)
    assert distance(prepare(data, InputSpec(23, 17))[0][0], bilinear(expected, 23, 17)) < 2


@pytest.mark.parametrize(("kind", "order"), [("PNG", "<"), ("TIFF", "<"), ("TIFF", ">")])
def test_sixteen_bits_are_scaled_not_clipped(kind, order):
    levels = np.linspace(0, 65535, 1200).astype(f"{order}u2").reshape(30, 40)
    picture = Image.frombytes("I;16" if order == "<" else "I;16B", (40, 30), levels.tobytes())
    expected = np.dstack([np.rint(levels / 65535 * 255)] * 3)
    assert np.array_equal(read_image(encoded(picture, kind)), expected)


def grey_tiff(row, bits, photometric=1, sample_format=1):
    """Two pixels in one row."""
    tags = {256: 2, 257: 1, 258: bits, 259: 1, 262: photometric, 273: 8, 277: 1, 278: 1}
    tags |= {279: len(row), 339: sample_format}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return struct.pack("<4sI8sH", b"II*\0", 16, row, len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    "data",
    [
        grey_tiff(bytes.fromhex("333fff"), 12),
        grey_tiff(bytes([204, 0]), 8, photometric=0),
        grey_tiff(struct.pack("<2H", 0xCCCC, 0), 16, photometric=0),
        grey_tiff(struct.pack("<2f", 0.8, 0), 32, photometric=0, sample_format=3),
    ],
    ids=["12 bits", "8 bits, 0 is white", "16 bits, 0 is white", "floats, 0 is white"],
)
def test_a_tiff_says_what_white_is(data):
    assert read_image(data).tolist() == [[[51] * 3, [255] * 3]]


def test_signed_bytes_are_refused():
    with pytest.raises(InputError):
        open_image(grey_tiff(bytes([255, 1]), 8, sample_format=2))


def test_float_and_32_bit_files():
    grey = RGB[..., 0]
    assert np.array_equal(read_image(encoded(grey / np.float32(255), "TIFF"))[..., 1], grey)
    with pytest.raises(InputError, match=r"values in 0\.\.1"):
        open_image(encoded(grey.astype(np.float32), "TIFF"))
    with pytest.raises(InputError, match="ambiguous"):
        open_image(encoded(grey.astype(np.int32), "TIFF"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_orientation(kind, orientation):
    data = encoded(RGB, kind, exif=exif(orientation))
    plain = Image.open(io.BytesIO(encoded(RGB, kind))).convert("RGB")
    plain.info["exif"] = exif(orientation).tobytes()
    upright = np.asarray(ImageOps.exif_transpose(plain))
    for source in (data, Image.open(io.BytesIO(data))):
        assert open_image(source).size == upright.shape[1::-1]
        assert np.array_equal(read_image(source), upright)
        tensor, _ = prepare(source, InputSpec(15, 13), (2, 5, 21, 28))
        assert distance(tensor[0], bilinear(upright, 15, 13, (2, 5, 21, 28))) < 2


@pytest.mark.parametrize("tags", [exif(0).tobytes(), exif(9).tobytes(), b"Exif\0\0rubbish!"])
def test_unusable_orientation_is_ignored(tags):
    assert np.array_equal(read_image(encoded(RGB, "PNG", exif=tags)), RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_reduced_jpeg_stays_in_register(orientation, decoded_sizes):
    # 161 and 121 are one past a multiple of 8: the last reduced pixel is mostly outside.
    data = encoded(smooth(161, 121), "JPEG", quality=100, subsampling=0, exif=exif(orientation))
    region = (8, 12, 112, 110)
    tensor, _ = prepare(data, InputSpec(12, 10), region)
    assert decoded_sizes == [(21, 16)]
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert distance(tensor[0], bilinear(upright, 12, 10, region)) < 3


@pytest.mark.parametrize(
    ("spec", "region", "size"),
    [
        (InputSpec(50, 50), None, (100, 50)),
        (InputSpec(51, 51), None, (200, 100)),
        (InputSpec(100, 100, resize="pad"), None, (100, 50)),
        (InputSpec(100, 100, resize="crop"), None, (200, 100)),
        (InputSpec(50, 50), (0, 0, 100, 100), (400, 200)),
        (InputSpec(900, 10), None, (800, 400)),
    ],
)
def test_a_jpeg_is_decoded_no_smaller_than_needed(spec, region, size, decoded_sizes):
    prepare(encoded(smooth(800, 400), "JPEG"), spec, region)
    assert decoded_sizes == [size]


@pytest.mark.parametrize(("width", "same"), [(800, True), (1000, False)])
def test_only_a_large_jpeg_differs_from_its_array(width, same):
    data, spec = encoded(smooth(width, 600), "JPEG"), InputSpec(50, 50)
    array = np.asarray(Image.open(io.BytesIO(data)))
    assert np.array_equal(prepare(data, spec)[0], prepare(array, spec)[0]) == same


def test_one_decoding_serves_several_models(decoded_sizes):
    image = open_image(encoded(smooth(800, 400), "JPEG"))
    specs = [InputSpec(32, 32), InputSpec(128, 128), InputSpec(64, 64)]
    assert image.size == (800, 400)
    assert decoded_sizes == []
    image.decode_for(specs)
    for spec in specs:
        assert distance(prepare(image, spec)[0][0], smooth(spec.width, spec.height)) < 6
    assert decoded_sizes == [(400, 200)]
    prepare(image, specs[0], (0, 0, 40, 40))
    assert decoded_sizes == [(400, 200), (800, 400)]


def test_the_callers_pil_image_keeps_its_size():
    image = Image.open(io.BytesIO(encoded(smooth(800, 400), "JPEG")))
    prepare(image, InputSpec(8, 8))
    assert image.size == (800, 400)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *[(kind, {}) for kind in ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")],
        ("JPEG", {"progressive": True}),
        ("TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_truncated_files(monkeypatch, kind, options, lenient):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    data = encoded(RGB, kind, **options)
    assert read_image(data).shape == RGB.shape
    for length in range(0, len(data) - 60, 37):
        with pytest.raises(InputError, match="Expected"):
            prepare(data[:length], InputSpec(8, 8))
    assert ImageFile.LOAD_TRUNCATED_IMAGES is lenient


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("picture", [RGB, smooth(205, 123)], ids=["noise", "smooth"])
def test_a_download_that_stopped_in_a_preallocated_file(kind, picture):
    data = encoded(picture, kind)
    assert np.array_equal(read_image(data + bytes(99)), read_image(data))
    for tenths in range(1, 10):
        with pytest.raises(InputError):
            read_image(data[: len(data) * tenths // 10].ljust(len(data), b"\0"))


def test_what_is_not_an_image(tmp_path):
    path = tmp_path / "notes.jpg"
    path.write_text("<html>404</html>")
    closed = io.BytesIO()
    closed.close()
    with path.open() as text_file:
        for source, message in [
            (path, "notes.jpg is empty or in no format"),
            (b"", "empty"),
            (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "no format"),
            (tmp_path, "folder"),
            (text_file, "'rb'"),
            (None, "capture"),
            ([[1, 2]], "list"),
            (closed, "closed"),
            ("/9j/" + "A" * 5000, "base64"),
            (encoded(RGB, "JPEG").decode("latin-1"), "as bytes"),
            (Image.new("RGB", (0, 4)), "empty"),
        ]:
            with pytest.raises(InputError, match=message):
                open_image(source)
    with pytest.raises(FileNotFoundError):
        open_image(tmp_path / "missing.jpg")


def jpeg_claiming(width, height):
    data = encoded(RGB, "JPEG")
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def png_claiming(width, height):
    data = encoded(RGB, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("claiming", [jpeg_claiming, png_claiming])
def test_the_size_limit_applies_before_decoding(claiming):
    with pytest.raises(InputError, match=r"at most 250 megapixels.*20000x12501"):
        open_image(claiming(20000, 12501))


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo_is_within_the_limit():
    assert open_image(jpeg_claiming(16320, 12288)).size == (16320, 12288)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {}), ("PNG", {}), ("BMP", {}), ("TIFF", {}), ("TIFF", {"compression": "packbits"})],
)
def test_pillows_lower_limit_is_neither_applied_nor_changed(monkeypatch, kind, options):
    data = encoded(smooth(1000, 700), kind, **options)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 300_000)
    with warnings.catch_warnings(action="error"):
        assert distance(read_image(data), smooth(1000, 700)) < 8
    assert Image.MAX_IMAGE_PIXELS == 300_000


def test_pillows_limit_on_other_formats_is_an_input_error(monkeypatch):
    data = encoded(RGB, "GIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match="for its size"):
        open_image(data)
