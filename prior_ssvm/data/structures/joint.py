"""A class for each text together with a tag for each of its tokens, as an intent with its slots.

The labels are IOB2 tags, and the classes under a prefix. Targets are [token, (tag, class)].
A model's [exceptions] list the tags that each class allows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .spans import OUTSIDE, SpanStructure

CLASS_PREFIX = "class="
TAG, CLASS = range(2)  # the columns of the targets
_MOST_TYPES = 0.75


def class_label(name: str) -> str:
    return CLASS_PREFIX + name


def class_name(label: str) -> str:
    return label.removeprefix(CLASS_PREFIX)


def class_flags(labels: Sequence[str]) -> NDArray[np.bool_]:
    """Tell which labels are classes."""
    return np.array([label.startswith(CLASS_PREFIX) for label in labels], bool)


def targets_of(tags: NDArray, classes: NDArray, bounds: NDArray) -> NDArray[np.int32]:
    """Return the targets for a tag by token and a class by text."""
    return np.column_stack([tags, np.repeat(classes, np.diff(bounds))]).astype(np.int32)


class Joint(SpanStructure):
    name = "joint"
    width = 2
    has_transitions = True
    keeps_texts_whole = True
    most_labels = 2_000
    loss = 1.0  # of a wrong tag outside the slots
    slot_factor = 1.5  # a wrong tag in a slot costs this many times as much
    class_factor = 20.0  # and a wrong class this many, so that slots do not outvote it
    c_factor = 5
    tolerated_errors = 0.06

    def counts(self, targets: NDArray, n_labels: int) -> NDArray:
        return np.bincount(targets.ravel(), minlength=n_labels)

    def members(self, targets: NDArray) -> tuple[NDArray, NDArray]:
        return np.repeat(np.arange(len(targets)), 2), targets.ravel()

    def needed_labels(self, used: Sequence[str]) -> Sequence[str]:
        types = list(filter(None, self.type_names(used)))
        return list({*used, *self.labels_of_types(types)})

    def has_labels(self, labels: Sequence[str]) -> bool:
        return OUTSIDE in labels and bool(class_flags(labels).any())

    def flat(self, targets: NDArray, labels: Sequence[str]) -> tuple[NDArray, Sequence[str]]:
        is_tag = ~class_flags(labels)
        places = (np.cumsum(is_tag) - 1).astype(np.int32)
        return places[targets[:, TAG]], [labels[k] for k in np.flatnonzero(is_tag).tolist()]

    def allowed_pairs(
        self, targets: NDArray, bounds: NDArray, labels: Sequence[str], listed: NDArray
    ) -> NDArray:
        """Let each class have the types of slot that it was seen with.

        A type that a new class shows only once suggests that more are yet to be seen. That class
        may then also have the types of any class that has most of its own.
        """
        is_class = class_flags(labels)
        kinds = np.unique([x.partition("-")[2] for x in labels], return_inverse=True)[1]
        has_kind = np.equal.outer(kinds, np.arange(kinds.max() + 1)) & ~is_class[:, None]

        texts = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        shown = np.unique(
            np.column_stack([texts, targets[:, CLASS], kinds[targets[:, TAG]]]), axis=0
        )
        counts = np.zeros(has_kind.shape)  # of the texts of each class that show each type
        np.add.at(counts, (shown[:, 1], shown[:, 2]), 1)
        own = ((counts > 0) | (listed @ has_kind)).astype(float)
        own[:, kinds[labels.index(OUTSIDE)]] = 1

        is_unsure = (counts == 1).any(axis=1) & ~listed.any(axis=1)
        borrows = is_unsure[:, None] & (own @ own.T >= _MOST_TYPES * own.sum(axis=1)[:, None])
        allowed = (own + (borrows & is_class) @ own) @ has_kind.T > 0
        return allowed & is_class[:, None]

    def named(self, targets: NDArray, labels: Sequence[str]) -> list[Any]:
        return super().named(targets[:, TAG], labels)

    def emptied(self, targets: NDArray, labels: Sequence[str]) -> NDArray:
        commonest = np.bincount(targets[:, CLASS]).argmax()
        return np.tile(np.array([labels.index(OUTSIDE), commonest], np.int32), (len(targets), 1))

    def classes(
        self, targets: NDArray, labels: Sequence[str], bounds: NDArray
    ) -> tuple[NDArray, list[str]]:
        """A text whose class was left out has the last name, which is no class."""
        is_class = class_flags(labels)
        names = [class_name(labels[k]) for k in np.flatnonzero(is_class).tolist()]
        places = np.append(np.cumsum(is_class) - 1, len(names)).astype(np.int32)
        return places[targets[bounds[:-1], CLASS]], [*names, "_"]

    def type_names(self, labels: Sequence[str]) -> list[str | None]:
        return [label[2:] if label.startswith(("B-", "I-")) else None for label in labels]

    def renamed(self, labels: Sequence[str], new_names: dict[str, str]) -> list[str]:
        def rename(label: str) -> str:
            start = len(CLASS_PREFIX if label.startswith(CLASS_PREFIX) else "B-")
            return label[:start] + new_names.get(label[start:], label[start:])

        return list(map(rename, labels))

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} texts with a class and spans, {n_tokens:,} tokens"


JOINT = Joint()
