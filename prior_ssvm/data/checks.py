"""Signs, in data that was read without fault, that it will give a poor model."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..system.errors import warn
from .dataset import Dataset, Ids
from .label_sets import joined_label
from .tags.spelling import marks_entities, outside_label, spelt_tags
from .tokens import Tokens

_LONG_SENTENCE = 100
_HEADED_ROWS = 12  # with no break are likelier a table than a sentence; so are twice as many words
_UNUSUAL_LENGTH = 10_000
_CLOSE_BY_DESIGN = {"PRON", "PROPN"}
_MOST_SLIPS = 10
_STRAY_SIGNS = " .,;:!?\"'"


def _one_slip_apart(one: str, other: str) -> bool:
    """By case, or by a character that is added, changed, or swapped with the next."""
    one, other = sorted((one.casefold(), other.casefold()), key=len)
    at = next((n for n, character in enumerate(one) if character != other[n]), len(one))
    one, other = one[at:], other[at:]
    swapped = other[1:2] + other[:1] + other[2:]
    return one in (other[1:], swapped) or one[1:] == other[1:]


def _slips(counts: Mapping[str, int]) -> dict[str, str]:
    """Rare labels, each with the common one that it was probably meant to be."""
    common = sorted((x for x in counts if counts[x] >= 5), key=counts.__getitem__, reverse=True)
    rare = [label for label, count in counts.items() if count <= 3]
    parts, _, are_entities = spelt_tags(list(counts))
    kinds = {label: kind for label, (prefix, kind) in zip(counts, parts, strict=True) if prefix}
    n_of_type = Counter[str]()
    for label, kind in kinds.items():
        n_of_type[kind] += counts[label]

    def is_slip(label: str, meant: str) -> bool:
        if counts[meant] < 5 * counts[label]:
            return False
        if outside_label([label]) and outside_label([meant]):
            return are_entities or (
                "O" in (label, meant) and 2 * counts[meant] > sum(counts.values())
            )
        if (
            meant[-1].isalnum()
            and not are_entities
            and label.strip(_STRAY_SIGNS).casefold() == meant.casefold()
        ):
            return len(label) > 1
        if not _one_slip_apart(label, meant):
            return False
        if are_entities:  # B-X is no slip for I-X, but b-X and B_X are for B-X
            kind, other = kinds.get(label), kinds.get(meant)
            if kind is not None and kind == other:
                return label.replace(kind, "")[:1].upper() == meant.replace(kind, "")[:1].upper()
            return kind is None or (n_of_type[kind] <= 3 and len(kind) > 2)
        # The tags of a tagset differ by one letter, as NN and NNS do.
        if label.casefold() == meant.casefold():
            return len(label) > 1
        is_word = len(meant) > 3 and meant.isalpha() and label[0] == meant[0]
        return (
            is_word
            and not label.startswith(meant)
            and not meant.startswith(label)
            and ({label, meant} != _CLOSE_BY_DESIGN)
        )

    pairs = ((label, meant) for label in rare[:200] for meant in common[:200][::-1])
    return {label: meant for label, meant in pairs if is_slip(label, meant)}


def check_labels(data: Dataset, first_lines: Mapping[str, int], has_model: bool) -> None:
    """first_lines gives the line at which each label first occurs, where that is known."""
    counts = dict(zip(data.labels, data.label_counts().tolist(), strict=True))
    if not data.schema.structure.is_sequence and (joined := joined_label(data.labels)):
        cause = f"the label {joined[0][:60]!r} looks like several labels, but is read as one"
        remedy = f"for multi-label data, use --label-separator {joined[1]!r}"
        warn(f"{cause}; {remedy}", data.path, first_lines.get(joined[0]))
    for label, meant in list(_slips(counts).items())[:_MOST_SLIPS]:
        times = "only here" if counts[label] == 1 else f"{counts[label]} times"
        cause = f"the label {label!r} occurs {times}; is it a slip for {meant!r}?"
        warn(cause, data.path, first_lines.get(label))
    if (
        data.schema.structure.is_sequence
        and len(counts) > max(10, 0.8 * data.n_tokens)
        and not has_model
    ):
        warn("nearly every token has a label of its own; check --label-column", data.path)
    is_free = data.schema.structure.is_sequence and not data.schema.scheme and not has_model
    if is_free:
        offer_io_scheme(data.labels, data.gold, data.path)
    if data.schema.scheme == "io" and not outside_label(data.labels) and len(counts) > 1:
        warn("no label is O, so under --scheme io every token lies in an entity", data.path)


def offer_io_scheme(labels: Sequence[str], tags: Ids, path: str | None) -> None:
    outside = outside_label(labels)
    if outside is None or len(labels) < 2 or marks_entities(labels):
        return
    names = [label for label in labels if label != outside]
    are_types = (len(names) > 1 or outside == "0") and all(
        re.match(r"[^\W\d][^=]*$", x) for x in names
    )
    if (outside == "O" or are_types) and np.mean(tags == labels.index(outside)) > 0.5:
        cause = "its labels look like entity types with no B- or I-; --scheme io scores entities"
        warn(cause, path)


def check_lengths(
    data: Dataset, longest: int, line: int, sample: Tokens | None, is_split: bool, is_headed: bool
) -> None:
    """The longest sequence starts at that line. sample holds the first tokens."""
    splitting = "--split-sentences to end them at full stops, "
    remedy = (
        f"{' --split-sentences needs full stops that are tokens of their own.' * is_split}"
        f" Use {splitting * (not is_split)}--sentence-column for a column of ids, "
        "or, if each row stands alone, --format documents or --structure multiclass"
    )
    is_one_table = len(data) == 1 and _HEADED_ROWS * (2 - is_headed) <= longest <= _LONG_SENTENCE
    if is_one_table and sample and not is_headed:
        is_one_table = all(any(map(str.isalnum, cell)) for cell in sample.cells())
    if longest > _UNUSUAL_LENGTH:
        cause = f"a sequence of {longest:,} tokens starts here; are separators missing?"
        warn(cause + remedy * bool(sample), data.path, line)
    elif sample and (is_one_table or data.n_tokens > _LONG_SENTENCE * len(data)):
        mean = data.n_tokens / len(data)
        if len(data) == 1 or sample.after_full_stops().mean() * mean > 4:
            cause = f"no blank lines part its sentences: a sequence has about {mean:,.0f} tokens."
            warn(cause + remedy, data.path, line)


def check_words(sample: Tokens, path: str | None) -> None:
    words = {sample.text[a:b].decode(errors="replace") for a, b in sample.columns[0][:300].tolist()}
    if len(words) < 10:
        return
    for side, pattern in (("starts", r"^\w{1,8}[:_|]"), ("ends", r"[:_|/]\w{1,8}$")):
        found = Counter(match[0] for word in words if (match := re.search(pattern, word)))
        for affix, count in found.most_common(1):
            if count >= 0.95 * len(words):
                warn(
                    f"every word {side} with {affix!r}, which hides its shape and its letters "
                    "from the features; remove it, as sed can",
                    path,
                )


def check_wrapping(lines: Sequence[str], path: str, first_line: int) -> None:
    """In wrapped prose, the next word would not have fitted, and sentences end within lines."""
    pairs = [(a.rstrip(), b.split()[0]) for a, b in pairwise(lines) if a.strip() and b.strip()]
    if len(pairs) < 5:
        return
    width = sorted(len(line) for line, _ in pairs)[len(pairs) * 9 // 10]
    cut = [x for x, word in pairs if len(x) + len(word) > 0.85 * width and x[-1] not in '.!?"”)']
    n_inner_ends = sum(bool(re.search(r"\w\w ?[.!?][\"”)]? +\w", line)) for line, _ in pairs)
    if 30 <= width <= 132 and len(cut) > 0.6 * len(pairs) and n_inner_ends > 0.1 * len(pairs):
        warn(
            "the text looks hard-wrapped, and each line is read alone, which cuts sentences and "
            "names; join each paragraph's lines first, as awk -v RS= '{$1=$1}1' does",
            path,
            first_line + [line.rstrip() for line in lines].index(cut[0]),
        )
