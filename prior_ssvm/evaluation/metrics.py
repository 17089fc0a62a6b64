"""Accuracy, and precision, recall and F1 of entities or of sets of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Flags, Ids, Offsets
from ..data.structures import MULTILABEL, SPAN_STRUCTURES
from ..data.tags.schemes import Entities, Tagset
from ..data.tags.twins import respelt, twins_in, type_twins_in
from ..data.token_spans import TokenSpans

ABSENT = ""  # no label is empty
LEFT_OUT = "_"  # the answer of a model that declined to give one
Classes = tuple[Ids, Sequence[str]]  # each example's class, and the classes' names


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return 100 * self.correct / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return 100 * self.correct / max(1, self.gold)

    @property
    def f1(self) -> float:
        return 200 * self.correct / max(1, self.predicted + self.gold)

    def describe(self) -> str:
        return (
            f"{self.f1:.2f} (precision {self.precision:.2f}, recall {self.recall:.2f}; "
            f"{self.correct} correct, {self.predicted} predicted, {self.gold} gold)"
        )

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


class Tags(NamedTuple):
    """Gold and predicted tags, numbered by one list of labels.

    The entities are those that the tags mark, unless spans are given in their place.
    """

    labels: Sequence[str]
    gold: Ids
    predicted: Ids
    bounds: Offsets
    gold_spans: TokenSpans | None = None
    predicted_spans: TokenSpans | None = None
    classes: "Tags | None" = None  # with a token for each example, where it has a class too

    @classmethod
    def of(
        cls,
        gold_labels: Sequence[str],
        gold: Ids,
        labels: Sequence[str],
        predicted: Ids,
        bounds: Offsets,
    ) -> "Tags":
        """Join answers that each have their own list of labels. Rows of flags are sets."""
        if predicted.ndim == 2 and predicted.dtype != bool:
            return cls._of_spans(gold_labels, gold, labels, predicted, bounds)

        place = {label: i for i, label in enumerate(labels)}
        moved = np.array([place.setdefault(label, len(place)) for label in gold_labels], np.int32)
        if gold.dtype != bool:
            return cls(list(place), moved[gold], predicted, bounds)

        gold = MULTILABEL.renumbered(gold, moved, len(place))
        predicted = np.pad(predicted, ((0, 0), (0, len(place) - len(labels))))
        return SetTags.of_flags(list(place), gold, predicted)

    @classmethod
    def _of_spans(
        cls,
        gold_labels: Sequence[str],
        gold: Ids,
        labels: Sequence[str],
        predicted: Ids,
        bounds: Offsets,
    ) -> "Tags":
        """Join a joint or nested model's answers to gold ones of the same kind, or to flat tags."""
        structure = SPAN_STRUCTURES[predicted.shape[1]]

        def spans(targets: Ids, names: Sequence[str]) -> TokenSpans | None:
            found = structure.spans(targets, names)
            return None if found is None else TokenSpans.whole(found[1], *found[0][:, :3].T)

        found_tags, tag_names = structure.flat(predicted, labels)
        if gold.ndim == 1:
            tags = cls.of(gold_labels, gold, tag_names, found_tags, bounds)
            return tags.with_spans(None, spans(predicted, labels))

        gold_tags, gold_names = structure.flat(gold, gold_labels)
        tags = cls.of(gold_names, gold_tags, tag_names, found_tags, bounds)
        tags = tags.with_spans(spans(gold, gold_labels), spans(predicted, labels))
        return tags.with_classes(
            structure.classes(gold, gold_labels, bounds),
            structure.classes(predicted, labels, bounds),
        )

    def with_classes(self, gold: Classes | None, predicted: Classes | None) -> "Tags":
        """Score a class for each example too, if both sides have one."""
        if gold is None or predicted is None:
            return self
        each = np.arange(len(self.bounds))
        names = respelt(gold[1], twins_in(dict.fromkeys(gold[1], 1), predicted[1]))
        return self._replace(classes=Tags.of(names, gold[0], predicted[1], predicted[0], each))

    def with_spans(self, gold: TokenSpans | None, predicted: TokenSpans | None = None) -> "Tags":
        """Score entities by these spans. A gold type may be the twin of a predicted one."""
        tags = self if predicted is None else self._replace(predicted_spans=predicted)
        if gold is None:
            return tags
        names = respelt(gold.names, type_twins_in(dict.fromkeys(gold.names, 1), tags.types))
        return tags._replace(gold_spans=gold._replace(names=names))

    @property
    def types(self) -> list[str]:
        """Return the names by which entities() numbers the types."""
        types = dict.fromkeys(Tagset(self.labels).types)
        for spans in (self.predicted_spans, self.gold_spans):
            if spans is not None:
                types.update(dict.fromkeys(spans.names))
        return list(types)

    def entities(self, strict: str | None = None) -> tuple[Entities, Entities, Entities]:
        """Return the correct, the predicted and the gold entities."""
        tagset = Tagset(self.labels)
        gold = tagset.entities(self.gold, self.bounds, strict)
        found = tagset.entities(self.predicted, self.bounds, strict)

        if self.gold_spans is None and self.predicted_spans is None:
            is_right = _among(found, gold, len(self.gold))
        else:
            gold, gold_keys = self._keyed(self.gold_spans or TokenSpans.whole(tagset.types, *gold))
            found, keys = self._keyed(
                self.predicted_spans or TokenSpans.whole(tagset.types, *found)
            )
            wanted = set(gold_keys)
            is_right = np.array([key in wanted for key in keys], bool)
        correct = Entities(found.firsts[is_right], found.lasts[is_right], found.types[is_right])
        return correct, found, gold

    def found_spans(self) -> TokenSpans:
        """Return the predicted entities."""
        if self.predicted_spans is not None:
            return self.predicted_spans
        tagset = Tagset(self.labels)
        return TokenSpans.whole(tagset.types, *tagset.entities(self.predicted, self.bounds))

    def _keyed(self, spans: TokenSpans) -> tuple[Entities, list[tuple[int, ...]]]:
        """Return spans as entities, and a key for each that is equal only for the same span."""
        place = {kind: i for i, kind in enumerate(self.types)}
        types = np.array([place[name] for name in spans.names], np.int32)[spans.types]
        keys = np.column_stack([spans.firsts, spans.lasts, types, spans.shifts])
        return Entities(spans.firsts, spans.lasts, types), list(map(tuple, keys.tolist()))

    def correct_by_example(self) -> Offsets:
        """Count each example's tokens that have the gold label."""
        totals = np.append(0, np.cumsum(self.gold == self.predicted))
        return np.diff(totals[self.bounds])

    def whole_answers_right(self) -> Flags:
        """Flag the examples in which nothing at all is wrong."""
        is_right = self.correct_by_example() == np.diff(self.bounds)
        if self.predicted_spans is not None:
            counts = self.entities_by_example()
            is_right &= (counts == counts[:, :1]).all(axis=1)
        if self.classes is not None:
            is_right &= self.classes.gold == self.classes.predicted
        return is_right

    def entities_by_example(self, strict: str | None = None) -> Offsets:
        """Count entities, as [example, (correct, predicted, gold)]."""
        edges = [np.searchsorted(part.firsts, self.bounds) for part in self.entities(strict)]
        return np.diff(edges).T

    def score(self, by_entities: bool) -> float:
        """Return entity F1 or accuracy, in percent."""
        if by_entities:
            return Counts(*(len(part.firsts) for part in self.entities())).f1
        return 100 * float(np.mean(self.gold == self.predicted))


class SetTags(Tags):
    """Sets of labels, as a token for each example and label. Its tag is that label or ABSENT."""

    @classmethod
    def of_flags(cls, labels: Sequence[str], gold: NDArray, predicted: NDArray) -> "SetTags":
        own = np.arange(len(labels), dtype=np.int32)
        absent = np.int32(len(labels))
        return cls(
            [*labels, ABSENT],
            np.where(gold, own, absent).ravel(),
            np.where(predicted, own, absent).ravel(),
            np.arange(len(gold) + 1) * len(labels),
        )

    def flags(self) -> tuple[Flags, Flags]:
        """Return the gold and the predicted sets."""
        k = len(self.labels) - 1
        return self.gold.reshape(-1, k) < k, self.predicted.reshape(-1, k) < k

    def entities_by_example(self, strict: str | None = None) -> Offsets:
        gold, found = self.flags()
        return np.column_stack([each.sum(axis=1) for each in (gold & found, found, gold)])

    def score(self, by_entities: bool) -> float:
        """Return micro F1, in percent."""
        return Counts(*self.entities_by_example().sum(axis=0).tolist()).f1


def _among(found: Entities, gold: Entities, n_tokens: int) -> Flags:
    """Flag the entities that are gold. No two gold ones may start at one token."""
    lasts = np.full(n_tokens, -1)
    types = np.full(n_tokens, -1)
    lasts[gold.firsts] = gold.lasts
    types[gold.firsts] = gold.types
    return (lasts[found.firsts] == found.lasts) & (types[found.firsts] == found.types)


class _CountsByName:
    def __init__(self) -> None:
        self.correct = Counter[str]()
        self.predicted = Counter[str]()
        self.gold = Counter[str]()

    def rows(self) -> dict[str, Counts]:
        """Return the counts of each name that is gold or predicted, in order."""
        names = sorted({*self.predicted, *self.gold})
        return {x: Counts(self.correct[x], self.predicted[x], self.gold[x]) for x in names}


@dataclass(eq=False, repr=False)
class Tally:
    """Scores that add up over the chunks of a file."""

    by_entities: bool
    strict: str | None = None
    of_sets: bool = False
    examples: int = 0
    correct_examples: int = 0
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # (gold, predicted)
    classes: "Tally | None" = None  # where an example has a class beside its tags
    _entities: _CountsByName = field(default_factory=_CountsByName)

    def add(self, tags: Tags) -> None:
        self.of_sets = isinstance(tags, SetTags)
        self.examples += len(tags.bounds) - 1
        self.correct_examples += int(tags.whole_answers_right().sum())
        if tags.classes is not None:
            self.classes = self.classes or Tally(by_entities=False)
            self.classes.add(tags.classes)

        labels = tags.labels
        pairs = tags.gold.astype(np.int64) * len(labels) + tags.predicted
        distinct, counts = np.unique(pairs, return_counts=True)
        for pair, count in zip(distinct.tolist(), counts.tolist(), strict=True):
            gold, found = divmod(pair, len(labels))
            self.confusions[labels[gold], labels[found]] += count

        if self.by_entities:
            types = tags.types
            correct, predicted, marked = tags.entities(self.strict)
            self._entities.correct.update(_count_types(correct, types))
            self._entities.predicted.update(_count_types(predicted, types))
            self._entities.gold.update(_count_types(marked, types))

    @property
    def tokens(self) -> int:
        return self.confusions.total()

    @property
    def correct_tokens(self) -> int:
        return sum(count for (gold, found), count in self.confusions.items() if gold == found)

    @property
    def accuracy(self) -> float:
        return 100 * self.correct_tokens / max(1, self.tokens)

    @property
    def exact_match(self) -> float:
        return 100 * self.correct_examples / max(1, self.examples)

    @property
    def macro_f1(self) -> float:
        """Return the mean F1 of the types that are gold or predicted."""
        rows = self.by_type().values()
        return sum(row.f1 for row in rows) / max(1, len(rows))

    def by_label(self) -> dict[str, Counts]:
        counts = _CountsByName()
        for (gold, found), count in self.confusions.items():
            counts.gold[gold] += count
            counts.predicted[found] += count
            if gold == found:
                counts.correct[gold] += count
        return {name: row for name, row in counts.rows().items() if name != ABSENT}

    def by_type(self) -> dict[str, Counts]:
        """Return the counts of each type of entity, or of each label where tags mark none."""
        return self._entities.rows() if self.by_entities else self.by_label()

    def unused_types(self) -> list[str]:
        """Return the types that are predicted, in a file that marks only others."""
        rows = self.by_type()
        if not any(row.gold for row in rows.values()):
            return []
        return [name for name, row in rows.items() if not row.gold]

    def overall(self, without: Sequence[str] = ()) -> Counts:
        rows = [row for name, row in self.by_type().items() if name not in without]
        return Counts(
            sum(row.correct for row in rows),
            sum(row.predicted for row in rows),
            sum(row.gold for row in rows),
        )

    def as_dict(self) -> dict[str, object]:
        scores: dict[str, object] = {"examples": self.examples}
        if self.of_sets:
            scores["exact_match"] = self.exact_match
            scores["micro"] = self.overall().as_dict()
            scores["macro_f1"] = self.macro_f1
        else:
            scores["correct_examples"] = self.correct_examples
            scores["tokens"] = self.tokens
            scores["correct_tokens"] = self.correct_tokens
            scores["accuracy"] = self.accuracy
        if self.by_entities:
            scores["entities"] = self.overall().as_dict()
        scores["by_type"] = {name: row.as_dict() for name, row in self.by_type().items()}
        if self.classes:
            scores["classes"] = self.classes.as_dict()
        return scores


def _count_types(entities: Entities, names: Sequence[str]) -> dict[str, int]:
    counts = np.bincount(entities.types).tolist()
    return {names[k]: count for k, count in enumerate(counts) if count}
