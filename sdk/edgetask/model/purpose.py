"""Works out from its tensors which task a model is for."""

from typing import Literal

from edgetask.errors import ModelError
from edgetask.model.graph import Tensor
from edgetask.model.model import Model
from edgetask.model.operators import POST_PROCESS
from edgetask.model.score_kind import score_kind
from edgetask.model.traits import (
    detector_metadata,
    holds_embedding,
    holds_scores,
    image_layout,
    per_token_outputs,
    takes_bert_tokens,
    takes_string,
    takes_token_rows,
    takes_waveform,
    takes_word_row,
)
from edgetask.model.ultralytics import read_export_notes

_SMALLEST_EMBEDDING = 16


def guess_task(model: Model) -> str | None:
    """The name of the task class that fits, or None."""
    if detector_metadata(model) is not None:
        return "ObjectDetector"
    if image_layout(model):
        return _image_task(model)
    if takes_waveform(model) and (row_task := _row_task(model)):
        return f"Audio{row_task}"
    if takes_bert_tokens(model) or takes_word_row(model) or takes_string(model):
        return _text_task(model)
    return None


def _text_task(model: Model) -> str | None:
    if takes_token_rows(model) and len(per_token_outputs(model)) == 2:
        return "BertQuestionAnswerer"
    if not (row_task := _row_task(model)):
        return None
    if row_task == "Embedder" or _is_unlabelled_vector(model):
        return "TextEmbedder"
    return "BertNLClassifier" if takes_bert_tokens(model) else "NLClassifier"


def _is_unlabelled_vector(model: Model) -> bool:
    """Whether the one output is long, unbounded, and given no classes by the model's metadata."""
    if model.metadata is None or len(model.outputs) != 1:
        return False
    output, names = model.outputs[0], " ".join(model.names_of(model.outputs[0])).lower()
    return not (
        output.size < _SMALLEST_EMBEDDING
        or model.output_metadata[0].associated_files
        or score_kind(model, output) == "probabilities"
        or any(word in names for word in ("prob", "logit", "score", "class"))
    )


def _image_task(model: Model) -> str | None:
    if yolo := read_export_notes(model):
        tasks = {"detect": "ObjectDetector", "classify": "ImageClassifier"}
        return tasks.get(str(yolo.get("task", "detect")))
    shapes = [tensor.shape for tensor in model.outputs]
    if any(operator.name == POST_PROCESS for operator in model.graph.operators):
        return "ObjectDetector"
    if len(shapes) in (2, 4) and any(len(shape) == 3 and shape[2] == 4 for shape in shapes):
        return "ObjectDetector"
    if shapes == [(1, 1, 17, 3)]:
        return "PoseEstimator"
    if shapes == [(1, 6, 56)]:
        # Multi-pose MoveNet, for which that task has the clearest refusal.
        return "PoseEstimator"
    if row_task := _row_task(model):
        return f"Image{row_task}"
    if any(_is_map(model, tensor) for tensor in model.outputs):
        return "ImageSegmenter"
    if len(shapes) == 1 and len(shapes[0]) == 3 and max(shapes[0]) >= 5:
        return "ObjectDetector"
    return None


def _row_task(model: Model) -> Literal["Classifier", "Embedder"] | None:
    rows = [p for p, tensor in enumerate(model.outputs) if holds_scores(model, tensor)]
    if not rows:
        return None
    return "Embedder" if all(holds_embedding(model, p) for p in rows) else "Classifier"


def _is_map(model: Model, output: Tensor) -> bool:
    """Whether `output` has the proportions of the input image, at a sixteenth of it or more."""
    layout, size = image_layout(model) or "NHWC", model.inputs[0].shape
    height, width = size[layout.index("H")], size[layout.index("W")]
    candidates = {3: [output.shape[1:]], 4: [output.shape[1:3], output.shape[2:]]}
    return output.signature[1:].count(-1) == 2 or any(
        rows * 16 >= height - 15 and abs(rows * width - columns * height) <= 0.05 * rows * width
        for rows, columns in candidates.get(len(output.shape), [])
    )


def wrong_kind(model: Model, task: str, expected: str) -> ModelError:
    """The error for a model that `task` cannot run, which names the task that can."""
    fitting = guess_task(model)
    remedy = "Check the model with `edgetask inspect`."
    if fitting not in (None, task):
        remedy = f"It looks like a model for {fitting}; edgetask.load picks the task for you."
    return ModelError(f"{task} needs {expected}, but {describe_tensors(model)}. {remedy}")


def describe_tensors(model: Model) -> str:
    inputs, outputs = (
        ", ".join(tensor.describe() for tensor in side[:8]) or "nothing"
        for side in (model.inputs, model.outputs)
    )
    return f"{model.name} takes {inputs} and gives {outputs}"
