"""What the cells of a column say about its use."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from ..tags.spelling import marks_entities, outside_label, spelt_tags
from . import thresholds as limit
from .headings import SENTENCE_HEADINGS, is_heading

_PLACEHOLDERS = ("", "_", "-", "--", "-X-", "*")
_PHRASE_TYPES = {"NP", "VP", "PP"}
_NUMBER = r"[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]"


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(_NUMBER, cell))


def n_words(text: str) -> int:
    """With two characters to a word in scripts that have no spaces."""
    return len(text.split()) + (0 if text.isascii() else len(re.findall(_UNSPACED, text)) // 2)


class Column:
    def __init__(
        self, place: int, cells: Sequence[str], opens: Sequence[bool] = (), heading: str = ""
    ) -> None:
        """opens marks the starts of sentences, as blank lines and earlier columns give them."""
        self.place, self.cells, self.opens, self.heading = place, list(cells), opens, heading
        self.counts = Counter(cells)
        self.role: str | None = None  # if it says nothing about the word

    def __str__(self) -> str:
        """For messages: its number, its name and some of its values."""
        values = ", ".join(repr(value[:20]) for value, _ in self.counts.most_common(3))
        name = f" {self.heading[:40]}" * bool(self.heading)
        return f"column {self.place + 1}{name} ({values}{', ...' * (len(self.counts) > 3)})"

    def is_headed(self, pattern: str) -> bool:
        return is_heading(self.heading, pattern)

    def share_in(self, values: Collection[str]) -> float:
        return sum(n for x, n in self.counts.items() if x in values) / max(1, len(self.cells))

    @cached_property
    def usual_words(self) -> int:
        return sorted(map(n_words, self.cells or [""]))[len(self.cells) // 2]

    @property
    def is_prose(self) -> bool:
        return self.usual_words >= limit.PROSE_WORDS and 4 * len(self.counts) > len(self.cells)

    @cached_property
    def is_numeric(self) -> bool:
        return self.share_in({x for x in self.counts if is_number(x.strip())}) > limit.MOST

    @cached_property
    def entity_types(self) -> set[str]:
        """Empty unless nearly every cell is an entity tag or the outside tag."""
        values = sorted(set(self.counts) - {""})
        most = max(limit.MOST_CLASSES, len(self.cells) / limit.MORE_VARIED)
        if len(values) > most or not marks_entities(values):
            return set()
        tags = {x: kind for x, (p, kind) in zip(values, spelt_tags(values).parts, strict=True) if p}
        others = sorted((n for value, n in self.counts.items() if value not in tags), reverse=True)
        return set(tags.values()) if sum(others[1:]) <= limit.STRAY * len(self.cells) else set()

    @property
    def marks_names(self) -> bool:
        """Chunks, and boundaries with no type, are as often features as labels."""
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
        return all(map(is_number, values)) and 2 * sum(
            not value.lstrip("-+").isdecimal() for value in values
        ) >= max(2, len(values))

    @property
    def is_steady(self) -> bool:
        """It is the same throughout each sentence, as an annotator's name or a genre is."""
        pairs = zip(pairwise(self.cells), self.opens[1:], strict=True)
        steps = [a == b for (a, b), opens in pairs if not opens]
        return len(steps) >= limit.ENOUGH_TOKENS and all(steps)

    @cached_property
    def _numbers(self) -> list[int] | None:
        """The last number in each cell, if each is a number or a pair such as 2-14."""
        if not all(re.fullmatch(r"([0-9]+[-_.:,])?[0-9]{1,18}", value) for value in self.counts):
            return None
        return [int(re.split("[-_.:,]", cell)[-1]) for cell in self.cells]

    @cached_property
    def _counts_tokens(self) -> bool:
        steps = list(pairwise(self._numbers or ()))
        rises = sum(b == a + 1 for a, b in steps)
        restarts = sum(b != a + 1 and b <= min(a, 1) for a, b in steps)
        is_regular = rises + restarts >= limit.COUNTING * len(steps)
        return is_regular and rises >= max(2, restarts) and len(self.counts) > 2

    @property
    def _holds_offsets(self) -> bool:
        if self._numbers is None or (self.holds_reals and "." in self.cells[0]):
            return False
        pairs = zip(pairwise(self._numbers), self.opens[1:], strict=True)
        rises = [b > a for (a, b), opens in pairs if not opens and (b or a < 10)]
        is_enough = min(len(rises) + 1, len(self.counts)) >= limit.A_FEW_ROWS
        return is_enough and sum(rises) >= limit.RISING * len(rises)

    @cached_property
    def runs(self) -> list[str]:
        """An empty cell repeats the one above, as in spreadsheets."""
        return [value for value, _ in groupby(filter(None, self.cells))]

    def _names_sentences(self, others: Sequence["Column"]) -> bool:
        """A value never returns, unless an id in an earlier column has changed."""
        if self.is_headed(SENTENCE_HEADINGS):
            return len(self.counts) < len(self.cells) or len(self.cells) == 1
        n_runs = len(self.runs)
        if not self.cells[0] or n_runs < 2 or 2 * n_runs > len(self.cells):
            return False
        are_ids = self.place < 2 and all(re.search("[0-9]", x) for x in self.runs)
        if n_runs < limit.A_FEW_ROWS and not are_ids:
            return False
        if n_runs == len(set(self.runs)):
            return True
        ids = [other.cells for other in others if other.role == "sentence"]
        keys = [key for key, _ in groupby(zip(*ids, self.cells, strict=True))]
        is_numbered = self._numbers is not None and bool(others) and others[-1].role == "sentence"
        return is_numbered and len(keys) == len(set(keys))

    def find_role(self, earlier: Sequence["Column"]) -> None:
        if not self.cells:
            return
        if self._names_sentences(earlier):
            self.role = "sentence"
        elif len(self.counts) == 1:
            blank = self.cells[0] in _PLACEHOLDERS and len(self.cells) > 1
            self.role = "filler" if blank or len(self.cells) >= limit.ENOUGH_TOKENS else None
        elif self._counts_tokens:
            self.role = "counter"
        elif self._holds_offsets:
            self.role = "offsets"

    def sentence_starts(self, role: str) -> list[bool]:
        """As a column of sentence ids or a counter has them."""
        if role == "counter":
            return [True, *(b <= a for a, b in pairwise(self._numbers or ()))]
        return [True, *(bool(b) and a != b for a, b in pairwise(self.cells))]

    def gives_away(self, label: "Column", word: "Column") -> bool:
        """Whether it tells the label, or where the entities are, better than a feature could."""
        n_tokens, n_commonest = len(self.cells), max(label.counts.values())
        if n_tokens - n_commonest < limit.ENOUGH_ROWS:
            return False
        if self.shadows(label) or 2 * len(self.counts) > len(word.counts):
            return self.shadows(label)
        pairs, best = Counter(zip(self.cells, label.cells, strict=True)), Counter[str]()
        for (value, _), n in pairs.items():
            best[value] = max(best[value], n)
        seen_once = sum(n == 1 for n in self.counts.values())
        wrong, room = n_tokens - best.total(), n_tokens - n_commonest
        return wrong <= limit.LEAK * room and seen_once <= limit.SOME * room

    def shadows(self, label: "Column") -> bool:
        """Whether it is filled just where the label marks an entity. Ids may skip some."""
        if not (outside := outside_label(label.counts)):
            return False
        beside = Counter(a for a, b in zip(self.cells, label.cells, strict=True) if b == outside)
        [(blank, _)] = beside.most_common(1)  # such as O, -1, NIL or nothing
        pairs = Counter(
            (a == blank, b == outside) for a, b in zip(self.cells, label.cells, strict=True)
        )
        n_both, n_missed, n_extra = pairs[False, False], pairs[True, False], pairs[False, True]
        are_ids = len(self.counts) > len(label.counts) + 1 and not self.entity_types
        is_whole = n_missed <= limit.STRAY * n_both
        return n_both > 0 and (is_whole or are_ids) and n_extra <= limit.LEAK * n_both
