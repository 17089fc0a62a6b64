"""A random corpus in a random layout is read as it was written, or refused."""

import random
from itertools import pairwise

import pytest
from layout_writers import WRITERS, random_corpus
from support import write

from prior_ssvm.data import blocks
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.data.reader import Reader
from prior_ssvm.system.errors import DataError


def sentences_in(path, *model, **options):
    found = []
    for data, rows in Reader(path, ReadOptions(), *model, **options).chunks():
        columns = [rows.content.cells(c) for c in range(len(rows.content.columns))]
        if data.n_tokens:
            tokens = list(zip(*columns, [data.labels[i] for i in data.gold], strict=True))
            found += [tokens[a:b] for a, b in pairwise(data.bounds)]
    return found


def is_refused(seed, for_a_model):
    rng = random.Random(seed)
    corpus = random_corpus(rng)
    content, fields = rng.choice(WRITERS)(corpus, rng)
    blocks.BLOCK_BYTES = rng.choice([200, 1 << 19])
    try:
        model = ()
        if for_a_model:  # which was trained on another layout
            trained = Reader(
                write("train", rng.choice(WRITERS)(corpus, rng)[0]), ReadOptions()
            ).read()
            if trained.schema.n_columns > len(fields):
                return False  # this layout lacks the word classes that the model reads
            model, fields = (trained.schema, trained.labels), fields[: trained.schema.n_columns]
        found = sentences_in(write("data", content), *model, needs_labels=rng.random() < 0.5)
    except DataError:
        return True
    expected = [[(*(token[c] for c in fields), token[2]) for token in each] for each in corpus]
    assert found == expected, f"seed {seed}"
    return False


@pytest.mark.parametrize("for_a_model", [False, True])
def test_a_layout_is_read_rightly_or_refused(monkeypatch, for_a_model):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", blocks.BLOCK_BYTES)
    assert sum(is_refused(seed, for_a_model) for seed in range(200)) <= 3
