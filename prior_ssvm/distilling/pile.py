"""Reads unlabelled text into a fair sample of distinct examples, and reads labelled examples."""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._native.names import Names
from ..data import cells
from ..data.blocks import display_name
from ..data.dataset import Offsets
from ..data.formats.registry import detect_format
from ..data.formats.text import TextCutter, check_reads_text
from ..data.options import ReadOptions
from ..data.reader import Chunk, Reader
from ..data.schema import Schema
from ..data.sources import Records, Source, Table
from ..data.sources.files import open_source, with_records
from ..data.structures import CHAIN, MULTICLASS
from ..data.tokeniser import Passages
from ..data.tokens import Tokens
from ..system.errors import DataError
from .examples import END, Labelled, n_words, packed

_ALL_KEYS = 1 << 64


def read_labelled(
    source: str | Source, options: ReadOptions, schema: Schema, labels: tuple[str, ...]
) -> Labelled:
    options = replace(options, structure=schema.structure.name, exact_labels=True)
    reader = Reader(source, options, schema, labels)
    examples: list[bytes] = []

    def collect(chunk: Chunk) -> None:
        assert isinstance(chunk.examples.content, Tokens)
        examples.extend(packed(chunk.examples.content, chunk.data.bounds))

    whole = Labelled(examples, reader.read(collect))
    is_known = np.minimum.reduceat(whole.gold.is_known, whole.gold.bounds[:-1])
    if not is_known.any():
        raise DataError("every example has a token with no label", reader.path)
    some = whole.take(np.flatnonzero(is_known).tolist())
    return replace(some, gold=replace(some.gold, unknown=None).without_unused_labels())


def _is_columns(head: list[str]) -> bool:
    """Look for lines of one width in runs between blank lines, or rows of single words."""
    lines = [line for line in head if line.strip() and not line.startswith("#")]
    widths = Counter(len(line.split()) for line in lines)
    is_even = 10 * max(widths.values(), default=0) >= 9 * len(lines)
    runs = re.findall("x+", "".join("x" if line.strip() else " " for line in head))
    rows = [re.split("[\t,;|]", line) for line in lines]
    n_rows = sum(len(row) > 1 and max(map(cells.n_words, row)) <= 1 for row in rows)
    return (is_even and 1 < len(runs) < len(lines)) or 2 * n_rows > len(lines)


def _holds(source: Source, given: str | None) -> str:
    """Tell records, tokens and texts apart. Unlike other files, a pile is most often plain text."""
    if isinstance(source, Records):
        return "records"
    found = given or detect_format(source)
    if found in ("svmlight", "crfsuite", "fasta", "table") and not given:
        cause = f"it is read as {found}, and the teacher reads text"
        raise DataError(cause, source.path, remedy="if it is text, use --format text")

    if not given and found in ("conll", "csv"):
        if isinstance(source, Table):
            return "texts" if _has_texts(source) else "tokens"
        return "tokens" if _is_columns(source.head) else "texts"
    return "texts" if found in ("text", "documents") else "tokens"


def _has_texts(table: Table) -> bool:
    rows = [row for _, row in table.full_rows[1:]]
    return 2 * sum(max(map(cells.n_words, row)) > 1 for row in rows) > len(rows)


class Part(NamedTuple):
    """Some examples of a pile, in their order there."""

    examples: list[bytes]
    texts: Sequence[int]  # neighbours that were cut from one text have one number

    @classmethod
    def of_whole(cls, examples: list[bytes]) -> "Part":
        return cls(examples, range(len(examples)))

    @classmethod
    def of_cut(cls, tokens: Tokens, bounds: Offsets, passages: Passages | None) -> "Part":
        if passages is None:
            return cls.of_whole(packed(tokens, bounds))
        return cls(packed(tokens, bounds), passages.owners[bounds[:-1]].tolist())


def examples_in(
    source: str | Source, options: ReadOptions, schema: Schema, labels: tuple[str, ...]
) -> Iterator[Part]:
    """Yield examples as a model of that schema reads them.

    Texts are cut for a tagger, and tokens are joined for a classifier.
    """
    if isinstance(source, str):
        source = open_source(source, options)
    source = with_records(source, options.format)
    holds = _holds(source, options.format)

    like = schema
    if holds == "texts" and schema.input == "columns":
        check_reads_text(schema, source.path)
        like = Schema("documents", MULTICLASS)
    elif holds == "tokens" and schema.input == "documents":
        like = Schema("columns", CHAIN, 1)
    options = replace(
        options,
        format="documents" if holds == "texts" and not options.format else options.format,
        structure=like.structure.name,
        label_column="none" if holds == "records" else None,
    )

    reader = Reader(source, options, like, labels, Names(), needs_labels=False, keeps_labels=False)
    for data, rows in reader.chunks(1 << 20):
        assert isinstance(rows.content, Tokens)
        if like is schema:
            yield Part.of_cut(rows.content, data.bounds, rows.passages)
        elif holds == "texts":
            yield cut(rows.content.cells(), schema)
        else:
            sentences = packed(rows.content, data.bounds)
            yield Part.of_whole([x[:-1].replace(END, b" ") + END for x in sentences])


@dataclass(frozen=True)
class Files:
    """--format and --skip-lines are for the pile, and --label-column for the others."""

    unlabelled: str
    paths: Mapping[str, str | None]  # by role
    options: ReadOptions

    @property
    def name(self) -> str:
        return display_name(self.unlabelled)

    def pile(self, schema: Schema, labels: tuple[str, ...]) -> Iterable[Part]:
        return examples_in(self.unlabelled, self.options, schema, labels)

    def labelled(self, role: str, schema: Schema, labels: tuple[str, ...]) -> Labelled | None:
        path = self.paths[role]
        options = replace(self.options, format=None, skip_lines=0)
        return None if path is None else read_labelled(path, options, schema, labels)


def cut(texts: list[str], schema: Schema) -> Part:
    """Cut raw texts into the examples that a tagger of that schema reads."""
    passages = TextCutter(schema).cut(texts)
    if schema.structure.keeps_texts_whole:
        bounds = np.unique(passages.firsts)
    else:
        opens = passages.opens | (not schema.structure.is_sequence)
        bounds = np.append(np.flatnonzero(opens), len(opens))
    return Part.of_cut(passages.tokens(), bounds, passages)


def key_of(example: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(example, digest_size=8).digest(), "little")


@dataclass(frozen=True, eq=False)
class Pile:
    """Examples in the order of their hashes.

    So any first part of them is a fair sample, and a larger sample holds a smaller one.
    """

    examples: list[bytes]
    places: Offsets  # where each first occurs in the file
    text_at: Mapping[int, int]  # for each of those places, the number of its text
    n_read: int
    is_sample: bool
    digest: str  # of all that was read
    path: str

    @property
    def texts(self) -> Offsets:
        """Return the number of the text that each example was cut from."""
        return np.array([self.text_at[place] for place in self.places.tolist()], np.int64)

    @classmethod
    def of(
        cls,
        parts: Iterable[Part],
        schema: Schema,
        most_words: int,
        others: Container[bytes],
        path: str,
    ) -> "Pile":
        """Sample the parts, less the others. No more than twice most_words is held at a time."""
        kept: dict[int, _Kept] = {}
        limit = _ALL_KEYS
        digest = hashlib.sha256()
        n_read = n_texts = n_held = 0
        for part in parts:
            for i, example in enumerate(part.examples):
                n_read += 1
                if i == 0 or part.texts[i] != part.texts[i - 1]:
                    n_texts += 1
                key = key_of(example)
                digest.update(key.to_bytes(8, "little"))
                is_new = key < limit and key not in kept and example not in others
                if is_new and example.strip(b" \t\n" + END):
                    kept[key] = _Kept(example, n_read, n_texts, n_words(example, schema))
                    n_held += kept[key].n_words

            if n_held > 2 * most_words:
                kept, limit = _trimmed(kept, limit, most_words)
                n_held = sum(each.n_words for each in kept.values())

        if not kept:
            but = " but for that of the labelled examples" if n_read and others else ""
            raise DataError(f"the file holds no text{but}", path)
        kept, limit = _trimmed(kept, limit, most_words)
        return cls(
            examples=[each.example for each in kept.values()],
            places=np.array([each.place for each in kept.values()]),
            text_at={each.place: each.text for each in kept.values()},
            n_read=n_read,
            is_sample=limit < _ALL_KEYS,
            digest=digest.hexdigest(),
            path=path,
        )


class _Kept(NamedTuple):
    example: bytes
    place: int
    text: int
    n_words: int


def _trimmed(kept: dict[int, _Kept], limit: int, most_words: int) -> tuple[dict[int, _Kept], int]:
    """Return the examples with the lowest keys that fit, in order, and the first key left out."""
    keys = sorted(kept)
    totals = np.cumsum([kept[key].n_words for key in keys])
    n = max(1, int(np.searchsorted(totals, most_words, "right")))
    return {key: kept[key] for key in keys[:n]}, keys[n] if n < len(keys) else limit
