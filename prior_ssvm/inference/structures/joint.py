"""A joint model's predictions: a class for each text, and the entities that go with that class."""

from collections.abc import Iterator, Sequence
from itertools import compress, pairwise

import numpy as np

from ..._native.decisions import predictors_of
from ...data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ...data.structures.joint import (
    CLASS,
    CLASS_PREFIX,
    JOINT,
    OUTSIDE,
    TAG,
    class_flags,
    class_name,
    targets_of,
)
from ...data.tags.schemes import Entities
from ...data.tags.spelling import Spelling
from ...models import joint
from ...models.linear import LinearModel
from ..confidence import decisions, least_margins, margins_in_context
from ..joint_rejection import JointRejecter
from ..parts import decoded_parts
from ..predictions import NO_LABEL, Decisions, Explanation, Predictions
from ..term_explanations import Term, TermExplainer
from .base import Batch
from .spans import Found, Marked, SpanDecoder

Answer = tuple[int, list[int]]  # a class and its tags


def _marked(targets: Ids, labels: Sequence[str], bounds: Offsets) -> tuple[Marked, np.ndarray]:
    """Return the classes and the slots together, and where each stood with the classes first."""
    slots, types = decisions(labels, JOINT.scheme, np.ascontiguousarray(targets[:, TAG]), bounds)
    is_class = class_flags(labels)
    names = [*types, *(label for label, flag in zip(labels, is_class, strict=True) if flag)]
    type_of_class = (len(types) + np.cumsum(is_class) - 1).astype(np.int32)
    classes = Entities(bounds[:-1], bounds[1:] - 1, type_of_class[targets[bounds[:-1], CLASS]])

    columns: list[np.ndarray] = [
        np.append(classes[field], slots[field]) for field in range(len(slots))
    ]
    order = np.argsort(columns[0], kind="stable")
    return Marked(Entities(*(column[order] for column in columns)), names), order


class JointDecoder(SpanDecoder):
    TAKES_REJECT = True

    @staticmethod
    def marked(targets: Ids, labels: Sequence[str], bounds: Offsets) -> Marked:
        return _marked(targets, labels, bounds)[0]

    @staticmethod
    def with_only(targets: Ids, labels: Sequence[str], bounds: Offsets, kept: Flags) -> Ids:
        changed = targets.copy()
        classes = np.flatnonzero(class_flags(labels))
        for first, last, name in compress(_marked(targets, labels, bounds)[0].listed(), ~kept):
            if name.startswith(CLASS_PREFIX):
                before = classes.searchsorted(targets[first, CLASS]) - 1
                changed[first : last + 1, CLASS] = classes[before]
            else:
                changed[first : last + 1, TAG] = labels.index(OUTSIDE)
        return changed

    @classmethod
    def found(
        cls, model: LinearModel, data: Dataset, with_margins: bool, threads: int = 1
    ) -> Found:
        return cls._found(model, _answers(model, data, with_margins, threads), data.bounds)

    @staticmethod
    def _found(model: LinearModel, answers: joint.Answers, bounds: Offsets) -> Found:
        """A class's margin counts in wrong classes, as a slot's does in wrong tags.

        The calibration's first slope is for classes and its second for slots. The classes share one
        offset, which parts their intercept from that of the slots.
        """
        targets = targets_of(answers.tags, answers.classes, bounds)
        marked, order = _marked(targets, model.labels, bounds)
        slots = decisions(model.labels, JOINT.scheme, answers.tags, bounds)[0]

        of_classes = answers.class_margins / JOINT.class_factor
        own = least_margins(answers.tag_margins, slots)
        wider = margins_in_context(answers.tag_margins, slots, bounds)
        x = predictors_of(model.unit, np.append(of_classes, own), np.append(of_classes, wider))
        is_class = np.arange(len(x)) < len(of_classes)
        # The calibration has `margin` for classes and `context` for slots, each times √m + √n.
        x[:, 1:] = x[:, 1:].sum(axis=1, keepdims=True) * np.column_stack([is_class, ~is_class])

        names = [CLASS_PREFIX if name.startswith(CLASS_PREFIX) else name for name in marked.names]
        return Found(targets, marked, np.append(of_classes, own)[order], x[order], names)

    def decode(self, batch: Batch) -> Predictions:
        model = self._linear
        bounds = batch.data.bounds
        answers = _answers(model, batch.data, self._needs_margins, batch.threads)
        found = self._found(model, answers, bounds)

        predictions = Predictions(model.labels, bounds, found.targets)
        names = found.marked.names
        n_types = len(names) - int(class_flags(model.labels).sum())
        is_class = found.marked.entities.types >= n_types
        predictions.spans = self._some_decisions(found, ~is_class, names[:n_types])
        classes = self._some_decisions(found, is_class, names)
        predictions.classes = Decisions(
            list(map(class_name, names[n_types:])),
            classes.firsts,
            classes.firsts,
            classes.types - np.int32(n_types),
            classes.kept,
            classes.margins,
            classes.confidences,
        )

        if self._needs_margins:
            predictions.margins = _token_margins(answers, bounds)
        return predictions

    @classmethod
    def token_margins(cls, model: LinearModel, data: Dataset) -> Reals:
        return _token_margins(_answers(model, data, True, 1), data.bounds)

    def rejecter(self, share: float) -> JointRejecter:
        return JointRejecter(self._linear, share)

    def mark(self, predictions: Predictions, spans: Decisions, is_changed: Flags) -> None:
        from ..retagging import retagged

        tags = predictions.labels[:, TAG]
        style = JOINT.scheme, Spelling()
        predictions.names, tags[:] = retagged(
            predictions.names, tags, predictions.bounds, spans, is_changed, style
        )
        predictions.spans = spans

    def sure_labels(self, predictions: Predictions) -> np.ndarray:
        classes, spans = predictions.decisions
        labels = predictions.labels.copy()
        labels[np.repeat(~classes.kept, np.diff(predictions.bounds)), CLASS] = NO_LABEL
        tokens, owners = spans.tokens()
        labels[tokens[~spans.kept[owners]], TAG] = list(predictions.names).index(OUTSIDE)
        return labels

    def explain(self, batch: Batch, predictions: Predictions, some: Decisions) -> list[Explanation]:
        """Explain each class or slot against the best answer that lacks it."""
        model = self._linear
        data = batch.data
        explainer = TermExplainer(model, self._options, data, batch.lines)
        search = _search(model, data)
        assert predictions.classes is not None
        are_classes = some.names is predictions.classes.names

        explanations: list[Explanation] = []
        for first, last in zip(some.firsts.tolist(), some.lasts.tolist(), strict=True):
            i = int(data.bounds.searchsorted(first, "right")) - 1
            start, end = data.bounds[i : i + 2].tolist()
            targets = predictions.labels[start:end]
            own = (int(targets[0, CLASS]), targets[:, TAG].tolist())

            slot = None if are_classes else range(first - start, last - start + 1)
            trials = _ways_to_lose(own, slot, model.labels)
            outcomes = (search.best_within(i, allowed.view(np.uint8)) for allowed in trials)
            score, rival_class, rival_tags = max(outcomes, key=lambda outcome: outcome[0])
            if score == -np.inf:
                explanations.append({"runner_up": None, "difference": None, "features": []})
                continue

            rival = (rival_class, rival_tags.tolist())
            difference = [*_terms(own, start, 1), *_terms(rival, start, -1)]
            changes = _changes(own, rival, model.labels, explainer.words[start:end])
            explanations.append(explainer.explanation(changes, difference))
        return explanations


def _answers(model: LinearModel, data: Dataset, with_margins: bool, threads: int) -> joint.Answers:
    def decode(_tokens: slice, part: Dataset, _threads: int) -> tuple[np.ndarray, ...]:
        return _search(model, part).best_answers(0, len(part), with_margins)

    parts = decoded_parts(model, data, decode, threads)
    return joint.Answers(*map(np.concatenate, zip(*parts, strict=True)))


def _token_margins(answers: joint.Answers, bounds: Offsets) -> Reals:
    """Return the margins of the tags. A text's first token also takes that of its class."""
    margins = answers.tag_margins.copy()
    np.minimum.at(margins, bounds[:-1], answers.class_margins / JOINT.class_factor)
    return margins


def _search(model: LinearModel, data: Dataset) -> joint.JointSearch:
    data = data.numbered_by(model.features)
    return joint.search_of(*model.decoder_input(data), data, model.labels, model.limits)


def _ways_to_lose(own: Answer, slot: range | None, labels: Sequence[str]) -> Iterator[Flags]:
    """Yield the labels allowed at each token, for each way to lose a slot, or else the class."""
    choice, tags = own
    changes = [(0, choice)] if slot is None else [(t, tags[t]) for t in slot]
    for token, label in changes:
        allowed = np.ones((len(tags), len(labels)), bool)
        allowed[token, label] = False
        yield allowed

    if slot is not None and slot.stop < len(tags):  # It may also grow.
        allowed = np.ones((len(tags), len(labels)), bool)
        allowed[slot.stop] = np.array(labels) == "I" + labels[tags[slot.start]][1:]
        yield allowed


def _terms(answer: Answer, start: int, sign: int) -> Iterator[Term]:
    """Yield an answer's Ψ, as problems/joint.py defines it."""
    choice, tags = answer
    yield Term(start, choice, sign * joint.TEXT_SCALE, of_text=True)
    for token, tag in enumerate(tags, start):
        yield Term(token, tag, sign)
        yield Term(token, tag, sign, linked_class=choice)
    for before, tag in pairwise(tags):
        yield Term(None, tag, sign, previous=before)


def _changes(own: Answer, rival: Answer, labels: Sequence[str], words: list[str]) -> Explanation:
    """Describe a runner-up by its class, and by the tokens that it tags otherwise."""
    tags = [
        {"token": t, "word": words[t], "label": labels[other], "instead_of": labels[tag]}
        for t, (tag, other) in enumerate(zip(own[1], rival[1], strict=True))
        if tag != other
    ]
    return {"label": class_name(labels[rival[0]]), "tags": tags}


DECODER = JointDecoder
