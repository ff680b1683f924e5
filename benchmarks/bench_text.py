"""DistilBERT SST-2 in int8, on one thread, beside the bare interpreter and the peers."""

import json
import tempfile
from pathlib import Path

from benchmarks.harness import Contender, check, cold_start, interleave, show
from edgetask.model import Model
from edgetask.text.bert_input import BertInput
from edgetask_converters import from_huggingface

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
BATCH = 4
ROUNDS = 60

OURS, BARE, MEDIAPIPE, TASK_LIBRARY = "edgetask", "bare LiteRT", "MediaPipe", "Task Library"
PADDED = "MediaPipe, file padded to 128"


def contender(function: str, environment: str = "edgetask", **arguments) -> Contender:
    return Contender(f"benchmarks.text_contenders:{function}", arguments, environment)


def libraries(model: Path, sentences: Path, batch: int) -> dict[str, Contender]:
    given = {"model": model, "sentences": sentences, "batch": batch}
    return {
        OURS: contender("edgetask", **given),
        MEDIAPIPE: contender("mediapipe", "mediapipe", **given),
        TASK_LIBRARY: contender("task_library", "task-library", **given),
    }


def write_inputs(data: Path, model: Path, folder: Path) -> tuple[Path, Path]:
    rows = (data / "text" / "sst2_dev.tsv").read_text(encoding="utf-8").splitlines()[1:]
    texts = [row.split("\t")[0] for row in rows[: BATCH * (ROUNDS + 1)]]
    with Model(model) as opened:
        text_input = BertInput.from_model(opened, "", vocab=None, lowercase=None, max_length=None)
    arrays = [[array.tolist() for array in text_input.prepare(text)[0]] for text in texts]
    sentences, tensors = folder / "sentences.json", folder / "tensors.json"
    sentences.write_text(json.dumps(texts))
    tensors.write_text(json.dumps(arrays))
    return sentences, tensors


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = from_huggingface(NAME, folder / "dynamic.tflite")
        padded = from_huggingface(NAME, folder / "padded.tflite", length=128)
        sentences, tensors = write_inputs(data, model, folder)
        times = interleave(
            {
                BARE: contender("bare_interpreter", model=model, tensors=tensors, batch=BATCH),
                **libraries(model, sentences, BATCH),
                PADDED: libraries(padded, sentences, BATCH)[MEDIAPIPE],
            },
            rounds=ROUNDS,
        )
        starts = cold_start(libraries(model, sentences, batch=1))

    show(f"Text: {BATCH} SST-2 sentences a call, {ROUNDS} calls, DistilBERT int8", times)
    for name, target in {BARE: 1.03, MEDIAPIPE: 0.8, TASK_LIBRARY: 0.4, PADDED: 0.25}.items():
        check(f"time / {name}", times[OURS].ratio_to(times[name]), target)
    check("peak memory, MiB", times[OURS].peak_mib, 140)
    show("Text: from starting Python to the first result", starts)
    check(f"time / {MEDIAPIPE}", starts[OURS].ratio_to(starts[MEDIAPIPE]), 0.4)
