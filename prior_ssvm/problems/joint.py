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
from ..data.dataset import Dataset, Flags, Reals, offsets_of
from ..data.structures.joint import CLASS, JOINT, OUTSIDE, TAG, class_flags
from ..features.slot_words import roles_of
from ..models import joint
from ..models.constraints import Limits
from ..models.links import LinkedTable
from ..models.weights import Weights
from .parts import PartsProblem


def _with_only(data: Dataset, is_kept: Flags) -> Dataset:
    """Return the data without its other sparse features."""
    kept = is_kept[data.ids]
    values = None if data.values is None else data.values[kept]
    if values is not None and (values == 1).all():
        values = None
    return replace(
        data, starts=offsets_of(kept.view(np.int8))[data.starts], ids=data.ids[kept], values=values
    )


class JointProblem(PartsProblem):
    def __init__(
        self,
        data: Dataset,
        w0: Weights,
        loss_scale: float,
        threads: int,
        allowed: Flags | None = None,
        losses: Reals | None = None,
        limits: Limits | None = None,
    ) -> None:
        """A class allows the tags that may follow it within the limits.

        `losses[gold, other]` multiplies the usual cost of a mistake. At the data's unknown tokens,
        the tags in `allowed` cost nothing.
        """
        n_labels = len(data.labels)
        in_slot = ~class_flags(data.labels) & (np.array(data.labels) != OUTSIDE)
        factors = np.where(in_slot, JOINT.slot_factor, 1.0)
        factors[class_flags(data.labels)] = JOINT.class_factor
        losses = factors[:, None] * (1 - np.eye(n_labels) if losses is None else losses)

        tags = np.ascontiguousarray(data.gold[:, TAG])
        classes = data.gold[:, CLASS]
        of_text, of_slots = roles_of(data.features)
        tokens = replace(_with_only(data, ~of_text & ~of_slots), targets=tags)
        super().__init__(tokens, replace(w0, history=None), loss_scale, threads, allowed, losses)

        pairs = classes.astype(np.int64) * n_labels + tags
        self._w0 = LinkedTable.of(self._w0, w0.history, pairs[in_slot[tags]])
        self.w0_norm = w0.square_norm()
        self._choices = joint.Choices.of(data.labels, self._w0, limits)

        texts = joint.scaled_for_psi(joint.text_rows(_with_only(data, of_text)))
        texts = replace(texts, targets=classes[data.bounds[:-1]])
        slot_words = replace(_with_only(data, of_slots), dense=())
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


PROBLEM = JointProblem
