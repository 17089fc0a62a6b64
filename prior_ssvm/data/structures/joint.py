"""A class for each text together with a tag for each of its tokens, as an intent with its slots.

The labels are IOB2 tags, and the classes under a prefix. Targets are [token, (tag, class)].
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .base import Structure

CLASS_PREFIX = "class="
OUTSIDE = "O"
TAG, CLASS = range(2)  # the columns of the targets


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


class Joint(Structure):
    name = "joint"
    is_sequence = True
    most_labels = 2_000
    loss = 1.0  # of a wrong tag outside the slots
    slot_factor = 1.5  # a wrong tag in a slot costs this many times as much
    class_factor = 10.0  # and a wrong class this many, so that slots do not outvote it
    c_factor = 5
    tolerated_errors = 0.02

    def counts(self, targets: NDArray, n_labels: int) -> NDArray:
        return np.bincount(targets.ravel(), minlength=n_labels)

    def named(self, targets: NDArray, labels: Sequence[str]) -> list[Any]:
        return super().named(targets[:, TAG], labels)

    def nesting(self, bounds: NDArray) -> list[int]:
        return np.diff(bounds).tolist()

    def size(self, n_examples: int, n_tokens: int) -> str:
        return f"{n_examples:,} texts with a class and spans, {n_tokens:,} tokens"


JOINT = Joint()
