"""Each library running a word classifier, an embedder or a question answerer on the same texts.

Imported in the peers' environments too. For the answerer, a text is a (question, context) pair.
"""

from benchmarks.text_contenders import in_batches, read


def edgetask(task, model, texts, batch):
    import edgetask

    loaded = edgetask.load(model, task=task, threads=1)
    calls = {
        "NLClassifier": lambda text: loaded.classify(text)[0],
        "TextEmbedder": lambda text: loaded.embed(text),
        "BertQuestionAnswerer": lambda pair: loaded.answer(question=pair[0], context=pair[1])[0],
    }
    return _timed(calls[task], texts, batch)


def task_library(task, model, texts, batch):
    from tflite_support.task import core, text

    options = getattr(text, f"{task}Options")(core.BaseOptions(file_name=model, num_threads=1))
    loaded = getattr(text, task).create_from_options(options)
    calls = {
        "NLClassifier": lambda text: loaded.classify(text),
        "TextEmbedder": lambda text: loaded.embed(text),
        "BertQuestionAnswerer": lambda pair: loaded.answer(pair[1], pair[0]),
    }
    return _timed(calls[task], texts, batch)


def mediapipe(task, model, texts, batch):
    from mediapipe.tasks.python.text import TextClassifier, TextEmbedder

    if task == "TextEmbedder":
        return _timed(TextEmbedder.create_from_model_path(model).embed, texts, batch)
    return _timed(TextClassifier.create_from_model_path(model).classify, texts, batch)


def _timed(call, texts, batch):
    """The results are dropped, since the harness would print them."""
    run = in_batches(call, read(texts), batch)
    return lambda: len(run())
