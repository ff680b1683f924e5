"""The questions of the XQuAD sample, and SQuAD's measure of an answer."""

import json
import re
import string
from collections import Counter

SQUAD = "distilbert/distilbert-base-cased-distilled-squad"


def read_paragraphs(reference):
    data = json.loads((reference / "text" / "xquad_en_part.json").read_text(encoding="utf-8"))
    return [paragraph for article in data["data"] for paragraph in article["paragraphs"]]


def f1(found, expected):
    """The overlap of their words, without case, punctuation or articles."""

    def words(text):
        text = text.lower().translate(dict.fromkeys(map(ord, string.punctuation)))
        return Counter(re.sub(r"\b(a|an|the)\b", " ", text).split())

    ours, theirs = words(found), words(expected)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def mean_f1(answerer, paragraphs):
    scores = []
    for paragraph in paragraphs:
        questions = [each["question"] for each in paragraph["qas"]]
        results = answerer.answer_many(questions, context=paragraph["context"])
        for each, answers in zip(paragraph["qas"], results, strict=True):
            scores.append(max(f1(answers[0].text, gold["text"]) for gold in each["answers"]))
    return 100 * sum(scores) / len(scores)
