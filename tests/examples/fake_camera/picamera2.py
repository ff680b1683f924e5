"""The part of Picamera2 0.3 that the examples use. It films the picture in $FAKE_CAMERA/scene.png.

Like the real one, it must be configured and started first, and its format names run backwards.
"""

import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

FOLDER = Path(os.environ["FAKE_CAMERA"])
CHANNELS = {"BGR888": "RGB", "RGB888": "BGR", "XBGR8888": "RGBA", "XRGB8888": "BGRA"}


class Picamera2:
    def __init__(self, camera_num=0):
        self._main, self._started = None, False
        self._log(f"open {camera_num:d}")

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        self._started = False
        self._log("close")

    def create_video_configuration(self, main=None):
        return {"main": {"format": "XBGR8888", "size": (1280, 720), **(main or {})}}

    def configure(self, camera_config):
        self._main = camera_config["main"]

    def start(self):
        self._started = self._main is not None

    def capture_array(self, name="main"):
        time.sleep(1 / 30)
        if not self._started:
            self._log("read while stopped")
            raise RuntimeError("The camera is not running.")
        with Image.open(FOLDER / "scene.png") as scene:
            pixels = np.asarray(scene.convert("RGBA").resize(self._main["size"], Image.NEAREST))
        return pixels[..., ["RGBA".index(channel) for channel in CHANNELS[self._main["format"]]]]

    def _log(self, event):
        with (FOLDER / "events.txt").open("a") as file:
            print(event, file=file)
