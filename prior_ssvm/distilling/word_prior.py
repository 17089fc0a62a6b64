"""Word vectors, folded into a prior on the student's own features of words.

With X those features, V a vector for each word and Y the teacher's scores, ridge regression gives

    B = argmin ‖Y − X V B‖² + λ‖B‖²,      w0 = V B

So w0 has a row even for a word that the pile lacks, and the student needs no vectors to run.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.names import Names
from ..data.dataset import Dataset
from ..features.encoder import Encoder
from ..features.projection import Matrix
from ..features.vector_file import VectorFile
from ..models.linear import LinearModel
from ..models.statistics import statistics_of
from ..models.weights import Weights

_MOST_WORDS = 50_000  # of a vocabulary, which lists the commonest first, besides the pile's own
_MOST_WEIGHTS = 200_000
_RIDGE = 0.5  # λ, over the mean of the diagonal
_DEPTH = 2  # margins; how much further a label trails says nothing more
_SCALE = {"columns": 0.7, "documents": 1.5}  # a token has many other features to say the same


class Vectors(NamedTuple):
    features: Names
    rows: Matrix  # of length 1


def _normalised(features: list[str], rows: Matrix) -> Vectors:
    rows = rows - rows.mean(axis=0)
    return Vectors(Names(features), rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30))


def word_vectors(data: Dataset, encoder: Encoder | None, file: VectorFile | None) -> list[Vectors]:
    """Those of an encoder's first layer for the words that are one piece, and those of a file."""
    prefix, is_lower = "w:", True
    if data.schema.input == "columns":
        lines = [re.fullmatch(r"(U[^%]*)%x\[0,0(,lower)?\]", x) for x in data.schema.template]
        if not (line := min(filter(None, lines), key=lambda x: x[2] or "", default=None)):
            return []
        prefix, is_lower = line[1], bool(line[2])
    own = [x[len(prefix) :] for x in data.features if x.startswith(prefix) and " " not in x]

    def candidates(listed: Sequence[str]) -> list[str]:
        words = [word for word in listed[:_MOST_WORDS] if word.isalpha()]
        cased = map(str.lower, words) if is_lower else [*words, *map(str.capitalize, words)]
        return list(dict.fromkeys([*own, *cased]))

    found = []
    if encoder:
        network = encoder.network()
        listed, table = network.vocabulary()
        words = candidates(listed)
        cut = network.pieces([" " * encoder.procedure.space + word for word in words])
        pairs = zip(words, cut, strict=True)
        found.append({x: table[own[0]] for x, own in pairs if len(own) == 1 and listed[own[0]]})
    if file:
        found.append({x: r for x in candidates(list(file.lines)) if (r := file.row(x)) is not None})
    return [
        _normalised([prefix + x for x in rows], np.array([*rows.values()]))
        for rows in found
        if rows
    ]


def word_prior(
    data: Dataset, scores: NDArray, sources: Sequence[Vectors], scheme: str | None
) -> LinearModel:
    """scores are the teacher's for the data's first tokens, in margins, by the data's labels.

    Each source of vectors is fitted to what the earlier ones left.
    """
    from scipy.sparse import csr_array

    structure, n = data.schema.structure, len(scores)
    y = scores.clip(-_DEPTH, _DEPTH).astype(np.float32)
    if data.gold.ndim == 1:
        y -= y.mean(axis=1, keepdims=True)
    features, parts = Names(), []
    for names, v in sources:
        ids = names.ids_of(data.features)[data.ids[: data.starts[n]]]
        places = np.flatnonzero(ids >= 0)
        values = np.ones(len(places)) if data.values is None else data.values[places]
        starts = np.searchsorted(places, data.starts[: n + 1])
        x = csr_array((values.astype(np.float32), ids[places], starts), (n, len(v)))
        counts = np.bincount(x.indices, minlength=len(v))
        shares = np.sign(np.diff(starts)).astype(np.float32)
        if data.schema.input == "columns":  # rare words are the ones that the unseen resemble
            shares *= np.maximum(1, x @ counts) ** -0.75
        weighted, seen = x.T.multiply(shares).tocsr(), np.flatnonzero(counts)
        totals, total = weighted.sum(axis=1), float(shares.sum()) or 1
        v = v - totals @ v / (totals.sum() or 1)
        gram = v[seen].T @ ((weighted @ x)[seen] @ v)
        gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean() + 1e-9
        w = v @ np.linalg.solve(gram, v.T @ (weighted @ y - np.outer(totals, shares @ y / total)))
        y -= x @ w
        # The model stays small by keeping the weights that will be felt most.
        felt = np.abs(w) * np.sqrt(1 + counts, dtype=np.float32)[:, None]
        least = np.quantile(felt, max(0, 1 - _MOST_WEIGHTS / len(sources) / felt.size))
        words, labels = np.nonzero(felt >= least)
        values = w[words, labels].astype(float) * _SCALE[data.schema.input]
        parts.append((features.ids_of(names, True)[words], labels, values))
    rows, labels, values = map(np.concatenate, zip(*parts, strict=True))
    k = len(data.labels)
    edges = np.zeros((k, k)) if structure.is_sequence else None
    weights = Weights.from_entries((len(features), k), rows, labels, values, edges)
    weights = weights.with_values((weights.values * structure.loss).round(3))
    counts = np.bincount(data.ids, minlength=len(data.features) + 1)[data.features.ids_of(features)]
    return LinearModel(
        schema=data.schema,
        labels=data.labels,
        features=features,
        scheme=scheme,
        weights=weights,
        statistics=statistics_of(weights, counts.astype(float), None),
        loss_scale=structure.loss,
    )
