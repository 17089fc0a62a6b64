"""Joins a file's gold labels to the predictions, which were made without them, and scores them."""

import numpy as np

from ..data.dataset import Dataset
from ..data.examples import Examples, Labels
from ..data.tags.matching import TagMatcher
from ..data.tags.schemes import Tagset
from ..data.token_spans import TokenSpans
from ..evaluation.coverage import Coverage
from ..evaluation.leaks import Leaks
from ..evaluation.metrics import ABSENT, LEFT_OUT, Tags, Tally
from ..evaluation.mismatch import check_skill
from ..inference.predictions import Predictions
from ..models.base import BaseModel
from ..system.errors import warn

_FEW_NEW_LABELS = 0.01  # as a share of the gold ones


class Scorer:
    """`scheme` is the user's name for the tags' scheme, which counts if the model has none."""

    def __init__(self, model: BaseModel, scheme: str | None, declines: bool) -> None:
        self._model = model
        if model.scheme or not model.schema.structure.is_sequence:
            scheme = model.scheme
        self._matched = TagMatcher(model.schema.structure.tag_names(model.labels), scheme)
        self.tally = Tally(by_entities=scheme is not None)
        self.coverage = Coverage() if declines else None
        self.leaks = Leaks()

    def add(self, gold: Dataset | None, examples: Examples, predictions: Predictions) -> None:
        """Count a batch. With no gold labels, only its coverage can be counted."""
        tags = None
        if gold is not None and gold.targets is not None:
            known = self._matched(gold.known(cut=False))
            labels = predictions.scored_labels[gold.is_known]
            tags = Tags.of(known.labels, known.gold, predictions.names, labels, known.bounds)
            tags = _with_classes(tags.with_spans(TokenSpans.of(examples)), examples, predictions)
            self.tally.add(tags)
            if gold.unknown is not None:  # The tags then lack some of the tokens.
                tags = None
            elif examples.spans is not None and self.tally.by_entities:
                self.leaks.add(examples, tags.found_spans())
        if self.coverage:
            self._cover(self.coverage, predictions, tags)

    def _cover(self, coverage: Coverage, predictions: Predictions, tags: Tags | None) -> None:
        """Count the examples or decisions that were kept, and score them if they are tokens.

        The usual scores already count only the entities, or a set's labels, that were kept.
        """
        if predictions.gives_sets and predictions.rejected is not None:
            coverage.add(~predictions.rejected, tags)
            return
        kept = predictions.decisions[0].kept  # of the classes, where there are spans too
        are_tokens = not (predictions.gives_sets or self._model.scheme)
        coverage.add(kept, tags if are_tokens else None)

    def finish(self, path: str, input_format: str) -> None:
        """Forget scores against labels that were only placeholders, and warn of poor ones."""
        labels = set(self._model.schema.structure.tag_names(self._model.labels))
        numbered = self._model.schema.input == "indices"
        given = {gold for gold, _ in self.tally.confusions} - {ABSENT}

        # SVM-light writes 0 for no label and Hugging Face −1. A FASTA header may be only a name.
        is_withheld = given == {"-1"} or (numbered and given == {"0"})
        may_be_placeholders = is_withheld or input_format == "fasta"
        if not given or (may_be_placeholders and given.isdisjoint(labels)):
            self.tally = Tally(self.tally.by_entities)
            if self.coverage:
                self.coverage.tally = self.tally
            return

        self._check_for_new_labels(labels, path)
        check_skill(self.tally, path, "model", numbered)

    def _check_for_new_labels(self, labels: set[str], path: str) -> None:
        """Warn of gold labels that the model lacks, if they are enough to move its score."""
        known = labels | set(Tagset(list(labels)).types)
        by_type = self.tally.by_type()
        new = {
            label: counts.gold
            for label, counts in by_type.items()
            if label not in known and not counts.predicted  # as a rule's type is
        }
        if sum(new.values()) > _FEW_NEW_LABELS * sum(each.gold for each in by_type.values()):
            warn("labels that the model lacks count as errors", path, names=sorted(new))


def _with_classes(tags: Tags, examples: Examples, predictions: Predictions) -> Tags:
    """Score a joint model's classes too, if the file gives each text one."""
    found = predictions.classes
    if found is None or predictions.spans is None or examples.classes is None:
        return tags
    gold = Labels.of(" ".join(name.split()) for name in examples.classes.spellings())
    has_tokens = np.diff(examples.firsts) > 0
    if gold.names.get("") in gold.ids[has_tokens]:
        return tags
    predicted = np.where(found.kept, found.types, len(found.names)).astype(np.int32)
    names = [*found.names, LEFT_OUT]
    return tags.with_classes((gold.ids[has_tokens], list(gold.names)), (predicted, names))
