"""Tokens in columns: which is the word, which the label, and which say nothing about the word."""

from ..reading import Reading
from ..structures import CHAIN
from . import thresholds as limit
from .column import Column
from .headings import NOTE_HEADINGS, TAG_HEADINGS, WORD_HEADINGS
from .sample import Sample
from .sniffer import OVERRIDES, Layout, Roles, Sniffer


def plain_roles(width: int, label: int | None) -> Roles:
    """The word comes first, and every other column but the label is a feature."""
    roles = ["word", *["feature"] * width][: width - (label is not None)]
    return tuple(roles if label is None else [*roles[:label], "label", *roles[label:]])


class TokenSniffer(Sniffer):
    LABEL = "label"

    def __init__(self, reading: Reading, sample: Sample) -> None:
        super().__init__(reading, sample)
        structure = reading.structure(self._model.structure if self._model else CHAIN)
        self._is_chain, self._has_word = structure.is_sequence, "word" in self._given.values()
        # Examples that are sorted by class come in runs too, and so do the ids of entities.
        for column in (c for c in self._columns if c.role == "sentence"):
            if not self._is_chain or any(
                x.marks_names and column.shadows(x) for x in self._columns
            ):
                column.role = None

    def _candidates(self) -> list[Column]:
        is_bare = len(self._columns) == 1 and not self._reading.needs_labels
        found = [] if is_bare or not self._free else self._likeliest(self._free)
        others = [column for column in self._free if column.marks_names and column not in found]
        if len(found) == 1 and others and self._seeks_label and not others[0].shadows(found[0]):
            cause = f"the label is {found[0]}, though {others[0]} holds entity tags too"
            self._warn(f"{cause}; --label-column chooses")
        return found

    def _likeliest(self, free: list[Column]) -> list[Column]:
        last = free[-1]
        if not last.cells or ((self._options.template or not self._is_chain) and not last.role):
            return [last]
        if layers := [column for column in free if column.marks_names]:
            if last in layers or (last.is_all_outside and len(free) > 2):
                return [
                    *(c for c in layers if c is not last and c.entity_types & last.entity_types),
                    *(layers if last.is_all_outside else ()),
                    last,
                ]
            return layers
        content = [c for c in free if not (c.role or c.holds_reals or c.is_headed(NOTE_HEADINGS))]
        if last.is_all_outside or len(content) + self._has_word < 2:
            return [last]
        *others, last = content
        is_note = last.is_sparse or last.is_steady
        chunks = [column for column in content if column.entity_types and is_note and len(free) > 2]
        if found := chunks or [column for column in content if column.is_headed(TAG_HEADINGS)]:
            return found[-1:]
        if not others:
            return [last]
        if len(others) == 1 and not self._has_word:
            return [others[0] if self._holds_tags_for(others[0], last) else last]
        if is_note and len(io_tags := [c for c in content if c.holds_io_tags]) == 1:
            return io_tags
        if last.is_steady:
            return self._likeliest([c for c in free if c.place < last.place])
        # A lemma is nearly as varied as the word, while another column looks like tags.
        sizes, size = [len(other.counts) for other in others], len(last.counts)
        least = max(limit.MANY * max(sizes), limit.MORE_VARIED * min(sizes))
        is_lemma = size >= limit.FEWEST_WORDS and size > least
        return [others[sizes.index(min(sizes))], last] if is_lemma else [last]

    @staticmethod
    def _holds_tags_for(first: Column, last: Column) -> bool:
        """Letters may be followed by their sounds, and a class by a whole string."""
        is_tagset = (
            1 < max(map(len, first.counts)) < limit.LONGEST_TAG
            and 1 < sum(first.opens) < len(first.cells) / 2
            and len(last.counts) >= limit.FEWEST_WORDS
        )
        is_varied = len(last.counts) > limit.MORE_VARIED * len(first.counts)
        return is_varied and bool(first.entity_types or first.holds_io_tags or is_tagset)

    def _around(self, label: int | None) -> Roles:
        roles = self._fitted(self._others(label, not self._keeps_all), label)
        if "word" not in roles:
            self._refuse(
                "a token needs a label after it, separated by a tab or spaces; "
                "if this is another kind of file, name it with --format"
                if len(roles) == 1
                else "no column is left for the word; check --ignore-columns"
            )
        read = [roles[column.place] for column in self._free if column.place != label]
        is_moved = label not in (None, len(roles) - 1, *self._given)
        if is_moved or set(read) - {"word", "feature"} or "word" in read[1:]:
            listed = Layout(roles, self._headings).describe()
            self._warn(f"its columns are read as {listed}; --word-column, {OVERRIDES} change that")
        return roles

    def _fitted(self, roles: Roles, label: int | None) -> Roles:
        return roles

    def _others(self, label: int | None, leave_out: bool) -> Roles:
        roles = dict(self._given) | ({} if label is None else {label: "label"})
        free = [column for column in self._columns if column.place not in roles]
        word = next((self._columns[c] for c, role in roles.items() if role == "word"), None)
        if word is None and free:
            word = self._word(free) if leave_out else free[0]
            roles[word.place] = "word"
        for column in free if leave_out and word else ():
            if column.role == "sentence" and self._options.sentence_column:
                roles.setdefault(column.place, "ignored")
            elif column.role:
                roles.setdefault(column.place, column.role)
            elif column.is_headed(NOTE_HEADINGS) or (
                label is not None and word and self._annotates(column, self._columns[label], word)
            ):
                roles.setdefault(column.place, "ignored")
        return tuple(roles.get(c, "feature") for c in range(len(self._columns)))

    def _word(self, free: list[Column]) -> Column:
        content = [column for column in free if not column.role] or free
        if headed := [column for column in content if column.is_headed(WORD_HEADINGS)]:
            return headed[0]
        first = content[0]
        if self._is_chain and first.holds_reals and len(first.counts) > limit.A_FEW_ROWS:
            self._refuse(
                f"{first} holds measurements, not words; to read a table of numbers, leave out its "
                "other text with --format table --ignore-columns, or else name the --word-column"
            )
        # Characters are few, and still the words.
        if not self._is_chain or max(map(len, first.counts), default=1) <= 1:
            return first
        least = max(limit.ENOUGH_TOKENS, limit.MORE_VARIED * len(first.counts))
        return next((c for c in content[1:] if sum(map(str.isalpha, c.counts)) >= least), first)

    def _annotates(self, column: Column, label: Column, word: Column) -> bool:
        """What follows the word and its label may be a note on that label, or another layer."""
        if column.place < max(label.place, word.place) or not column.cells:
            return False
        is_note = column.is_steady or column.holds_reals or column.share_in([""]) > limit.NEARLY_ALL
        return (
            (is_note and word.place < label.place)
            or bool(column.entity_types & label.entity_types - {""})
            or column.shadows(label)
            or (column.marks_names and column.gives_away(label, word))
        )

    def _check(self, layout: Layout) -> None:
        if layout.label is None or (self._model and not self._reading.needs_labels):
            return
        label, word, *features = (self._columns[c] for c in (layout.label, *layout.features))
        for column in features if label.cells else ():
            if column.gives_away(label, word):
                self._warn(
                    f"{column} gives the label away, so scores will not hold on new text; "
                    f"leave it out with --ignore-columns {column.place + 1}"
                )
