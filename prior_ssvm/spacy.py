"""A spaCy pipeline component, which spaCy finds by its entry point.

nlp.add_pipe("prior_ssvm", config={"model": "sports.model"})
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans, minibatch

import prior_ssvm

from .data.structures.joint import CLASS_PREFIX, class_name

__all__: list[str] = []

_SPANS = "sc"  # the key of doc.spans that spaCy's own components use


class Component:
    """Entities go to doc.ents, other tags to token.tag_, and classes to doc.cats.

    A nested model gives doc.ents its outer entities, and doc.spans["sc"] all of them.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    @cached_property
    def _trained(self) -> "prior_ssvm.Model":
        """Load the model late, since a saved pipeline has its own copy and needs no such file."""
        return prior_ssvm.load(self._path)

    @property
    def _classifies(self) -> bool:
        return self._trained._model.schema.input == "documents"

    @property
    def _gives_sets(self) -> bool:
        return self._trained._model.schema.structure.name == "multilabel"

    @property
    def _nests(self) -> bool:
        return self._trained._model.schema.structure.name == "nested"

    @property
    def _joint_classes(self) -> list[str]:
        """Return the classes that a joint model gives beside its entities."""
        model = self._trained._model
        return [class_name(label) for label in model.labels if label.startswith(CLASS_PREFIX)]

    @property
    def _marks_entities(self) -> bool:
        return self._trained._model.scheme is not None

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the types of entity, the tags or the classes that the component gives."""
        from .data.tags.schemes import Tagset

        try:
            labels = self._trained.labels
        except prior_ssvm.DataError:  # spaCy also asks before it restores a pipeline's own copy.
            return ()
        if not self._marks_entities:
            return labels
        tags = self._trained._model.schema.structure.tag_names(labels)
        return (*Tagset(tags).types, *self._joint_classes)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            if self._classifies:
                self._classify(batch)
            else:
                self._tag(batch)
            yield from batch

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Give nlp.evaluate the scores that spaCy's own component for this job would."""
        if self._classifies:
            sets = self._gives_sets
            return Scorer.score_cats(examples, "cats", labels=self.labels, multi_label=sets)
        if self._nests:
            return Scorer.score_spans(
                examples, f"spans_{_SPANS}", getter=_span_group, allow_overlap=True
            )
        if classes := self._joint_classes:
            examples = list(examples)
            scores = Scorer.score_cats(examples, "cats", labels=classes, multi_label=False)
            return get_ner_prf(examples) | scores
        if self._marks_entities:
            return get_ner_prf(examples)
        return Scorer.score_token_attr(examples, "tag")

    def _classify(self, docs: list[Doc]) -> None:
        """Set each class's probability, or 1 or 0 where the model has none."""
        model = self._trained
        docs = [doc for doc in docs if doc.text.strip()]
        texts = [doc.text for doc in docs]
        if not texts:
            return

        if self._gives_sets:
            rows = [[float(x in given) for x in model.labels] for given in model.predict(texts)]
        elif model._model.calibration:
            rows = model.predict_proba(texts).tolist()
        else:
            rows = [[float(x == given) for x in model.labels] for given in model.predict(texts)]
        for doc, row in zip(docs, rows, strict=True):
            doc.cats.update(zip(model.labels, row, strict=True))

    def _tag(self, docs: list[Doc]) -> None:
        """Set entities or tags. The model cuts its own tokens, so a span widens to spaCy's."""
        answers = self._trained.tag([doc.text for doc in docs])
        classes = self._joint_classes
        for doc, answer in zip(docs, answers, strict=True):
            spans = [
                doc.char_span(x["start"], x["end"], x["label"], alignment_mode="expand")
                for x in answer["entities"]
            ]
            if self._nests:
                doc.spans[_SPANS] = list(dict.fromkeys(spans))
            if answer.get("label") is not None:
                doc.cats.update(_class_shares(classes, answer))
            if self._marks_entities:
                _add_entities(doc, spans)
            else:
                _set_tags(spans)

    def to_disk(self, path: Path, **_: Any) -> None:
        self._trained.save(path)

    def from_disk(self, path: Path, **_: Any) -> "Component":
        self._trained = prior_ssvm.load(path)
        return self

    def to_bytes(self, **_: Any) -> bytes:
        with TemporaryDirectory() as folder:
            path = Path(folder, "model")
            self.to_disk(path)
            return path.read_bytes()

    def from_bytes(self, content: bytes, **_: Any) -> "Component":
        with TemporaryDirectory() as folder:
            path = Path(folder, "model")
            path.write_bytes(content)
            return self.from_disk(path)


def _span_group(doc: Doc, _attribute: str) -> Iterable[Span]:
    return doc.spans.get(_SPANS, [])


def _class_shares(classes: list[str], answer: dict[str, Any]) -> dict[str, float]:
    """Give the answer's class its confidence, and the others equal shares of the rest.

    The answer's own share never falls to theirs.
    """
    own = max(answer.get("confidence", 1.0), min(1.0, 1.001 / len(classes)))
    shares = dict.fromkeys(classes, (1 - own) / max(1, len(classes) - 1))
    return shares | {answer["label"]: own}


def _add_entities(doc: Doc, spans: list[Span]) -> None:
    """Leave alone the earlier entities, and the blocked tokens, which are "B" with no type."""
    free = [span for span in spans if all(token.ent_iob_ in ("", "O") for token in span)]
    doc.set_ents(filter_spans(free), default="unmodified")
    unset = [doc[token.i : token.i + 1] for token in doc if not token.ent_iob_]
    doc.set_ents([], outside=unset, default="unmodified")


def _set_tags(spans: list[Span]) -> None:
    """Give a token that the model cut up the tag of its first part."""
    for span in reversed(spans):
        for token in span:
            token.tag_ = span.label_


@Language.factory("prior_ssvm", assigns=["doc.ents", "doc.spans", "doc.cats", "token.tag"])
def make_component(nlp: Language, name: str, model: str) -> Component:
    return Component(model)
