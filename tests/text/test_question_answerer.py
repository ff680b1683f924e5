import json
import pickle

import numpy as np
import pytest

import edgetask
from edgetask import BertQuestionAnswerer, EdgeTaskError, InputError, ModelError
from edgetask.text.spans import best_answers, plan_windows
from tests import tiny as tiny_bert
from tests.text import tiny


def ask(context, question="where", model=None, **options):
    with edgetask.load(model or tiny.answerer(), **options) as answerer:
        return answerer.answer(question=question, context=context)


def probability(tokens, first, last):
    powers = np.exp([tiny.SPAN_LOGITS[token] for token in ["[CLS]", *tokens]])
    return powers[1 + first, 0] * powers[1 + last, 1] / powers.sum(axis=0).prod()


@pytest.mark.parametrize("length", [-1, 16])
def test_an_answer_is_the_callers_own_characters(length):
    context = "😀 In\r\n  NÉW\u00a0York."
    answers = ask(context, "New York, where?", tiny.answerer(length))
    best = answers[0]
    assert (best.text, best.start, best.end) == ("NÉW\u00a0York", 8, 16)
    assert best.score == pytest.approx(probability(["[UNK]", "in", "new", "york", "."], 2, 3))
    assert len({(a.start, a.end) for a in answers}) == len(answers) == 5
    assert all(context[a.start : a.end] == a.text for a in answers)
    assert [a.score for a in answers] == sorted((a.score for a in answers), reverse=True)


def test_answers_are_whole_words_where_the_script_has_them():
    assert [answer.text for answer in ask("Parisian")] == ["Parisian"]
    assert ask("in Parisian.")[0].text == "Parisian"
    assert ask("北京北")[0].text == "京"


def test_an_answer_neither_runs_backwards_nor_far():
    assert ask("york new")[0].text == "york"
    assert len(ask("new " + "the " * 30 + "york")[0].text.split()) == 32
    assert ask("new " + "the " * 31 + "york")[0].text == "york"


@pytest.mark.parametrize("length", [-1, 16])
def test_an_answer_is_found_anywhere_with_the_score_of_one_reading(length):
    answerer = BertQuestionAnswerer(tiny.answerer(length), max_length=16)
    for place in range(60):
        tokens = ["the"] * place + ["new", "york"] + ["the"] * (59 - place)
        best = answerer.answer(question="where", context=" ".join(tokens))[0]
        assert (best.text, best.start) == ("new york", 4 * place)
        assert best.score == pytest.approx(probability(tokens, place, place + 1), rel=1e-5)


@pytest.mark.parametrize("room", [1, 2, 3, 10, 300])
def test_windows_keep_each_token_once_and_away_from_a_cut(room):
    margin = min(128, room // 2) // 2
    for tokens in (0, 1, room, room + 1, 2 * room, 1000):
        windows = list(plan_windows(tokens, room))
        assert [t for w in windows for t in range(tokens)[w.kept]] == list(range(tokens))
        for start, end, kept in windows:
            assert end - start <= room
            assert start == 0 or kept.start - start >= margin
            assert end == tokens or end - kept.stop >= margin


@pytest.mark.parametrize(
    ("names", "order", "split"),
    [
        (("start_logits", "end_logits"), (0, 1), None),
        (("qa/StartLogits:0", "qa/EndLogits:0"), (1, 0), None),
        (("a", "b"), (0, 1), "UNPACK"),
        (("a", "b"), (1, 0), "UNPACK"),
        (("a", "b"), (0, 1), "SLICE"),
        (("a", "b"), (1, 0), None),
    ],
)
def test_start_and_end_are_told_by_name_or_graph_or_else_the_end_is_first(names, order, split):
    model = tiny.answerer(names=names, order=order, split=split, bare=True)
    assert ask("in new york", model=model, vocab=tiny.SPAN_VOCAB)[0].text == "new york"


def test_the_window_is_384_unless_the_model_or_the_caller_fixes_it():
    def window(model, **options):
        return BertQuestionAnswerer(model, **options).describe()["max_length"]

    assert window(tiny.answerer()) == 384
    assert window(tiny.answerer(500)) == window(tiny.answerer(), max_length=500) == 500
    with pytest.raises(InputError, match="at least 5"):
        window(tiny.answerer(), max_length=4)


def test_a_long_question_is_cut_and_says_so():
    assert not ask("new york", "where " * 6, max_length=16).truncated
    answers = ask("new york", "where " * 7, max_length=16)
    assert (answers[0].text, answers[:1].truncated) == ("new york", True)


def test_an_empty_context_has_no_answers():
    assert ask(" \n").to_dict() == {"answers": [], "truncated": False}


def test_results_are_plain_values():
    answerer = pickle.loads(pickle.dumps(BertQuestionAnswerer(tiny.answerer())))
    first, second = answerer.answer_many(["where", "in where"], context="new york")
    assert first == second == pickle.loads(pickle.dumps(first))
    assert repr(first[:1]).startswith("Answers('new york' 0.99")
    row = json.loads(json.dumps(first.to_dict()))["answers"][0]
    assert row == {"text": "new york", "start": 0, "end": 8, "score": first[0].score}


def test_bad_input_is_refused():
    answerer = BertQuestionAnswerer(tiny.answerer())
    with pytest.raises(TypeError):
        answerer.answer("new york", "where")
    with pytest.raises(InputError, match="Expected a question"):
        answerer.answer(question=" ", context="new york")
    with pytest.raises(InputError, match="context to be a str"):
        answerer.answer_many(["where"], context=None)
    with pytest.raises(InputError, match="call answer"):
        answerer.answer_many("where", context="new york")
    answerer.close()
    with pytest.raises(EdgeTaskError, match="closed"):
        answerer.answer(question="where", context="")
    with pytest.raises(ModelError, match="for BertNLClassifier"):
        BertQuestionAnswerer(tiny_bert.bert())


@pytest.mark.parametrize("row", [[np.nan, 0], [np.inf, 0], [-np.inf, -np.inf]])
def test_logits_that_are_not_numbers_are_an_error(row):
    with pytest.raises(ModelError, match="NaN or infinity"):
        best_answers(np.array([[0, 0], row], np.float32), "a", [(0, 1)])
