"""Matches the labels of a transformer's head to the target's, where their names do not."""

import re
from collections.abc import Sequence

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import MULTILABEL
from ..data.tags.schemes import SCHEMES, marks_entities, scheme_of, split_tag
from ..data.tags.spelling import outside_label
from ..models.linear import LinearModel
from ..system.errors import DataError, warn
from .relabelling import LabelMap, renamed

_UNNAMED = re.compile(r"(LABEL_)?\d+", re.IGNORECASE)
_MOST_SHOWN = 40  # pairs of labels, in a warning


def head_scheme(labels: Sequence[str], target: Dataset) -> str | None:
    """Return the scheme with the fewest prefixes that has all of those of a head's labels."""
    if not marks_entities(labels):
        outside = outside_label([label for label in labels if not _UNNAMED.fullmatch(label)])
        return "io" if outside == "O" or (outside and scheme_of(target)) else None

    used = {split_tag(label)[0] for label in labels} - {""}
    fitting = (name for name, prefixes in SCHEMES.items() if used <= set(prefixes))
    return min(fitting, key=lambda name: len(set(SCHEMES[name])), default=None)


def matched_labels(
    head: LinearModel, label_map: LabelMap, target: Dataset, unknown: str | None
) -> dict[str, str]:
    """Return the target's name for each of the head's labels whose own name does not give it."""
    structure = head.schema.structure
    names = renamed(head.labels, label_map)
    target_labels = [label for label in target.labels if label != unknown]
    unmatched = [x for x in head.labels if x not in label_map and x not in target_labels]
    unnamed = [label for label in unmatched if _UNNAMED.fullmatch(label)]
    if not unnamed and structure.is_sequence and head_scheme(names, target):
        return {}

    spellings = {label.casefold(): label for label in target_labels}
    by_case = {x: spellings[x.casefold()] for x in unmatched if x.casefold() in spellings}
    if not target_labels or structure is MULTILABEL:
        if unnamed and (structure.is_sequence or target_labels):
            cause = f"its labels have no names ({unnamed[0]}, ...); give them some with --label-map"
            raise DataError(f"{cause}, or in its config.json's id2label", head.path)
        return by_case

    # With no name in common, the labels may still be the target's under other names. Texts of new
    # classes draw few of the head's answers, where the same classes draw most.
    confusion = _confusion(head, target, target_labels)
    shares_no_name = len(unmatched) == len(names) and not by_case and len(target_labels) > 1
    uses_most_labels = structure.is_sequence or confusion.any(axis=1).mean() >= 0.5
    doubtful = unmatched if shares_no_name and uses_most_labels else unnamed
    to_guess = [label for label in doubtful if label not in by_case]
    if not to_guess:
        return by_case

    is_free = ~np.isin(target_labels, [*names, *by_case.values()])
    places = _best_matches(confusion[[head.labels.index(label) for label in to_guess]], is_free)
    guesses = {label: target_labels[place] for label, place in zip(to_guess, places, strict=True)}
    _warn_of_guesses(guesses, head.path)
    return by_case | guesses


def _confusion(head: LinearModel, target: Dataset, target_labels: list[str]) -> np.ndarray:
    """Count the labelled tokens by [the head's answer, the target's label]."""
    counts = np.zeros((len(head.labels), len(target_labels) + 1), int)
    np.add.at(counts, (head.predict(target), target.labelled_by(target_labels).gold), 1)
    return counts[:, :-1]  # The last column, −1, has the tokens that nobody labelled.


def _best_matches(confusion: np.ndarray, is_free: np.ndarray) -> np.ndarray:
    """Return a column for each row.

    Rows get free columns of their own so that the most tokens agree. A row that is left over gets
    its commonest column.
    """
    from scipy.optimize import linear_sum_assignment

    tie_breaks = confusion.sum(axis=0) / (confusion.sum() + 1)
    places = (confusion + tie_breaks).argmax(axis=1)

    free_counts = confusion * is_free
    rows, columns = linear_sum_assignment(free_counts, maximize=True)
    is_paired = free_counts[rows, columns] > 0
    places[rows[is_paired]] = columns[is_paired]
    return places


def _warn_of_guesses(guesses: dict[str, str], path: str | None) -> None:
    pairs = [f"{old}={new}" for old, new in guesses.items()]
    if len(pairs) > _MOST_SHOWN:
        pairs[_MOST_SHOWN:] = ["..."]
    cause = "its labels are matched to the target's by what it predicts there, as with"
    warn(f"{cause} --label-map {','.join(pairs)}", path)
