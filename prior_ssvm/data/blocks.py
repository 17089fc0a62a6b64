"""Any text file as blocks of whole lines: UTF-8, line feeds only, no byte-order marks."""

import codecs
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from .._native.text import LineError, survey
from ..system.errors import DataError, EncodingError, OptionError
from . import limits

BLOCK_BYTES = 1 << 19
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive or spreadsheet; unpack it, or export it as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or document; export it as CSV",
    b"\x28\xb5\x2f\xfd": "zstd data; unpack it",
    b"ARROW1\0": "an Arrow file; export it as a dataset's to_parquet or to_json does",
}


class Block(NamedTuple):
    text: bytes
    first_line: int
    n_lines: int
    is_ascii: bool

    def lines(self) -> list[str]:
        return self.text.decode().split("\n")[:-1]

    def from_offset(self, offset: int) -> "Block":
        rest = self.text[offset:]
        n_lines = survey(rest)[0]
        return Block(rest, self.first_line + self.n_lines - n_lines, n_lines, self.is_ascii)

    def without_lines(self, count: int) -> "Block":
        return self.from_offset(len(self.text) - len(self.text.split(b"\n", count)[-1]))

    def composed(self) -> bytes:
        """The text in Unicode NFC, which leaves its lines and separators where they are."""
        if self.is_ascii:
            return self.text
        return unicodedata.normalize("NFC", self.text.decode()).encode()


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


@contextmanager
def located(path: str, first_line: int) -> Iterator[None]:
    """Turn a parser's error within a block into one that names the file and line."""
    try:
        yield
    except LineError as error:
        raise DataError(error.cause, path, first_line + error.line) from None


class _Rewound:
    """A stream with the bytes that were read to recognise it put back. Pipes cannot seek."""

    def __init__(self, head: bytes, file: BinaryIO) -> None:
        self._head, self._file = head, file

    def read(self, size: int) -> bytes:
        head, self._head = self._head[:size], self._head[size:]
        return head + self._file.read(size - len(head))


def _decompressor(head: bytes) -> tuple[Callable | None, type[Exception]]:
    if head.startswith(b"\x1f\x8b"):
        import gzip

        return gzip.open, zlib.error
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        import bz2

        return bz2.open, EOFError
    if head.startswith(b"\xfd7zXZ\x00"):
        import lzma

        return lzma.open, lzma.LZMAError
    return None, EOFError


def raw_pieces(path: str, as_typed: bool = False) -> Iterator[bytes]:
    """The file's bytes, unpacked if they are compressed."""
    name = display_name(path)
    damage: type[Exception] = EOFError
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            head = file.read1(BLOCK_BYTES) if as_typed else file.read(10)
            for mark in filter(head.startswith, _UNREADABLE):
                raise DataError(f"this is {_UNREADABLE[mark]}", name)
            unpack, damage = _decompressor(head)
            read = unpack(_Rewound(head, file)).read if unpack else _Rewound(head, file).read
            if as_typed and not unpack:
                yield head
                read = file.read1
            while piece := read(BLOCK_BYTES):
                yield piece
    except (OSError, EOFError, damage) as error:
        if reason := getattr(error, "strerror", None):
            raise DataError(f"cannot read: {reason}", name) from None
        raise DataError(f"the compressed data is damaged or cut off ({error})", name) from None


def _utf8_pieces(pieces: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """Transcode. Bytes that the encoding forbids become invalid UTF-8, to be reported by line."""
    first = next(pieces, b"")
    encoding = next((name for mark, name in _MARKS if first.startswith(mark)), encoding)
    if encoding in (None, "utf-8"):
        yield from chain([first], pieces)
        return
    if encoding in ("utf-16", "utf-32"):  # without a mark, the zero bytes give the order away
        encoding += (
            "-be" if first[0::4].count(0) > first[1::4].count(0) or first[:2] == b"\0\0" else "-le"
        )
    decoder = codecs.getincrementaldecoder(str(encoding))("prior_ssvm.mark")
    for piece in chain([first], pieces, [None]):
        yield decoder.decode(piece or b"", piece is None).encode(errors="surrogatepass")


def _mark_invalid(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "\udc80", error.end


codecs.register_error("prior_ssvm.mark", _mark_invalid)


def _whole_lines(pieces: Iterable[bytes], keep_inner_returns: bool) -> Iterator[bytes | None]:
    """Regroup at line ends, made line feeds. None stands for a line over the limit."""
    held: list[bytes] = []
    size = 0
    for piece in pieces:
        # Carriage returns at the very end wait for the line feed that may follow.
        end = piece.rfind(b"\n") + 1 or piece.rstrip(b"\r").rfind(b"\r") + 1
        if end:
            text = b"".join([*held, memoryview(piece)[:end]])
            yield _with_line_feeds(text, keep_inner_returns and text.endswith(b"\n"))
            held, size = [], 0
        held.append(piece[end:])
        size += len(piece) - end
        if size > limits.LINE_BYTES:
            yield None
    if last := b"".join(held).removesuffix(b"\x1a"):  # DOS ends files with Ctrl-Z
        yield _with_line_feeds(last + b"\n", keep_inner_returns)


def _with_line_feeds(text: bytes, keep_inner_returns: bool) -> bytes:
    if b"\r" not in text:
        return text
    # CR CR LF is one line end that was converted twice.
    text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
    return text if keep_inner_returns else text.replace(b"\r", b"\n")


def _good_lines_first(texts: Iterable[bytes | None]) -> Iterator[bytes | None]:
    """Cuts before a line that is no text, so that those before it are passed on."""
    for text in texts:
        good = (text or b"").partition(b"\0")[0]
        try:
            good.decode()
        except UnicodeDecodeError as error:
            good = good[: error.start]
        end = good.rfind(b"\n") + 1
        yield from (text[:end], text[end:]) if text and 0 < end < len(text) else [text]


def check_encoding(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
        return encoding and codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise OptionError(f"unknown text encoding {encoding!r}") from None


def read_blocks(
    path: str,
    encoding: str | None = None,
    skip_lines: int = 0,
    joined: bool = True,
    as_typed: bool = False,
    pieces: Iterator[bytes] | None = None,
) -> Iterator[Block]:
    """`-` is standard input. If files may have been joined, any line may start with a mark.

    as_typed is for running text: a line is passed on as soon as it arrives, and stays as it is.
    pieces are the raw ones of a file that is open already.
    """
    name, line = display_name(path), 1
    encoding = check_encoding(encoding)
    texts = _whole_lines(_utf8_pieces(pieces or raw_pieces(path, as_typed), encoding), as_typed)
    for text in _good_lines_first(texts) if as_typed else texts:
        if text is None:
            limit = limits.LINE_BYTES >> 20
            raise DataError(f"the line is longer than the limit of {limit} MiB", name, line)
        if line == 1 and text.startswith(b"x\x9c") and not encoding:
            remedy = "write json.dumps(doc.to_json()) on a line for each of a DocBin's docs"
            raise DataError("this is binary zlib data, such as spaCy's DocBin", name, remedy=remedy)
        n_lines, is_ascii = survey(text)
        if (zero := text.find(b"\0")) >= 0:
            raise EncodingError(
                "a zero byte: this is a binary file, or text that needs --encoding utf-16",
                name,
                line + text.count(b"\n", 0, zero),
            )
        if not is_ascii:
            try:
                text.decode()
            except UnicodeDecodeError as error:
                raise EncodingError(
                    f"the text is not valid {encoding or 'UTF-8'}",
                    name,
                    line + text.count(b"\n", 0, error.start),
                    remedy="name its encoding, as in --encoding latin-1",
                ) from None
            if codecs.BOM_UTF8 in text and joined and not as_typed:
                text = re.sub(rb"(?m)^(?:\xef\xbb\xbf)+", b"", text)
            elif line == 1:
                text = text.removeprefix(codecs.BOM_UTF8)
        block = Block(text, line, n_lines, is_ascii)
        if line <= skip_lines:
            block = block.without_lines(skip_lines - line + 1)
        if block.n_lines:
            yield block
        line += n_lines


def utf8_blocks(path: str, cause: str, **how: Any) -> Iterator[Block]:
    """For a file that --encoding does not cover, where unreadable bytes have another cause."""
    try:
        yield from read_blocks(path, **how)
    except EncodingError as error:
        raise DataError(cause, error.path, error.line) from None


def in_smaller_blocks(blocks: Iterable[Block], most_bytes: int) -> Iterator[Block]:
    """Each ends with the line that takes it past most_bytes."""
    for text, line, _, is_ascii in blocks:
        start = 0
        while start < len(text):
            end = text.find(b"\n", start + most_bytes) + 1 or len(text)
            n_lines = text.count(b"\n", start, end)
            yield Block(text[start:end], line, n_lines, is_ascii)
            start, line = end, line + n_lines


def after_last_blank_line(text: bytes) -> int:
    if (found := text.rfind(b"\n\n")) >= 0:
        return found + 2
    return max((line.end() for line in re.finditer(rb"(?m)^[ \t\f\v]*\n", text)), default=0)


def whole_sequences(
    blocks: Iterable[Block], path: str, boundary: Callable[[bytes], int] = after_last_blank_line
) -> Iterator[Block]:
    """Regroup so that no sequence is split. boundary finds where one starts, or gives 0."""
    held: list[Block] = []

    def join(parts: list[Block], last: bytes | memoryview = b"", n_lines: int = 0) -> Block:
        text = b"".join([*(part.text for part in parts), last])
        n_lines += sum(part.n_lines for part in parts)
        return Block(text, (parts or [block])[0].first_line, n_lines, is_ascii)

    for block in blocks:
        is_ascii = all(part.is_ascii for part in (*held, block))
        if offset := boundary(block.text):
            rest = block.from_offset(offset)
            yield join(held, memoryview(block.text)[:offset], block.n_lines - rest.n_lines)
            held = [rest]
            continue
        held.append(block)
        if sum(len(part.text) for part in held) > limits.SEQUENCE_BYTES or (
            sum(part.n_lines for part in held) > 2 * limits.SEQUENCE_TOKENS
        ):
            raise sequence_too_long(path, held[0].first_line)
    if any(part.n_lines for part in held):
        yield join(held)


def sequence_too_long(path: str, line: int) -> DataError:
    return DataError(
        f"the sequence that starts here is over the limit of {limits.SEQUENCE_TOKENS:,} tokens or "
        f"{limits.SEQUENCE_BYTES >> 20} MiB",
        path,
        line,
        remedy="separate sequences with blank lines or qid:, or use --split-sentences",
    )
