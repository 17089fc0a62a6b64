"""A spaCy pipeline component, which spaCy finds by its entry point.

nlp.add_pipe("prior_ssvm", config={"model": "sports.model"})
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans, minibatch

import prior_ssvm

__all__: list[str] = []


class Component:
    """Entities go to doc.ents, other tags to token.tag_, and classes to doc.cats."""

    def __init__(self, path: str) -> None:
        self._path = path

    @cached_property
    def _trained(self) -> "prior_ssvm.Model":
        """Loaded late, since a saved pipeline has its own copy and needs no such file."""
        return prior_ssvm.load(self._path)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        is_classifier = self._trained._model.schema.input == "documents"
        for batch in minibatch(docs, batch_size):
            (self._classify if is_classifier else self._tag)(batch)
            yield from batch

    def _classify(self, docs: list[Doc]) -> None:
        """Where there are no probabilities, a class scores 1 or 0."""
        model, docs = self._trained, [doc for doc in docs if doc.text.strip()]
        texts = [doc.text for doc in docs]
        if (
            texts
            and model._model.calibration
            and model._model.schema.structure.name == "multiclass"
        ):
            rows = model.predict_proba(texts).tolist()
        else:
            sets = (x if isinstance(x, list) else [x] for x in model.predict(texts))
            rows = [[float(label in each) for label in model.labels] for each in sets]
        for doc, row in zip(docs, rows, strict=True):
            doc.cats.update(zip(model.labels, row, strict=True))

    def _tag(self, docs: list[Doc]) -> None:
        """The model cuts its own tokens, so a span widens to spaCy's. Earlier entities stay."""
        for doc, found in zip(docs, self._trained.tag([doc.text for doc in docs]), strict=True):
            spans = [
                doc.char_span(x["start"], x["end"], x["label"], alignment_mode="expand")
                for x in found["entities"]
            ]
            if self._trained._model.scheme:
                free = [span for span in spans if not any(token.ent_type for token in span)]
                doc.ents = [*doc.ents, *filter_spans(free)]
                continue
            for span in reversed(spans):
                for token in span:
                    token.tag_ = span.label_

    def to_disk(self, path: Path, **_: Any) -> None:
        self._trained.save(path)

    def from_disk(self, path: Path, **_: Any) -> "Component":
        self._trained = prior_ssvm.load(path)
        return self

    def to_bytes(self, **_: Any) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(path := Path(folder, "model"))
            return path.read_bytes()

    def from_bytes(self, content: bytes, **_: Any) -> "Component":
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(content)
            return self.from_disk(path)


@Language.factory("prior_ssvm", assigns=["doc.ents", "doc.cats", "token.tag"])
def make_component(nlp: Language, name: str, model: str) -> Component:
    return Component(model)
