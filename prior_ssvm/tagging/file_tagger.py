"""Applies a model to a file of any length, a chunk at a time.

A chunk's journey is to be cut, answered and spelt out, and each thread takes a chunk of its own.
Only writing and scoring happen in the file's order.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.blocks import Block
from ..data.dataset import Dataset, Ids
from ..data.examples import Examples
from ..data.options import ReadOptions
from ..data.reader import Chunk, Reader
from ..evaluation.mismatch import check_overlap
from ..features.runtime import current_runtime, encoding
from ..inference.options import TaggingOptions
from ..inference.parts import has_encoder
from ..inference.paths import FREE
from ..inference.predictions import Predictions, Wanted
from ..inference.predictor import Predictor, matcher_for
from ..models.base import BaseModel
from ..models.findings import NO_FINDINGS
from ..output.registry import writer_for
from ..output.writer import Job
from ..system.errors import DataError, give_warnings
from ..system.resources import ordered_map
from .familiarity import check_words_are_familiar, count_known_features
from .scoring import Scorer
from .selection import LeastSure
from .staleness import check_is_fresh

if TYPE_CHECKING:
    from ..system.cluster import Cluster

_CELLS = 2_000_000  # a chunk's bytes × the labels and scores that each token gets
_TEXT_BYTES = 1 << 17  # running text has several times the tokens of as many bytes of columns
_ENCODED_BYTES = 1 << 16  # seconds of an encoder's work, and 6 KB a token
_LEAST_RAW_TOKENS = 100  # to judge raw text by the share of its features that are known
_SAMPLED_TOKENS = 1000  # for that share, where tagging lists no features


class _Question(NamedTuple):
    examples: Examples
    gold: Dataset | None = None  # the labels to score by
    pins: Ids | None = None


class _Tagged(NamedTuple):
    question: _Question
    predictions: Predictions
    text: bytes | None = None  # if it has been spelt out already


class FileTagger:
    """`send` gets the output as it becomes ready, and `to_stream` says that it is passed on at
    once. Without `send`, the file is only scored.
    """

    def __init__(
        self,
        model: BaseModel,
        path: str,
        reading: ReadOptions,
        options: TaggingOptions,
        send: Callable[[bytes], object] | None = None,
        to_stream: bool = False,
    ) -> None:
        options.check(model)
        self._model = model
        self._options = options
        self._threads = reading.threads
        self._writes = send is not None

        unknown = options.unknown_label if options.pin else None
        # The model may know a feature only by its digest, so an explanation needs the file's name.
        self._reads_names = options.explain and model.schema.input == "attributes"
        features = None if self._reads_names else model.features
        reader = Reader(
            path,
            replace(reading, matcher=matcher_for(model, options)),
            model.schema,
            model.labels,
            features,
            options.pin,
            unknown,
            not options.pin,
        )
        self._reader = reader
        self.reads_text = reader.format == "text"

        from_pipe = path == "-" or not os.path.isfile(path)
        may_be_awaited = from_pipe and to_stream and not options.least_sure
        shows_gold = reading.label_column != "none"
        job = Job(model, options, reader.path, reader.format, shows_gold, may_be_awaited)
        self._writer = writer_for(job, send or len)
        answers_all = self._writes and self._writer.answers_every_record
        self._is_coprocess = reader.answer_every_line(answers_all) and may_be_awaited

        wanted = self._writer.wanted if self._writes else Wanted(decisions=False)
        self._predictor = Predictor(model, options, wanted._replace(findings=True), reader.path)
        self._selection = LeastSure[bytes](options.least_sure) if options.least_sure else None

        self.scorer = Scorer(model, reading.scheme, options.declines)
        self.findings = NO_FINDINGS
        self.n_tokens = 0
        self._n_features = 0
        self._n_known_features = 0
        self._first_fault: DataError | None = None
        self._n_faults = 0

    def run(
        self, report: Callable[[int], object] | None = None, cluster: "Cluster | None" = None
    ) -> None:
        """Tag the whole file. `report` gets the number of tokens that are done."""
        give_warnings()
        for tagged in self._all_tagged(cluster):
            if isinstance(tagged, DataError):
                self._answer_fault(tagged)
                continue
            self._count(tagged)
            if self._writes:
                self._write(tagged)
            if report:
                report(self.n_tokens)

        if self._selection:
            self._writer.write(b"".join(self._selection.items))
        self._writer.finish()
        self._raise_faults()

        path = self._reader.path
        if not self.reads_text or self.n_tokens >= _LEAST_RAW_TOKENS:
            numbered = self._model.schema.input == "indices"
            check_overlap(self._n_known_features, self._n_features, path, "model", numbered)
        check_is_fresh(self._model, self.findings, path)
        self.scorer.finish(path, self._reader.format)

    def _all_tagged(self, cluster: "Cluster | None") -> Iterator[_Tagged | DataError]:
        size = self._chunk_bytes()
        if cluster:
            return self._on_cluster(cluster, self._reader.chunks(size))
        if self._is_coprocess:
            return self._as_they_arrive(self._reader.chunks_and_faults(size))
        if self.reads_text:  # It needs no parser, so even its cutting is left to the threads.
            return self._on_threads(self._reader.blocks(size))
        return self._on_threads(self._reader.chunks(size))

    def _chunk_bytes(self) -> int | None:
        """Return the size of a chunk, or None for the reader's own."""
        model = self._model
        if self._options.n_best:
            width = self._options.n_best
        elif model.schema.structure.is_sequence:
            width = 1
        else:
            width = max(1, len(model.labels) // 50)

        if has_encoder(model.schema):
            return min(_CELLS // width, _ENCODED_BYTES)
        if width > 4:
            return _CELLS // width
        return _TEXT_BYTES if self.reads_text else None

    def _on_threads(self, chunks: Iterator[Chunk] | Iterator[Block]) -> Iterator[_Tagged]:
        """Give each thread a chunk. Threads that are left over share in the decoding."""
        # An encoder has its own threads, and the reader's names grow as it reads.
        most = 1 if has_encoder(self._model.schema) or self._reads_names else self._threads
        first = list(islice(chunks, most))
        at_once = max(1, len(first))
        tag = partial(self._tag, threads=self._threads // at_once)
        return ordered_map(tag, chain(first, chunks), at_once)

    def _as_they_arrive(self, chunks: Iterable[Chunk | DataError]) -> Iterator[_Tagged | DataError]:
        """Read nothing ahead, which would keep the other program waiting for its answer."""
        for chunk in chunks:
            if isinstance(chunk, DataError):
                yield chunk
            else:
                yield self._tag(chunk, self._threads)

    def _on_cluster(self, cluster: "Cluster", chunks: Iterable[Chunk]) -> Iterator[_Tagged]:
        """Send only the tokens. An encoder's features never leave the workers."""
        waiting: deque[_Question] = deque()

        def sent(chunk: Chunk) -> _Question:
            question = self._question(chunk)
            waiting.append(question)
            own = question.examples
            bare = Examples(own.content, own.opens, own.token_lines, names=own.names)
            if self._predictor.reads_texts:
                bare = replace(
                    bare, passages=own.passages, text_lines=own.text_lines, matches=own.matches
                )
            return _Question(bare, pins=question.pins)

        shared = (self._predictor, current_runtime().device)
        for predictions in cluster.map(_predict_remotely, shared, map(sent, chunks)):
            yield _Tagged(waiting.popleft(), predictions)

    def _tag(self, chunk: Chunk | Block, threads: int) -> _Tagged:
        question = self._question(chunk)
        predictions = self._predictor.predict(question.examples, question.pins, threads)
        if not self._writes or self._selection or self._writer.keeps_count:
            return _Tagged(question, predictions)
        return _Tagged(question, predictions, self._writer.text(question.examples, predictions))

    def _question(self, chunk: Chunk | Block) -> _Question:
        if isinstance(chunk, Block):
            return _Question(self._predictor.cut_lines(chunk))
        examples = chunk.examples
        if self._reads_names:
            examples = examples.with_own_names(chunk.data.features)
        if self._options.pin:
            return _Question(examples, pins=self._pins(chunk))
        return _Question(examples, chunk.data)

    def _pins(self, chunk: Chunk) -> Ids | None:
        data = chunk.data
        if not data.n_tokens:
            return None
        pins = data.labelled_by([self._options.unknown_label, *self._model.labels]).gold + FREE
        if (pins < FREE).any():
            token = int(np.argmax(pins < FREE))
            cause = f"cannot pin {data.labels[data.gold[token]]!r}: the model has no such label"
            raise DataError(cause, data.path, int(chunk.examples.token_lines[token]))
        return pins

    def _count(self, tagged: _Tagged) -> None:
        examples = tagged.question.examples
        predictions = tagged.predictions
        if examples.n_tokens and not self.n_tokens:
            check_words_are_familiar(self._model, examples, self._reader.path)

        if self._model.scores_by_word and self.n_tokens < _SAMPLED_TOKENS:
            n_known, n_features = count_known_features(self._model, examples, _SAMPLED_TOKENS)
            self._n_known_features += n_known
            self._n_features += n_features

        self.scorer.add(tagged.question.gold, examples, predictions)
        if predictions.findings:
            self.findings = self.findings.plus(predictions.findings)
        self.n_tokens += examples.n_tokens
        self._n_features += predictions.n_features
        self._n_known_features += predictions.n_known_features

    def _write(self, tagged: _Tagged) -> None:
        writer = self._writer
        examples = tagged.question.examples
        predictions = tagged.predictions
        if self._selection:
            assert predictions.margins is not None
            answers = writer.answers(examples, predictions)
            offsets = writer.answer_offsets(examples)
            self._selection.add(answers, answers, predictions.margins, offsets)
        elif tagged.text is None:
            writer.write(writer.text(examples, predictions))
        else:
            writer.write(tagged.text)

    def _answer_fault(self, error: DataError) -> None:
        self._writer.write(self._writer.fault(error))
        self._n_faults += 1
        if self._first_fault is None:
            self._first_fault = error

    def _raise_faults(self) -> None:
        first = self._first_fault
        if first is None:
            return
        if self._n_faults == 1:
            raise first
        cause = f"{first.cause} (the first of {self._n_faults:,} bad lines)"
        raise DataError(cause, first.path, first.line)


def _predict_remotely(shared: tuple[Predictor, str | None], question: _Question) -> Predictions:
    predictor, device = shared
    with encoding(device, 1):
        return predictor.predict(question.examples, question.pins)
