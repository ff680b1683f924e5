"""pip finds wheels of every dependency for a 64-bit Raspberry Pi OS, so nothing is compiled."""

import json
import sys

import pytest

from tests.arm import emulator

pytestmark = pytest.mark.arm

# Each release's Python, the minor version of its glibc, and the NumPy under its Picamera2.
RELEASES = {"bookworm": ("3.11", 36, "1.24.2"), "trixie": ("3.13", 41, "2.2.4")}

# pip's --platform and --python-version choose wheels, but leave markers to the platform module.
PIP_AS_ON_A_PI = """
import platform, runpy
platform.machine = lambda: "aarch64"
platform.python_version = lambda: "{python}.0"
platform.python_version_tuple = lambda: tuple("{python}.0".split("."))
runpy.run_module("pip", run_name="__main__")
"""


def resolve(requirements, python, glibc, folder):
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    report = emulator.run(
        *(sys.executable, "-c", PIP_AS_ON_A_PI.format(python=python), "install", *requirements),
        *("--dry-run", "--ignore-installed", "--quiet", "--report=-", f"--target={folder}"),
        *("--only-binary=:all:", f"--python-version={python}"),
        *(f"--platform={tag}_aarch64" for tag in tags),
    )
    report = json.loads(report)
    assert report["environment"]["platform_machine"] == "aarch64"
    assert report["environment"]["python_version"] == python
    return {each["metadata"]["name"].lower().replace("_", "-") for each in report["install"]}


@pytest.mark.parametrize("camera", [False, True], ids=["plain", "camera"])
@pytest.mark.parametrize("release", RELEASES)
def test_the_wheel_and_its_extras_resolve(wheel, tmp_path, release, camera):
    python, glibc, numpy = RELEASES[release]
    pins = [f"numpy=={numpy}"] if camera else []
    names = resolve([f"{wheel}[audio,convert,data,video]", *pins], python, glibc, tmp_path)
    assert {"edgetask", "ai-edge-litert", "sentencepiece", "av", "pycocotools"} <= names
    assert "tflite-runtime" not in names
