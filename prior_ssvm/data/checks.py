"""Signs, in data that was read without fault, that it will give a poor model."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..system.errors import DataError, warn
from .dataset import Dataset, Ids
from .slips import find_slips
from .tags.spelling import marks_entities, outside_label
from .tokens import Tokens

_LONG_SENTENCE = 100
_UNUSUAL_LENGTH = 10_000
# So many rows with no break are likelier a table than a sentence.
_TABLE_ROWS_WITH_HEADER = 12
_TABLE_ROWS = 24
_LEAST_TOKENS = 50  # to judge a column of labels by how seldom they recur


def check_labels(data: Dataset, first_lines: Mapping[str, int], has_model: bool) -> None:
    """Warn of odd labels. first_lines has the line at which each first occurs, where known."""
    is_sequence = data.schema.structure.is_sequence
    counts = dict(zip(data.labels, data.label_counts().tolist(), strict=True))

    slips = find_slips(counts)
    n_slips = sum(counts[label] for label in slips)
    for label in sorted(slips, key=lambda label: first_lines.get(label, 0)):
        cause = "a rare label may be a slip"
        pair = f"{label!r} for {slips[label]!r}"
        warn(cause, data.path, first_lines.get(label), names=[pair], count=n_slips)

    if is_sequence and not has_model and not data.schema.scheme:
        offer_io_scheme(data.labels, data.gold, data.path)
    if data.schema.scheme == "io" and not outside_label(data.labels) and len(counts) > 1:
        _check_for_other_outside(counts, data.path)


def _check_for_other_outside(counts: Mapping[str, int], path: str | None) -> None:
    """Warn of a label that is so common that it may stand for O. Segments need no such label."""
    commonest = max(counts, key=lambda label: counts[label])
    if 2 * counts[commonest] > sum(counts.values()):
        cause = "no label is O, so under --scheme io every token lies in an entity"
        warn(cause, path, remedy=f"if {commonest!r} marks the others, rename it O")


def require_recurring_labels(data: Dataset) -> None:
    """Refuse a column of words or ids that was taken for a tagger's labels."""
    if data.n_tokens >= _LEAST_TOKENS and len(data.labels) > 0.8 * data.n_tokens:
        cause = "nearly every token has a label of its own"
        remedy = "--label-column names the tags, and --format strings reads a class and a string"
        raise DataError(cause, data.path, remedy=remedy)


def check_first_line(data: Dataset, first_lines: Mapping[str, int], line: int) -> None:
    """Warn of a label that only the file's first line has. The labels are in order of arrival."""
    label = data.labels[0]
    if first_lines.get(label) != line or data.n_tokens <= 10 * len(data.labels):
        return
    if np.count_nonzero(data.gold == 0) == 1:
        cause = f"the label {label!r} occurs only here"
        remedy = f"if this line is a title or header, use --skip-lines {line}"
        warn(cause, data.path, line, remedy=remedy, kind="header")


def offer_io_scheme(labels: Sequence[str], tags: Ids, path: str | None) -> None:
    outside = outside_label(labels)
    if outside is None or len(labels) < 2 or marks_entities(labels):
        return

    names = [label for label in labels if label != outside]
    are_words = all(re.match(r"[^\W\d][^=]*$", name) for name in names)
    are_types = are_words and (len(names) > 1 or outside == "0")
    if (outside == "O" or are_types) and np.mean(tags == labels.index(outside)) > 0.5:
        cause = "its labels look like entity types with no B- or I-; --scheme io scores entities"
        warn(cause, path)


def check_lengths(data: Dataset, sample: Tokens | None, is_split: bool, is_headed: bool) -> None:
    """Warn of sequences that are too long to be sentences. sample holds the first tokens."""
    assert data.lines is not None
    lengths = np.diff(data.bounds)[::-1]
    longest = int(lengths.max())
    start = data.bounds[-2 - lengths.argmax()]
    line = int(data.lines[np.searchsorted(data.runs, start)])

    if longest > _UNUSUAL_LENGTH:
        cause = f"a sequence of {longest:,} tokens starts here; are separators missing?"
        if sample:
            cause = f"{cause} {_ways_to_part(is_split)}"
        warn(cause, data.path, line, kind="no breaks")
    elif sample and _lacks_breaks(data, sample, is_headed):
        mean = data.n_tokens / len(data)
        cause = f"no blank lines part its sentences: a sequence has about {mean:,.0f} tokens."
        warn(f"{cause} {_ways_to_part(is_split)}", data.path, line, kind="no breaks")


def _lacks_breaks(data: Dataset, sample: Tokens, is_headed: bool) -> bool:
    if len(data) > 1:
        mean = data.n_tokens / len(data)
        return mean > _LONG_SENTENCE and sample.after_full_stops().mean() * mean > 4
    if data.n_tokens > _LONG_SENTENCE:
        return True
    if is_headed:
        return data.n_tokens >= _TABLE_ROWS_WITH_HEADER
    has_punctuation = not all(any(map(str.isalnum, cell)) for cell in sample.cells())
    return data.n_tokens >= _TABLE_ROWS and not has_punctuation


def _ways_to_part(is_split: bool) -> str:
    others = (
        "--sentence-column for a column of ids, "
        "or, if each row stands alone, --format documents or --structure multiclass"
    )
    if is_split:
        return f"--split-sentences needs full stops that are tokens of their own. Use {others}"
    return f"Use --split-sentences to end them at full stops, {others}"


def check_words(sample: Tokens, path: str | None) -> None:
    """Warn if every word has the same prefix or suffix, such as the name of its language."""
    spans = sample.columns[0][:300].tolist()
    words = {sample.text[start:end].decode(errors="replace") for start, end in spans}
    if len(words) < 10:
        return

    for side, pattern in (("starts", r"^\w{1,8}[:_|]"), ("ends", r"[:_|/]\w{1,8}$")):
        affixes = Counter(match[0] for word in words if (match := re.search(pattern, word)))
        for affix, count in affixes.most_common(1):
            if count >= 0.95 * len(words):
                warn(
                    f"every word {side} with {affix!r}, which hides its shape and its letters "
                    "from the features; remove it, as sed can",
                    path,
                )


def check_wrapping(lines: Sequence[str], path: str, first_line: int) -> None:
    """Warn of wrapped prose: the next word would not have fitted, and sentences end in mid-line."""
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
