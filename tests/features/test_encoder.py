import json
import pickle
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import stand_in
from hypothesis import given
from hypothesis import strategies as st
from support import (
    DEMO,
    INPUTS,
    ROOT,
    model_lines,
    sentences,
    settings,
    shell,
    text,
    weights,
    write,
)

import prior_ssvm
from prior_ssvm.features import checkpoint
from prior_ssvm.features.pieces import Procedure, encode
from prior_ssvm.features.windows import windows
from prior_ssvm.features.words import Text

SPORTS, TEST = DEMO / "sports.conll", DEMO / "sports-test.conll"
HEAD = ["O", "I-PER", "B-PER", "B-MISC", "I-MISC"]
FROZEN = ROOT / "tests/fixtures/models/1/with-files"


@pytest.fixture
def encoded(monkeypatch):
    stand_in.folder("body")
    stand_in.folder("tagger", HEAD)
    return stand_in.install(monkeypatch)


def expected_rows(words, layers):
    """A whole sentence at once, with no windows: by word, the mean row and the first logits."""
    cut = [stand_in.pieces_of(word) for word in words]
    pieces, edges = np.concatenate(cut), np.cumsum([len(each) for each in cut])[:-1]
    mean = np.mean([stand_in.layer(pieces, number) for number in layers], axis=0)
    logits = stand_in.head(stand_in.layer(pieces, 4), len(HEAD))
    return [x.mean(axis=0) for x in np.split(mean, edges)], logits[np.append(0, edges)]


@given(st.lists(st.integers(0, 300), min_size=1, max_size=5), st.integers(1, 60))
def test_windows_keep_each_piece_once_and_in_context(lengths, size):
    bounds, kept = np.cumsum([0, *lengths]), []
    for start, end, first, last in windows(bounds, size):
        kept += range(first, last)
        example = np.searchsorted(bounds, first, "right")
        assert bounds[example - 1] <= start <= first < last <= end <= bounds[example]
        assert end - start <= size
        assert start == bounds[example - 1] or first - start >= size // 6
        assert end == bounds[example] or end - last >= size // 6
    assert kept == list(range(bounds[-1]))


@pytest.mark.parametrize("seed", range(5))
def test_rows_match_a_pass_without_windows_or_batches(encoded, seed):
    rng = np.random.default_rng(seed)
    distinct = ["".join(rng.choice(list("abcdé"), n)) for n in [*rng.integers(1, 12, 40), 200]]
    bounds = np.cumsum([0, *rng.integers(1, 9, 20), 3000])
    ids = rng.integers(len(distinct), size=bounds[-1]).astype(np.int32)
    network = stand_in.StandIn(checkpoint.find_checkpoint("tagger"), [])
    procedure = Procedure(24, precision="float32" if seed % 2 else None)
    (rows,), logits, _ = encode(network, Text(distinct, ids, bounds), [(1, 4)], procedure, None)
    for start, end in pairwise(bounds):
        wanted = expected_rows([distinct[i] for i in ids[start:end]], (1, 4))
        np.testing.assert_allclose(rows[start:end], wanted[0], atol=1e-5)
        np.testing.assert_allclose(logits[start:end], wanted[1], atol=1e-5)


def test_scores_follow_from_the_model_file(ssvm, encoded):
    write("none.template", "B\nUb\n")
    ssvm("learn", "--encoder", "body", "--template", "none.template", SPORTS, "model")
    words, model, table = sentences(TEST)[0][0], prior_ssvm.load("model"), weights("model")
    rows = np.array(expected_rows(words, (3, 4))[0])
    topic = np.mean(expected_rows(words, (0, 1, 2))[0], axis=0)
    wanted = np.zeros((len(words), len(model.labels)))
    wanted += [table.get(("Ub", y), 0) + table.get(("<bias>", y), 0) for y in model.labels]
    for kind, x in (("words", rows), ("context", np.tile(topic, (len(rows), 1)))):
        block = settings("model", f"encoder.1.{kind}")
        centres, spreads = (np.array(block[key].split(), float) for key in ("centres", "spreads"))
        padded = np.pad((x - centres) / spreads, ((1, 1), (0, 0)))
        for offset, scale in (view.split(":") for view in block["views"].split()):
            names = [f"{block['prefix']}[{offset}]:{d}" for d in range(stand_in.WIDTH)]
            w = np.array([[table.get((name, y), 0) for y in model.labels] for name in names])
            assert w.any()
            wanted += float(scale) * padded[1 + int(offset) :][: len(x)] @ w
    np.testing.assert_allclose(model.decision_function([words]), wanted, atol=1e-4)


def test_a_plain_prior_takes_on_an_encoder_which_runs_once(ssvm, encoded, news_model):
    options = "--encoder", "body", "--folds", 3, "--prior", news_model
    ssvm("adapt", *options, SPORTS, "model")
    words = sentences(SPORTS)[0]
    lengths = [sum(len(stand_in.pieces_of(word)) for word in each) for each in words]
    assert len(encoded) == len(list(windows(np.cumsum([0, *lengths]), 24)))
    assert settings("model", "encoder.1")["name"] == str(Path("body").absolute())
    before, after = (
        ssvm("classify", TEST, each).value("Entity F1 on test set:")
        for each in (news_model, "model")
    )
    assert after > before
    prior_ssvm.adapt(news_model, SPORTS, encoder=Path("body"), folds=3).save("same")
    assert text("same") == text("model")


@pytest.mark.parametrize("method", ["prior", "pred", "lin-int"])
def test_an_adapted_model_keeps_its_priors_encoder(ssvm, encoded, method):
    ssvm("learn", "-c", 1, "--encoder", "body", SPORTS, "first")
    for again in ([], ["--encoder", "body"]):
        ssvm("adapt", "-c", 1, "--method", method, "--prior", "first", *again, TEST, "second")
        assert settings("second", "encoder.1.words") == settings("first", "encoder.1.words")
        assert "[encoder.2]" not in text("second")
        ssvm("classify", SPORTS, "second")
    other = "--encoder", stand_in.folder("other", weights="other")
    assert "run both" in ssvm("adapt", "-c", 1, "--prior", "first", *other, TEST, "both").err


@pytest.mark.parametrize("method", ["all", "augment"])
def test_source_and_dev_data_are_encoded_too(ssvm, encoded, method):
    files = "--source", INPUTS / "ner.conll", "--dev", TEST, SPORTS, "model"
    ssvm("adapt", "-c", "1,5", "--method", method, "--encoder", "body", *files)
    assert ssvm("classify", SPORTS, "model").value("Accuracy on test set:") > 90


def test_the_head_is_the_prior(encoded):
    model = prior_ssvm.adapt("tagger", SPORTS, C=1e-9)
    words = max(sentences(TEST)[0], key=len)
    scores = model.decision_function([words])[:, [model.labels.index(label) for label in HEAD]]
    logits = expected_rows(words, (4,))[1]
    factor = (scores * logits).sum() / np.square(logits).sum()
    np.testing.assert_allclose(scores, factor * logits, atol=1e-4)
    ranked = np.sort(
        model.decision_function(SPORTS)[:, [model.labels.index(x) for x in HEAD]], axis=1
    )
    assert np.median(ranked[:, -1] - ranked[:, -2]) == pytest.approx(1, rel=0.06)


def test_printed_options_repeat_a_taggers_adaptation(ssvm, encoded):
    out, err = ssvm("adapt", "--prior", "tagger", SPORTS, "model")
    options = out.split("Using: ")[1].split(" (")[0].split()
    ssvm("adapt", "--prior", "tagger", *options, SPORTS, "again")
    assert weights("again") == weights("model")
    # This head is random, but has labels that the target lacks, so only the user may drop it.
    assert "so the prior is kept" in err and "--prior-scale 0" in err
    ssvm("adapt", "--prior", "tagger", "--prior-scale", 0, SPORTS, "model")
    assert ssvm("classify", TEST, "model").value("Entity F1 on test set:") > 50


@pytest.mark.parametrize("learns", [True, False])
def test_seeds_start_each_type_from_fishers_discriminant(encoded, news_model, learns):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    options = {"C": 1e-9, "prior_scale": 0, "seed_labels": True, "learn_seeds": learns}
    rng, (words, tags) = np.random.default_rng(0), ([], [])
    for kind in rng.choice(["aaa", "bbb", "ccc"], 600):
        words.append([kind * 3 + "".join(rng.choice(list("defgh"), 9))])
        tags.append([f"B-{kind}"])
    model = prior_ssvm.adapt(news_model, words, tags, encoder="body", **options)
    scores = model.decision_function(words)
    rows = np.array([expected_rows(each, (3, 4))[0][0] for each in words])
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    oracle = LinearDiscriminantAnalysis("lsqr", 0.5, [1 / 3] * 3).fit(rows, np.ravel(tags))
    ours = scores[:, [model.labels.index(label) for label in oracle.classes_]]
    assert np.corrcoef(ours.ravel(), oracle.decision_function(rows).ravel())[0, 1] > 0.999
    assert 0.1 < np.median(np.diff(np.sort(ours))[:, -1]) < 0.3


def test_a_tagger_gets_transitions_unless_they_are_turned_off(ssvm, encoded):
    for options in ([], ["--t", 0]):
        ssvm("adapt", "-c", 1, "--prior", "tagger", *options, SPORTS, "model")
        assert ("[transitions]" in text("model")) == (not options)


def test_a_tagger_can_be_one_of_several_priors(ssvm, encoded, news_model):
    ssvm("adapt", "-c", 1, "--prior", "tagger", "--prior", news_model, SPORTS, "model")
    useless, useful = map(float, settings("model")["prior-weights"].split(","))
    assert useless < useful


def test_documents_have_one_row_each(ssvm, encoded):
    texts = [f"{word} {'and so on ' * n}" for n in range(12) for word in ("fine", "poor")]
    write("docs", "".join(f"{each.strip()}\t{each[:4]}\n" for each in texts))
    ssvm("learn", "--format", "documents", "--encoder", "body", "docs", "model")
    block = settings("model", "encoder.2.words")
    assert block["views"] == "0:1.0" and ".context]" not in text("model")
    total = np.sum([expected_rows([each.strip()], (3, 4))[0][0] for each in texts], axis=0)
    np.testing.assert_allclose(np.array(block["centres"].split(), float), total / 25, atol=1e-3)
    assert ssvm("classify", "docs", "model").value("Accuracy on test set:") == 100
    assert "only for sequences" in (
        ssvm("adapt", "--format", "documents", "--prior", "tagger", "docs", "m", status=1).err
    )


def test_another_encoder_is_refused_by_name_and_a_moved_one_is_found(ssvm, encoded):
    ssvm("learn", "-c", 1, "--encoder", "body", SPORTS, "model")
    ssvm("classify", TEST, "model", "before")
    Path("moved").mkdir()
    shutil.move("body", "moved")
    assert "body: the model needs this encoder" in ssvm("classify", TEST, "model", status=1).err
    shutil.move("model", "moved")
    ssvm("classify", TEST, "moved/model", "after")
    assert text("after") == text("before")
    stand_in.folder("moved/body", weights="changed")
    assert "body: this is not the encoder" in ssvm("classify", TEST, "moved/model", status=1).err


def test_a_model_pickles_and_is_described_without_its_encoder(ssvm, encoded):
    model = prior_ssvm.train(SPORTS, C=1, encoder="body")
    assert pickle.loads(pickle.dumps(model)).predict(TEST) == model.predict(TEST)
    model.save("model")
    shutil.rmtree("body")
    out = ssvm("inspect", "--prune", 1e9, "--output", "pruned", "model").out
    assert "encoder: " in out and "48 features" in out and "[0]:" not in out
    dense = {key: w for key, w in weights("model").items() if key[0].startswith("D")}
    assert dense and weights("pruned") == dense


def test_a_study_gives_every_method_the_features_and_resumes(ssvm, encoded):
    files = "--source", SPORTS, "--target", SPORTS, "--test", TEST, "--dev", TEST
    options = *files, "-c", 1, "--sizes", 10, "--seeds", 1, "--encoder", "body"
    assert "of which 0 were" in ssvm("compare", *options).err
    assert "[encoder.1]" in text(next(Path("ssvm-study").glob("fits/*/source.model")))
    assert len(json.loads(text("ssvm-study/results.json"))["rows"]) == 7
    assert "of which 6 were" in ssvm("compare", *options).err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--prior", "body"], 1, "body: it has no head for tagging tokens"),
        (["--prior", "pickled"], 1, "pickled weights are never loaded"),
        (["--encoder", "body/absent"], 1, "body/absent: no such folder"),
        (["--encoder", "body/config.json"], 1, "not a folder"),
        (["--encoder", "body", "--max-time", 1e-9], 1, "--max-time"),
        (["--device", "cuda"], 2, "this run has none"),
    ],
)
def test_bad_options_are_refused_before_any_encoding(ssvm, encoded, arguments, status, message):
    Path(stand_in.folder("pickled"), "model.safetensors").rename("pickled/pytorch_model.bin")
    assert message in ssvm("learn", *arguments, SPORTS, "model", status=status).err
    assert not encoded and not Path("model").exists()


@pytest.mark.parametrize("option", ["--encoder", "--prior"])
def test_numbered_features_have_no_words(ssvm, encoded, option):
    data = INPUTS / "multiclass.dat"
    assert "needs words" in ssvm("learn", option, "tagger", data, "model", status=2).err


def test_only_a_name_that_cannot_be_a_file_is_looked_up(ssvm, encoded, monkeypatch, news_model):
    asked = []

    def download(name, revision, digest):
        asked.append((name, revision))
        return str(Path("tagger").absolute())

    monkeypatch.setattr(checkpoint, "_download", download)
    for missing in ("news.model", "body/news.model", "./a/b", "a/b/c", "/absent/model"):
        err = ssvm("adapt", "--prior", missing, SPORTS, "model", status=1).err
        assert err == f"{missing}: cannot read: No such file or directory\n"
    shutil.copy(news_model, "body/file")
    ssvm("adapt", "-c", 1, "--prior", "body/file", SPORTS, "model")
    assert not asked
    ssvm("adapt", "-c", 1, "--prior", "owner/name", SPORTS, "model")
    recorded = settings("model", "encoder.1")
    assert (recorded["name"], recorded["revision"]) == ("owner/name", "tagger")
    assert asked[0] == ("owner/name", None) and set(asked[1:]) == {("owner/name", "tagger")}


@pytest.mark.parametrize("option", ["--encoder", "--prior"])
def test_a_missing_extra_gets_its_remedy(ssvm, monkeypatch, option):
    monkeypatch.setitem(sys.modules, "torch", None)
    err = ssvm("learn", option, "owner/name", SPORTS, "model", status=1).err
    assert err.splitlines()[-1].startswith("owner/name: there is no such file")
    assert 'pip install ".[encoder]"' in err


def test_a_run_without_an_encoder_imports_none_of_its_libraries():
    write("list", "Fenby\n")
    write("vectors", "the 1 2\n")
    script = (
        "import sys, prior_ssvm; "
        f"prior_ssvm.train('{SPORTS}', C=1, gazetteer='list', vectors='vectors').predict([['a']]); "
        "print({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert shell(f'python -c "{script}"').stdout == "set()\n"


def test_the_frozen_model_opens_whole_and_gives_its_old_output(ssvm, encoded):
    shutil.copytree(FROZEN, "frozen")
    ssvm("classify", "--margins", "frozen/added.test", "frozen/added.model", "out")
    found, wanted = (
        np.reshape(text(name).split(), (-1, 3)) for name in ("out", "frozen/added.pred")
    )
    np.testing.assert_array_equal(found[:, :-1], wanted[:, :-1])
    np.testing.assert_allclose(*(each[:, -1].astype(float) for each in (found, wanted)), atol=1e-4)
    prior_ssvm.load("frozen/added.model").save("again")
    again = text("again").replace(str(Path("frozen").absolute()), "/moved")
    assert model_lines(again) == model_lines(text("frozen/added.model"))
