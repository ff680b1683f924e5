"""YAMNet on one thread, beside the bare interpreter and the peers."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Contender, Timings, check, interleave, show
from edgetask.media.sound import read_clip

OURS, BARE, MEDIAPIPE, TASK_LIBRARY = "edgetask", "bare LiteRT", "MediaPipe", "Task Library"
CONTENDERS = {
    BARE: ("bare_interpreter", "edgetask"),
    OURS: ("edgetask", "edgetask"),
    TASK_LIBRARY: ("task_library", "task-library"),
    MEDIAPIPE: ("mediapipe", "mediapipe"),
}
WINDOW = 15600
ALLOWANCE_MS = 0.05


def compare(
    title: str, names: list[str], model: Path, samples: np.ndarray, rate: int, repeats: int
) -> dict[str, Timings]:
    with tempfile.TemporaryDirectory() as scratch:
        given = {"model": model, "sound": Path(scratch) / "sound.npy", "rate": rate}
        np.save(given["sound"], samples.astype(np.float32, order="C"))
        contenders = {
            name: Contender(f"benchmarks.audio_contenders:{function}", given, environment)
            for name, (function, environment) in CONTENDERS.items()
            if name in names
        }
        times = interleave(contenders, rounds=30, repeats=repeats)
    show(title, times)
    for name in names:
        if name != BARE and times[name].result != "Speech":
            raise RuntimeError(f"{name} heard {times[name].result}, not Speech")
        if name not in (OURS, BARE):
            print(f"  {f'time / {name}':<60} {times[OURS].ratio_to(times[name]):8.3f}")
    return times


def run(data: Path) -> None:
    model = data / "models" / "yamnet_audio_classifier_with_metadata.tflite"
    blocks = read_clip(data / "audio" / "speech.wav")
    speech = np.concatenate([block.samples[:, 0] for block in blocks])[: 4 * WINDOW]

    title = "Audio: one window of YAMNet, 16 kHz mono"
    times = compare(title, list(CONTENDERS), model, speech[:WINDOW], 16000, repeats=20)
    target = round(1.1 + ALLOWANCE_MS / times[BARE].milliseconds, 3)
    check(f"time / {BARE} (1.1 plus 50 µs)", times[OURS].ratio_to(times[BARE]), target)

    count = len(speech) * 44100 // 16000
    fine = np.fft.irfft(np.fft.rfft(speech), count) * count / len(speech)
    title = "Audio: four windows of YAMNet, from 44.1 kHz stereo"
    compare(title, [OURS, MEDIAPIPE], model, np.stack([fine, fine], axis=1), 44100, repeats=5)
