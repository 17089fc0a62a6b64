"""A model's decisions on some examples, with their confidences, and as JSON lines."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .._native.entity_text import entity_lists, text_heads
from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ..data.structures import MULTILABEL
from ..data.tags.schemes import Entities, Tagset
from ..data.tokeniser import Passages
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..system.json_text import json_text
from .confidence import confidences, decisions, least_margins
from .options import TaggingOptions
from .paths import Paths, best_labels, best_paths
from .rejection import Rejecter


@dataclass(frozen=True, eq=False)
class Annotation:
    data: Dataset
    labels: np.ndarray  # by token; for sets, this and the margins are by example and label
    margins: Reals | None
    found: Entities  # the decisions: entities, a set's labels, or else tokens or examples
    names: Sequence[str]  # of their types
    confidences: Reals | None
    kept: Flags  # by decision: whether it is sure enough
    explanations: list[dict[str, Any]] | None  # by decision that is kept
    rejected: Flags  # by token: whether its example belongs to no class


class Annotator:
    def __init__(self, model: BaseModel, options: TaggingOptions, threads: int) -> None:
        self._model, self._options, self._threads = model, options, threads
        self._needs_margins = bool(
            model.calibration or options.margins or options.least_sure or options.explain
        )
        self._rejecter = Rejecter(model, options.reject) if options.reject else None
        self._explainer = None
        if options.explain:
            from .explanation import Explainer

            assert isinstance(model, LinearModel)
            self._explainer = Explainer(model, options)

    def _decode(self, data: Dataset) -> tuple[np.ndarray, Reals | None]:
        model, options = self._model, self._options
        if model.schema.structure is MULTILABEL:
            scores = model.scores(data, self._threads)
            return scores > 0, np.abs(scores)
        if not self._needs_margins:
            return best_labels(model, data, self._threads, options.constrain, options.beam), None
        if isinstance(model, LinearModel):
            paths = best_paths(model, data, 1, True, options.constrain, beam=options.beam)
            return paths.labels.ravel(), paths.margins
        labels, scores = model.classify(data, self._threads)
        ranked = np.sort(scores, axis=1)
        return labels, ranked[:, -1] - ranked[:, -2]

    def annotate(
        self, data: Dataset, pinned: tuple[Ids, Paths] | None = None, lines: Offsets | None = None
    ) -> Annotation:
        """pinned is (pins, the best paths within them and their margins). lines locates tokens."""
        model, least, pins = self._model, self._options.min_confidence, None
        if pinned:
            pins, labels, margins = pinned[0], pinned[1].labels.ravel(), pinned[1].margins
        else:
            labels, margins = self._decode(data)
        found, names = decisions(model.labels, model.scheme, labels, data.bounds)
        rejected = self._rejecter.rejects(data) if self._rejecter else np.zeros(len(labels), bool)
        sure, kept, explanations = None, ~rejected[found.firsts], None
        if model.calibration and margins is not None:
            sure = confidences(model, margins, found, names, data.bounds)
            kept &= sure >= (least or 0)
        if self._explainer and margins is not None:
            chosen = _some(found, kept)
            explanations = self._explainer.explain(data, labels, margins, chosen, pins, lines)
        return Annotation(data, labels, margins, found, names, sure, kept, explanations, rejected)

    def sure_labels(self, annotation: Annotation) -> np.ndarray:
        """An entity that was not kept becomes the outside label, and a token or class −1."""
        if annotation.labels.ndim == 2:
            labels, (examples, _, types) = annotation.labels.copy(), annotation.found
            labels[examples, types] = annotation.kept
            return labels
        outside = -1
        if self._model.scheme:
            outside = next(
                iter(np.flatnonzero(Tagset(self._model.labels).type_of < 0).tolist()), -1
            )
        firsts, lasts, _ = _some(annotation.found, ~annotation.kept)
        steps = np.zeros(len(annotation.labels) + 1, np.int32)
        steps[firsts] += 1
        steps[lasts + 1] -= 1
        return np.where(np.cumsum(steps[:-1]) > 0, np.int32(outside), annotation.labels)

    def json_lines(
        self,
        annotation: Annotation,
        passages: Passages | None,
        numbers: Offsets | None = None,
        records: Sequence[dict[str, Any]] | None = None,
    ) -> list[bytes]:
        """A line for each passage, or else for each example, which numbers locates in its file."""
        data = annotation.data
        is_chain = data.schema.structure.is_sequence or data.schema.input == "columns"
        firsts = data.bounds if passages is None else passages.firsts
        heads = (
            [b"{"] * (len(firsts) - 1) if passages is None else _heads(passages, records, is_chain)
        )
        if numbers is not None:
            heads = [b'{"line": %d, ' % number for number in numbers.tolist()]
        tails = (
            self._entities(annotation, passages, firsts)
            if is_chain
            else self._classes(annotation, firsts)
        )
        if passages and records and not is_chain:  # even an empty row was an example
            pairs = zip(tails, passages.texts(), strict=True)
            tails = [tail if text.strip() else b'"label": null' for tail, text in pairs]
        layout = b'%b"entities": %b}' if is_chain else b"%b%b}"
        return [layout % pair for pair in zip(heads, tails, strict=True)]

    def _extras(self, annotation: Annotation) -> list[dict[str, Any]] | None:
        """The seldom wanted fields of each decision that is kept."""
        if not (self._options.margins or self._options.explain):
            return None
        extras: list[dict[str, Any]] = [{} for _ in range(int(annotation.kept.sum()))]
        if self._options.margins and annotation.margins is not None:
            least = least_margins(annotation.margins, annotation.found)[annotation.kept]
            for extra, margin in zip(extras, least.tolist(), strict=True):
                extra["margin"] = round(margin, 6) if margin < np.inf else None
        for extra, explanation in zip(extras, annotation.explanations or (), strict=False):
            extra["explanation"] = explanation
        return extras

    def _entities(
        self, annotation: Annotation, passages: Passages | None, firsts: Offsets
    ) -> list[bytes]:
        starts, lasts, types = _some(annotation.found, annotation.kept)
        sure = None if annotation.confidences is None else annotation.confidences[annotation.kept]

        def spanning(spans: Ids) -> Ids:
            return np.column_stack([spans[starts, 0], spans[lasts, 1]])

        if passages is None:  # offsets then count the tokens of the sequence
            places = np.arange(firsts[-1]) - np.repeat(firsts[:-1], np.diff(firsts))
            spans, text, quoted = np.add.outer(places, [0, 1]).astype(np.int32), None, None
        else:
            spans, text, quoted = passages.spans, passages.text, spanning(passages.byte_spans)
        owned, names = np.searchsorted(starts, firsts), Names(annotation.names)
        written = entity_lists(owned, spanning(spans), names, types, text, quoted, sure)
        lists = written.split(b"\n")[:-1]
        if extras := self._extras(annotation):
            more = iter(extras)
            lists = [_encode([each | next(more) for each in json.loads(line)]) for line in lists]
        return lists

    def _classes(self, annotation: Annotation, firsts: Offsets) -> list[bytes]:
        """The fields of each text's class, or of its set."""
        tails = self._sets(annotation) if annotation.labels.ndim == 2 else self._single(annotation)
        spans, rejected = pairwise(firsts.tolist()), annotation.rejected.tolist()
        return [tails[a] if a < end and not rejected[a] else b'"label": null' for a, end in spans]

    def _sets(self, annotation: Annotation) -> list[bytes]:
        """Each field is a list, with an item for each label."""
        examples, _, types = _some(annotation.found, annotation.kept)
        fields: dict[str, list[Any]] = {"label": [annotation.names[k] for k in types.tolist()]}
        if annotation.confidences is not None:
            fields["confidence"] = annotation.confidences[annotation.kept].tolist()
        extras, options = self._extras(annotation) or [], self._options
        for key in ["margin"] * options.margins + ["explanation"] * options.explain:
            fields[key] = [extra[key] for extra in extras]
        spans = pairwise(np.searchsorted(examples, np.arange(len(annotation.labels) + 1)).tolist())
        return [_encode({key: x[a:b] for key, x in fields.items()})[1:-1] for a, b in spans]

    def _single(self, annotation: Annotation) -> list[bytes]:
        names, extras = list(map(_encode, annotation.names)), self._extras(annotation)
        pairs = zip(annotation.labels.tolist(), annotation.kept.tolist(), strict=True)
        tails = [b'"label": %b' % (names[label] if kept else b"null") for label, kept in pairs]
        if annotation.confidences is not None:
            sure = annotation.confidences.tolist()
            tails = [b'%b, "confidence": %.3f' % pair for pair in zip(tails, sure, strict=True)]
        for i, extra in zip(np.flatnonzero(annotation.kept).tolist(), extras or (), strict=False):
            tails[i] += b", " + _encode(extra)[1:-1]
        return tails


def _some(found: Entities, chosen: Flags) -> Entities:
    return Entities(found.firsts[chosen], found.lasts[chosen], found.types[chosen])


def own_fields(is_chain: bool) -> tuple[str, ...]:
    """Those of an input's fields that the model's replace."""
    return ("entities",) if is_chain else ("label", "confidence", "margin", "explanation")


def _heads(
    passages: Passages, records: Sequence[dict[str, Any]] | None, is_chain: bool
) -> list[bytes]:
    """Each line up to the model's own fields."""
    if records is None:
        return text_heads(passages.text, passages.text_starts).split(b"\n")[:-1]
    own, heads = own_fields(is_chain), []
    for record, text in zip(records, passages.texts(), strict=True):
        kept = {key: value for key, value in record.items() if key not in own}
        heads.append(_encode(kept | {"text": text})[:-1] + b", ")
    return heads


def _encode(value: object) -> bytes:
    return json_text(value).encode()
