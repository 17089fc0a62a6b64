"""Applies a model to a file of any length, a chunk at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._native.names import Names
from ..data.dataset import Ids, Offsets, Reals
from ..data.label_sets import joined_sets
from ..data.options import ReadOptions
from ..data.reader import Chunk
from ..data.structures import MULTILABEL
from ..data.tags.matching import TagMatcher
from ..data.tokens import Tokens
from ..evaluation.coverage import Coverage
from ..evaluation.metrics import ABSENT, Tags, Tally
from ..evaluation.mismatch import check_overlap, check_skill
from ..features.reader import FeatureReader
from ..models.base import BaseModel
from ..system.errors import OptionError, warn
from ..system.resources import ordered_map
from . import coprocess
from .deciding import Columns, Decider
from .familiarity import check_words_are_familiar
from .options import TOOL_FORMATS, TaggingOptions, no_calibration
from .own_layout import OwnLayout, Predictions, writes_class_scores
from .parts import has_encoder, schema_to_read, without_encoder
from .selection import LeastSure

if TYPE_CHECKING:
    from ..data.tokeniser import Passages
    from ..system.cluster import Cluster
    from .annotation import Annotation
    from .conllu_output import ConlluWriter
    from .csv_output import CsvWriter
    from .suggestions import Suggester

_CELLS = 2_000_000  # a chunk's bytes × the labels and scores that each token gets
_TEXT_BYTES = 1 << 17  # running text has several times the tokens of as many bytes of columns


class _Tagged(NamedTuple):
    chunk: Chunk
    labels: np.ndarray  # to be scored
    text: bytes = b""
    choices: tuple[list[bytes], Reals, Offsets] | None = None  # for LeastSure.add
    annotation: "Annotation | None" = None


class FileTagger:
    def __init__(
        self,
        model: BaseModel,
        path: str,
        reading: ReadOptions,
        options: TaggingOptions,
        cluster: "Cluster | None" = None,
    ) -> None:
        options.check(model)
        self._model, self._options, self._threads = model, options, reading.threads
        self._names, self._cluster = Names(model.labels), cluster
        self._reader = FeatureReader(
            path,
            reading,
            without_encoder(model.schema)
            if cluster
            else schema_to_read(model.schema, options.explain),
            model.labels,
            model.features,
            options.pin,
            options.unknown_label if options.pin else None,
        )
        scheme = model.scheme or (reading.scheme if model.schema.structure.is_sequence else None)
        self._matched = TagMatcher(model.labels, scheme)
        self.tally = Tally(by_entities=scheme is not None)
        self.coverage = Coverage() if options.declines else None
        self.n_tokens, self._of_sets = 0, model.schema.structure is MULTILABEL
        self.reads_text = self._reader.format == "text"
        self._as_json = self._writes_json()
        self._at_once = 1
        shows_gold = reading.label_column != "none"
        self._layout = OwnLayout(self._reader.format, self._reader.schema, shows_gold)
        self._csv: CsvWriter | None = None
        if options.output_format == "csv":
            from . import csv_output

            self._csv = csv_output.CsvWriter(model, self._reader.path)
        self._conllu: ConlluWriter | None = None
        if options.output_format == "conllu" and self._reader.format != "conllu":
            from . import conllu_output

            self._conllu = conllu_output.ConlluWriter(model)
        self._suggester: Suggester | None = None
        if options.output_format in TOOL_FORMATS:
            from . import suggestions

            self._suggester = suggestions.Suggester(options.output_format, model)
        is_pipe = path == "-" or not os.path.isfile(path)
        self._is_coprocess = self._reader.answer_every_line(self._as_json, is_pipe)
        annotates = bool(self._as_json or self._csv or options.least_sure or options.declines)
        # Reading ahead would keep a pipe's writer waiting for its answer.
        in_turn = is_pipe or options.explain or self._csv or self._conllu
        if annotates and not (in_turn or has_encoder(model.schema)):  # which has threads of its own
            self._at_once = self._threads
        threads, has_scores = (
            self._threads // self._at_once,
            writes_class_scores(self._reader.format),
        )
        self._decider = Decider(model, options, threads, annotates, has_scores)
        self._annotator = self._decider.annotator if annotates else None

    def _writes_json(self) -> bool:
        options, kind = self._options, self._model.schema.input
        if options.output_format == "columns" and options.least_sure and kind != "columns":
            raise OptionError("--least-sure writes these examples as JSON lines, not columns")
        if options.output_format or options.n_best or options.decision_values:
            return options.output_format in ("jsonl", *TOOL_FORMATS)
        if options.least_sure and (kind != "columns" or self._reader.format == "jsonl"):
            return True
        return options.explain or self.reads_text or (self._of_sets and options.margins)

    def _chunk_bytes(self) -> int | None:
        model, options = self._model, self._options
        width = options.n_best or (
            1 if model.schema.structure.is_sequence else len(model.labels) // 50
        )
        if has_encoder(model.schema):
            return min(_CELLS // max(1, width), 1 << 16)  # seconds of work, and 6 KB a token
        if width > 4:
            return _CELLS // width
        return _TEXT_BYTES if self.reads_text else None

    def run(self, write: Callable[[bytes], object] | None, report: Callable[[int], None]) -> None:
        """write gets each chunk's output as soon as it is ready."""
        model, options = self._model, self._options
        has_confidences = write and (self._as_json or self._csv) and not options.least_sure
        if has_confidences and model.calibration is None and not self._suggester:
            warn(no_calibration(model), model.path)
        with (
            self._suggester.framing(write)
            if self._suggester and write
            else nullcontext(write) as write
        ):
            self._run(write, report)

    def _run(self, write: Callable[[bytes], object] | None, report: Callable[[int], None]) -> None:
        model, options, n_known, n_features = self._model, self._options, 0, 0
        selection = LeastSure(options.least_sure or 0)
        for chunk, labels, text, choices, annotation in self._tagged(write is not None):
            data, tags = chunk.data, None
            if not self.n_tokens and data.n_tokens:
                check_words_are_familiar(model, data)
                if write and self._csv:
                    write(self._csv.header(text or b"".join(choices[0] if choices else ())))
            if choices:
                selection.add(*choices)
            elif write:
                write(text)
            if data.targets is not None and not options.pin:
                gold = self._matched(data.known(cut=False))
                tags = Tags.of(
                    gold.labels, gold.gold, model.labels, labels[data.is_known], gold.bounds
                )
                self.tally.add(tags.with_nested(chunk.examples.nested))
            if self.coverage and annotation:
                self._cover(self.coverage, annotation, tags if data.unknown is None else None)
            n_known += int(np.count_nonzero(data.ids < len(model.features)))
            n_features += len(data.ids)
            self.n_tokens += data.n_tokens
            report(self.n_tokens)
        if write and selection.items:
            write(b"\n".join([*selection.items, b""]))
        self._check_fit(n_known, n_features)

    def _cover(self, coverage: Coverage, annotation: "Annotation", tags: Tags | None) -> None:
        """The usual scores count only the entities, or a set's labels, that were kept."""
        if self._of_sets and self._options.reject:
            coverage.add(~annotation.rejected, tags)
        else:
            coverage.add(annotation.kept, None if self._of_sets or self._model.scheme else tags)

    def _check_fit(self, n_known: int, n_features: int) -> None:
        model, path = self._model, self._reader.path
        numbered = model.schema.input == "indices"
        if not self.reads_text or self.n_tokens >= 100:
            check_overlap(n_known, n_features, path, "model", numbered)
        given = {gold for gold, _ in self.tally.confusions} - {ABSENT}
        # SVM-light writes 0 for no label, and a FASTA header may be only a name.
        placeholders = (numbered and given == {"0"}) or self._reader.format == "fasta"
        if (placeholders or not given) and given.isdisjoint(model.labels):
            self.tally = Tally(self.tally.by_entities)
            if self.coverage:
                self.coverage.tally = self.tally
        elif unseen := sorted(given - set(model.labels)):
            listed = ", ".join(unseen[:8]) + ", ..." * (len(unseen) > 8)
            warn(f"labels that the model lacks count as errors: {listed}", path)
        if self.tally.tokens:
            check_skill(self.tally, path, "model", numbered)

    def _tagged(self, for_output: bool) -> Iterator[_Tagged]:
        decider = self._decider
        if not (for_output or self._annotator):
            decider = replace(decider, writes_class_scores=False)

        def written(chunk: Chunk, found: "Annotation | Columns") -> _Tagged:
            if not isinstance(found, Columns):
                return self._annotated(chunk, found)
            labels, scores = found
            text = self._text(chunk, labels, scores) if for_output else b""
            return _Tagged(chunk, labels if self._of_sets else labels[:, 0], text)

        def tag(chunk: Chunk) -> _Tagged:
            return written(chunk, decider.decide(chunk.data, chunk.examples.token_lines))

        if self._is_coprocess and not self._cluster:
            return coprocess.answers(self._reader, tag, self._chunk_bytes())
        chunks = self._reader.chunks(self._chunk_bytes())
        if self._cluster:
            return starmap(written, decider.on_cluster(self._cluster, chunks))
        return ordered_map(tag, chunks, self._at_once)

    def _text(self, chunk: Chunk, labels: np.ndarray, scores: Reals) -> bytes:
        if self._options.decision_values:
            rows = ("\t".join(f"{value:.8g}" for value in row) for row in scores.tolist())
            return "".join(f"{row}\n" for row in rows).encode()
        if self._of_sets:
            sets = joined_sets(labels, self._model.schema, self._model.labels)
            return "".join(f"{each}\n" for each in sets).encode()
        if self._conllu and (passages := _passages(chunk)):
            return self._conllu.text(passages, chunk.data.bounds, labels[:, 0])
        return self._layout.write(chunk.examples, Predictions(self._names, labels, scores))

    def _annotated(self, chunk: Chunk, annotation: "Annotation") -> _Tagged:
        """Runs beside the reader, whose vocabulary of words it must therefore leave alone."""
        annotator, options, data = self._annotator, self._options, chunk.data
        assert annotator
        labels, margins = annotator.sure_labels(annotation), annotation.margins
        scored = np.where(labels < 0, annotation.labels, labels)
        tagged = _Tagged(chunk, scored, annotation=annotation)
        if self._as_json:
            passages = _passages(chunk)
            numbers = None if passages else chunk.examples.token_lines[data.bounds[:-1]]
            items = annotator.json_lines(annotation, passages, numbers, chunk.examples.records)
            firsts = passages.firsts if passages else data.bounds
            if self._suggester and passages:
                items = self._suggester.lines(items, passages)
        elif self._csv:
            items, firsts = self._csv.examples(chunk.examples, annotation, labels), data.bounds
        elif options.least_sure:
            items, firsts = self._sentences(chunk, tagged.labels), data.bounds
        else:
            wanted = margins is not None and options.margins
            scores = np.c_[margins] if wanted else np.zeros((data.n_tokens, 0))
            return tagged._replace(text=self._text(chunk, np.c_[labels], scores))
        if options.least_sure and margins is not None:
            return tagged._replace(choices=(items, margins, firsts))
        return tagged._replace(text=b"\n".join([*items, b""]))

    def _sentences(self, chunk: Chunk, labels: Ids) -> list[bytes]:
        """As training data: the columns that the model reads, then its label."""
        tokens = chunk.examples.content
        assert isinstance(tokens, Tokens)
        columns = [tokens.cells(column) for column in range(len(tokens.columns))]
        columns.append([self._model.labels[label] for label in labels.tolist()])
        rows = ["\t".join(row) + "\n" for row in zip(*columns, strict=True)]
        return [
            "".join(rows[first:end]).encode() for first, end in pairwise(chunk.data.bounds.tolist())
        ]


def _passages(chunk: Chunk) -> "Passages | None":
    """Tokens that came without their text get one, with a space between them."""
    from ..data.tokeniser import Passages

    rows = chunk.examples
    if rows.passages is None and isinstance(rows.content, Tokens):
        return Passages.of_words(rows.content.cells(), chunk.data.bounds)
    return rows.passages
