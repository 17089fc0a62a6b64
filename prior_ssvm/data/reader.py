"""Reads a file of any format: as one Dataset, or as a stream of them.

Tokens of text get no features here; features/reader.py adds those.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..system.errors import DataError, OptionError, warn
from . import checks, label_sets, limits
from .blocks import Block, display_name, in_smaller_blocks, sequence_too_long
from .data_files import Text, open_text, without_title
from .dataset import Dataset, Flags, Ids, Offsets
from .examples import Examples, Labels, Sparse
from .formats.registry import FORMATS, detect_format, parser_of
from .formats.unsupported import refuse_unsupported
from .joining import DatasetBuilder
from .options import ReadOptions
from .reading import Reading
from .schema import INPUT_KINDS, Schema
from .structures import MULTILABEL
from .tags.schemes import Nested
from .tokens import Tokens, Words


class Chunk(NamedTuple):
    data: Dataset  # its labels are those of the file so far, in order of arrival
    examples: Examples


def _may_hold_records(text: Text) -> bool:
    first = next((line.lstrip() for line in text.head if line.strip()), "")
    return first.startswith(("{", "[")) or b"__label__" in text.opening.text[:5000]


def _may_hold_spans(text: Text) -> bool:
    opening = text.opening.text
    is_json = opening.startswith(b"{") or len(text.head) < 2
    return not is_json and b"[" in opening and bool(re.search(rb"\[\s*[\[({]", opening))


class Reader:
    """schema and model_labels are those of a model that the file must suit.

    Given a model's features, the reader numbers by them and adds none. blocks is the file's
    text, if it is open already.
    """

    def __init__(
        self,
        path: str,
        options: ReadOptions,
        schema: Schema | None = None,
        model_labels: tuple[str, ...] = (),
        features: Names | None = None,
        needs_labels: bool = True,
        unknown_label: str | None = None,
        blocks: Iterator[Block] | None = None,
    ) -> None:
        self.path = display_name(path)
        if needs_labels and options.label_column == "none":
            raise OptionError("--label-column none: this command needs labels")
        if options.format not in (None, *FORMATS):
            raise OptionError(f"the format must be one of {', '.join(FORMATS)}")
        self._is_filter = options.format in ("text", "jsonl") and not needs_labels
        self._text, self._is_converted = open_text(path, options, blocks, self._is_filter), False
        has_tokens = not schema or schema.input == "columns"
        if options.format in (None, "csv") and has_tokens and _may_hold_spans(self._text):
            options = self._open_span_cells(options, schema is not None)
        if options.format in (None, "jsonl", "documents") and _may_hold_records(self._text):
            self._open_records(options, model_labels)
        head, opening, _ = self._text
        if options.format == "text":
            checks.check_wrapping(head, self.path, opening.first_line)
        first_line = opening.first_line
        expected = schema.input if schema else "strings" if options.kmer else None
        self.format = detect_format(head, expected, options.format)
        if not options.format and self.format != "svmlight":
            refuse_unsupported(head, self.path, first_line)
        kind = parser_of(self.format).input_for(schema)
        if schema and kind != schema.input:
            raise DataError(
                f"the file holds {INPUT_KINDS[kind]}, but the model reads "
                f"{INPUT_KINDS[schema.input]}; if the file was misjudged, use --format",
                self.path,
                first_line,
            )
        self._reading = Reading(
            self.path,
            self.format,
            head,
            opening,
            options,
            schema,
            model_labels,
            needs_labels,
            unknown_label,
            Names() if features is None else features,
            features is None,
        )
        self._check_options(options)
        self.parser = parser_of(self.format)(self._reading)
        self.schema = replace(self.parser.schema.plain(), scheme=options.scheme)
        self._sets: label_sets.SetNumbering | None = None
        if MULTILABEL in (self._reading.wanted_structure, self.schema.structure):
            self._read_sets()
        if schema and self.schema.structure != schema.structure:
            raise DataError(
                f"this is {self.schema.structure} data, but the model is a {schema.structure} "
                "model; --structure says how to read a file",
                self.path,
                first_line,
            )
        self._labels: dict[str, int] = {}
        self._labelled: bool | None = True if needs_labels else None
        self._told_of_costs, self.are_examples = False, self._reading.are_examples
        self._label_lines: dict[str, int] = {}  # where each first occurs
        self.first: Chunk | None = None  # once the file is read
        self.nested: list[Nested] = []  # likewise

    def _open_records(self, options: ReadOptions, model_labels: tuple[str, ...]) -> None:
        from .tools.opening import as_json_lines, fuller_head  # most files are spared its imports

        if lines := as_json_lines(*self._text, self.path, model_labels):
            self._text, self._is_converted = open_text(self.path, options, lines), True
        if self._is_converted or not self._is_filter:
            head, blocks = fuller_head(self._text.head, self._text.blocks)
            self._text = self._text._replace(head=head, blocks=blocks)

    def _read_sets(self) -> None:
        reading, model = self._reading, self._reading.model_schema
        if self.schema.input == "columns" or self.schema.structure.is_sequence:
            cause = f"it is read as {self.format}, which holds no sets of labels"
            raise DataError(cause, self.path, remedy="for texts, use --format documents")
        separator = reading.options.label_separator or (model.label_separator if model else None)
        self.schema = replace(self.schema, structure=MULTILABEL, label_separator=separator)
        self._sets = label_sets.SetNumbering(self.path, reading.grow)

    def _open_span_cells(self, options: ReadOptions, is_expected: bool) -> ReadOptions:
        from .formats.span_cells import as_json_lines  # most files are spared its imports

        if not (lines := as_json_lines(*self._text, self.path, options, is_expected)):
            return options
        self._text, self._is_converted = open_text(self.path, options, lines), True
        return replace(options, format="jsonl")

    def _check_options(self, options: ReadOptions) -> None:
        has_columns = self.format in ("conll", "csv", "table")
        has_fields = has_columns or self.format in ("conllu", "paired", "jsonl", "documents")
        fitting = {
            "label_column": self.format not in ("svmlight", "crfsuite"),
            "word_column": has_fields,
            "ignore_columns": has_fields or self.format == "text",
            "sentence_column": has_columns,
        }
        # With a model, the options may be meant for another of the command's files.
        for name, fits in fitting.items():
            is_idle = name != "label_column" and self._reading.model_schema
            if getattr(options, name) not in (None, "none") and not fits and not is_idle:
                option = f"--{name.replace('_', '-')}"
                raise OptionError(f"{option} is for column files; {self.path} is {self.format}")

    def answer_every_line(self, as_json: bool, is_pipe: bool) -> bool:
        """Keeps the JSON records that are no examples, for output that has a place for them.
        Returns whether the writer may be waiting for each answer, a blank line's too."""
        is_waiting = is_pipe and self._is_filter and not self._is_converted
        self._reading.keeps_left_out = as_json and not self._reading.needs_labels
        if is_waiting:
            self._reading.keeps_blank_lines, self.parser.title_lines = True, 0
        return is_waiting

    def blocks(self, most_bytes: int | None = None) -> Iterator[Block]:
        """most_bytes asks for blocks of about that much text, if they are usually larger."""
        is_plain = self.parser.has_plain_header or bool(self._reading.options.header)
        blocks = without_title(self._text, self.parser.title_lines, self.path, is_plain)
        return in_smaller_blocks(blocks, most_bytes) if most_bytes else blocks

    def chunks_in(self, blocks: Iterator[Block]) -> Iterator[Chunk]:
        for examples in self.parser.parse(blocks):
            if not self.schema.structure.is_sequence:
                examples = examples.token_by_token()
            yield Chunk(self._with_gaps(self._dataset(examples)), examples)

    def chunks(self, most_bytes: int | None = None) -> Iterator[Chunk]:
        n_tokens = 0
        try:
            for chunk in self.chunks_in(self.blocks(most_bytes)):
                n_tokens += chunk.data.n_tokens
                yield chunk
        except DataError as error:
            if error.line != self._reading.first_line or error.remedy:
                raise
            if not self.parser.may_be_title(self._reading.head[0]):
                raise
            remedy = f"if this line is a title, use --skip-lines {error.line}"
            raise DataError(error.cause, error.path, error.line, remedy=remedy) from None
        if not n_tokens and not self._is_filter:
            raise DataError("the file holds no examples", self.path)

    def read(self) -> Dataset:
        builder, longest, starts_at_top = DatasetBuilder(), (0, 0), False
        before, lines = 0, []
        for chunk in self.chunks():
            builder.add(chunk.data)
            self.nested += (Nested(before + a, before + b, x) for a, b, x in chunk.examples.nested)
            before += chunk.data.n_tokens
            lines.append(chunk.examples.token_lines[chunk.data.runs[:-1]])
            if not self.first and len(chunk.data):
                self.first = chunk
            if len(lengths := np.diff(chunk.data.bounds)):
                line = int(chunk.examples.token_lines[chunk.data.bounds[lengths.argmax()]])
                longest = max(longest, (int(lengths.max()), line))
                starts_at_top |= chunk.examples.token_lines[0] == self._reading.first_line
        if not longest[0]:
            raise DataError("the file holds no examples", self.path)
        data = replace(builder.build(), lines=np.concatenate(lines))
        sample = self.first.examples.content if self.first else None
        tokens = sample if isinstance(sample, Tokens) and data.schema.input == "columns" else None
        is_split, is_headed = self._reading.options.split_sentences, self.parser.title_lines > 0
        checks.check_lengths(data, *longest, tokens, is_split, is_headed)
        if tokens:
            checks.check_words(tokens, self.path)
        self._check_features(data)
        if data.targets is None:
            return data
        if not data.labels:
            if self._reading.needs_labels:
                raise DataError("no example has a label", self.path)
            return replace(data, targets=None)
        if starts_at_top and data.schema.input != "indices" and not self._sets:
            self._suspect_header(data)
        data = data.without_unused_labels()
        if (data := self._with_gaps(data)).unknown is not None:
            gap, n_gaps = str(self.parser.gap), data.n_tokens - data.is_known.sum()
            cause = f"{gap} is no label, so tokens with it are left out ({n_gaps:,} in all)"
            warn(cause, self.path, self._label_lines.get(gap))
        checks.check_labels(data.known(), self._label_lines, bool(self._reading.model_labels))
        return data

    def _with_gaps(self, data: Dataset) -> Dataset:
        if self.parser.gap not in data.labels or data.targets is None:
            return data
        return replace(data, unknown=data.targets == data.labels.index(self.parser.gap))

    def _suspect_header(self, data: Dataset) -> None:
        line = self._reading.first_line
        if np.count_nonzero(data.gold == 0) == 1 and data.n_tokens > 10 * len(data.labels):
            warn(
                f"the label {data.labels[0]!r} occurs only here; if this line is a title or "
                f"header, use --skip-lines {line}",
                self.path,
                line,
            )

    def _check_features(self, data: Dataset) -> None:
        """A reader that makes features may judge them."""

    def _featurise(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words | None]:
        return Sparse(np.zeros(bounds[-1] + 1, np.int64), np.zeros(0, np.int32)), None

    def _dataset(self, rows: Examples) -> Dataset:
        bounds = rows.bounds
        targets = self._targets(rows)
        self._check_lengths(np.diff(bounds), rows.token_lines[bounds[:-1]])
        content, features = rows.content, self._reading.features
        sparse, words = (
            self._featurise(content, bounds) if isinstance(content, Tokens) else (content, None)
        )
        if not self._reading.grow:
            sparse.ids[sparse.ids < 0] = len(features)
        return Dataset(
            self.schema,
            features,
            *sparse,
            bounds,
            labels=tuple(self._sets.labels if self._sets else self._labels),
            targets=targets,
            costs=self._costs(rows),
            path=self.path,
            words=words,
        )

    def _check_lengths(self, lengths: np.ndarray, lines: np.ndarray) -> None:
        longest = int(lengths.max(initial=0))
        n_labels = max(len(self._labels), len(self._reading.model_labels))
        if longest > limits.SEQUENCE_TOKENS:
            raise sequence_too_long(self.path, int(lines[lengths.argmax()]))
        self.parser.refuse_first(
            lengths * n_labels > limits.LATTICE_CELLS,
            lines,
            f"{longest:,} tokens in one sequence, times {n_labels} labels, are over the limit of "
            f"{limits.LATTICE_CELLS:,}; split the sequence",
        )

    def _flags(self, rows: Examples, given: Labels) -> Flags:
        assert self._sets
        places = given.ids
        sets, separator = [], label_sets.separator_of(self.schema, self._reading.model_labels)
        for i, cell in enumerate(given.names):
            try:
                parts = label_sets.split_labels(cell, separator)
                label_sets.refuse_flags(parts)
                sets.append([self.parser.canonical_label(part.strip()) for part in parts])
            except ValueError as error:
                line = int(rows.token_lines[np.argmax(places == i)])
                raise DataError(str(error), self.path, line) from None
        return self._sets.flags(sets, places, int(rows.token_lines[-1]))

    def _refuse_lists(self, rows: Examples, given: Labels) -> None:
        is_several = np.array([*map(label_sets.is_several, given.names), False])[given.ids]
        remedy = "for multi-label data, use --structure multilabel"
        if self._reading.model_schema:
            remedy = "multi-label data needs a model, or a prior, that was trained on such data"
        cause = "expected one class, not several"
        self.parser.refuse_first(is_several, rows.token_lines, cause, remedy)

    def _targets(self, rows: Examples) -> Ids | Flags | None:
        given = rows.tags or rows.classes
        if given is None or not rows.n_tokens or self._reading.options.label_column == "none":
            return None
        labels, parser = given.ids, self.parser
        if self._sets:
            return self._flags(rows, given)
        if self.schema.input == "documents":
            self._refuse_lists(rows, given)
        places = np.full(len(given.names) + 1, -1, np.int32)
        limit = self.schema.structure.most_labels
        for i in range(len(given.names)):
            try:
                label = given.names[i]
                if label != self._reading.unknown_label:
                    label = parser.canonical_label(label)
                if label:
                    places[i] = self._labels.setdefault(label, len(self._labels))
            except ValueError as error:
                line = int(rows.token_lines[np.argmax(labels == i)])
                raise DataError(str(error), self.path, line) from None
            if len(self._labels) > limit:
                line = int(rows.token_lines[np.argmax(labels == i)])
                parser.check_labels(len(given.names), line)
                cause = f"over the limit of {limit:,} labels"
                raise DataError(cause, self.path, line, remedy="check --label-column and --format")
        parser.check_labels(len(self._labels), int(rows.token_lines[0]))
        targets = places[labels]
        if self._labelled is None:
            self._labelled = bool(targets[0] >= 0)
        if len(self._label_lines) < len(self._labels):
            firsts = np.zeros(len(self._labels) + 1, np.int64)
            firsts[targets[::-1]] = rows.token_lines[::-1]
            self._label_lines = (
                dict(zip(self._labels, firsts.tolist(), strict=False)) | self._label_lines
            )
        cause = (
            "this line has no label" if self._labelled else "a label in a file that began without"
        )
        remedy = "--label-column none tags the file without scoring it"
        remedy *= not self._reading.needs_labels
        parser.refuse_first((targets >= 0) != self._labelled, rows.token_lines, cause, remedy)
        return targets if self._labelled else None

    def _costs(self, rows: Examples) -> np.ndarray | None:
        if rows.costs is None or (rows.costs == 1).all():
            return None
        self.parser.refuse_first(
            (rows.costs[1:] != rows.costs[:-1]) & ~rows.opens[1:],
            rows.token_lines[1:],
            "the cost differs within a sequence; give every line of it the same cost",
        )
        if self.format == "svmlight" and self._reading.needs_labels and not self._told_of_costs:
            self._told_of_costs = True
            line = int(rows.token_lines[np.argmax(rows.costs != 1)])
            warn("cost: weights its example; SVM-hmm and SVM-multiclass ignore it", self.path, line)
        return rows.costs[rows.opens]
