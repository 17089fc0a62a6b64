"""Reads the header lines and vectors that the models of SVM-light and its kin are made of."""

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

LARGEST_COUNT = 1 << 40
NOT_LINEAR = "only linear models can be imported; retrain with ssvm-kernel"
_N_KERNEL_PARAMETERS = 5

Header = dict[str, list[str]]


class ModelText:
    """A model's header lines, taken one at a time, and the numbers after them."""

    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        self.line = 0  # the number of the last line that was taken
        self._text = re.sub(rb"\r+\n|\r", b"\n", data + b"\n")
        self._offset = 0

    def refusal(self, cause: str) -> DataError:
        """Return an error that points at the current line."""
        return DataError(cause, self.path, self.line)

    def next_line(self) -> str:
        end = self._text.find(b"\n", self._offset)
        if end < 0:
            raise self.refusal("the model is cut off in its header")

        line = self._text[self._offset : end]
        self._offset = end + 1
        self.line += 1
        return line.decode(errors="replace").strip()

    def skip(self, n_lines: int) -> None:
        for _ in range(n_lines):
            self.next_line()

    def number(self, text: str | None = None) -> float:
        """Return the number in `text`, or else the one on the next line."""
        if text is None:
            text = self.next_line().partition("#")[0]
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not abs(value) <= 1e38:
            raise self.refusal(f"expected a number, found {text[:60]!r}")
        return value

    def count(self, low: int, high: int, text: str | None = None) -> int:
        """Return the whole number in `text`, or else the one on the next line."""
        value = self.number(text)
        if not (low <= value <= high and value.is_integer()):
            raise self.refusal(f"expected a whole number from {low} to {high}, found {value:g}")
        return int(value)

    def count_of_vectors(self) -> int:
        """Read SVM-light's line that gives the number of support vectors plus 1."""
        return self.count(1, LARGEST_COUNT) - 1

    def skip_linear_kernel(self) -> None:
        """Pass SVM-light's lines about the kernel, and refuse one that is not linear."""
        if self.number() != 0:
            raise self.refusal(NOT_LINEAR)
        self.skip(_N_KERNEL_PARAMETERS)

    def keyed_header(self, closing_line: str) -> Header:
        """Read LIBSVM's lines of `key value ...`."""
        header = {}
        while (line := self.next_line()) != closing_line:
            key, *values = line.split() or [""]
            header[key] = values
        return header

    def field(self, header: Header, key: str) -> str:
        if len(header.get(key, ())) != 1:
            raise self.refusal(f"the header needs one value for {key}")
        return header[key][0]

    def listed_labels(self, header: Header) -> list[str]:
        n_labels = self.count(2, MULTICLASS.most_labels, self.field(header, "nr_class"))
        labels = [
            class_number(label) or ""
            for label in header.get("label", ())
            if re.fullmatch(r"[-+]?[0-9]{1,20}", label)
        ]
        if len(labels) != n_labels or len(set(labels)) != n_labels:
            raise self.refusal(f"the header needs {n_labels} different labels")
        return labels

    def body(self) -> list[bytes]:
        """Return the lines after the header, with each comment cut down to its #.

        A comment's text is the user's own, and may be in any encoding.
        """
        text = re.sub(rb"#.*", b"#", self._text[self._offset :]).rstrip(b"\n\x1a")
        if not text.isascii() or b"\0" in text:
            good_part = re.split(rb"[\0\x80-\xff]", text)[0]
            line = self.line + 1 + good_part.count(b"\n")
            raise DataError("the model is damaged: this line is not text", self.path, line)

        # Programs that write no # end each line with a space, so a last one without it was cut.
        lines = text.splitlines()
        ends_with_spaces = len(lines) > 1 and lines[0].endswith(b" ") and b"#" not in lines[0]
        if ends_with_spaces and not lines[-1].endswith(b" "):
            cause = "the model is cut off in its last line"
            raise DataError(cause, self.path, self.line + len(lines))
        return lines

    def check_count(self, found: int, expected: int, what: str) -> None:
        if found != expected:
            cause = f"the model is cut off or damaged: {found} {what} instead of {expected}"
            raise DataError(cause, self.path, self.line + found)

    def summed_vectors(self, n_vectors: int, end_with_hash: bool) -> tuple[Offsets, Reals]:
        """Return the indices and values of Σ α·x, over the body's `α index:value ...` lines."""
        lines = self.body()
        self.check_count(len(lines), n_vectors, "vectors")
        if end_with_hash and lines and b"#" not in lines[-1]:
            cause = "the model is cut off: the last vector lacks its #"
            raise DataError(cause, self.path, self.line + n_vectors)

        first_line = self.line + 1
        with located(self.path, first_line):
            block = svmlight.Block(b"\n".join(lines) + b"\n")
        starts, row_lines, label_ids = block.rows()[:3]
        self.check_count(int((label_ids >= 0).sum()), n_vectors, "vectors")
        names = Names()
        ids = svmlight.IndexNumbering(names, True).ids(block)

        alphas = []  # They stand where a file of data has its labels.
        for label_id, line in zip(label_ids.tolist(), row_lines.tolist(), strict=True):
            self.line = first_line + line
            alphas.append(self.number(block.label_names[label_id]))

        sums = np.bincount(ids, block.values() * np.repeat(alphas, np.diff(starts)), len(names))
        indices = np.array([min(int(name), 1 << 62) for name in names], np.int64)
        return indices, sums.astype(float)
