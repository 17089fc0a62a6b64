"""Chooses among the answers that several annotators gave to one question."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..sources.records import Fields
from ..spans import span_fields


def _meaning(answer: Any) -> frozenset[object]:
    """Return an answer's classes or spans, without their order, ids and scores."""
    if answer in (None, ""):
        return frozenset()
    items = answer if isinstance(answer, list) else [answer]
    return frozenset(span_fields(item) or repr(item) for item in items)


def commonest(answers: Sequence[Any]) -> Any:
    """Return the commonest answer. A tie goes to the one most like the rest, and then the later."""
    if len(answers) == 1:
        return answers[0]

    meanings = list(map(_meaning, answers))
    counts = Counter(meanings)
    item_counts = Counter(item for meaning in meanings for item in meaning)

    def support(place: int) -> tuple[int, int, int]:
        meaning = meanings[place]
        agreement = sum(2 * item_counts[item] - len(answers) for item in meaning)
        return counts[meaning], agreement, place

    return answers[max(range(len(answers)), key=support)]


def vote(annotations: Sequence[Fields]) -> Fields:
    """Return the commonest answer to each question. Whoever gave none votes for an empty one."""
    questions = {question: None for answers in annotations for question in answers}
    return {x: commonest([answers.get(x, []) for answers in annotations]) for x in questions}
