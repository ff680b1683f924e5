"""Works out from its tensors which task a model is for."""

from edgetask.errors import ModelError
from edgetask.model.graph import Tensor
from edgetask.model.metadata import BertTokenizerOptions, SentencePieceTokenizerOptions
from edgetask.model.model import Model

_QUANTIZED = ("uint8", "int8", "int16")


def guess_task(model: Model) -> str | None:
    """The name of the task class that fits, or None."""
    if takes_bert_tokens(model) and any(holds_scores(model, each) for each in model.outputs):
        return "BertNLClassifier"
    return None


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


def takes_token_rows(model: Model) -> bool:
    """Whether the inputs are up to three rows of numbers, at least one of them whole."""
    dtypes = {tensor.dtype for tensor in model.inputs}
    return (
        len(model.inputs) <= 3
        and all(len(tensor.shape) == 2 and tensor.shape[0] == 1 for tensor in model.inputs)
        and dtypes <= {"int32", "int64", "float32", "bool"}
        and bool(dtypes & {"int32", "int64"})
    )


def takes_bert_tokens(model: Model) -> bool:
    subword = BertTokenizerOptions | SentencePieceTokenizerOptions
    units = model.graph_metadata.input_process_units
    return takes_token_rows(model) and (
        len(model.inputs) > 1 or any(isinstance(unit.options, subword) for unit in units)
    )


def holds_scores(model: Model, output: Tensor) -> bool:
    """Whether `output` could be one score a class: a single row of numbers of a fixed length."""
    numeric = output.dtype.startswith(("float", "bool")) or output.dtype in _QUANTIZED
    per_token = any("start_logit" in name or "end_logit" in name for name in model.names_of(output))
    return (
        numeric
        and not per_token
        and output.size == max(output.shape, default=1) > 0
        and -1 not in output.signature[1:]
    )
