"""Finds rare labels that are probably slips of the hand for common ones."""

from collections import Counter
from collections.abc import Mapping

from .tags.spelling import outside_label, spelt_tags
from .tags.twins import tag_twins_in

_RARE = 3  # a slip occurs at most so often
_MORE_COMMON = 5  # and what was meant at least so many times as often
_MOST_COMPARED = 200
_CLOSE_BY_DESIGN = {"PRON", "PROPN"}
_STRAY_SIGNS = " .,;:!?\"'"


def find_slips(counts: Mapping[str, int]) -> dict[str, str]:
    """Return rare labels, each with the commonest that it may have been meant to be."""
    rare = [label for label, count in counts.items() if count <= _RARE]
    if not rare:
        return {}
    twins = tag_twins_in(counts)  # which are merged, unless the user says that they differ
    rare = [label for label in rare if label not in twins]
    common = [label for label, count in counts.items() if count >= _MORE_COMMON]
    common.sort(key=lambda label: -counts[label])

    judge = _Judge(counts)
    slips = {}
    for label in rare[:_MOST_COMPARED]:
        meant = next((x for x in common[:_MOST_COMPARED] if judge.is_slip(label, x)), None)
        if meant is not None:
            slips[label] = meant
    return slips


class _Judge:
    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        parts, _, self._are_entities = spelt_tags(list(counts))
        pairs = zip(counts, parts, strict=True)
        self._type_of = {label: kind for label, (prefix, kind) in pairs if prefix}

        self._n_of_type = Counter[str]()
        for label, kind in self._type_of.items():
            self._n_of_type[kind] += counts[label]

    def is_slip(self, label: str, meant: str) -> bool:
        counts = self._counts
        if counts[meant] < _MORE_COMMON * counts[label]:
            return False
        if outside_label([label]) and outside_label([meant]):
            is_mostly_outside = "O" in (label, meant) and 2 * counts[meant] > sum(counts.values())
            return self._are_entities or is_mostly_outside
        if self._are_entities:
            return _are_one_slip_apart(label, meant) and self._is_slip_in_tag(label, meant)
        return _is_slip_in_word(label, meant)

    def _is_slip_in_tag(self, label: str, meant: str) -> bool:
        kind = self._type_of.get(label)
        if kind is None:
            return True
        if kind == self._type_of.get(meant):  # B-X is no slip for I-X, but b-X and B_X are for B-X
            return label.replace(kind, "")[:1].upper() == meant.replace(kind, "")[:1].upper()
        return self._n_of_type[kind] <= _RARE and len(kind) > 2


def _is_slip_in_word(label: str, meant: str) -> bool:
    bare = label.strip(_STRAY_SIGNS) if meant[-1].isalnum() else label
    if meant.casefold() in (bare.casefold(), label.casefold()):
        return len(label) > 1

    # The tags of a tagset differ by one letter, as NN and NNS do.
    is_word = len(meant) > 3 and meant.isalpha() and label[0] == meant[0]
    if not is_word or label.startswith(meant) or meant.startswith(label):
        return False
    return _are_one_slip_apart(label, meant) and {label, meant} != _CLOSE_BY_DESIGN


def _are_one_slip_apart(one: str, other: str) -> bool:
    """Tell whether they differ by case, or by a character that is added, changed or swapped."""
    shorter, longer = sorted((one.casefold(), other.casefold()), key=len)
    n_same = next((n for n, letter in enumerate(shorter) if letter != longer[n]), len(shorter))
    shorter, longer = shorter[n_same:], longer[n_same:]

    swapped = longer[1:2] + longer[:1] + longer[2:]
    return shorter in (longer[1:], swapped) or shorter[1:] == longer[1:]
