"""`stream` beside a plain loop on two cores, and behind a source that is ten times too fast."""

import io
import itertools
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import edgetask
from benchmarks.harness import Contender, check, interleave, show
from edgetask.media import open_image

MODEL = "mobilenet_v2_1.0_224_quant.tflite"
FRAMES = 40
LIVE_RESULTS = 400


def plain_loop(model, picture, threads):
    task, frames = edgetask.load(model, threads=threads), [Path(picture).read_bytes()] * FRAMES
    return lambda: [task.classify(frame)[0].label for frame in frames]


def streamed(model, picture, threads):
    task, frames = edgetask.load(model, threads=threads), [Path(picture).read_bytes()] * FRAMES
    return lambda: [item.result[0].label for item in task.stream(frames)]


def seconds(call) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def costs(task, jpeg: bytes) -> tuple[float, float]:
    """The seconds to decode a frame, and to classify it once decoded."""
    opened = open_image(jpeg)
    decoding = seconds(lambda: open_image(jpeg).decode_for([task.input_spec]))
    return decoding, seconds(lambda: task.classify(opened))


def balanced_jpeg(task, photo: Image.Image) -> bytes:
    """The photo at the size at which decoding costs most nearly as much as the inference."""

    def at(width: int) -> bytes:
        file = io.BytesIO()
        photo.resize((width, width * 9 // 16)).save(file, "JPEG", quality=90)
        return file.getvalue()

    candidates = map(at, range(1280, 5761, 320))
    return min(candidates, key=lambda jpeg: abs(np.log(np.divide(*costs(task, jpeg)))))


def resident_mib() -> float:
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def too_fast(task, kind: str, frame, inference: float) -> None:
    """Age counts from when a frame was due, so a reader that falls behind cannot hide it."""
    interval, start = inference / 10, time.monotonic()

    def camera():
        for number in itertools.count():
            time.sleep(max(0, start + number * interval - time.monotonic()))
            yield frame

    ages, memory = [], []
    for item in itertools.islice(task.stream(camera(), live=True), LIVE_RESULTS):
        ages.append((time.monotonic() - start - item.index * interval) / inference)
        memory.append(resident_mib())
    print(f"\nLive {kind}, ten to an inference: {len(ages)} results, {item.dropped} dropped")
    print(f"  age in inferences: median {np.median(ages):.2f}, worst {max(ages):.2f}")
    check("age of a result / inference, 99th percentile", np.percentile(ages, 99), 3)
    quarter = LIVE_RESULTS // 4
    growth = max(memory[-quarter:]) - max(memory[:quarter])
    check("MiB gained from the first quarter to the last", growth, 5)


def run(data: Path) -> None:
    model = data / "models" / MODEL
    with (
        edgetask.load(model, threads=1) as task,
        Image.open(data / "images" / "cat_1080p.jpg") as photo,
        tempfile.TemporaryDirectory() as scratch,
    ):
        jpeg = balanced_jpeg(task, photo)
        picture = Path(scratch, "frame.jpg")
        picture.write_bytes(jpeg)
        decoding, inference = costs(task, jpeg)
        contenders = {
            f"{name}, threads={threads}": Contender(
                f"benchmarks.bench_streams:{name}",
                {"model": model, "picture": picture, "threads": threads},
            )
            for threads in (1, 2)
            for name in ("plain_loop", "streamed")
        }
        timings = interleave(contenders, rounds=7, cores=2)
        show(
            f"MobileNet v2 on {FRAMES} JPEGs and two cores; on one thread, decoding takes "
            f"{1000 * decoding:.1f} ms and inference {1000 * inference:.1f} ms",
            timings,
        )
        ratio = timings["streamed, threads=1"].ratio_to(timings["plain_loop, threads=1"])
        check("time / plain loop, threads=1", ratio, round(1 / 1.4, 3))
        ratio = timings["streamed, threads=2"].ratio_to(timings["plain_loop, threads=2"])
        print(f"  {'time / plain loop, threads=2':<60} {ratio:8.3f}")
        too_fast(task, "640x480 arrays", np.asarray(photo.resize((640, 480))), inference)
        too_fast(task, "JPEGs", jpeg, inference)
