"""Each library classifying the same sound. Imported in the peers' environments too."""

import numpy as np


def edgetask(model, sound, rate):
    import edgetask

    classifier, samples = edgetask.load(model, threads=1, top_k=3, overlap=0), np.load(sound)
    return lambda: classifier.classify(samples, rate)[0].categories[0].label


def bare_interpreter(model, sound, rate):
    """Only the calls that LiteRT needs, on a window that is ready."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter, samples = Interpreter(model, num_threads=1), np.load(sound)
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    output = interpreter.get_output_details()[0]["index"]

    def run():
        interpreter.set_tensor(source, samples)
        interpreter.invoke()
        interpreter.get_tensor(output)

    return run


def task_library(model, sound, rate):
    """It takes one window, at the model's rate."""
    from tflite_support.task import audio, core, processor

    options = audio.AudioClassifierOptions(
        core.BaseOptions(file_name=model, num_threads=1),
        processor.ClassificationOptions(max_results=3),
    )
    classifier = audio.AudioClassifier.create_from_options(options)
    tensor, samples = classifier.create_input_tensor_audio(), np.load(sound)[:, None]

    def run():
        tensor.load_from_array(samples)
        return best(classifier.classify(tensor))

    return run


def mediapipe(model, sound, rate):
    from mediapipe.tasks.python import BaseOptions, audio
    from mediapipe.tasks.python.components.containers import AudioData

    options = audio.AudioClassifierOptions(BaseOptions(model_asset_path=model), max_results=3)
    classifier, samples = audio.AudioClassifier.create_from_options(options), np.load(sound)
    return lambda: best(classifier.classify(AudioData.create_from_array(samples, rate))[0])


def best(result):
    return result.classifications[0].categories[0].category_name
