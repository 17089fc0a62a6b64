"""Stand-ins for the source of a joint or nested model.

Tags are drawn as they followed each other in the source, and each gets a row of features from its
mean. A joint stand-in first draws a class, which favours its own slots and gives the n-grams.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals, offsets_of
from ..data.structures import CHAIN, MULTICLASS, joint, nested
from ..features.slot_words import roles_of, with_only
from ..inference.structures import span_decoder_of
from ..models.class_means import ClassMeans
from ..models.joint import text_rows
from ..models.weights import Weights
from .rehearsal import Rehearsal
from .source_means import by_label
from .stand_ins import Draws

_LONGEST = 25  # tokens
_LEAST_DRAWS = 300  # sequences, before those that teach nothing are dropped
_MOST_DRAWS = 3000
_CLASS_DRAWS = 40  # of each class
_LEAST_MARGIN = 0.75
_SAMPLE_DRAWS = 700


def nested_tokens(data: Dataset) -> Dataset:
    """Return nested data as a chain, in which each token has its role in an outer span."""
    spans = nested.spans_of(data.gold, data.labels)
    firsts, lasts, types, _ = spans[spans[:, -1] == 0].T
    columns = nested.columns_of(data.labels)[types]

    tags = np.where(data.gold[:, 0] < 0, data.labels.index(nested.OUTSIDE), data.gold[:, 0])
    is_single = firsts == lasts
    tags[lasts] = np.where(
        is_single, columns[:, nested.ROLES.index("only")], columns[:, nested.ROLES.index("last")]
    )
    schema = replace(data.schema, structure=CHAIN)
    return replace(data, schema=schema, targets=tags.astype(np.int32))


def joint_parts(data: Dataset) -> tuple[Dataset, Dataset]:
    """Return joint data as a chain of its tags, and as texts with their classes."""
    of_text, _ = roles_of(data.features)
    tokens = replace(
        with_only(data, ~of_text),
        schema=replace(data.schema, structure=CHAIN),
        targets=np.ascontiguousarray(data.gold[:, joint.TAG]),
    )
    texts = replace(
        text_rows(with_only(data, of_text)),
        schema=replace(data.schema, structure=MULTICLASS, bias=False),
        targets=data.gold[data.bounds[:-1], joint.CLASS],
    )
    return tokens, texts


def joint_means(data: Dataset) -> ClassMeans:
    """Return the means of the tags and of the classes. A class is followed by each of its tags."""
    tokens, texts = joint_parts(data)
    means = ClassMeans.of(tokens).plus(ClassMeans.of(replace(texts, dense=())))
    assert means.follows is not None

    tags, classes = data.gold[data.is_known].T
    size = len(data.labels) + 1
    of_classes = Weights.from_entries((size, size), classes, tags, np.ones(len(tags)))
    return replace(means, follows=means.follows.plus(of_classes))


@dataclass(frozen=True, eq=False, kw_only=True)
class SpanRehearsal(Rehearsal):
    lacking: Flags  # the labels that the target has too little evidence about
    relabelled: Flags  # those whose tokens it gives other labels

    def stand_ins(self, target: Dataset, seed: int, is_unseen: bool = False) -> Dataset | None:
        """Keep those that hold a lacking label, and that the priors answer rightly and surely.

        A stand-in is a poor likeness of a text, so it should hold the weights and not move them.
        """
        made = self._sequences(target, self._n_draws(target), Draws(seed), is_unseen)
        if made is None:
            return None

        is_lacking = np.append(self.lacking, False)[made.gold].any(axis=1)
        is_faulty = np.append(self.relabelled, False)[made.gold].any(axis=1)
        answers = self.prior.answers(made)
        is_faulty |= self._differ(answers, made.gold)
        model = self.prior.answering_model(made)
        margins = span_decoder_of(made.schema.structure).token_margins(model, made)
        is_faulty |= margins < _LEAST_MARGIN * model.unit

        firsts = made.bounds[:-1]
        is_useful = np.logical_or.reduceat(is_lacking, firsts)
        kept = np.flatnonzero(is_useful & ~np.logical_or.reduceat(is_faulty, firsts))
        return replace(made, targets=answers).take(kept) if len(kept) else None

    def source_sample(self, target: Dataset, seed: int) -> Dataset | None:
        return self._sequences(target, _SAMPLE_DRAWS, Draws(seed), is_unseen=True)

    def _n_draws(self, target: Dataset) -> int:
        return int(np.clip(len(target), _LEAST_DRAWS, _MOST_DRAWS))

    def _differ(self, answers: Ids, gold: Ids) -> np.ndarray:
        return (answers != gold).any(axis=1)

    def _sequences(self, target: Dataset, n: int, draws: Draws, is_unseen: bool) -> Dataset | None:
        raise NotImplementedError

    def _walks(self, favours: Reals, draws: Draws) -> tuple[Ids, Offsets]:
        """Return a sequence of tags for each row of factors on the next tag, and their lengths.

        One that has not reached the edge in time is cut back to where it could have, or to nothing.
        """
        assert self.means.follows is not None
        edge = len(self.means.counts)
        follows = by_label(self.means.follows, np.arange(edge + 1)).T

        walks = np.full((len(favours), _LONGEST), edge, np.int32)
        going = np.arange(len(favours))
        for t in range(_LONGEST):
            totals = np.cumsum(follows[walks[going, t - 1]] * favours[going], axis=1)
            points = draws(len(going)) * totals[:, -1]
            walks[going, t] = np.minimum((totals <= points[:, None]).sum(axis=1), edge)
            going = going[walks[going, t] != edge]

        may_end = (walks != edge) & (follows[walks, edge] > 0)
        lengths = (may_end * np.arange(1, _LONGEST + 1)).max(axis=1)
        return walks[np.arange(_LONGEST) < lengths[:, None]], lengths


class NestedRehearsal(SpanRehearsal):
    """Only outer spans are drawn. A stand-in has whatever the priors find inside those."""

    def _differ(self, answers: Ids, gold: Ids) -> np.ndarray:
        return answers[:, 0] != gold[:, 0]

    def _sequences(self, target: Dataset, n: int, draws: Draws, is_unseen: bool) -> Dataset | None:
        if self.means.follows is None:
            return None
        tags, lengths = self._walks(np.ones((n, len(target.labels) + 1)), draws)
        if not len(tags):
            return None
        bounds = offsets_of(lengths[lengths > 0])
        made = self._drawn(nested_tokens(target), tags, bounds, draws, is_unseen)

        first, inside, last, only = nested.columns_of(target.labels).T[:4]
        as_target = np.full(len(target.labels), -1, np.int32)
        as_target[first] = as_target[only] = first
        as_target[inside] = as_target[last] = inside
        layers = np.full((len(tags), nested.DEEPEST), -1, np.int32)
        layers[:, 0] = as_target[tags]
        return replace(made, schema=target.schema, targets=layers)


class JointRehearsal(SpanRehearsal):
    def _n_draws(self, target: Dataset) -> int:
        n_classes = int((joint.class_flags(target.labels) & (self.means.counts > 0)).sum())
        return min(max(super()._n_draws(target), _CLASS_DRAWS * n_classes), _MOST_DRAWS)

    def _sequences(self, target: Dataset, n: int, draws: Draws, is_unseen: bool) -> Dataset | None:
        tokens, texts = joint_parts(target)
        rows = self._texts(replace(texts, dense=()), n, draws, is_unseen)
        if self.means.follows is None:  # A classifier knows no tags.
            tags = np.full(n, target.labels.index(joint.OUTSIDE), np.int32)
            lengths = np.ones(n, np.int64)
        else:
            tags, lengths = self._walks(self._favours(target)[rows.gold], draws)
        if not len(tags):
            return None

        rows = rows.take(np.flatnonzero(lengths))
        bounds = offsets_of(lengths[lengths > 0])
        made = self._drawn(tokens, tags, bounds, draws, is_unseen)
        places = np.repeat(made.starts[bounds[:-1] + 1], np.diff(rows.starts))
        values = np.ones(len(made.ids)) if made.values is None else made.values
        return replace(
            made,
            schema=target.schema,
            starts=made.starts + np.append(0, np.repeat(rows.starts[1:], np.diff(bounds))),
            ids=np.insert(made.ids, places, rows.ids),
            values=np.insert(values, places, 1 if rows.values is None else rows.values),
            targets=joint.targets_of(tags, rows.gold, bounds),
        )

    def _texts(self, texts: Dataset, n: int, draws: Draws, is_unseen: bool) -> Dataset:
        """Draw the rows of n texts. A tagger knows no classes, so the target lends its own."""
        known = np.flatnonzero(joint.class_flags(texts.labels) & (self.means.counts > 0))
        if not len(known):
            return texts.take(np.arange(n) % len(texts))
        classes = np.resize(known, n).astype(np.int32)
        return self._drawn(texts, classes, np.arange(n + 1), draws, is_unseen)

    def _favours(self, target: Dataset) -> Reals:
        """Return [class, tag]: how much oftener than usual the class opens that type of slot."""
        assert self.means.follows is not None
        counts = by_label(self.means.follows, np.arange(len(target.labels) + 1)).T
        counts[~np.append(joint.class_flags(target.labels), False)] = 0

        rates = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
        usual = np.maximum(1, counts.sum(axis=0)) / max(1, counts.sum())
        opens = np.array([label.startswith("B-") for label in (*target.labels, "")])
        return np.where(opens & counts.any(axis=1, keepdims=True), rates / usual, 1.0)
