"""Frames for the camera examples: from a Raspberry Pi camera module, a photo or any video."""

import contextlib
import itertools

SOURCES = "picamera (picamera:1 for the second), /dev/video0, a stream address, a video or a photo"


@contextlib.contextmanager
def watch(detector, source):
    """Yield the stream of the detector's results for `source`, one of SOURCES."""
    kind, _, number = source.partition(":")
    with contextlib.ExitStack() as stack:
        if kind == "picamera":
            from picamera2 import Picamera2

            camera = stack.enter_context(Picamera2(int(number or 0)))
            # Picamera2 names formats backwards: the bytes of BGR888 are red, green, blue.
            main = {"size": (1280, 720), "format": "BGR888"}
            camera.configure(camera.create_video_configuration(main))
            camera.start()
            frames = (camera.capture_array() for _ in itertools.count())
            stream = detector.stream(frames, live=True)
        elif source.lower().endswith((".jpg", ".jpeg", ".png")):
            stream = detector.stream([source])
        else:
            stream = detector.stream(source)
        # Entered last, so the stream stops reading before the camera closes.
        yield stack.enter_context(stream)
