import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import template_oracle as oracle
from hypothesis import given
from hypothesis import strategies as st
from support import DEMO, sentences

import prior_ssvm
from prior_ssvm._native.feature_sums import FeatureSums
from prior_ssvm._native.names import Digest, Names
from prior_ssvm._native.word_scores import WordScorer
from prior_ssvm.data.dataset import offsets_of
from prior_ssvm.data.schema import Schema
from prior_ssvm.data.structures import CHAIN
from prior_ssvm.data.tokens import Tokens
from prior_ssvm.features.expansion import TemplateExpander
from prior_ssvm.features.templates import Template, compiled
from prior_ssvm.models import linear, word_scores
from prior_ssvm.models.weights import Weights

ROOMY = 1 << 20
DEFAULT = Template.read().for_columns(1)


def packed(sequences):
    """The cells as they are, in no normal form."""
    cells = [cell.encode() for rows in sequences for row in rows for cell in row]
    edges = offsets_of(np.array([len(cell) for cell in cells], int))
    spans = np.column_stack([edges[:-1], edges[1:]]).astype(np.int32)
    width = len(sequences[0][0])
    tokens = Tokens(b"".join(cells), [spans[column::width] for column in range(width)])
    return tokens, offsets_of(np.array([len(rows) for rows in sequences]))


def all_names(template, sequences):
    return [oracle.names_at(template, rows, t) for rows in sequences for t in range(len(rows))]


def random_model(rng, names, n_labels):
    """Weights for two thirds of the names, of which half are known only by their digests."""
    known = [name for name in dict.fromkeys(itertools.chain(*names)) if rng.random() < 0.67]
    stored = Names(Digest(oracle.digest(x)) if rng.random() < 0.5 else x for x in known)
    densities = rng.choice([0.1, 1], (len(known), 1))
    rows = rng.normal(size=(len(known), n_labels)) * (
        rng.random((len(known), n_labels)) < densities
    )
    return dict(zip(known, rows, strict=True)), FeatureSums(
        stored, Weights.from_dense(rows).table()
    )


def scores_of(scorer, sequences):
    tokens, bounds = packed(sequences)
    return scorer.scores(tokens.text, tokens.columns, bounds)


@given(oracle.templates_and_sentences(), st.sampled_from([1, 7, 9, 50]), st.integers(0, 99))
def test_any_template_gives_the_oracles_names_and_scores(case, n_labels, seed):
    template, sequences = case
    folds = seed % 2 == 1
    plain = [[list(map(oracle.folded, row)) for row in rows] for rows in sequences]
    names = all_names(template, plain if folds else sequences)

    features = Names()
    schema = Schema("columns", CHAIN, template=template, folds=folds)
    rows, _ = TemplateExpander(schema, features, True).expand(*packed(sequences))
    assert [features[i] for i in rows.ids] == list(itertools.chain(*names))

    weights, sums = random_model(np.random.default_rng(seed), names, n_labels)
    expected = [sum(weights.get(name, np.zeros(n_labels)) for name in own) for own in names]
    found = scores_of(WordScorer(compiled(template, folds), sums, ROOMY), sequences)
    assert found[:, :n_labels] == pytest.approx(np.array(expected), abs=1e-5)

    # The least cache is emptied every few tokens, and has seen the sentences in another order.
    cramped = WordScorer(compiled(template, folds), sums, 0)
    apart = [scores_of(cramped, [rows]) for rows in reversed(sequences)]
    assert np.array_equal(np.concatenate(apart[::-1]), found)


@pytest.mark.parametrize("n_copies", [1, 30], ids=["default", "hundreds-of-lines"])
def test_no_bit_of_a_score_depends_on_the_cache_or_the_batch(n_copies):
    template = tuple(f"U{i}{line[1:]}" for i in range(n_copies) for line in DEFAULT[:-1])
    words = sentences(DEMO / "news.conll")[0][: 120 // n_copies + 10]
    sequences = [[[word] for word in own] for own in [*words, list(itertools.chain(*words))]]
    names = all_names(template, sequences[:8])
    _, sums = random_model(np.random.default_rng(0), names, 100)

    whole = scores_of(WordScorer(compiled(template, False), sums, 8 * ROOMY), sequences)
    for size in (0, ROOMY // 4):
        scorer = WordScorer(compiled(template, False), sums, size)
        assert np.array_equal(scores_of(scorer, sequences), whole)
        assert np.array_equal(np.concatenate([scores_of(scorer, [x]) for x in sequences]), whole)


def test_the_cache_holds_each_word_once_and_stays_within_its_size():
    _, sums = random_model(np.random.default_rng(0), [["Ub"]] * 9, 7)
    scorer = WordScorer(compiled(DEFAULT, False), sums, ROOMY)
    scores_of(scorer, [[[f"w{i % 100}"] for i in range(5000)]])
    assert scorer.n_cached == 100

    scores_of(scorer, [[[f"w{i}"] for i in range(20_000)]])
    assert 0 < scorer.n_cached * 5 * 7 * 4 <= ROOMY


def test_spans_and_bounds_are_checked_before_the_unchecked_loops():
    _, sums = random_model(np.random.default_rng(0), [["Ub"]], 2)
    scorer = WordScorer(compiled(("U%x[0,0]%x[0,1]",), False), sums, 0)
    fits, bounds = np.array([[0, 1]], np.int32), np.array([0, 1])
    for columns, edges in (
        ([fits], bounds),
        ([fits, fits + 1], bounds),
        ([fits, fits[:, ::-1]], bounds),
        ([fits, fits[:0]], bounds),
        ([fits, fits], bounds + 1),
        ([fits, fits], np.array([0, 2, 1])),
    ):
        with pytest.raises(ValueError):
            scorer.scores(b"a", columns, edges)


def test_tagging_agrees_with_the_features_that_training_sees(news_model, monkeypatch):
    path = DEMO / "sports-test.conll"
    words = sentences(path)[0]
    model = prior_ssvm.load(news_model)
    listed = prior_ssvm.read(path)
    scores = model.decision_function(listed)
    f1 = model.score(listed)

    monkeypatch.delattr(TemplateExpander, "expand")
    assert model.decision_function(words) == pytest.approx(scores, abs=1e-5)
    assert model.decision_function(path) == pytest.approx(scores, abs=1e-5)
    assert model.score(path) == f1


def test_answers_depend_on_neither_threads_nor_parts(news_model, monkeypatch):
    texts = [" ".join(words) for words in sentences(DEMO / "sports-test.conll")[0]]
    expected = prior_ssvm.load(news_model).tag(texts, margins=True)

    monkeypatch.setattr(word_scores, "CACHE_BYTES", 1 << 16)
    monkeypatch.setattr(linear, "_LEAST_PART", 50)
    monkeypatch.setattr(linear, "_SCORES_AT_ONCE", 0)
    model = prior_ssvm.load(news_model)
    assert model.tag(texts, margins=True) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: model.tag(text, margins=True), texts)) == expected
