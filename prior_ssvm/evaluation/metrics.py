"""Accuracy, and precision, recall and F1 of entities or of sets of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Ids, Offsets
from ..data.structures import MULTILABEL
from ..data.tags.schemes import Entities, Nested, Tagset, has_prefixes

ABSENT = ""  # no label is empty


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
    """Gold and predicted tags, numbered by one list of labels."""

    labels: Sequence[str]
    gold: Ids
    predicted: Ids
    bounds: Offsets
    nested: Sequence[Nested] = ()  # more gold entities

    @classmethod
    def of(
        cls,
        gold_labels: Sequence[str],
        gold: Ids,
        labels: Sequence[str],
        predicted: Ids,
        bounds: Offsets,
    ) -> "Tags":
        place = {label: i for i, label in enumerate(labels)}
        moved = np.array([place.setdefault(label, len(place)) for label in gold_labels], np.int32)
        if gold.ndim == 2:
            gold = MULTILABEL.renumbered(gold, moved, len(place))
            predicted = np.pad(predicted, ((0, 0), (0, len(place) - len(labels))))
            return SetTags.of_flags(list(place), gold, predicted)
        return cls(list(place), moved[gold], predicted, bounds)

    def with_nested(self, nested: Sequence[Nested]) -> "Tags":
        """A type that only they have gets a label. Types are matched as the tags' were."""
        if not nested:
            return self
        tagset = Tagset(self.labels)
        known = {kind.casefold(): kind for kind in tagset.types}
        types = {
            x.type: known.get(x.type.casefold(), x.type)
            for x in nested
            if x.type not in tagset.types
        }
        new = sorted(set(types.values()) - set(tagset.types))
        if has_prefixes(self.labels):
            new = [tagset.spelling.spell("B", kind) for kind in new]
        renamed = [x._replace(type=types.get(x.type, x.type)) for x in nested]
        return self._replace(labels=[*self.labels, *new], nested=renamed)

    def entities(self, strict: str | None = None) -> tuple[Entities, Entities, Entities]:
        """The correct, the predicted and the gold entities."""
        tagset = Tagset(self.labels)
        gold, found = (
            tagset.entities(tags, self.bounds, strict) for tags in (self.gold, self.predicted)
        )
        ends, types = np.full((2, len(self.gold)), -1)
        ends[gold.firsts], types[gold.firsts] = gold.lasts, gold.types
        right = (ends[found.firsts] == found.lasts) & (types[found.firsts] == found.types)
        if self.nested:
            place = {kind: i for i, kind in enumerate(tagset.types)}
            more = [
                (first, last, place[kind]) for first, last, kind in self.nested if kind in place
            ]
            spans, inner = zip(*(array.tolist() for array in found), strict=True), set(more)
            right |= np.array([span in inner for span in spans], bool)
            every = np.column_stack([np.array(gold), np.array(more, int).reshape(-1, 3).T])
            gold = Entities(*every[:, every[0].argsort(kind="stable")])
        return Entities(*(array[right] for array in found)), found, gold

    def correct_by_example(self) -> Offsets:
        return np.diff(np.append(0, np.cumsum(self.gold == self.predicted))[self.bounds])

    def entities_by_example(self, strict: str | None = None) -> Offsets:
        """[example, (correct, predicted, gold)]."""
        edges = [np.searchsorted(part.firsts, self.bounds) for part in self.entities(strict)]
        return np.diff(edges).T

    def score(self, by_entities: bool) -> float:
        """Entity F1 or accuracy, in percent."""
        if by_entities:
            return Counts(*(len(part.firsts) for part in self.entities())).f1
        return 100 * float(np.mean(self.gold == self.predicted))


class SetTags(Tags):
    """Sets of labels, as a token for each example and label. Its tag is that label or ABSENT."""

    @classmethod
    def of_flags(cls, labels: Sequence[str], gold: NDArray, predicted: NDArray) -> "SetTags":
        own, absent = np.arange(len(labels), dtype=np.int32), np.int32(len(labels))
        gold_tags, tags = (np.where(flags, own, absent).ravel() for flags in (gold, predicted))
        return cls([*labels, ABSENT], gold_tags, tags, np.arange(len(gold) + 1) * len(labels))

    def flags(self) -> tuple[NDArray, NDArray]:
        """The gold and the predicted sets."""
        k = len(self.labels) - 1
        return self.gold.reshape(-1, k) < k, self.predicted.reshape(-1, k) < k

    def entities_by_example(self, strict: str | None = None) -> Offsets:
        gold, found = self.flags()
        return np.column_stack([each.sum(axis=1) for each in (gold & found, found, gold)])

    def score(self, by_entities: bool) -> float:
        """Micro F1, in percent."""
        return Counts(*self.entities_by_example().sum(axis=0).tolist()).f1


@dataclass
class Tally:
    """Scores that add up over the chunks of a file."""

    by_entities: bool
    strict: str | None = None
    of_sets: bool = False
    examples: int = 0
    correct_examples: int = 0
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # (gold, predicted)
    _entities: tuple[Counter[str], ...] = field(
        default_factory=lambda: (Counter(), Counter(), Counter())
    )

    def add(self, tags: Tags) -> None:
        labels, self.of_sets = tags.labels, isinstance(tags, SetTags)
        self.examples += len(tags.bounds) - 1
        self.correct_examples += int((tags.correct_by_example() == np.diff(tags.bounds)).sum())
        pairs, counts = np.unique(
            tags.gold.astype(np.int64) * len(labels) + tags.predicted, return_counts=True
        )
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self.confusions[labels[pair // len(labels)], labels[pair % len(labels)]] += count
        if self.by_entities:
            types = Tagset(labels).types
            for counter, part in zip(self._entities, tags.entities(self.strict), strict=True):
                counter += Counter(dict(zip(types, np.bincount(part.types).tolist(), strict=False)))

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
        """Over the types that are gold or predicted."""
        rows = self.by_type().values()
        return sum(row.f1 for row in rows) / max(1, len(rows))

    def by_label(self) -> dict[str, Counts]:
        correct, predicted, gold = counters = (Counter[str](), Counter[str](), Counter[str]())
        for (truth, found), count in self.confusions.items():
            gold[truth] += count
            predicted[found] += count
            correct[truth] += count * (truth == found)
        return {name: row for name, row in _by_name(counters).items() if name != ABSENT}

    def by_type(self) -> dict[str, Counts]:
        """Entity types, or labels where tags mark no entities."""
        return _by_name(self._entities) if self.by_entities else self.by_label()

    def overall(self) -> Counts:
        rows = self.by_type().values()
        return Counts(*(sum(row[i] for row in rows) for i in range(3)))

    def as_dict(self) -> dict[str, object]:
        scores: dict[str, object] = {
            "examples": self.examples,
            "correct_examples": self.correct_examples,
            "tokens": self.tokens,
            "correct_tokens": self.correct_tokens,
            "accuracy": self.accuracy,
        }
        if self.of_sets:
            scores = {"examples": self.examples, "exact_match": self.exact_match}
            scores |= {"micro": self.overall().as_dict(), "macro_f1": self.macro_f1}
        if self.by_entities:
            scores["entities"] = self.overall().as_dict()
        return scores | {"by_type": {name: row.as_dict() for name, row in self.by_type().items()}}


def _by_name(counters: Sequence[Counter[str]]) -> dict[str, Counts]:
    names = sorted({*counters[1], *counters[2]})
    return {name: Counts(*(counter[name] for counter in counters)) for name in names}
