import os
import subprocess

import pytest
from scipy.special import softmax

from edgetask import Ensemble, load
from tests import tiny
from tests.cli.running import COMMAND, edgetask, json_lines


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.tflite").write_bytes(tiny.bert(length=8))
    return tmp_path / "m.tflite"


def test_a_table_and_nothing_else(model):
    done = edgetask("run", model, "good film", "bad")
    good, bad = (softmax(tiny.expected_logits(text)).max() for text in ("good film", "bad"))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "label     score  input",
        f"positive  {good:.3f}  good film",
        f"negative  {bad:.3f}  bad",
    ]


def test_json_with_a_pair_and_filters(model):
    (line,) = json_lines(edgetask("run", model, "not", "--pair", "bad", "--top-k", 1, "--json"))
    score = pytest.approx(softmax(tiny.expected_logits("not", "bad"))[0])
    category = {"index": 0, "label": "negative", "score": score, "display_name": "negative"}
    assert line == {"input": "not", "categories": [category], "truncated": False}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_of_standard_input_however_they_were_saved(model, encoding, end):
    text = f"good café{end}{end}bad film".encode(encoding)
    lines = json_lines(edgetask("run", model, "-", "--json", stdin=text))
    assert [line["input"] for line in lines] == ["good café", "bad film"]


def test_a_bad_line_is_reported_and_the_rest_still_run(model):
    done = edgetask("run", model, "-", "--json", stdin=b"good\n\x01\xff\xfe\x81\nbad\n")
    assert [line["input"] for line in json_lines(done)] == ["good", "bad"]
    assert (done.returncode, done.stderr[:14]) == (1, "Error: line 2:")


def test_each_line_is_answered_at_once_and_a_closed_pipe_ends_quietly(model):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "run", model, "-", "--json"], bufsize=0, **pipes) as process:
        process.stdin.write(b"good\n")
        assert b"positive" in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(b"bad\n")
        process.stdin.close()
        assert process.stderr.read() == b""


def test_text_cannot_steer_the_terminal(model):
    done = edgetask(
        "run", model, "\x1b[2Jgood\nfilm", "é", env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    assert [line.split()[-1] for line in done.stdout.splitlines()[1:]] == [
        r"\x1b[2Jgood\nfilm",
        r"\xe9",
    ]


def test_warnings(model):
    assert "only its start was read" in edgetask("run", model, "good " * 9).stderr
    assert "is read as a text" in edgetask("run", model, __file__).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.tflite", "x"], 1, "No such file or directory: absent.tflite"),
        (["owner/name", "x"], 1, "write hf:owner/name"),
        (["bare.tflite", "x"], 1, "Pass --vocab with"),
        (["m.tflite", "x", "--allow", "postive"], 1, "Did you mean 'positive'"),
        (["m.tflite", "x", "--max-memory", "10"], 1, "pass --max-memory 2"),
        (["m.tflite", "x", "--max-memory", "lots"], 2, "such as 800M"),
        (["m.tflite", "x", "--top-k", "0"], 2, "--top-k"),
        (["m.tflite"], 2, "Missing argument"),
        (["m.tflite", "x", "--iou-threshold", "1"], 1, "no option --iou-threshold, which"),
        (["m.tflite", "x", "--max-length", "1"], 1, "Expected --max-length to be"),
        (["m.tflite", "x", "--deny", "postive"], 1, "--deny names 'postive'"),
    ],
)
def test_mistakes(model, arguments, status, message):
    model.with_name("bare.tflite").write_bytes(tiny.bert_graph()[0].to_bytes())
    done = edgetask("run", *arguments, cwd=model.parent)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_member_that_was_left_out_is_named(model):
    row = tiny.word_logits()[tiny.IDS["good"]]
    broken = model.with_name("broken.tflite")
    broken.write_bytes(model.read_bytes().replace(row.tobytes(), (row * float("nan")).tobytes()))
    Ensemble([load(model), load(broken)], on_error="skip").save(model.with_name("both.json"))
    done = edgetask("run", model.with_name("both.json"), "good")
    assert "positive" in done.stdout
    assert "input 1 was answered without broken.tflite" in done.stderr
