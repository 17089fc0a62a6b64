"""Linear models of SVM-hmm, SVM-multiclass, SVM-light, SVM-perf, LIBLINEAR and LIBSVM."""

import math
import re
from collections.abc import Callable

import numpy as np

from .._kernels import svmlight
from .._kernels.names import Names
from ..data import limits
from ..data.dataset import BIAS, Offsets, Reals, Schema, label_order
from ..data.source import Block, located
from ..data.svmlight import class_number
from ..errors import DataError
from ..structures.chain import DEFAULT_LOSS
from ..structures.weights import Weights
from .linear import LinearModel

_MARGIN = DEFAULT_LOSS["multiclass"]  # a margin of 1 in the other programs
_KERNEL_LINES = 6


class _Text:
    """A model's header lines, taken one at a time, and the numbers after them."""

    def __init__(self, blocks: list[Block], path: str) -> None:
        self._text, self.path = b"".join(block.text for block in blocks), path
        self._offset = self.line = 0

    def refuse(self, cause: str) -> DataError:
        return DataError(cause, self.path, self.line)

    def next_line(self) -> str:
        end = self._text.find(b"\n", self._offset) + 1
        if not end:
            raise self.refuse("the model is cut off in its header")
        start, self._offset, self.line = self._offset, end, self.line + 1
        return self._text[start:end].decode().strip()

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
        """LIBLINEAR and LIBSVM end each line with a space, so a last one without it was cut."""
        lines = self._text[self._offset :].rstrip(b"\n").splitlines()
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


def _model(
    program: str,
    structure: str,
    labels: list[str],
    entries: tuple[Offsets, Offsets, Reals],
    transitions: Reals | None = None,
    loss_scale: float | None = None,
) -> LinearModel:
    """entries are (feature index, place in labels, weight). Index −1 is the bias."""
    indices, rows = np.unique(entries[0], return_inverse=True)
    features = Names(BIAS if index < 0 else str(index) for index in indices.tolist())
    ordered = label_order(labels)
    place = {label: i for i, label in enumerate(ordered)}
    columns = np.array([place[label] for label in labels])[entries[1]]
    return LinearModel(
        schema=Schema("indices", structure, bias=features.get(BIAS) >= 0),
        labels=ordered,
        features=features,
        weights=Weights.from_entries(
            (len(indices), len(labels)), rows, columns, entries[2], transitions
        ),
        loss_scale=loss_scale or DEFAULT_LOSS[structure],
        record={"imported-from": program},
    )


def _two_class_model(
    program: str, labels: list[str], indices: Offsets, values: Reals, bias: float
) -> LinearModel:
    """values·x + bias > 0 means labels[0]. A margin of 1 becomes columns ±50 at a loss of 100."""
    if bias:
        indices, values = np.append(indices, -1), np.append(values, bias)
    half = values * (_MARGIN / 2)
    entries = np.tile(indices, 2), np.repeat([0, 1], len(half)), np.concatenate([half, -half])
    return _model(program, "multiclass", labels, entries)


def _numbered(n_labels: int) -> list[str]:
    return [str(label) for label in range(1, n_labels + 1)]


def _svm_hmm(text: _Text) -> LinearModel:
    text.skip(1)
    text.linear_kernel()
    text.skip(1)
    n_features, k = text.count(1, 1 << 40), text.count(1, limits.LABELS["chain"])
    order = text.count(0, 3)
    if order > 1:
        raise text.refuse(f"transitions of order {order} (--t {order}) cannot be represented")
    if text.count(0, 1):
        raise text.refuse(
            "emissions that depend on the previous label (--e 1) cannot be represented"
        )
    text.skip(1)
    n_vectors = text.count(1, 1 << 40) - 1
    text.skip(1)
    indices, values = text.summed_vectors(n_vectors, closed=True)
    # Counting from 1, p → y is at p·K + y, and (y, f) is at base + y·F + f.
    base = k + order * k * k + 1
    transitions = None
    if order:
        edge = (indices > k) & (indices < base)
        transitions = (
            np.bincount(indices[edge] - k - 1, values[edge], k * k).reshape(k, k).astype(float)
        )
    labels, features = np.divmod(indices - base - n_features - 1, n_features)
    kept = (labels >= 0) & (labels < k)
    return _model(
        "SVM-hmm",
        "chain",
        _numbered(k),
        (features[kept] + 1, labels[kept], values[kept]),
        transitions,
    )


def _svm_multiclass(text: _Text) -> LinearModel:
    text.skip(1)
    k, n_features = text.count(1, limits.LABELS["multiclass"]), text.count(1, 1 << 40)
    squared_loss = text.count(0, 1)  # -l 1 has no single margin; its smallest is 1
    text.linear_kernel()
    text.skip(2)
    n_vectors = text.count(1, 1 << 40) - 1
    text.skip(1)
    indices, values = text.summed_vectors(n_vectors, closed=True)
    labels, features = np.divmod(indices - 1, n_features)
    kept = (labels >= 0) & (labels < k)  # -p 2 stores slacks after the weights
    entries = features[kept] + 1, labels[kept], values[kept]
    return _model(
        "SVM-multiclass", "multiclass", _numbered(k), entries, None, 1.0 if squared_loss else None
    )


def _svm_light(text: _Text) -> LinearModel:
    program = "SVM-perf" if text.next_line().endswith("V6.20") else "SVM-light"
    text.linear_kernel()
    text.skip(2)
    n_vectors, threshold = text.count(1, 1 << 40) - 1, text.number()
    return _two_class_model(
        program, ["1", "-1"], *text.summed_vectors(n_vectors, closed=True), -threshold
    )


def _field(text: _Text, header: dict[str, list[str]], key: str) -> str:
    if len(header.get(key, ())) != 1:
        raise text.refuse(f"the header needs one value for {key}")
    return header[key][0]


def _listed_labels(text: _Text, header: dict[str, list[str]]) -> list[str]:
    k = text.count(2, limits.LABELS["multiclass"], _field(text, header, "nr_class"))
    labels = [
        class_number(label) or ""
        for label in header.get("label", ())
        if re.fullmatch(r"[-+]?[0-9]{1,20}", label)
    ]
    if len(labels) != k or len(set(labels)) != k:
        raise text.refuse(f"the header needs {k} different labels")
    return labels


def _liblinear(text: _Text) -> LinearModel:
    header = text.keyed_header("w")
    solver = _field(text, header, "solver_type")
    if "SVR" in solver or "ONECLASS" in solver:
        raise text.refuse(f"{solver} is not a classifier of two or more classes")
    labels = _listed_labels(text, header)
    n_features = text.count(0, 1 << 40, _field(text, header, "nr_feature"))
    bias = text.number(_field(text, header, "bias"))
    width = 1 if len(labels) == 2 and solver != "MCSVM_CS" else len(labels)
    lines = text.body()
    text.check_count(len(lines), n_features + (bias >= 0), "rows")
    rows = []
    for line in lines:
        text.line += 1
        rows.append([text.number(word) for word in line.decode().split()])
        if len(rows[-1]) != width:
            raise text.refuse(f"expected {width} weights, found {len(rows[-1])}")
    matrix, indices = np.array(rows).reshape(-1, width), np.arange(1, len(rows) + 1)
    if bias >= 0:
        matrix[-1] *= bias
        indices[-1] = -1
    if width == 1:
        return _two_class_model("LIBLINEAR", labels, indices, matrix[:, 0], 0)
    # One-against-rest scores aim at +1 and −1, a difference of 2; Crammer-Singer's at 1.
    matrix *= _MARGIN if solver == "MCSVM_CS" else _MARGIN / 2
    features, columns = np.nonzero(matrix)
    return _model(
        "LIBLINEAR", "multiclass", labels, (indices[features], columns, matrix[features, columns])
    )


def _libsvm(text: _Text) -> LinearModel:
    header = text.keyed_header("SV")
    if _field(text, header, "svm_type") not in ("c_svc", "nu_svc"):
        raise text.refuse(f"{header['svm_type'][0]} is not a classifier of two classes")
    if _field(text, header, "kernel_type") != "linear":
        raise text.refuse("only linear models can be imported; retrain with ssvm-kernel")
    labels = _listed_labels(text, header)
    if len(labels) > 2:
        raise text.refuse("one-against-one voting over more than two classes is not a linear model")
    n_vectors = text.count(0, 1 << 40, _field(text, header, "total_sv"))
    rho = text.number(_field(text, header, "rho"))
    return _two_class_model("LIBSVM", labels, *text.summed_vectors(n_vectors, closed=False), -rho)


_IMPORTERS = {
    r"SVM-HMM Version V3\.1[0-9]": _svm_hmm,
    r"SVM-multiclass Version V2\.[12][0-9]": _svm_multiclass,
    r"SVM-light Version V[56]\.[0-9]+": _svm_light,
    r"solver_type \S+": _liblinear,
    r"svm_type \S+": _libsvm,
}
_REFUSALS = {
    r"SVM-\S+ Version .*": "this version's layout is not known",
    r"version: [0-9]+": "a CRF++ model is not a max-margin model; retrain with its --template",
    r"#mdl#.*": "a Wapiti model is not a max-margin model; retrain from its data",
    r"FILEHEADER = \{": "a CRFsuite model is not a max-margin model; retrain from its data",
}


def _first_line(first: Block) -> str:
    return first.text[:200].partition(b"\n")[0].decode(errors="replace").strip()


def is_foreign_model(first: Block) -> bool:
    return any(re.fullmatch(pattern, _first_line(first)) for pattern in (*_IMPORTERS, *_REFUSALS))


def importer_for(first: Block, path: str) -> Callable[[list[Block], str], LinearModel]:
    line = _first_line(first)
    for pattern, importer in _IMPORTERS.items():
        if re.fullmatch(pattern, line):
            return lambda blocks, path: importer(_Text(blocks, path))
    causes = (cause for pattern, cause in _REFUSALS.items() if re.fullmatch(pattern, line))
    raise DataError(
        next(causes, "this is not a model file; are the arguments in the right order?"), path, 1
    )
