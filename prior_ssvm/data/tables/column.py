"""What the cells of a column say about its use."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from .. import thresholds as limit
from ..cells import is_number, n_words
from ..headings import SENTENCE_HEADINGS, is_heading
from ..tags.spelling import marks_entities, outside_label, spelt_tags

_PLACEHOLDERS = ("", "_", "-", "--", "-X-", "*")
_DATE = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
_PHRASE_TYPES = {"NP", "VP", "PP"}


class Column:
    """opens marks the starts of sentences, as blank lines and earlier columns give them."""

    def __init__(
        self, place: int, cells: Sequence[str], opens: Sequence[bool] = (), heading: str = ""
    ) -> None:
        self.place = place
        self.cells = list(cells)
        self.opens = opens
        self.heading = heading
        self.counts = Counter(cells)
        self.role: str | None = None  # set if it says nothing about the word

    def __str__(self) -> str:
        """Give its number, its name and some of its values, for a message."""
        values = [repr(value[:20]) for value, _ in self.counts.most_common(3)]
        if len(self.counts) > 3:
            values.append("...")
        name = f" {self.heading[:40]}" if self.heading else ""
        return f"column {self.place + 1}{name} ({', '.join(values)})"

    def is_headed(self, pattern: str) -> bool:
        return is_heading(self.heading, pattern)

    def share_in(self, values: Collection[str]) -> float:
        count = sum(n for value, n in self.counts.items() if value in values)
        return count / max(1, len(self.cells))

    @cached_property
    def usual_words(self) -> int:
        """Return the median number of words in a cell."""
        return sorted(map(n_words, self.cells or [""]))[len(self.cells) // 2]

    @property
    def is_prose(self) -> bool:
        return self.usual_words >= limit.PROSE_WORDS and 4 * len(self.counts) > len(self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        numbers = {value for value in self.counts if is_number(value.strip())}
        return self.share_in(numbers) > limit.MOST

    @cached_property
    def entity_types(self) -> set[str]:
        """Return none unless nearly every cell is an entity tag or the outside tag."""
        values = sorted(set(self.counts) - {""})
        most = max(limit.MOST_CLASSES, len(self.cells) / limit.MORE_VARIED)
        if len(values) > most or not marks_entities(values):
            return set()

        parts = zip(values, spelt_tags(values).parts, strict=True)
        type_of = {value: kind for value, (prefix, kind) in parts if prefix}
        others = sorted(n for value, n in self.counts.items() if value not in type_of)
        n_stray = sum(others[:-1])  # the commonest is the outside tag
        return set(type_of.values()) if n_stray <= limit.STRAY * len(self.cells) else set()

    @property
    def marks_names(self) -> bool:
        """Tell entities from chunks and bare boundaries, which are as often features as labels."""
        return bool(self.entity_types - {""}) and not self.entity_types & _PHRASE_TYPES

    @property
    def is_all_outside(self) -> bool:
        return set(self.counts) == {"O"}

    @property
    def holds_io_tags(self) -> bool:
        return 1 < len(self.counts) < limit.MOST_CLASSES and self.share_in(["O"]) > 0.5

    @property
    def is_sparse(self) -> bool:
        return self.share_in(_PLACEHOLDERS) > 0.5

    @property
    def holds_reals(self) -> bool:
        values = [value for value in self.counts if value not in _PLACEHOLDERS]
        if not all(map(is_number, values)):
            return False
        n_fractions = sum(not value.lstrip("-+").isdecimal() for value in values)
        return 2 * n_fractions >= max(2, len(values))

    @property
    def holds_dates(self) -> bool:
        values = [value for value in self.counts if value not in _PLACEHOLDERS]
        return bool(values) and all(re.match(_DATE, value) for value in values)

    @property
    def is_steady(self) -> bool:
        """Tell whether it is the same throughout each sentence, as an annotator's name is."""
        pairs = zip(pairwise(self.cells), self.opens[1:], strict=True)
        are_same = [a == b for (a, b), opens in pairs if not opens]
        return len(are_same) >= limit.ENOUGH_TOKENS and all(are_same)

    @cached_property
    def _numbers(self) -> list[int] | None:
        """Return the last number in each cell, if each is a number or a pair such as 2-14."""
        if not all(re.fullmatch(r"([0-9]+[-_.:,])?[0-9]{1,18}", value) for value in self.counts):
            return None
        return [int(re.split("[-_.:,]", cell)[-1]) for cell in self.cells]

    @property
    def _counts_tokens(self) -> bool:
        steps = list(pairwise(self._numbers or ()))
        n_rises = sum(b == a + 1 for a, b in steps)
        n_restarts = sum(b != a + 1 and b <= min(a, 1) for a, b in steps)
        is_regular = n_rises + n_restarts >= limit.COUNTING * len(steps)
        return is_regular and n_rises >= max(2, n_restarts) and len(self.counts) > 2

    @property
    def _holds_offsets(self) -> bool:
        if self._numbers is None or (self.holds_reals and "." in self.cells[0]):
            return False
        pairs = zip(pairwise(self._numbers), self.opens[1:], strict=True)
        # A fall to 0 is the start of a sentence that nothing else marks.
        rises = [b > a for (a, b), opens in pairs if not opens and (b or a < 10)]
        is_enough = min(len(rises) + 1, len(self.counts)) >= limit.A_FEW_ROWS
        return is_enough and sum(rises) >= limit.RISING * len(rises)

    @cached_property
    def runs(self) -> list[str]:
        """Return the value of each run. An empty cell repeats the one above, as in spreadsheets."""
        return [value for value, _ in groupby(filter(None, self.cells))]

    def _names_sentences(self, earlier: Sequence["Column"]) -> bool:
        if self.is_headed(SENTENCE_HEADINGS):
            return len(self.counts) < len(self.cells) or len(self.cells) == 1

        n_runs = len(self.runs)
        if not self.cells[0] or n_runs < 2 or 2 * n_runs > len(self.cells):
            return False
        are_ids = self.place < 2 and all(re.search("[0-9]", value) for value in self.runs)
        if n_runs < limit.A_FEW_ROWS and not are_ids:
            return False
        if n_runs == len(set(self.runs)):
            return True

        # A number may return once the id in an earlier column has changed.
        if self._numbers is None or not earlier or earlier[-1].role != "sentence":
            return False
        ids = [column.cells for column in earlier if column.role == "sentence"]
        keys = [key for key, _ in groupby(zip(*ids, self.cells, strict=True))]
        return len(keys) == len(set(keys))

    def find_role(self, earlier: Sequence["Column"]) -> None:
        """Set the role of a column that only numbers the tokens or sentences, or never varies."""
        if not self.cells:
            return
        if self._names_sentences(earlier):
            self.role = "sentence"
        elif len(self.counts) == 1:
            is_blank = self.cells[0] in _PLACEHOLDERS and len(self.cells) > 1
            if is_blank or len(self.cells) >= limit.ENOUGH_TOKENS:
                self.role = "filler"
        elif self._counts_tokens:
            self.role = "counter"
        elif self._holds_offsets:
            self.role = "offsets"

    def sentence_starts(self, role: str) -> list[bool]:
        """Flag the starts of sentences, as a column of ids or a counter has them."""
        if role == "counter":
            return [True, *(b <= a for a, b in pairwise(self._numbers or ()))]
        return [True, *(bool(b) and a != b for a, b in pairwise(self.cells))]

    def gives_away(self, label: "Column", word: "Column") -> bool:
        """Tell whether it shows the label, or where entities are, better than a feature could."""
        n_open = len(self.cells) - max(label.counts.values())  # that the commonest label misses
        if n_open < limit.ENOUGH_ROWS:
            return False
        if self.shadows(label):
            return True
        if 2 * len(self.counts) > len(word.counts):
            return False

        n_right = Counter[str]()  # by value, with the label that most often goes with it
        for (value, _), count in Counter(zip(self.cells, label.cells, strict=True)).items():
            n_right[value] = max(n_right[value], count)
        n_wrong = len(self.cells) - n_right.total()
        n_seen_once = sum(count == 1 for count in self.counts.values())
        return n_wrong <= limit.LEAK * n_open and n_seen_once <= limit.SOME * n_open

    def shadows(self, label: "Column", may_skip: bool = False) -> bool:
        """Tell whether it is filled just where the label marks an entity.

        It may skip some if it holds ids, or if may_skip is set.
        """
        outside = outside_label(label.counts)
        if not outside:
            return False

        pairs = list(zip(self.cells, label.cells, strict=True))
        beside_outside = Counter(cell for cell, tag in pairs if tag == outside)
        [(blank, _)] = beside_outside.most_common(1)  # such as O, -1, NIL or nothing
        filled = Counter((cell != blank, tag != outside) for cell, tag in pairs)
        n_both = filled[True, True]
        n_missed = filled[False, True]
        n_extra = filled[True, False]

        are_ids = len(self.counts) > len(label.counts) + 1 and not self.entity_types
        is_whole = n_missed <= limit.STRAY * n_both
        return n_both > 0 and (is_whole or are_ids or may_skip) and n_extra <= limit.LEAK * n_both
