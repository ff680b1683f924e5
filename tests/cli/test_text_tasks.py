"""Word classifiers, question answerers and embedders through run, inspect and annotate."""

import pytest

from edgetask import load
from tests import tiny as tiny_bert
from tests.cli.running import edgetask, json_lines
from tests.text import tiny


@pytest.fixture
def write(tmp_path):
    def write(data, name="m.tflite"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def test_a_text_without_a_known_word_gets_a_warning(write):
    done = edgetask("run", write(tiny.words()), "good", "sehr gut")
    assert (done.returncode, done.stdout.splitlines()[1].split()[0]) == (0, "positive")
    assert done.stderr.count("has no word that the model knows") == 1


def test_a_bare_word_model_takes_flags(write):
    model, vocab = write(tiny.word_graph().to_bytes()), write(tiny.WORD_VOCAB, "words.txt")
    assert "--vocab" in edgetask("run", model, "good").stderr
    flags = ["--vocab", vocab, "--delimiter", " ", "--lowercase", "--json"]
    lines = json_lines(edgetask("run", model, "SO-SO", "good!", *flags))
    assert [line["unknown"] for line in lines] == [False, True]


def test_questions_about_a_file(write):
    model, context = write(tiny.answerer()), write("In the New York.".encode("utf-16"), "c.txt")
    done = edgetask("run", model, "where", " ", "--context", context)
    assert done.stdout.splitlines()[1].split() == ["New", "York", "0.998", "7-15", "where"]
    assert (done.returncode, "Expected a question" in done.stderr) == (1, True)
    (line,) = json_lines(edgetask("run", model, "where", "--context", context, "--json"))
    assert line["answers"][0]["text"] == "New York"


def test_embeddings_and_the_warning_of_a_cut(write):
    done = edgetask("run", write(tiny.bert_embedder()), "good", "bad " * 600, "--json")
    expected = tiny_bert.expected_logits("good", classes=4)
    assert json_lines(done)[0]["embedding"] == pytest.approx(expected, abs=1e-6)
    assert done.stderr.count("first 512 tokens") == 1


@pytest.mark.parametrize(
    ("make", "task", "key", "value"),
    [
        (tiny.words, "NLClassifier", "delimiter", r"[^\w\']+"),
        (tiny.string_model, "NLClassifier", "output", "OUTPUT_SCORE"),
        (tiny.answerer, "BertQuestionAnswerer", "end_logits", "end_logits"),
        (tiny.bert_embedder, "TextEmbedder", "dimensions", 4),
    ],
)
def test_inspect_names_the_task(write, make, task, key, value):
    (facts,) = json_lines(edgetask("inspect", write(make()), "--json"))
    assert (facts["task"], facts["processing"][key]) == (task, value)


def annotated(write, model, vocab, *flags):
    path = write(model)
    done = edgetask("annotate", path, "-o", path, "--vocab", write(vocab, "vocab.txt"), *flags)
    assert done.returncode == 0, done.stderr
    return load(path)


def test_annotate_a_word_classifier(write):
    model = tiny.word_graph().to_bytes()
    flags = ["--delimiter", " ", "--lowercase", "--labels", write(b"no\nyes", "labels.txt")]
    bare = load(model, vocab=tiny.WORD_VOCAB, delimiter=" ", lowercase=True, labels=["no", "yes"])
    classifier = annotated(write, model, tiny.WORD_VOCAB, *flags)
    assert classifier.classify("SO-SO good!") == bare.classify("SO-SO good!")


def test_annotate_an_answerer(write):
    model = tiny.answerer(names=("a", "b"), bare=True)
    answerer = annotated(write, model, tiny.SPAN_VOCAB)
    assert answerer.answer(question="where", context="in new york")[0].text == "new york"


@pytest.mark.parametrize("subwords", [False, True])
def test_annotate_an_embedder(write, subwords):
    graph, vocab = tiny.word_graph(softmax=False), tiny.WORD_VOCAB
    expected = tiny.word_sum("<START> good", 6)
    if subwords:
        graph, vocab = tiny_bert.bert_graph(ending=None)[0], tiny_bert.VOCAB
        expected = tiny_bert.expected_logits("good")
    embedder = annotated(write, graph.to_bytes(), vocab, "--task", "TextEmbedder")
    assert embedder.embed("good") == pytest.approx(expected, abs=1e-6)
