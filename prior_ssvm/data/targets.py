"""Numbers a file's labels as they arrive, into the targets of a Dataset."""

from collections.abc import Sequence

import numpy as np

from ..system.errors import DataError
from . import label_sets
from .dataset import Flags, Ids
from .examples import Examples, Labels
from .formats.parser import Parser
from .reading import Reading
from .schema import Schema


class Targets:
    """Gives each token one label. Either all of a file's examples have one, or none has."""

    def __init__(self, reading: Reading, parser: Parser, schema: Schema) -> None:
        self._reading = reading
        self._parser = parser
        self._schema = schema
        self._is_labelled: bool | None = True if reading.needs_labels else None
        self.places: dict[str, int] = {}  # of the labels so far
        self.first_lines: dict[str, int] = {}  # where each first occurs

    def of(self, examples: Examples) -> Ids | Flags | None:
        if not examples.n_tokens or self._reading.options.label_column == "none":
            return None
        return self._numbered(examples)

    def _given(self, examples: Examples) -> Labels | None:
        """Return a label for each token. To a classifier, an example is a token."""
        if examples.tags is not None or self._schema.structure.is_sequence:
            return examples.tags
        return examples.classes

    def _numbered(self, examples: Examples) -> Ids | Flags | None:
        lines = examples.token_lines
        if examples.label_sets is not None:
            raise self._parser.several_classes(int(lines[0]))
        given = self._given(examples)
        if given is None:
            return None

        targets = self._places_of(given, lines)[given.ids]
        self._parser.check_labels(len(self.places), int(lines[0]))
        if len(self.first_lines) < len(self.places):
            self._note_first_lines(targets, lines)

        if self._is_labelled is None:
            self._is_labelled = bool(targets[0] >= 0)
        if self._is_labelled:
            cause = "this line has no label"
        else:
            cause = "a label in a file that began without"
        remedy = "--label-column none tags the file without scoring it"
        is_odd = (targets >= 0) != self._is_labelled
        self._parser.refuse_first(
            is_odd, lines, cause, "" if self._reading.needs_labels else remedy
        )
        return targets if self._is_labelled else None

    def _places_of(self, given: Labels, lines: np.ndarray) -> Ids:
        """Return the place of each spelling's label, and last −1 for a token that has none."""
        path = self._reading.path
        most = self._schema.structure.most_labels
        places = np.full(len(given.names) + 1, -1, np.int32)
        for i, spelling in enumerate(given.names):
            try:
                is_unknown = spelling == self._reading.unknown_label
                label = spelling if is_unknown else self._parser.canonical_label(spelling)
            except ValueError as error:
                raise DataError(str(error), path, _first_line(given, i, lines)) from None
            if label:
                places[i] = self.places.setdefault(label, len(self.places))

            if len(self.places) > most:
                line = _first_line(given, i, lines)
                self._parser.check_labels(len(given.names), line)
                cause = f"over the limit of {most:,} labels"
                raise DataError(cause, path, line, remedy="check --label-column and --format")
        return places

    def _note_first_lines(self, targets: Ids, lines: np.ndarray) -> None:
        firsts = np.zeros(len(self.places) + 1, np.int64)
        firsts[targets[::-1]] = lines[::-1]  # of several writes to a place, the last stays
        for label, line in zip(self.places, firsts.tolist(), strict=False):
            self.first_lines.setdefault(label, line)


class SetTargets(Targets):
    """Gives each example a row of flags, for a set of labels that may be empty."""

    def __init__(self, reading: Reading, parser: Parser, schema: Schema) -> None:
        super().__init__(reading, parser, schema)
        self._numbering = label_sets.SetNumbering(reading.path, reading.grow)
        self._separator = label_sets.separator_for(schema.label_separator, reading.model_labels)
        self.places = self._numbering.labels

    def _numbered(self, examples: Examples) -> Flags | None:
        lines = examples.token_lines
        if examples.label_sets is not None:
            pairs = zip(examples.label_sets, lines.tolist(), strict=True)
            sets = [self._canonical(labels, line) for labels, line in pairs]
            return self._numbering.flags(sets, np.arange(len(sets)), int(lines[-1]))

        given = self._given(examples)
        if given is None:
            return None
        first_lines = np.zeros(len(given.names) + 1, np.int64)
        first_lines[given.ids[::-1]] = lines[::-1]
        sets = [
            self._canonical(label_sets.split_labels(cell, self._separator), line)
            for cell, line in zip(given.names, first_lines.tolist(), strict=False)
        ]
        return self._numbering.flags(sets, given.ids, int(lines[-1]))

    def _canonical(self, spellings: Sequence[str], line: int) -> list[str]:
        try:
            label_sets.refuse_flags(spellings)
            return [self._parser.canonical_label(x.strip()) for x in spellings if x.strip()]
        except ValueError as error:
            raise DataError(str(error), self._reading.path, line) from None


def targets_for(reading: Reading, parser: Parser, schema: Schema) -> Targets:
    kind = SetTargets if schema.structure.has_label_sets else Targets
    return kind(reading, parser, schema)


def _first_line(given: Labels, spelling: int, lines: np.ndarray) -> int:
    return int(lines[np.argmax(given.ids == spelling)])
