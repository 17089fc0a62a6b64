"""Any text file as blocks of whole lines: UTF-8, line feeds only, no byte-order marks."""

import codecs
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._native.text import LineError, survey
from ..system.errors import DataError, EncodingError, OptionError
from . import limits

BLOCK_BYTES = 1 << 19
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NO_TEXT = {
    WORKBOOK_SIGNATURES[0]: "a zip archive or spreadsheet; unpack it, or export it as CSV",
    WORKBOOK_SIGNATURES[1]: "a spreadsheet or document; export it as CSV",
    b"ARROW1\0": "an Arrow file; export it as a dataset's to_parquet or to_json does",
    b"\xff\xff\xff\xff": "an Arrow file; export it as a dataset's to_parquet or to_json does",
    b"x\x9c": "binary zlib data, such as spaCy's DocBin; "
    "write json.dumps(doc.to_json()) on a line for each of a DocBin's docs",
}

# Bytes that an encoding forbids become half a surrogate pair. That is invalid in UTF-8 too, so one
# check finds the faulty line whatever the encoding was.
_KEEP_FAULT = "prior_ssvm.keep_fault"
codecs.register_error(_KEEP_FAULT, lambda error: ("\udc80", error.end))


class Block(NamedTuple):
    text: bytes
    first_line: int
    n_lines: int
    is_ascii: bool

    @classmethod
    def joined(cls, blocks: list["Block"]) -> "Block":
        """Make one block of some that follow each other."""
        return cls(
            b"".join(block.text for block in blocks),
            blocks[0].first_line,
            sum(block.n_lines for block in blocks),
            all(block.is_ascii for block in blocks),
        )

    def lines(self) -> list[str]:
        return self.text.decode().split("\n")[:-1]

    def from_offset(self, offset: int) -> "Block":
        rest = self.text[offset:]
        n_lines, _ = survey(rest)
        return Block(rest, self.first_line + self.n_lines - n_lines, n_lines, self.is_ascii)

    def without_lines(self, count: int) -> "Block":
        rest = self.text.split(b"\n", count)[-1]
        return self.from_offset(len(self.text) - len(rest))

    def in_parts(self, most_bytes: int) -> Iterator["Block"]:
        """Cut the block. Each part ends with the line that takes it past most_bytes."""
        text = self.text
        start = 0
        line = self.first_line
        while start < len(text):
            end = text.find(b"\n", start + most_bytes) + 1 or len(text)
            part = Block(text[start:end], line, *survey(text[start:end]))
            yield part
            start = end
            line += part.n_lines

    def composed(self) -> bytes:
        """Return the text in Unicode NFC, which leaves its lines and separators where they are."""
        if self.is_ascii:
            return self.text

        # Only what lies beyond ASCII, and the character before it, can change.
        codes = np.frombuffer(self.text, np.uint8)
        may_change = codes >= 0x80
        may_change[:-1] |= may_change[1:]
        if unicodedata.is_normalized("NFC", codes[may_change].tobytes().decode()):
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


def check_encoding(encoding: str | None) -> str | None:
    """Return Python's own name for the encoding."""
    if not encoding:
        return None
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise OptionError(f"unknown text encoding {encoding!r}") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def raw_pieces(path: str, as_typed: bool = False) -> Iterator[bytes]:
    """Yield the file's bytes, unpacked. as_typed passes them on as soon as they arrive."""
    name = display_name(path)
    is_stdin = path == "-"
    try:
        with open(0 if is_stdin else path, "rb", BLOCK_BYTES + 4096, closefd=not is_stdin) as file:
            assert isinstance(file, BufferedReader)
            # Importing xopen would add a tenth to the start-up, which plain text is spared.
            if re.search(rb"[\0-\x08]", file.peek()[:4096]):
                file = _unpacking(file)
            yield from _pieces(file, name, as_typed)
    except OSError as error:
        raise DataError(f"cannot read: {error.strerror}", name) from None


def _unpacking(file: Any) -> Any:
    from xopen import xopen

    file.raw.name = ""  # so that the content decides, and not a suffix
    return xopen(file, "rb", threads=0)


def _pieces(file: Any, name: str, as_typed: bool) -> Iterator[bytes]:
    read = file.read1 if as_typed else file.read
    try:
        yield from iter(lambda: read(BLOCK_BYTES), b"")
    except Exception as error:  # each decompressor has errors of its own
        if isinstance(error, MemoryError) or getattr(error, "strerror", None):
            raise
        raise DataError(f"the compressed data is damaged or cut off ({error})", name) from None


def _encoding_of(start: bytes, given: str | None) -> str:
    """Return the encoding that a byte-order mark names, or else the given one, or else UTF-8."""
    marked = json.detect_encoding(start)
    if marked in ("utf-8-sig", "utf-16", "utf-32"):
        return marked.removesuffix("-sig")
    if given in ("utf-16", "utf-32"):  # these names leave the order of the bytes open
        orders = f"{given}-le", f"{given}-be"
        return max(orders, key=lambda order: start.decode(order, "ignore").count("\n"))
    return given or "utf-8"


def _as_utf8(pieces: Iterator[bytes], given: str | None, name: str) -> Iterator[bytes]:
    start = next(pieces, b"")
    for signature, what in _NO_TEXT.items():
        if start.startswith(signature):
            raise DataError(f"this is {what}", name)

    pieces = chain([start], pieces)
    encoding = _encoding_of(start, given)
    if encoding == "utf-8":
        return pieces
    texts = codecs.iterdecode(pieces, encoding, _KEEP_FAULT)
    return (text.encode(errors="surrogatepass") for text in texts)


def _whole_lines(pieces: Iterable[bytes], keeps_inner_returns: bool) -> Iterator[bytes | None]:
    """Regroup the pieces at line ends, made line feeds. None stands for a line over the limit."""
    held: list[bytes] = []
    n_held = 0
    for piece in pieces:
        if n_held > limits.LINE_BYTES:  # the rest of that line is dropped
            _, line_feed, piece = piece.partition(b"\n")
            if not line_feed:
                continue
            n_held = 0

        # Carriage returns at the very end wait for the line feed that may follow.
        end = piece.rfind(b"\n") + 1 or piece.rstrip(b"\r").rfind(b"\r") + 1
        if end:
            text = b"".join([*held, memoryview(piece)[:end]])
            yield _with_line_feeds(text, keeps_inner_returns and text.endswith(b"\n"))
            held = []
            n_held = 0

        held.append(piece[end:])
        n_held += len(piece) - end
        if n_held > limits.LINE_BYTES:
            held = []
            yield None

    if last := b"".join(held).removesuffix(b"\x1a"):  # DOS ends files with Ctrl-Z
        yield _with_line_feeds(last + b"\n", keeps_inner_returns)


def _with_line_feeds(text: bytes, keeps_inner_returns: bool) -> bytes:
    if b"\r" not in text:
        return text
    # CR CR LF is one line end that was converted twice.
    text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
    return text if keeps_inner_returns else text.replace(b"\r", b"\n")


def _first_fault(block: Block) -> int:
    """Return the offset of the first byte that is no text, or −1."""
    zero = block.text.find(b"\0")
    if not block.is_ascii:
        try:
            block.text.decode()
        except UnicodeDecodeError as error:
            return error.start if zero < 0 else min(zero, error.start)
    return zero


def _around_faults(block: Block, name: str, encoding: str | None) -> Iterator[Block | DataError]:
    """Yield the block, with an error in place of each line that is no text."""
    while (fault := _first_fault(block)) >= 0:
        start = block.text.rfind(b"\n", 0, fault) + 1
        end = block.text.index(b"\n", fault) + 1
        n_good = block.text.count(b"\n", 0, start)
        if n_good:
            yield block._replace(text=block.text[:start], n_lines=n_good)

        if b"\0" in block.text[start : end + 1] and not encoding:
            cause = "a zero byte: this is a binary file, or text that needs --encoding utf-16"
            remedy = ""
        else:
            cause = f"the text is not valid {encoding or 'UTF-8'}"
            remedy = "name its encoding, as in --encoding latin-1"
        yield EncodingError(cause, name, block.first_line + n_good, remedy=remedy)
        block = block.from_offset(end)
    yield block


def _without_marks(block: Block, on_any_line: bool) -> Block:
    if block.is_ascii:
        return block
    if on_any_line and codecs.BOM_UTF8 in block.text:
        return block._replace(text=re.sub(rb"(?m)^(?:\xef\xbb\xbf)+", b"", block.text))
    if block.first_line == 1:
        return block._replace(text=block.text.removeprefix(codecs.BOM_UTF8))
    return block


def blocks_and_faults(
    path: str,
    encoding: str | None = None,
    skip_lines: int = 0,
    joined: bool = True,
    as_typed: bool = False,
    pieces: Iterator[bytes] | None = None,
) -> Iterator[Block | DataError]:
    """Yield the file's blocks, with an error in place of each line that is no text.

    The path `-` is standard input. If files may have been joined, any line may start with a mark.
    as_typed is for running text: a line is passed on as soon as it arrives, and stays as it is.
    pieces are the raw ones of a file that is open already.
    """
    name = display_name(path)
    encoding = check_encoding(encoding)
    pieces = _as_utf8(pieces or raw_pieces(path, as_typed), encoding, name)

    line = 1
    for text in _whole_lines(pieces, keeps_inner_returns=as_typed):
        if text is None:
            limit = limits.LINE_BYTES >> 20
            yield DataError(f"the line is longer than the limit of {limit} MiB", name, line)
            line += 1
            continue

        block = _without_marks(Block(text, line, *survey(text)), joined and not as_typed)
        line += block.n_lines
        if block.first_line <= skip_lines:
            block = block.without_lines(skip_lines - block.first_line + 1)
        for part in _around_faults(block, name, encoding):
            if isinstance(part, DataError) or part.n_lines:
                yield part


def raising_faults(parts: Iterable[Block | DataError]) -> Iterator[Block]:
    for part in parts:
        if isinstance(part, DataError):
            raise part
        yield part


def read_blocks(path: str, *arguments: Any, **how: Any) -> Iterator[Block]:
    """Yield what blocks_and_faults does, but raise the first fault."""
    return raising_faults(blocks_and_faults(path, *arguments, **how))


def whole_text(path: str, encoding: str | None) -> str:
    """Return one document as it is, with its line ends and any byte-order mark."""
    content = b""
    for piece in raw_pieces(path):
        content += piece
        if len(content) > 4 * limits.TEXT_CHARACTERS:
            cause = f"the text is longer than the limit of {limits.TEXT_CHARACTERS:,} characters"
            raise DataError(cause, path, remedy="split it")

    for _ in read_blocks(path, encoding, pieces=iter([content])):  # to refuse what is no text
        pass
    return content.decode(_encoding_of(content, encoding), "replace")


def utf8_blocks(path: str, cause: str, **how: Any) -> Iterator[Block]:
    """Read a file that --encoding does not cover, where unreadable bytes have another cause."""
    try:
        yield from read_blocks(path, **how)
    except EncodingError as error:
        raise DataError(cause, error.path, error.line) from None
