"""FASTA files: a `>header` that names the class, and a sequence over any number of lines."""

import re
from collections.abc import Iterator

from ...system.errors import DataError
from ..examples import Examples
from ..preview import Preview, share
from ..sequences import whole_sequences
from .strings import String, StringParser

_RESIDUES = re.compile(r"[A-Za-z*-]{10,}\s*")


class FastaParser(StringParser):
    @staticmethod
    def recognises(preview: Preview, expected_input: str | None) -> bool:
        lines = preview.lines
        if not lines:
            return False
        if expected_input == "strings" and lines[0].startswith((">", ";")):
            return True
        return bool(re.match(r">[^\t]+$", lines[0])) and share(lines, _RESIDUES.fullmatch) >= 0.4

    def parse(self, most_bytes: int | None) -> Iterator[Examples]:
        blocks = self.source.batches(most_bytes)
        for block in whole_sequences(blocks, self.reading.path, _last_header):
            yield from self.examples_in(block)

    def _strings(self, lines: list[tuple[int, str]]) -> list[String]:
        found: list[tuple[int, str, list[str]]] = []
        for number, line in lines:
            if line.startswith(";"):
                continue
            if line.startswith(">"):
                found.append((number, self._label(line, number), []))
            elif found:
                found[-1][2].extend(line.split())
            else:
                cause = "expected a FASTA header, starting with >"
                raise DataError(cause, self.reading.path, number)
        return [String(number, label, "".join(parts)) for number, label, parts in found]

    def _label(self, header: str, line: int) -> str:
        words = header[1:].replace("|", " ").split() or [""]
        for word in words:
            if word.startswith("label="):
                return word.removeprefix("label=")
        return words[self._label_place(len(words), line)]


def _last_header(text: bytes) -> int:
    return text.rfind(b"\n>") + 1
