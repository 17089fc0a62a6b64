import itertools

import numpy as np
import pytest
from oracles import all_paths, path_score
from seqeval.scheme import BILOU, IOB2, IOBES, Entities
from support import DEMO, model_text, section, text, write, zipf_corpus

import prior_ssvm
from prior_ssvm._native import decoding, vector
from prior_ssvm._native.corpus import Corpus
from prior_ssvm.data.tags.schemes import legal_paths
from prior_ssvm.models.weights import Weights


@pytest.fixture(params=vector.available())
def vector_path(request):
    widest = vector.selected()
    vector.select(request.param)
    yield
    vector.select(widest)


def lattice(seed, n_tokens, n_labels):
    """Small integers give exact sums and many ties."""
    rng = np.random.default_rng(seed)
    return (
        rng.integers(-3, 4, shape).astype(float)
        for shape in ((n_tokens, n_labels), (n_labels, n_labels))
    )


def kernel_input(scores, transitions, gold=None):
    """Token t has the one feature t, whose weights are its scores."""
    n, k = scores.shape
    corpus = Corpus(
        np.arange(n + 1), np.arange(n, dtype=np.int32), None, np.array([0, n]), n + 1, k, gold
    )
    return Weights.from_dense(scores, transitions).table(), corpus


@pytest.mark.parametrize(("n_tokens", "n_labels"), [(1, 3), (4, 1), (5, 3), (3, 9), (2, 70)])
def test_viterbi_matches_exhaustive_search(vector_path, n_tokens, n_labels):
    for seed in range(8):
        scores, transitions = lattice(seed, n_tokens, n_labels)
        # Ties go to the lowest label, last token first.
        paths = sorted(all_paths(n_tokens, n_labels), key=lambda path: path[::-1])
        best = max(paths, key=lambda path: path_score(scores, transitions, path))
        assert tuple(decoding.best_labels(*kernel_input(scores, transitions))) == best

        gold = np.random.default_rng(seed).integers(n_labels, size=n_tokens).astype(np.int32)
        augmented = {
            path: np.sum(gold != path) + path_score(scores, transitions, path) for path in paths
        }
        found, violation = decoding.most_violated(*kernel_input(scores, transitions, gold))
        assert augmented[tuple(found)] == max(augmented.values())
        assert violation[0] == max(augmented.values()) - augmented[tuple(gold)]


@pytest.mark.parametrize("n_labels", [2, 17, 49, 130])
@pytest.mark.parametrize("n_features", [40, 9000])
def test_scores_match_a_matrix_product(vector_path, n_labels, n_features):
    rng = np.random.default_rng(n_labels)
    density = rng.choice([0, 0.03, 0.15, 1], n_features)[:, None]
    w = rng.integers(-9, 9, (n_features, n_labels)) * (rng.random((n_features, n_labels)) < density)
    counts = np.array([0, 1, 63, 64, 65, 0, 3000, *rng.integers(0, 30, 150)])
    starts, ids = (
        np.append(0, np.cumsum(counts)),
        rng.integers(n_features, size=counts.sum()).astype(np.int32),
    )
    for values in (None, rng.integers(-4, 5, len(ids)) / 4):
        corpus = Corpus(
            starts, ids, values, np.array([0, 2, len(counts)]), n_features + 1, n_labels
        )
        rows = w[ids] * (1 if values is None else values[:, None])
        expected = [rows[a:b].sum(axis=0) for a, b in itertools.pairwise(starts)]
        found = decoding.emission_scores(Weights.from_dense(w.astype(float)).table(), corpus)
        np.testing.assert_array_equal(found, expected)


def test_every_vector_path_trains_the_plain_model(ssvm):
    write("data", zipf_corpus(150, 37))
    widest, models = vector.selected(), set()
    try:
        for name in vector.available():
            vector.select(name)
            ssvm("learn", "data", "model")
            ssvm(
                "kernel",
                "--structure",
                "multiclass",
                "-t",
                2,
                "-g",
                0.1,
                DEMO / "sports.conll",
                "kernel",
            )
            models.add(text("model") + text("kernel"))
    finally:
        vector.select(widest)
    assert len(models) == 1


TAGS = ["B-X", "I-X", "B-Y", "I-Y", "O"]


def tagger(scores, transitions):
    source = model_text(scores, transitions).replace("loss-scale", "scheme\tiob2\nloss-scale")
    head, edges = source.split("[labels]")[0], section(write("numbered", source), "transitions")
    named = [f"{TAGS[int(a) - 1]}\t{TAGS[int(b) - 1]}\t{v}" for a, b, v in map(str.split, edges)]
    rows = [
        f"{f}\t{TAGS[int(k) - 1]}\t{v}"
        for f, k, v in map(str.split, section("numbered", "weights"))
    ]
    body = ["[labels]", *TAGS, "[transitions]", *named, "[weights]", *rows, "[end]\n"]
    return prior_ssvm.load(write("model", head + "\n".join(body)))


def is_iob2(tags):
    return all(b[0] != "I" or a[1:] == b[1:] for a, b in itertools.pairwise(["O", *tags]))


@pytest.mark.parametrize("constrain", [False, True])
@pytest.mark.parametrize("pins", [[None] * 4, [None, "I-Y", None, "O"], [None]])
@pytest.mark.parametrize("seed", range(5))
def test_nbest_margins_constraints_and_pins_match_exhaustive_search(seed, pins, constrain):
    n = len(pins)
    scores, transitions = lattice(seed, n, len(TAGS))
    exact = {
        tuple(TAGS[k] for k in path): path_score(scores, transitions, path)
        for path in all_paths(n, len(TAGS))
    }
    exact = {
        tags: score
        for tags, score in exact.items()
        if all(pin in (None, tag) for pin, tag in zip(pins, tags, strict=True))
        and (is_iob2(tags) or not constrain)
    }
    model, options = (
        tagger(scores, transitions),
        {"lengths": [n], "constrain": constrain, "pins": pins},
    )
    [ranked] = model.nbest(np.eye(n), 30, **options)
    assert [score for _, score in ranked] == sorted(exact.values(), reverse=True)[:30]
    assert len({tuple(tags) for tags, _ in ranked}) == len(ranked)
    assert all(exact[tuple(tags)] == score for tags, score in ranked)
    best, top = ranked[0]
    assert model.predict(np.eye(n), **options) == best
    rivals = [
        max((s for tags, s in exact.items() if tags[t] != best[t]), default=-np.inf)
        for t in range(n)
    ]
    assert model.margins(np.eye(n), **options) == [top - rival for rival in rivals]


@pytest.mark.parametrize(
    ("name", "scheme", "prefixes"),
    [("iob2", IOB2, "BI"), ("bioes", IOBES, "BIES"), ("bilou", BILOU, "BILU")],
)
def test_legal_paths_are_those_whose_every_tag_is_in_a_strict_entity(name, scheme, prefixes):
    labels = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in "XY")]
    starts, follows, ends = legal_paths(labels, name)
    for path in all_paths(3, len(labels)):
        tags = [labels[k] for k in path]
        covered = sum(entity.end - entity.start for entity in Entities([tags], scheme).entities[0])
        legal = (
            starts[path[0]]
            and ends[path[-1]]
            and all(follows[a, b] for a, b in itertools.pairwise(path))
        )
        assert legal == (covered == sum(tag != "O" for tag in tags)), tags


def test_classify_writes_ranks_scores_margins_and_keeps_pins(ssvm, news_model):
    write("test", "Fenby\t?\nbeat\tB-PER\nOakdale\t?\n")
    ssvm("classify", "--pin", "--constrain", "--nbest", 2, "--margins", "test", news_model, "out")
    rows = [line.split("\t") for line in text("out").splitlines()]
    assert rows[1][:4] == ["beat", "B-PER", "B-PER", "B-PER"] and rows[1][6] == "inf"
    assert float(rows[0][4]) - float(rows[0][5]) == pytest.approx(
        min(float(row[6]) for row in rows), abs=1e-5
    )

    write("test", "a\t?\n\nFenby\tO\nbeat\tI-PER\n")
    assert (
        "test:3: no labelling"
        in ssvm("classify", "--pin", "--constrain", "test", news_model, status=1).err
    )
    write("test", "a\t?\nb\tB-SHIP\n")
    assert "test:2: cannot pin" in ssvm("classify", "--pin", "test", news_model, status=1).err


def test_native_modules_refuse_arrays_that_do_not_fit():
    starts, ids, bounds = np.array([0, 1]), np.array([0], np.int32), np.array([0, 1])
    for arguments in (
        (np.array([0, 2]), ids, None, bounds, 1, 2),
        (starts, ids + 1, None, bounds, 1, 2),
        (starts, ids, np.ones(2), bounds, 1, 2),
        (starts, ids, None, np.array([0, 0, 1]), 1, 2),
        (starts, ids, None, bounds, 1, 2, ids + 2),
    ):
        with pytest.raises(ValueError):
            Corpus(*arguments)
    with pytest.raises(ValueError, match="differ"):
        decoding.best_labels(
            Weights.zeros(5, 2, False).table(), Corpus(starts, ids, None, bounds, 1, 2)
        )
