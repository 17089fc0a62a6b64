"""Predictions, which a Predictor gives for a batch of examples, and every Writer takes.

They are flat arrays over the batch's tokens. A text that is classified as a whole is one token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Flags, Ids, Offsets, Reals, gather
from ..data.tags.schemes import Entities
from ..models.findings import Findings

Explanation = dict[str, Any]
NO_LABEL = -1


class Wanted(NamedTuple):
    """What to work out beside each token's label. Each takes time."""

    decisions: bool = True  # the classes and spans
    confidences: bool = True  # of those
    scores: bool = False  # of every class, from a classifier
    findings: bool = False  # in all of the batch or a sample, from a model with a calibration


@dataclass(frozen=True, eq=False, repr=False)
class Decisions:
    """Labels for runs of tokens, in the order of their first tokens. The runs may overlap.

    An entity is one decision. So is a class, which stands at its example's first token.
    """

    names: Sequence[str]
    firsts: Offsets
    lasts: Offsets
    types: Ids  # into names
    kept: Flags  # unset where --min-confidence or --reject leaves the decision out
    margins: Reals | None = None  # how much worse the best answer that lacks it is, or a bound
    confidences: Reals | None = None  # to three decimals; None from a model with no calibration
    explanations: Sequence[Explanation | None] | None = None  # None for one that was left out
    is_ruled: Flags | None = None  # set where a rule made the decision; None if none did

    def __len__(self) -> int:
        return len(self.types)

    @property
    def entities(self) -> Entities:
        return Entities(self.firsts, self.lasts, self.types)

    def only_kept(self) -> "Decisions":
        """Return the decisions that were not left out."""
        (places,) = self.kept.nonzero()
        return self if len(places) == len(self.kept) else self.take(places)

    def take(self, places: Offsets) -> "Decisions":
        explanations = self.explanations
        if explanations is not None:
            explanations = [explanations[i] for i in places.tolist()]
        return Decisions(
            self.names,
            self.firsts[places],
            self.lasts[places],
            self.types[places],
            self.kept[places],
            margins=None if self.margins is None else self.margins[places],
            confidences=None if self.confidences is None else self.confidences[places],
            explanations=explanations,
            is_ruled=None if self.is_ruled is None else self.is_ruled[places],
        )

    def offsets_by(self, token_offsets: Offsets) -> Offsets:
        """Return where each example's decisions start, given where its tokens do."""
        return self.firsts.searchsorted(token_offsets)

    def tokens(self) -> tuple[Offsets, Offsets]:
        """Return the tokens of each decision in turn, and the decision that each belongs to."""
        edges = np.column_stack([self.firsts, self.lasts + 1]).ravel()
        starts, tokens = gather(edges, 2 * np.arange(len(self)))
        return tokens, np.repeat(np.arange(len(self)), np.diff(starts))


class Paths(NamedTuple):
    """The best labellings of each sequence, best first."""

    labels: Ids  # [token, rank]; NO_LABEL where a sequence has no more paths
    scores: Reals  # [sequence, rank]; −∞ there
    margins: Reals | None  # by token: how much worse the best path with another label there is


@dataclass(eq=False, repr=False)
class Predictions:
    """A model's answers. What was not wanted, or what its structure lacks, is None."""

    names: Sequence[str]  # the model's labels, and any that its rules bring
    bounds: Offsets  # of the sequences' tokens
    labels: np.ndarray  # as a Dataset's targets: each token's place in names, or its row of flags

    spans: Decisions | None = None  # entities; where tags mark none, each token is one
    classes: Decisions | None = None
    near_misses: Decisions | None = None  # likely entities that were not found, for --explain
    gives_sets: bool = False  # an example may have any number of classes, not just one

    margins: Reals | None = None  # by token, for its least sure label
    paths: Paths | None = None  # for --nbest
    scores: Reals | None = None  # [example, label]
    rejected: Flags | None = None  # by example, for --reject
    # The labels without the decisions that were left out. A token or a class becomes NO_LABEL.
    sure_labels: np.ndarray | None = None

    findings: Findings | None = None
    n_features: int = 0  # in the batch, counting repeats
    n_known_features: int = 0  # those of them that the model has

    @property
    def decisions(self) -> list[Decisions]:
        """Return the classes and the spans, or whichever of them there are."""
        return [each for each in (self.classes, self.spans) if each is not None]

    @property
    def written_labels(self) -> np.ndarray:
        return self.labels if self.sure_labels is None else self.sure_labels

    @property
    def scored_labels(self) -> np.ndarray:
        """Return the written labels, but with the best one where those have none at all."""
        if self.sure_labels is None:
            return self.labels
        return np.where(self.sure_labels == NO_LABEL, self.labels, self.sure_labels)
