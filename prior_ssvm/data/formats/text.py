"""Running text to be labelled: a sentence, a paragraph or a document on each line."""

from collections.abc import Iterator, Sequence

from ...system.errors import DataError, OptionError
from .. import limits
from ..blocks import Block
from ..checks import check_wrapping
from ..examples import Examples
from ..reading import Reading
from ..schema import Schema
from ..sources import Lines
from ..sources.records import Fields
from ..structures import CHAIN
from ..tokeniser import Passages, Tokeniser
from .parser import Parser


def check_reads_text(model: Schema, path: str | None) -> None:
    if model.input == "columns" and model.n_columns > 1:
        raise DataError(
            f"the model reads {model.n_columns} columns for each token, and raw text gives only "
            "the word; train one on the word column alone, with --ignore-columns",
            path,
        )


def check_lengths(texts: Sequence[str], path: str | None, lines: Sequence[int]) -> None:
    most = limits.TEXT_CHARACTERS
    if max(map(len, texts), default=0) > most:
        line = next(line for line, text in zip(lines, texts, strict=True) if len(text) > most)
        cause = f"the text is longer than the limit of {most:,} characters; split it"
        raise DataError(cause, path, line)


def whole_texts(
    texts: Sequence[str], lines: Sequence[int], records: Sequence[Fields], path: str
) -> Examples:
    """Make unlabelled examples of documents, each of which is a single token."""
    check_lengths(texts, path, lines)
    return Examples.of_texts(Passages.whole(texts), lines, records)


class TextCutter:
    """Makes passages of texts as a model needs them: in tokens, or whole."""

    def __init__(self, model: Schema) -> None:
        self._tokeniser = None
        if model.input != "documents":
            self._tokeniser = Tokeniser(model.conventions, model.folds)

    def cut_lines(self, block: Block, path: str | None) -> Passages:
        """Make a passage of each line."""
        if self._tokeniser and len(block.text) <= limits.TEXT_CHARACTERS:
            return self._tokeniser.split_lines(block.text)
        texts = block.lines()
        lines = range(block.first_line, block.first_line + len(texts))
        return self.check_and_cut(texts, path, lines)

    def check_and_cut(
        self, texts: Sequence[str], path: str | None, lines: Sequence[int]
    ) -> Passages:
        check_lengths(texts, path, lines)
        return self.cut(texts)

    def cut(self, texts: Sequence[str]) -> Passages:
        if self._tokeniser:
            return self._tokeniser.split(texts)
        return Passages.of(texts, [[(0, len(text))] if text.strip() else [] for text in texts])


class TextParser(Parser):
    """Any file is text, so this format has to be asked for."""

    INPUT = "columns"

    @classmethod
    def input_for(cls, model: Schema | None) -> str:
        return "documents" if model and model.input == "documents" else "columns"

    def __init__(self, reading: Reading, source: Lines) -> None:
        super().__init__(reading, source)
        if reading.needs_labels:
            raise OptionError(
                "--format text has no labels; for texts with a class each, use --format documents"
            )
        check_wrapping(source.head, source.path, source.first_line)

        self.schema = reading.model_schema or Schema("columns", CHAIN, 1)
        check_reads_text(self.schema, reading.path)
        self._cutter = TextCutter(self.schema)

    def examples_in(self, batch: Block) -> Iterator[Examples]:
        lines = range(batch.first_line, batch.first_line + batch.n_lines)
        examples = Examples.of_texts(self._cutter.cut_lines(batch, self.reading.path), lines)
        matcher = self.reading.options.matcher
        yield matcher.matched(examples, self.reading.path, True) if matcher else examples
