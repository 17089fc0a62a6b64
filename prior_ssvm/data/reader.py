"""Reads a source of any format: as Examples, as a stream of Datasets, or as one Dataset.

    source ─▶ parser ─▶ Examples ─▶ targets and features ─▶ Dataset

Tokens of text get no features here; features/reader.py adds those.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np

from .._native.names import Names
from ..system.errors import DataError, OptionError, warn
from . import checks, limits
from .blocks import Block
from .dataset import Dataset, Offsets, Reals
from .examples import Examples, Sparse
from .formats.registry import FORMATS, open_parser
from .joining import DatasetBuilder
from .options import ReadOptions
from .reading import Reading
from .schema import Schema
from .sequences import sequence_too_long
from .sources import Lines, Records, Source
from .sources.files import open_source
from .sources.records import LineRecords
from .structures import CHAIN, JOINT, NESTED, STRUCTURES, Structure
from .tags.spelling import marks_entities
from .tags.twins import tell_of_twins, without_twins
from .targets import targets_for
from .token_spans import TokenSpans
from .tokens import Tokens, Words

if TYPE_CHECKING:
    from .span_answers import SpanAnswers
    from .span_tags import SpanTagger


class Chunk(NamedTuple):
    data: Dataset  # its labels are those of the file so far, in order of arrival
    examples: Examples


def _span_structure(options: ReadOptions, model: Schema | None) -> Structure | None:
    """Return the structure that the options or the model ask for, if it has a search of its own."""
    wanted = STRUCTURES.get(options.structure or "", model.structure if model else CHAIN)
    return wanted if wanted.has_own_search else None


def _is_by_file(source: Source) -> TypeGuard[Records]:
    return isinstance(source, Records) and bool(source.files)


class Reader:
    """Reads a path, or a source that is open already.

    schema and model_labels are those of a model that the file must suit. Given a model's features,
    the reader numbers by them and adds none. for_tagging cuts texts without sight of their labels,
    as is done anyway when a model's features are given and labels are not needed. Unless
    keeps_labels is set, labels are found only so as not to be taken for anything else.
    """

    def __init__(
        self,
        source: str | Source,
        options: ReadOptions,
        schema: Schema | None = None,
        model_labels: tuple[str, ...] = (),
        features: Names | None = None,
        needs_labels: bool = True,
        unknown_label: str | None = None,
        for_tagging: bool = False,
        keeps_labels: bool = True,
    ) -> None:
        if needs_labels and options.label_column == "none":
            raise OptionError("--label-column none: this command needs labels")
        if options.format not in (None, *FORMATS):
            raise OptionError(f"the format must be one of {', '.join(FORMATS)}")

        # A filter answers whatever lines it is given, even none.
        self._is_filter = options.format in ("text", "jsonl") and not needs_labels
        if isinstance(source, str):
            source = open_source(source, options, as_typed=self._is_filter)
        self.path = source.path
        self._source = source
        self._own_model_labels = model_labels

        # Parsers read the data of a joint or nested model as a chain.
        asked = _span_structure(options, schema)
        may_choose = options.chooses_structure and options.structure is None
        if schema and schema.structure.has_own_search and schema.structure is not asked:
            cause = f"--structure {options.structure} does not go with a {schema.structure} model"
            raise OptionError(cause)
        if asked:
            options = replace(options, structure=CHAIN.name)
        if schema and schema.structure is asked:
            tags = asked.tag_names(model_labels)
            model_labels = tuple(tags) if len(tags) > 1 else ()  # O alone says nothing of spans
            schema = replace(schema, structure=CHAIN)

        self._reading = Reading(
            self.path,
            options,
            schema,
            model_labels,
            needs_labels,
            unknown_label,
            features=Names() if features is None else features,
            grow=features is None,
            place=source.place if _is_by_file(source) else None,
            are_examples=bytearray(),
            may_be_joint=asked is JOINT or (may_choose and asked is None),
            keeps_rows=not keeps_labels,
            keeps_left_out=not keeps_labels,
        )
        self.format, self.parser = open_parser(source, self._reading)
        self.schema = self._settled_schema()
        self._targets = targets_for(self._reading, self.parser, self.schema)

        self._answers = None
        if asked and self.schema.input != "columns":
            cause = f"it is read as {self.format}, and a {asked} model needs words with entities"
            raise DataError(cause, self.path)
        may_have_spans = self.format == "jsonl" or self.parser.has_more_than_tags
        if asked or (may_have_spans and self.schema.structure is CHAIN):
            from . import span_answers  # most files are spared its imports

            self._answers = span_answers.SpanAnswers(self._reading, asked, may_choose)

        is_for_model = schema is not None and features is not None and not needs_labels
        self._for_tagging = for_tagging or is_for_model
        self._keeps_labels = keeps_labels
        self._span_tagger: SpanTagger | None = None
        self.are_examples = self._reading.are_examples
        self.first: Chunk | None = None  # once the file is read
        self.spans: TokenSpans | None = None  # likewise, if its gold answers are spans

    def _settled_schema(self) -> Schema:
        reading = self._reading
        schema = replace(self.parser.schema.plain(), scheme=reading.options.scheme)

        # Any format of single examples can hold sets, in the place of its class.
        for structure in (reading.wanted_structure, schema.structure):
            if structure and structure.has_label_sets:
                if schema.input == "columns" or schema.structure.is_sequence:
                    cause = f"it is read as {self.format}, which holds no sets of labels"
                    raise DataError(cause, self.path, remedy="for texts, use --format documents")
                separator = schema.label_separator or reading.label_separator
                schema = replace(schema, structure=structure, label_separator=separator)

        model = reading.model_schema
        if model and schema.structure is not model.structure:
            cause = f"this is {schema.structure} data, but the model is a {model.structure} model"
            remedy = "--structure says how to read a file"
            raise DataError(cause, self.path, self._source.first_line, remedy=remedy)
        return replace(schema, folds=model.folds) if model else schema

    @property
    def is_recut(self) -> bool:
        """Tell whether gold spans have moved any token or sentence, as only training allows."""
        return self._span_tagger is not None and self._span_tagger.has_recut

    @property
    def suggested_structure(self) -> Structure | None:
        """Return the structure that the data would choose, once it is read, if not a flat one."""
        return self._answers.suggested if self._answers else None

    def as_nested(self, data: Dataset) -> Dataset:
        """Return the flat data that was read with the spans inside its entities too."""
        assert self._answers is not None
        return self._answers.nested(data)

    def answer_every_line(self, as_json: bool) -> bool:
        """Keep the rows that are no examples, and such records if the output is JSON.

        Return whether the file's writer may be waiting for each answer, a blank line's too.
        """
        is_by_line = self.format == "text" or isinstance(self.parser.source, LineRecords)
        is_awaited = is_by_line and isinstance(self._source, Lines) and self._source.is_awaited
        self._reading.keeps_rows = not self._reading.needs_labels
        self._reading.keeps_left_out = as_json and not self._reading.needs_labels
        self._reading.keeps_blank_lines = is_awaited
        return is_awaited

    def chunks(self, most_bytes: int | None = None) -> Iterator[Chunk]:
        """Yield a batch at a time. most_bytes asks for about that much text, if it is less."""
        n_tokens = 0
        try:
            for chunk in self._chunks_of(self.parser.parse(most_bytes)):
                n_tokens += chunk.data.n_tokens
                yield chunk
        except DataError as error:
            if _is_by_file(self._source) and error.path == self.path and error.line:
                raise DataError(error.cause, *self._source.place(error.line)) from None
            raise self._with_title_remedy(error) from None

        if not n_tokens and not self._is_filter:
            raise DataError("the file holds no examples", self.path)

    def blocks(self, most_bytes: int | None = None) -> Iterator[Block]:
        """Yield raw text as it is, for a caller who cuts it on several threads."""
        assert self.format == "text" and isinstance(self._source, Lines)
        return self._source.batches(most_bytes)

    def chunks_and_faults(self, most_bytes: int | None = None) -> Iterator[Chunk | DataError]:
        """Yield the chunks of a file whose answers are awaited, and an error for each bad line."""
        assert isinstance(self._source, Lines)
        for part in self._source.batches_and_faults(most_bytes):
            if isinstance(part, DataError):
                yield part
            else:
                yield from self._around_faults(part)

    def _around_faults(self, block: Block) -> Iterator[Chunk | DataError]:
        source = self.parser.source
        try:
            batch = source.records_in(block) if isinstance(source, LineRecords) else block
            chunks = list(self._chunks_of(self.parser.examples_in(batch)))
        except DataError as error:
            if block.n_lines == 1:
                yield error
            else:
                for line in block.in_parts(0):
                    yield from self._around_faults(line)
        else:
            yield from chunks

    def _with_title_remedy(self, error: DataError) -> DataError:
        lines = self._source
        if error.remedy or error.line != lines.first_line or not isinstance(lines, Lines):
            return error
        if not lines.head or not self.parser.may_be_title(lines.head[0]):
            return error
        remedy = f"if this line is a title, use --skip-lines {error.line}"
        return DataError(error.cause, error.path, error.line, remedy=remedy)

    def _chunks_of(self, batches: Iterable[Examples]) -> Iterator[Chunk]:
        for examples in batches:
            if examples.spans is not None:
                examples = self._with_tags(examples)
            if self._answers:
                examples = self._answers.shaped(examples)
            if not self.schema.structure.is_sequence:
                examples = examples.token_by_token()
            yield Chunk(self._with_gaps(self._dataset(examples)), examples)

    def _with_tags(self, examples: Examples) -> Examples:
        if self._span_tagger is None:
            from .span_tags import SpanTagger  # most files are spared its imports

            may_nest = self._answers is not None and self._answers.may_nest
            self._span_tagger = SpanTagger(self._reading, self._for_tagging, may_nest)
        return self._span_tagger.tagged(examples)

    def _dataset(self, examples: Examples) -> Dataset:
        bounds = examples.bounds
        targets = self._targets.of(examples) if self._keeps_labels else None
        self._check_lengths(np.diff(bounds), examples.token_lines[bounds[:-1]])

        features = self._reading.features
        if isinstance(examples.content, Tokens):
            sparse, words = self._featurise(examples.content, bounds)
        else:
            sparse, words = examples.content, None
        if not self._reading.grow:
            sparse.ids[sparse.ids < 0] = len(features)

        return Dataset(
            self.schema,
            features,
            *sparse,
            bounds,
            labels=tuple(self._targets.places),
            targets=targets,
            costs=self._costs(examples),
            path=self.path,
            words=words,
            is_export=self.parser.is_export,
        )

    def _featurise(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words | None]:
        return Sparse(np.zeros(bounds[-1] + 1, np.int64), np.zeros(0, np.int32)), None

    def _gap(self, data: Dataset) -> str | None:
        """Return the label of a token that nobody labelled. Beside O, spaCy writes - for it."""
        has_dash = "-" in data.labels and "O" in data.labels and self._reading.unknown_label != "-"
        if has_dash and self.parser.gap is None and marks_entities(data.labels):
            return "-"
        return self.parser.gap

    def _with_gaps(self, data: Dataset) -> Dataset:
        """Flag the tokens that nobody labelled, in a format that has a label for that."""
        gap = self._gap(data)
        if gap not in data.labels or data.targets is None:
            return data
        return replace(data, unknown=data.targets == data.labels.index(gap))

    def _check_lengths(self, lengths: Offsets, lines: Offsets) -> None:
        longest = int(lengths.max(initial=0))
        if longest > limits.SEQUENCE_TOKENS:
            raise sequence_too_long(self.path, int(lines[lengths.argmax()]))

        n_labels = len(self._reading.model_labels)
        if not self.schema.structure.has_label_sets:
            n_labels = max(n_labels, len(self._targets.places))
        cause = (
            f"{longest:,} tokens in one sequence, times {n_labels} labels, are over the limit of "
            f"{limits.LATTICE_CELLS:,}; split the sequence"
        )
        self.parser.refuse_first(lengths * n_labels > limits.LATTICE_CELLS, lines, cause)

    def _costs(self, examples: Examples) -> Reals | None:
        costs = examples.costs
        lines = examples.token_lines
        if costs is None or (costs == 1).all():
            return None

        cause = "the cost differs within a sequence; give every line of it the same cost"
        self.parser.refuse_first((costs[1:] != costs[:-1]) & ~examples.opens[1:], lines[1:], cause)
        return costs[examples.opens]

    def read(self, observe: Callable[[Chunk], object] | None = None) -> Dataset:
        """Return the whole source as one Dataset, and check it. observe is shown each chunk."""
        data = self._joined(observe)
        assert self.first is not None
        content = self.first.examples.content
        sample = content if isinstance(content, Tokens) and data.schema.input == "columns" else None

        is_split = self._reading.options.split_sentences
        checks.check_lengths(data, sample, is_split, self.parser.is_headed)
        if sample:
            checks.check_words(sample, self.path)
        self._check_features(data)
        if data.targets is not None:
            data = self._with_checked_labels(data)
        return self._restructured(data, self._answers) if self._answers else data

    def _restructured(self, data: Dataset, answers: "SpanAnswers") -> Dataset:
        data = answers.restructured(data)
        if data.schema.structure.has_own_search:
            data = self._with_one_spelling(data, self._own_model_labels)

        if self._span_tagger and data.schema.structure is not NESTED:
            self._span_tagger.warn_of_inner_spans()
        return data

    def _joined(self, observe: Callable[[Chunk], object] | None) -> Dataset:
        builder = DatasetBuilder()
        lines = []
        texts = []
        spans = []
        n_tokens = n_examples = 0
        for chunk in self.chunks():
            data, examples = chunk
            if observe:
                observe(chunk)
            if self.first is None and len(data):
                self.first = chunk

            builder.add(data)
            if self._answers:
                self._answers.add(examples)
            lines.append(examples.token_lines[data.runs[:-1]])
            if examples.passages is not None:
                texts.append(n_examples + examples.passages.owners[data.bounds[:-1]])
                n_examples += len(examples)
            if own_spans := TokenSpans.of(examples):
                spans.append((n_tokens, own_spans))
            n_tokens += data.n_tokens

        if not n_tokens:
            raise DataError("the file holds no examples", self.path)
        self.spans = TokenSpans.joined(spans)
        data = self._with_gaps(builder.build())
        data = replace(data, lines=np.concatenate(lines))
        return replace(data, texts=np.concatenate(texts)) if texts else data

    def _check_features(self, data: Dataset) -> None:
        """Let a reader that makes features judge them."""

    def _with_checked_labels(self, data: Dataset) -> Dataset:
        if not data.labels:
            if self._reading.needs_labels:
                raise DataError("no example has a label", self.path)
            return replace(data, targets=None)

        first_lines = self._targets.first_lines
        may_lack_header = isinstance(self._source, Lines) and not self.parser.is_headed
        if may_lack_header and data.schema.input != "indices":
            checks.check_first_line(data, first_lines, self._source.first_line)

        data = data.without_unused_labels()
        if data.unknown is not None:
            gap = str(self._gap(data))
            cause = f"{gap} is no label, so tokens with it are left out"
            warn(cause, self.path, first_lines.get(gap), count=int(data.unknown.sum()))

        data = self._with_one_spelling(data, self._reading.model_labels)
        has_model = bool(self._reading.model_labels)
        is_settled = has_model or self._reading.options.label_column
        if data.schema.structure.is_sequence and not is_settled:
            checks.require_recurring_labels(data)
        checks.check_labels(data.known(), first_lines, has_model)
        return data

    def _with_one_spelling(self, data: Dataset, known: tuple[str, ...]) -> Dataset:
        if self._reading.options.exact_labels:
            return data
        unknown = self._reading.unknown_label
        data, twins = without_twins(data, known if unknown is None else (*known, unknown))
        lines = [line for label, line in self._targets.first_lines.items() if label in twins]
        tell_of_twins(twins, self.path, min(lines, default=None))
        return data
