"""Running text to be labelled: a sentence, a paragraph or a document on each line."""

from collections.abc import Iterator, Sequence

from ...system.errors import DataError, OptionError
from ..blocks import Block
from ..examples import Examples
from ..reading import Reading
from ..schema import Schema
from ..structures import CHAIN
from ..tokeniser import MOST_CHARACTERS, Passages, Tokeniser
from .parser import Parser


def check_reads_text(model: Schema, path: str | None) -> None:
    if model.input == "columns" and model.n_columns > 1:
        raise DataError(
            f"the model reads {model.n_columns} columns for each token, and raw text gives only "
            "the word; train one on the word column alone, with --ignore-columns",
            path,
        )


def check_lengths(texts: Sequence[str], path: str | None, lines: Sequence[int]) -> None:
    if max(map(len, texts), default=0) > MOST_CHARACTERS:
        line = next(n for n, text in zip(lines, texts, strict=True) if len(text) > MOST_CHARACTERS)
        cause = f"the text is longer than the limit of {MOST_CHARACTERS:,} characters; split it"
        raise DataError(cause, path, line)


class TextCutter:
    """Makes passages of texts as a model needs them: in tokens, or whole."""

    def __init__(self, model: Schema) -> None:
        self._tokeniser = None if model.input == "documents" else Tokeniser(model.conventions)

    def cut(self, texts: Sequence[str]) -> Passages:
        if self._tokeniser:
            return self._tokeniser.split(texts)
        return Passages.of(texts, [[(0, len(text))] if text.strip() else [] for text in texts])


class TextParser(Parser):
    INPUT = "columns"

    @classmethod
    def input_for(cls, model: Schema | None) -> str:
        return "documents" if model and model.input == "documents" else "columns"

    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        """Any file is text, so this format has to be asked for."""
        return False

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if reading.needs_labels:
            raise OptionError(
                "--format text has no labels; for texts with a class each, use --format documents"
            )
        self.schema = reading.model_schema or Schema("columns", CHAIN, 1)
        check_reads_text(self.schema, reading.path)
        self._cutter = TextCutter(self.schema)

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        for block in blocks:
            texts, first = block.lines(), block.first_line
            lines = range(first, first + len(texts))
            check_lengths(texts, self.reading.path, lines)
            yield Examples.of_texts(self._cutter.cut(texts), lines)
