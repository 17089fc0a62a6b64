"""A class and a chain of tags, found together.

Ψ pairs the text's features with the class, each token's with its tag, and each tag with the next.
In a slot it also pairs the slot words with the class and the tag at once, for the pairs that the
data or w0 has. The loss adds up over the class and the tokens.
"""

from dataclasses import replace

import numpy as np

from .._native.joint import JointSearch
from .._native.table import Table
from ..data.corpus import labelled_corpus, unlabelled_corpus
from ..data.dataset import Dataset, Flags, Ids
from ..data.structures.joint import CLASS, JOINT, OUTSIDE, TAG, class_flags
from ..features.slot_words import roles_of, with_only
from ..models import joint
from ..models.constraints import Limits
from ..models.links import LinkedTable
from ..models.weights import Weights
from .parts import PartsProblem


class JointProblem(PartsProblem):
    def __init__(
        self,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
        limits: Limits | None = None,
    ) -> None:
        """A class allows the tags that may follow it within the limits.

        At the data's unknown tokens, the tags in `allowed` cost nothing.
        """
        n_labels = len(data.labels)
        in_slot = ~class_flags(data.labels) & (np.array(data.labels) != OUTSIDE)
        factors = np.where(in_slot, JOINT.slot_factor, 1.0)
        factors[class_flags(data.labels)] = JOINT.class_factor
        losses = factors[:, None] * (1 - np.eye(n_labels))

        tags = np.ascontiguousarray(data.gold[:, TAG])
        classes = data.gold[:, CLASS]
        of_text, of_slots = roles_of(data.features)
        tokens = replace(with_only(data, ~of_text & ~of_slots), targets=tags)
        super().__init__(tokens, replace(w0, history=None), loss_scale, threads, allowed, losses)

        pairs = classes.astype(np.int64) * n_labels + tags
        self._w0 = LinkedTable.of(self._w0, w0.history, pairs[in_slot[tags]])
        self.w0_norm = w0.square_norm()
        self._choices = joint.Choices.of(data.labels, self._w0, limits)

        texts = joint.scaled_for_psi(joint.text_rows(with_only(data, of_text)))
        texts = replace(texts, targets=classes[data.bounds[:-1]])
        slot_words = replace(with_only(data, of_slots), dense=())
        self._corpora = (
            self._corpus,
            labelled_corpus(texts, self._w0.first, loss_scale, None, losses),
            unlabelled_corpus(slot_words, self._w0.links),
        )

    def search(self, weights: LinkedTable | Table) -> JointSearch:
        if not isinstance(weights, LinkedTable):
            weights = LinkedTable.of(weights, None, self._w0.pairs)
        elif not np.array_equal(weights.pairs, self._w0.pairs):
            weights = LinkedTable.of(weights.first, weights.history, self._w0.pairs)
        return joint.search(weights, self._corpora, self._choices)

    def zeros(self) -> LinkedTable:
        return self._w0.zeros()


def imputed(data: Dataset, weights: LinkedTable, allowed: Flags, limits: Limits | None) -> Ids:
    """Return the targets with the best of the allowed tags at the unknown tokens."""
    assert data.unknown is not None
    corpus = unlabelled_corpus(data, joint.linked(weights).first)
    search = joint.search_of(weights, corpus, data, data.labels, limits)

    targets = data.gold.copy()
    for i in np.flatnonzero(np.logical_or.reduceat(data.unknown, data.bounds[:-1])).tolist():
        own = targets[data.bounds[i] : data.bounds[i + 1]]
        is_open = data.unknown[data.bounds[i] : data.bounds[i + 1]]
        flags = np.outer(is_open, allowed & ~class_flags(data.labels))
        flags[np.arange(len(own)), own[:, TAG]] = True
        flags[0, own[0, CLASS]] = True
        score, _, tags = search.best_within(i, flags.view(np.uint8))
        if score > -np.inf:
            own[:, TAG] = tags
    return targets


PROBLEM = JointProblem
