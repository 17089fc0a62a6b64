"""Tag schemes and spellings, against seqeval and exhaustive search."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from seqeval import scheme as theirs
from seqeval.metrics.sequence_labeling import get_entities

from prior_ssvm.data.checks import check_labels
from prior_ssvm.data.dataset import Dataset, offsets_of
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import CHAIN
from prior_ssvm.data.tags.matching import match_tags
from prior_ssvm.data.tags.schemes import SCHEMES, Tagset, legal_paths, marks_entities, scheme_of

SEQEVAL = {
    "iob1": "IOB1",
    "iob2": "IOB2",
    "ioe1": "IOE1",
    "ioe2": "IOE2",
    "bioes": "IOBES",
    "bilou": "BILOU",
}
SPELLINGS = ["{p}-{t}", "{p}_{t}", "{t}-{p}", "{t}_{p}", "{l}-{t}", "{p}.{t}"]


def spelt(runs, scheme, spelling="{p}-{t}", outside="O"):
    """Tags for runs of (type or None, length), by each scheme's definition."""
    tags = []
    for n, (kind, length) in enumerate(runs):
        first, inner, last, only = SCHEMES[scheme]
        prefixes = [only] if length == 1 else [first, *[inner] * (length - 2), last]
        if scheme == "iob1" and n and runs[n - 1][0] == kind:
            prefixes[0] = "B"
        if scheme == "ioe1" and runs[n + 1 :] and runs[n + 1][0] == kind:
            prefixes[-1] = "E"
        inside = "{t}" if scheme == "io" else spelling
        form = outside if kind is None else inside
        tags += [form.format(p=p, l=p.lower(), t=kind) for p in prefixes]
    return tags


def random_runs(rng):
    return [
        [(rng.choice(["PER", "LOC", None]), rng.randint(1, 3)) for _ in range(4)] for _ in range(30)
    ]


def dataset(rows):
    labels = sorted({tag for row in rows for tag in row})
    data = Dataset.without_features(
        Schema("columns", CHAIN), offsets_of(np.array(list(map(len, rows))))
    )
    targets = np.array([labels.index(tag) for row in rows for tag in row], np.int32)
    return replace(data, labels=tuple(labels), targets=targets)


def entities(rows, strict=None):
    data = dataset(rows)
    tagset = Tagset(data.labels)
    found = zip(*tagset.entities(data.gold, data.bounds, strict), strict=True)
    return {(tagset.types[kind], first, last) for first, last, kind in found}


def by_rows(rows, find):
    starts = itertools.accumulate(map(len, rows), initial=0)
    return {
        (t, a + n, b + n) for row, n in zip(rows, starts, strict=False) for t, a, b in find(row)
    }


@pytest.mark.parametrize("name", SEQEVAL)
@pytest.mark.parametrize("suffix", [False, True])
def test_entities_in_random_tags_are_seqevals(name, suffix):
    rng, scheme = random.Random(0), getattr(theirs, SEQEVAL[name])
    prefixes = sorted({*SCHEMES[name], name[2].upper()} - {"O"})
    labels = ["O", *(f"{t}-{p}" if suffix else f"{p}-{t}" for p in prefixes for t in ("X", "Y"))]
    rows = [rng.choices(labels, k=rng.randint(1, 7)) for _ in range(400)]
    if name != "bilou":  # which seqeval reads only strictly
        assert entities(rows) == by_rows(rows, lambda row: get_entities(row, suffix))

    def strictly(row):
        return [(e.tag, e.start, e.end - 1) for e in theirs.Tokens(row, scheme, suffix).entities]

    if name != "ioe1":  # in which seqeval misses well-formed entities, such as the E of O E I
        assert entities(rows, name) == by_rows(rows, strictly)


@pytest.mark.parametrize("own", SCHEMES)
@pytest.mark.parametrize("wanted", SCHEMES)
def test_a_target_takes_the_models_scheme_and_spelling(own, wanted):
    rng = random.Random(own + wanted)
    corpus = random_runs(rng)
    if own == "io":  # which cannot part two entities of one type
        corpus = [[next(run) for _, run in itertools.groupby(x, lambda r: r[0])] for x in corpus]
    styles = [(rng.choice(SPELLINGS), rng.choice(["O", "0", "-", "o"])) for _ in range(2)]
    data = dataset([spelt(runs, own, *styles[0]) for runs in corpus])
    expected = dataset([spelt(runs, wanted, *styles[1]) for runs in corpus])
    assert scheme_of(data) == (None if own == "io" else own)
    found = match_tags(data, expected.labels, wanted)
    assert found.labels == expected.labels and (found.gold == expected.gold).all()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_legal_paths_are_those_that_some_entities_give(scheme):
    runs = [(kind, length) for kind in ("X", "Y", None) for length in (1, 2, 3)]
    choices = (each for n in (1, 2, 3) for each in itertools.product(runs, repeat=n))
    written = {tuple(spelt(each, scheme)) for each in choices if sum(n for _, n in each) == 3}
    labels = sorted({tag for tags in written for tag in tags})
    starts, follows, ends = legal_paths(labels, scheme)
    assert written == {
        (labels[a], labels[b], labels[c])
        for a, b, c in itertools.product(range(len(labels)), repeat=3)
        if starts[a] and follows[a, b] and follows[b, c] and ends[c]
    }


@pytest.mark.parametrize(
    "labels",
    ["N-S V-S ADJ-S N-P", "a b c e i m s", "B E G H I S T", "S_1 S_2 S_3", "NN IN . SYM LS"],
)
def test_other_tagsets_mark_no_entities(labels):
    assert not marks_entities(labels.split())


@pytest.mark.parametrize(
    ("common", "rare", "is_slip"),
    [
        ("O B-PER I-PER", "B-PRE", True),
        ("O B-PER I-PER", "B_PER", True),
        ("O B-PER I-PER", "BPER", True),
        ("O B-PER B-LOC", "I-PER", False),
        ("O B-PER I-PER", "B-ORG", False),
        ("NOUN VERB", "NOUM", True),
        ("NOUN VERB", "Verb.", True),
        ("NNP VBZ", "NNPS", False),
        ("PROPN CCONJ", "PRON", False),
        ("PROPN CCONJ", "SCONJ", False),
    ],
)
def test_a_slip_is_told_from_a_rare_label(recwarn, common, rare, is_slip):
    check_labels(dataset([common.split() * 20 + [rare]]), {}, False)
    assert len(recwarn) == (1 if is_slip else 0)
    assert all(repr(rare) in str(warning.message) for warning in recwarn)
