"""Word vectors, folded into a prior on the student's own features of words.

With X those features, V a vector for each word and Y the teacher's scores, ridge regression gives

    B = argmin ‖Y − X V B‖² + λ‖B‖²,      w0 = V B

So w0 has a row even for a word that the pile lacks, and the student needs no vectors to run.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native.names import Names
from ..data.dataset import Dataset, Offsets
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
    """Return vectors for the features of words: an encoder's embeddings, and those of a file."""
    found = _word_feature(data)
    if found is None:
        return []
    prefix, is_lower = found
    own = [x[len(prefix) :] for x in data.features if x.startswith(prefix) and " " not in x]

    def wanted(vocabulary: Sequence[str]) -> list[str]:
        words = [word for word in vocabulary[:_MOST_WORDS] if word.isalpha()]
        cased = map(str.lower, words) if is_lower else [*words, *map(str.capitalize, words)]
        return list(dict.fromkeys([*own, *cased]))

    sources = []
    if encoder:
        sources.append(_embeddings(encoder, wanted))
    if file:
        rows = {word: file.row(word) for word in wanted(list(file.lines))}
        sources.append({word: row for word, row in rows.items() if row is not None})
    return [
        _normalised([prefix + word for word in source], np.array(list(source.values())))
        for source in sources
        if source
    ]


def _word_feature(data: Dataset) -> tuple[str, bool] | None:
    """Return the prefix of the features that are a word, and whether that is in lower case."""
    if data.schema.input != "columns":
        return "w:", True

    matches = [re.fullmatch(r"(U[^%]*)%x\[0,0(,lower)?\]", line) for line in data.schema.template]
    choices = [(match[1], bool(match[2])) for match in matches if match]
    return min(choices, key=lambda choice: choice[1], default=None)  # as written, if it can be


def _embeddings(
    encoder: Encoder, wanted: Callable[[Sequence[str]], list[str]]
) -> dict[str, Matrix]:
    """Return the rows of the encoder's first layer, for the wanted words that are one piece."""
    network = encoder.network()
    vocabulary, table = network.vocabulary()
    words = wanted(vocabulary)
    space = " " if encoder.procedure.space else ""
    by_word = network.pieces([space + word for word in words])
    return {
        word: table[pieces[0]]
        for word, pieces in zip(words, by_word, strict=True)
        if len(pieces) == 1 and vocabulary[pieces[0]]
    }


def word_prior(
    data: Dataset, scores: NDArray, sources: Sequence[Vectors], scheme: str | None
) -> LinearModel:
    """Return w0 as a model. Each source of vectors is fitted to what the earlier ones left.

    `scores` are the teacher's for the data's first tokens, in margins, by the data's labels.
    """
    residuals = scores.clip(-_DEPTH, _DEPTH).astype(np.float32)
    if data.gold.ndim == 1:
        residuals -= residuals.mean(axis=1, keepdims=True)

    features = Names()
    entries = []
    for names, vectors in sources:
        x = _word_matrix(data, len(scores), names)
        counts = np.bincount(x.indices, minlength=len(names))
        w = _ridge(x, counts, vectors, residuals, favours_rare=data.schema.input == "columns")
        residuals -= x @ w

        words, labels = _most_felt(w, counts, _MOST_WEIGHTS / len(sources))
        values = w[words, labels].astype(float) * _SCALE[data.schema.input]
        entries.append((features.ids_of(names, True)[words], labels, values))

    structure = data.schema.structure
    k = len(data.labels)
    rows, labels, values = map(np.concatenate, zip(*entries, strict=True))
    transitions = np.zeros((k, k)) if structure.is_sequence else None
    weights = Weights.from_entries((len(features), k), rows, labels, values, transitions)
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


def _word_matrix(data: Dataset, n_tokens: int, names: Names) -> Any:
    """Return X: the values of those features at the first tokens, as a SciPy matrix."""
    from scipy.sparse import csr_array

    ids = names.ids_of(data.features)[data.ids[: data.starts[n_tokens]]]
    places = np.flatnonzero(ids >= 0)
    values = np.ones(len(places)) if data.values is None else data.values[places]
    starts = np.searchsorted(places, data.starts[: n_tokens + 1])
    return csr_array((values.astype(np.float32), ids[places], starts), (n_tokens, len(names)))


def _ridge(x: Any, counts: Offsets, v: Matrix, y: Matrix, favours_rare: bool) -> Matrix:
    """Return V B. Tokens without a vector have no say, and V and Y are centred first."""
    shares = np.sign(np.diff(x.indptr)).astype(np.float32)
    if favours_rare:  # Rare words are the ones that the unseen resemble.
        shares *= np.maximum(1, x @ counts) ** -0.75
    weighted = x.T.multiply(shares).tocsr()

    word_totals = weighted.sum(axis=1)
    v = v - word_totals @ v / (word_totals.sum() or 1)
    mean_y = shares @ y / (float(shares.sum()) or 1)

    seen = np.flatnonzero(counts)
    gram = v[seen].T @ ((weighted @ x)[seen] @ v)
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean() + 1e-9
    return v @ np.linalg.solve(gram, v.T @ (weighted @ y - np.outer(word_totals, mean_y)))


def _most_felt(w: Matrix, counts: Offsets, n_weights: float) -> tuple[Offsets, ...]:
    """Return the words and labels of the weights that matter most, to keep the model small."""
    felt = np.abs(w) * np.sqrt(1 + counts, dtype=np.float32)[:, None]
    least = np.quantile(felt, max(0, 1 - n_weights / felt.size))
    return np.nonzero(felt >= least)
