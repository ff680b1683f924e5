"""Accuracy and time of three ImageNet classifiers, alone and combined."""

import csv
import os
import tempfile
from pathlib import Path

import numpy as np

import edgetask
from benchmarks.harness import Contender, check, interleave, show
from edgetask.media import read_image

# Cheapest first, as a cascade wants them.
MEMBERS = (
    "mobilenet_v1_0.25_128_quant",
    "mobilenet_v1_0.75_192_quant",
    "mobilenet_v2_1.0_224_quant",
)


def answers(models, photos, threads=1, decoded=False):
    """Each model in turn classifies each photo; the result is the last one's best classes."""
    tasks = [edgetask.load(model, threads=threads) for model in models]
    images = [read_image(photo) for photo in photos] if decoded else photos
    return lambda: [[task.classify(image)[0].index for task in tasks][-1] for image in images]


def contender(models, photos, **options):
    return Contender(f"{__name__}:answers", {"models": models, "photos": photos, **options})


def save_all(models, examples, folder):
    members = [edgetask.load(model, threads=1) for model in models]
    groups = {
        "median": edgetask.Ensemble(members),
        "average": edgetask.Ensemble(members, "average"),
        "weighted average, fitted": edgetask.Ensemble(members).fit(examples),
        "voting": edgetask.Ensemble(members, "voting"),
        "stacking, fitted": edgetask.Ensemble(members, "stacking").fit(examples),
        "cascade, fitted": edgetask.Cascade(members).fit(examples),
    }
    for name, group in groups.items():
        group.save(folder / f"{name}.json")
    print(f"\nFitted weights {groups['weighted average, fitted'].weights}", end="")
    print(f", thresholds {groups['cascade, fitted'].thresholds}")
    return {name: folder / f"{name}.json" for name in groups}


def compare_accuracy(models, manifests, examples):
    photos, truth = zip(*examples, strict=True)
    paths = {model.stem: model for model in models} | manifests
    timings = interleave({n: contender([path], photos) for n, path in paths.items()}, rounds=2)
    print(f"The other {len(photos)} photos of imagenet100, from JPEG files, one thread")
    for name, timing in timings.items():
        right = np.equal(timing.result, truth).sum()
        print(f"  {name:<44} {timing.milliseconds / len(photos):10.3f} ms {right:4} right")


def compare_cost(models, manifests, photos, folder):
    """On arrays too, where the ensemble gains nothing from decoding only once."""
    twins, pair = [models[-1]] * 2, folder / "pair.json"
    edgetask.Ensemble([edgetask.load(model) for model in twins]).save(pair)
    for kind, decoded in (("JPEG files", False), ("arrays", True)):
        contenders = {
            "the members in turn": contender(models, photos, decoded=decoded),
            "their median": contender([manifests["median"]], photos, decoded=decoded),
        }
        alone, together = (timings := interleave(contenders, rounds=15)).values()
        show(f"Three members on {len(photos)} {kind}, one thread", timings)
        check("ensemble / members' sum", together.ratio_to(alone), 1.05)
        if len(os.sched_getaffinity(0)) < 2:
            print("  Side by side is not measured: there is one core.")
            continue
        contenders = {
            "in turn, one thread": contender(twins, photos, decoded=decoded),
            "in turn, two threads each": contender(twins, photos, decoded=decoded, threads=2),
            "as an ensemble": contender([pair], photos, decoded=decoded, threads=2),
        }
        alone, _, together = (timings := interleave(contenders, rounds=11, cores=2)).values()
        show(f"Two equal members on {len(photos)} {kind}, two cores", timings)
        check("ensemble / members' sum on one thread", together.ratio_to(alone), 0.65)


def run(data: Path) -> None:
    with (data / "imagenet100" / "labels.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    examples = [(data / "imagenet100" / row["file"], int(row["index"])) for row in rows]
    # The rows are in class order, so alternate ones make halves that are alike.
    for_fitting, for_scoring = examples[::2], examples[1::2]
    models = [data / "models" / f"{name}.tflite" for name in MEMBERS]
    with tempfile.TemporaryDirectory() as folder:
        manifests = save_all(models, for_fitting, Path(folder))
        compare_accuracy(models, manifests, for_scoring)
        compare_cost(models, manifests, [photo for photo, _ in for_scoring[::10]], Path(folder))
