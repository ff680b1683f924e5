"""Each library classifying the same sentences. Imported in the peers' environments too."""

import itertools
import json
from pathlib import Path


def in_batches(classify, items, batch):
    """Each call classifies the next `batch` items, the same ones for every contender."""
    endless = itertools.cycle(items)
    return lambda: [classify(item) for item in itertools.islice(endless, batch)]


def read(path):
    return json.loads(Path(path).read_text())


def edgetask(model, sentences, batch, weight_cache=False):
    import edgetask

    classifier = edgetask.load(model, threads=1, weight_cache=weight_cache)
    return in_batches(lambda text: classifier.classify(text)[0].label, read(sentences), batch)


def bare_interpreter(model, tensors, batch):
    """Only the calls that LiteRT needs, on arrays that are ready."""
    import numpy as np
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    output = interpreter.get_output_details()[0]["index"]
    shape = None

    def run(arrays):
        nonlocal shape
        if arrays[0].shape != shape:
            shape = arrays[0].shape
            for index in inputs:
                interpreter.resize_tensor_input(index, shape)
            interpreter.allocate_tensors()
        for index, array in zip(inputs, arrays, strict=True):
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        interpreter.get_tensor(output)

    return in_batches(run, [[np.int32(a) for a in arrays] for arrays in read(tensors)], batch)


def onnx_runtime(model, sentences, batch):
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    folder = Path(model).parent
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{folder}/int8.onnx", options)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")

    def classify(text):
        ids = np.int64([tokenizer.encode(text).ids])
        [logits] = session.run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})
        return ("NEGATIVE", "POSITIVE")[logits.argmax()]

    return in_batches(classify, read(sentences), batch)


def task_library(model, sentences, batch):
    from tflite_support.task import core, text

    options = text.BertNLClassifierOptions(core.BaseOptions(file_name=model, num_threads=1))
    classifier = text.BertNLClassifier.create_from_options(options)
    return in_batches(lambda text: best(classifier.classify(text)), read(sentences), batch)


def mediapipe(model, sentences, batch):
    from mediapipe.tasks.python.text import TextClassifier

    classifier = TextClassifier.create_from_model_path(model)
    return in_batches(lambda text: best(classifier.classify(text)), read(sentences), batch)


def best(result):
    return max(result.classifications[0].categories, key=lambda c: c.score).category_name
