"""The header lines and vectors that the models of SVM-light and its kin are made of."""

import math
import re

import numpy as np

from ..._native import svmlight
from ..._native.names import Names
from ...data.blocks import located
from ...data.dataset import Offsets, Reals
from ...data.formats.svmlight import class_number
from ...data.structures import MULTICLASS
from ...system.errors import DataError

_KERNEL_LINES = 6


class ModelText:
    """A model's header lines, taken one at a time, and the numbers after them."""

    def __init__(self, data: bytes, path: str) -> None:
        self._text, self.path = re.sub(rb"\r+\n|\r", b"\n", data + b"\n"), path
        self._offset = self.line = 0

    def refuse(self, cause: str) -> DataError:
        return DataError(cause, self.path, self.line)

    def next_line(self) -> str:
        end = self._text.find(b"\n", self._offset) + 1
        if not end:
            raise self.refuse("the model is cut off in its header")
        start, self._offset, self.line = self._offset, end, self.line + 1
        return self._text[start:end].decode(errors="replace").strip()

    def number(self, text: str | None = None) -> float:
        text = self.next_line().partition("#")[0] if text is None else text
        try:
            if math.isfinite(value := float(text)) and abs(value) <= 1e38:
                return value
        except ValueError:
            pass
        raise self.refuse(f"expected a number, found {text[:60]!r}")

    def count(self, low: int, high: int, text: str | None = None) -> int:
        value = self.number(text)
        if not (low <= value <= high and value.is_integer()):
            raise self.refuse(f"expected a whole number from {low} to {high}, found {value:g}")
        return int(value)

    def skip(self, n_lines: int) -> None:
        for _ in range(n_lines):
            self.next_line()

    def linear_kernel(self) -> None:
        if self.number() != 0:
            raise self.refuse("only linear models can be imported; retrain with ssvm-kernel")
        self.skip(_KERNEL_LINES - 1)

    def keyed_header(self, closing: str) -> dict[str, list[str]]:
        header = {}
        while (line := self.next_line()) != closing:
            key, *values = line.split() or [""]
            header[key] = values
        return header

    def body(self) -> list[bytes]:
        """Without the text of comments, which is the user's own, in any encoding.

        Programs that write no # end each line with a space, so a last one without it was cut.
        """
        text = re.sub(rb"#.*", b"#", self._text[self._offset :]).rstrip(b"\n\x1a")
        if not text.isascii() or b"\0" in text:
            line = self.line + 1 + re.split(rb"[\0\x80-\xff]", text)[0].count(b"\n")
            raise DataError("the model is damaged: this line is not text", self.path, line)
        lines = text.splitlines()
        if (
            len(lines) > 1
            and lines[0].endswith(b" ")
            and b"#" not in lines[0]
            and not lines[-1].endswith(b" ")
        ):
            raise DataError(
                "the model is cut off in its last line", self.path, self.line + len(lines)
            )
        return lines

    def check_count(self, found: int, expected: int, what: str) -> None:
        if found != expected:
            cause = f"the model is cut off or damaged: {found} {what} instead of {expected}"
            raise DataError(cause, self.path, self.line + found)

    def summed_vectors(self, expected: int, closed: bool) -> tuple[Offsets, Reals]:
        """Σ alpha × vector over the `alpha index:value ...` lines, as (indices, values)."""
        lines = self.body()
        self.check_count(len(lines), expected, "vectors")
        if closed and lines and b"#" not in lines[-1]:
            raise DataError(
                "the model is cut off: the last vector lacks its #", self.path, self.line + expected
            )
        names = Names()
        with located(self.path, self.line + 1):
            parsed = svmlight.Block(b"\n".join([*lines, b""]) or b"\n")
        starts, row_lines, rows = parsed.rows()[:3]
        self.check_count(int((rows >= 0).sum()), expected, "vectors")
        ids = svmlight.IndexNumbering(names, True).ids(parsed)
        alphas, header_lines = [], self.line
        for row, line in zip(rows.tolist(), row_lines.tolist(), strict=True):
            self.line = header_lines + 1 + line
            alphas.append(self.number(parsed.label_names[row]))
        sums = np.bincount(ids, parsed.values() * np.repeat(alphas, np.diff(starts)), len(names))
        indices = np.array([min(int(name), 1 << 62) for name in names], np.int64)
        return indices, sums.astype(float)

    def field(self, header: dict[str, list[str]], key: str) -> str:
        if len(header.get(key, ())) != 1:
            raise self.refuse(f"the header needs one value for {key}")
        return header[key][0]

    def listed_labels(self, header: dict[str, list[str]]) -> list[str]:
        k = self.count(2, MULTICLASS.most_labels, self.field(header, "nr_class"))
        labels = [
            class_number(label) or ""
            for label in header.get("label", ())
            if re.fullmatch(r"[-+]?[0-9]{1,20}", label)
        ]
        if len(labels) != k or len(set(labels)) != k:
            raise self.refuse(f"the header needs {k} different labels")
        return labels
