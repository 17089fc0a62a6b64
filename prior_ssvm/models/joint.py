"""The search for a class with its tags, as csrc/joint does it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._native.corpus import Corpus
from .._native.joint import JointSearch
from .._native.table import Table
from ..data.corpus import unlabelled_corpus
from ..data.dataset import Dataset, Flags, Ids, Reals, gather
from ..data.dense import DenseBlock
from ..data.structures.joint import OUTSIDE, class_flags, targets_of
from .constraints import Limits
from .links import LinkedTable

# Ψ has a text's features times this. They have a norm of 1, and a text's tokens have far more.
TEXT_SCALE = 20.0


class Answers(NamedTuple):
    """What a joint model finds. Classes and tags are places in its labels."""

    classes: Ids  # by text
    tags: Ids  # by token
    class_margins: Reals
    tag_margins: Reals


def _pooled(block: DenseBlock, data: Dataset) -> DenseBlock:
    """Return the mean of each text's rows, under the features that a token sees itself by."""
    sums = np.add.reduceat(block.rows, data.bounds[:-1], dtype=float)
    norms = np.linalg.norm(sums, axis=1, keepdims=True)
    means = (sums / np.where(norms > 0, norms, 1)).astype(np.float32)
    own = block.offsets.index(0)
    return DenseBlock(means, block.ids[own : own + 1])


def text_rows(data: Dataset) -> Dataset:
    """Return a row for each text: its first token's, where the n-grams are, and its mean vector."""
    starts, places = gather(data.starts, data.bounds[:-1])
    return Dataset(
        data.schema,
        data.features,
        starts,
        data.ids[places],
        None if data.values is None else data.values[places],
        np.arange(len(data) + 1),
        data.labels,
        dense=tuple(_pooled(block, data) for block in data.dense),
    )


def scaled_for_psi(texts: Dataset) -> Dataset:
    values = np.ones(len(texts.ids)) if texts.values is None else texts.values
    dense = tuple(replace(block, scales=(TEXT_SCALE,)) for block in texts.dense)
    return replace(texts, values=TEXT_SCALE * values, dense=dense)


class Choices(NamedTuple):
    """The classes and what each allows, in the order of JointSearch's arguments."""

    classes: Ids
    starts: np.ndarray
    tags: Ids
    links: Ids

    @classmethod
    def of(cls, labels: tuple[str, ...], table: LinkedTable, limits: Limits | None) -> "Choices":
        """A class allows O and the tags that may follow it, or with no limits every tag."""
        is_class = class_flags(labels)
        classes = np.flatnonzero(is_class)
        allows: Flags = np.tile(~is_class, (len(classes), 1))
        if limits is not None:
            allows &= limits[1][classes]
        allows[:, labels.index(OUTSIDE)] = True

        owners, tags = allows.nonzero()
        pairs = classes[owners] * len(labels) + tags
        links = np.where(np.isin(pairs, table.pairs), np.searchsorted(table.pairs, pairs), -1)
        starts = np.searchsorted(owners, np.arange(len(classes) + 1))
        return cls(classes.astype(np.int32), starts, tags.astype(np.int32), links.astype(np.int32))


def search(table: LinkedTable, corpora: tuple[Corpus, ...], choices: Choices) -> JointSearch:
    return JointSearch(table.first, table.links, corpora, *choices)


def linked(table: LinkedTable | Table) -> LinkedTable:
    """Return the table with links. Weights that came from flat priors have none."""
    return table if isinstance(table, LinkedTable) else LinkedTable.of(table, None)


def search_of(
    table: LinkedTable | Table,
    tokens: Corpus,
    data: Dataset,
    labels: tuple[str, ...],
    limits: Limits | None,
) -> JointSearch:
    """Return the search of data that is numbered as the table is. `tokens` is its corpus.

    Each feature has weights only where Ψ pairs it, so the features need not be told apart here.
    """
    table = linked(table)
    texts = unlabelled_corpus(scaled_for_psi(text_rows(data)), table.first)
    slot_words = unlabelled_corpus(replace(data, dense=()), table.links)

    searching = search(table, (tokens, texts, slot_words), Choices.of(labels, table, limits))
    if limits is not None:
        searching.limit(*limits)
    return searching


def best_targets(
    table: LinkedTable | Table,
    tokens: Corpus,
    data: Dataset,
    labels: tuple[str, ...],
    limits: Limits | None,
) -> Ids:
    searching = search_of(table, tokens, data, labels, limits)
    classes, tags, _, _ = searching.best_answers(0, len(data), False)
    return targets_of(tags, classes, data.bounds)
