"""FASTA files: a `>header` that names the class, and a sequence over any number of lines."""

import re
from collections.abc import Iterator

from ...system.errors import DataError
from ..blocks import Block, whole_sequences
from ..examples import Examples
from ..reading import share
from .strings import Record, StringParser

_RESIDUES = r"[A-Za-z*-]{10,}\s*"


class FastaParser(StringParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        first = lines[0] if lines else ""
        if expected_input == "strings" and first.startswith((">", ";")):
            return True
        return (
            bool(re.match(r">[^\t]+$", first))
            and share(lines, lambda line: re.fullmatch(_RESIDUES, line)) >= 0.4
        )

    def _records(self, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
        records: list[tuple[int, str, list[str]]] = []
        for number, line in lines:
            if line.startswith(">"):
                words = line[1:].replace("|", " ").split() or [""]
                named = [word.removeprefix("label=") for word in words if word.startswith("label=")]
                records.append(
                    (number, named[0] if named else words[self._word(words, number)], [])
                )
            elif not line.startswith(";"):
                if not records:
                    raise DataError(
                        "expected a FASTA header, starting with >", self.reading.path, number
                    )
                records[-1][2].extend(line.split())
        return ((number, label, "".join(parts)) for number, label, parts in records)

    def parse(self, blocks: Iterator[Block]) -> Iterator[Examples]:
        return super().parse(
            whole_sequences(blocks, self.reading.path, lambda text: text.rfind(b"\n>") + 1)
        )
