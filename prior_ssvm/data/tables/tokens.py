"""Tokens in columns: which is the word, which the label, and which say nothing about the word."""

from .. import thresholds as limit
from ..headings import NOTE_HEADINGS, TAG_HEADINGS, WORD_HEADINGS
from ..reading import Reading
from ..structures import CHAIN
from .column import Column
from .sample import Sample
from .sniffer import OVERRIDES, Layout, Roles, Sniffer


def plain_roles(width: int, label: int | None) -> Roles:
    """Return roles with the word first, and every other column but the label as a feature."""
    n_read = width if label is None else width - 1
    roles = ["feature" if place else "word" for place in range(n_read)]
    if label is not None:
        roles.insert(label, "label")
    return tuple(roles)


class TokenSniffer(Sniffer):
    LABEL = "label"
    TAKES_LAYERS = True

    def __init__(self, reading: Reading, sample: Sample) -> None:
        super().__init__(reading, sample)
        self._is_chain = (reading.wanted_structure or CHAIN).is_sequence
        self._has_word = "word" in self._given.values()
        self._leaks: set[int] = set()  # the columns that give the label away

        # Examples that are sorted by class come in runs too, and so do the ids of entities.
        for column in self._columns:
            if column.role == "sentence" and (not self._is_chain or self._names_entities(column)):
                column.role = None

    def _names_entities(self, column: Column) -> bool:
        return any(other.marks_names and column.shadows(other) for other in self._columns)

    def _candidates(self) -> list[Column]:
        is_bare = len(self._columns) == 1 and not self._reading.needs_labels
        if is_bare or not self._free:
            return []

        found = self._likeliest(self._free)
        others = [column for column in self._free if column.marks_names and column not in found]
        if len(found) == 1 and others and self._seeks_label and not others[0].shadows(found[0]):
            cause = f"the label is {found[0]}, though {others[0]} holds entity tags too"
            layers = ",".join(
                str(place + 1) for place in sorted([found[0].place, *(c.place for c in others)])
            )
            self._warn(f"{cause}; --label-column chooses, or with {layers} takes them all")
        return found

    def _likeliest(self, free: list[Column]) -> list[Column]:
        last = free[-1]
        goes_by_place = self._options.template or not self._is_chain
        if not last.cells or (goes_by_place and not last.role):
            return [last]

        layers = [column for column in free if column.marks_names]
        if not layers:
            return self._likeliest_without_names(free)
        if last in layers:
            rivals = [c for c in layers if c is not last and c.entity_types & last.entity_types]
            return [*rivals, last]
        if last.is_all_outside and len(free) > 2:
            return [*layers, last]
        return layers

    def _likeliest_without_names(self, free: list[Column]) -> list[Column]:
        content = [c for c in free if not (c.role or c.holds_reals or c.is_headed(NOTE_HEADINGS))]
        n_needed = 1 if self._has_word else 2
        if free[-1].is_all_outside or len(content) < n_needed:
            return [free[-1]]

        *others, last = content
        is_note = last.is_sparse or last.is_steady
        chunks = [column for column in content if column.entity_types]
        if chunks and is_note and len(free) > 2:
            return chunks[-1:]
        if headed := [column for column in content if column.is_headed(TAG_HEADINGS)]:
            return headed[-1:]

        if not others:
            return [last]
        if len(others) == 1 and not self._has_word:
            return others if self._holds_tags_for(others[0], last) else [last]
        io_tags = [column for column in content if column.holds_io_tags]
        if is_note and len(io_tags) == 1:
            return io_tags
        if last.is_steady:
            return self._likeliest([column for column in free if column.place < last.place])

        # A lemma is nearly as varied as the word, while another column looks like tags.
        sizes = [len(other.counts) for other in others]
        least = max(limit.MANY * max(sizes), limit.MORE_VARIED * min(sizes))
        is_lemma = len(last.counts) >= limit.FEWEST_WORDS and len(last.counts) > least
        return [others[sizes.index(min(sizes))], last] if is_lemma else [last]

    @staticmethod
    def _holds_tags_for(first: Column, last: Column) -> bool:
        """Tell a tag before its word from a letter before its sound, or a class before a string."""
        if len(last.counts) <= limit.MORE_VARIED * len(first.counts):
            return False
        if first.entity_types or first.holds_io_tags:
            return True
        return (
            1 < max(map(len, first.counts)) < limit.LONGEST_TAG
            and 1 < sum(first.opens) < len(first.cells) / 2
            and len(last.counts) >= limit.FEWEST_WORDS
        )

    def _roles_around(self, label: int | None) -> Roles:
        roles = self._fitted(self._other_roles(label, leaves_out=not self._keeps_all), label)
        if "word" not in roles and len(roles) == 1:
            self._refuse(
                "a token needs a label after it, separated by a tab or spaces; "
                "if this is another kind of file, name it with --format"
            )
        if "word" not in roles:
            self._refuse("no column is left for the word; check --ignore-columns")

        untold = [x.place for x in self._free if x.place != label and x.place not in self._leaks]
        guessed = [roles[place] for place in untold]
        is_label_moved = label not in (None, len(roles) - 1, *self._given)
        if is_label_moved or set(guessed) - {"word", "feature"} or "word" in guessed[1:]:
            listed = Layout(roles, self._headings).describe()
            self._warn(f"its columns are read as {listed}; --word-column, {OVERRIDES} change that")
        return roles

    def _fitted(self, roles: Roles, label: int | None) -> Roles:
        """Return roles that suit the model, if there is one."""
        return roles

    def _other_roles(self, label: int | None, leaves_out: bool) -> Roles:
        """Return the roles. Unless leaves_out is set, every free column is read."""
        roles = dict(self._given)
        if label is not None:
            roles[label] = "label"
        free = [column for column in self._columns if column.place not in roles]

        word = next((self._columns[c] for c, role in roles.items() if role == "word"), None)
        if word is None and free:
            word = self._word(free) if leaves_out else free[0]
            roles[word.place] = "word"
        if word and leaves_out:
            for column in free:
                roles.setdefault(column.place, self._role_beside(column, word, label))
        return tuple(roles.get(place, "feature") for place in range(len(self._columns)))

    def _role_beside(self, column: Column, word: Column, label: int | None) -> str:
        if column.role == "sentence" and self._options.sentence_column:
            return "ignored"
        if column.role:
            return column.role
        if column.is_headed(NOTE_HEADINGS):
            return "ignored"
        if label is None:
            return "feature"
        if self._annotates(column, self._columns[label], word):
            return "ignored"
        if not self._model and column.cells and column.gives_away(self._columns[label], word):
            cause = "what gives the label away is left out"
            self._warn_of(column, cause, "--ignore-columns none keeps it")
            self._leaks.add(column.place)
            return "ignored"
        return "feature"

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
        """Tell whether a column after the word and its label is a note on it, or another layer."""
        if column.place < max(label.place, word.place) or not column.cells:
            return False
        is_note = column.is_steady or column.holds_reals or column.share_in([""]) > limit.NEARLY_ALL
        return (
            (is_note and word.place < label.place)
            or bool(column.entity_types & (label.entity_types - {""}))
            or column.shadows(label, may_skip=True)
            or (column.marks_names and column.gives_away(label, word))
        )

    def _check(self, layout: Layout) -> None:
        if layout.label is None or not self._seeks_label:
            return
        label = self._columns[layout.label]
        word, *features = (self._columns[place] for place in layout.features)
        for column in features:
            if label.cells and column.gives_away(label, word):
                cause = "scores will not hold on new text, as a feature gives the label away"
                self._warn_of(column, cause, "leave it out with --ignore-columns")
