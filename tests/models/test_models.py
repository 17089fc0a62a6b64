import gzip
import hashlib

import numpy as np
import pytest
from support import (
    DEMO,
    INPUTS,
    INTEROP,
    ROOT,
    first_fields,
    model_lines,
    settings,
    text,
    weights,
    write,
)

import prior_ssvm

FROZEN = sorted((ROOT / "tests/fixtures/models").glob("*/*.model"))
TEST_FILES = {
    "hmm": "seq",
    "multiclass": "multi",
    "liblinear-cs": "multi",
    "liblinear-ovr": "multi",
}


def test_every_kind_has_a_frozen_sample():
    assert {settings(path, "model")["kind"] for path in FROZEN} == {"linear", "stacked", "kernel"}


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_models_open_whole(ssvm, path):
    ssvm("classify", path.with_suffix(".test"), path, "out")
    assert text("out") == text(path.with_suffix(".pred"))
    prior_ssvm.load(path).save("again")
    assert model_lines(text("again")) == model_lines(text(path))


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_models_can_be_priors(ssvm, path):
    is_unlabelled = path.stem in ("digests", "folded", "rules", "seeded")
    target = path.with_suffix(".pred" if is_unlabelled else ".test")
    if path.stem == "pred":
        assert "its source model" in ssvm("adapt", "--prior", path, target, "new", status=1).err
        return

    ssvm("adapt", "--prior", path, target, "new")
    old = prior_ssvm.load(path)
    assert set(prior_ssvm.load("new").labels) >= set(old.labels)

    ssvm("adapt", "-c", 1e-12, "--prior", path, target, "unmoved")
    assert prior_ssvm.load("unmoved").predict(target) == old.predict(target)


def test_tokeniser_settings_move_to_their_own_section(ssvm):
    old = ROOT / "tests/fixtures/models/1/misc-key.model"
    prior_ssvm.load(old).save("new")
    assert settings("new") | settings("new", "tokeniser") == settings(old)
    assert all(key.startswith("tokeniser-") for key in settings("new", "tokeniser"))
    assert not any(key.startswith("tokeniser-") for key in settings("new"))

    write("new", text("new").replace("tokeniser-urls", "tokeniser-url"))
    assert "unknown setting" in ssvm("classify", old.with_suffix(".test"), "new", status=1).err


def test_a_released_models_fingerprints_still_match_its_examples(ssvm):
    frozen = ROOT / "tests/fixtures/models/1/counted.model"
    result = ssvm("adapt", "--prior", frozen, frozen.with_suffix(".test"), "model")
    assert "Left out of every estimate: 3 examples" in result.out and "Kept: " in result.out


def test_a_released_models_examples_count_toward_the_next_round(ssvm):
    frozen = ROOT / "tests/fixtures/models/1/rehearsed.model"
    ssvm("adapt", "--prior", frozen, frozen.with_suffix(".test"), "model")
    assert settings("model")["adapted-examples"] == "5"


def test_gzip_holds_no_time_or_name(ssvm):
    for name in ("a.gz", "b.gz", "plain"):
        ssvm("learn", INPUTS / "ner.conll", name)
    with open("a.gz", "rb") as one, open("b.gz", "rb") as other:
        packed = one.read()
        assert packed == other.read() and packed[3:8] == bytes(5)
    assert gzip.decompress(packed).decode() == text("plain")
    assert ssvm("classify", INPUTS / "ner.conll", "a.gz").value("Accuracy on test set:") == 100


def test_the_digest_is_the_priors_sha256(ssvm, news_model):
    ssvm("adapt", "-c", 1, "--prior", news_model, DEMO / "sports.conll", "model")
    assert (
        settings("model")["prior"]
        == "sha256:" + hashlib.sha256(news_model.read_bytes()).hexdigest()
    )


@pytest.mark.parametrize("name", ["hmm", "pred", "kernel-adapted"])
def test_a_model_cut_anywhere_is_refused(name):
    whole = (ROOT / f"tests/fixtures/models/1/{name}.model").read_bytes()
    for size in [
        *range(0, len(whole) - 8, len(whole) // 60),
        *range(len(whole) - 8, len(whole) - 1),
    ]:
        with pytest.raises(prior_ssvm.DataError):
            prior_ssvm.load(write("model", whole[:size]))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("model 1", "model 2", "model:1: the model has format version 2"),
        ("kind\tlinear", "kind\tforest", "unknown model kind"),
        ("kind\tlinear", "kind\tlinear\ncolour\tred", "model:4: unknown setting"),
        ("[end]", "[extras]\n[end]", "unknown section [extras]"),
        ("[end]", "[end]\nmore", "after the closing"),
        ("[end]", "[labels]\n[end]", "repeated"),
        ("[end]", "1\t9\t1\n[end]", "does not list"),
        ("[end]", "99\t1\tnan\n[end]", "finite number"),
        ("[end]", "99\t1\t1\n99\t1\t2\n[end]", "given before"),
        ("[end]", "a\\q\t1\t1\n[end]", "escape"),
        ("[labels]\n", "[labels]\n2\n", "repeated"),
        ("loss-scale\t1.0", "loss-scale\t-1", "not a valid loss-scale"),
    ],
)
def test_malformed_models_are_refused_with_the_cause(ssvm, old, new, cause):
    write("model", text(ROOT / "tests/fixtures/models/1/hmm.model").replace(old, new))
    assert cause in ssvm("classify", INTEROP / "seq.test", "model", status=1).err


def test_a_well_formed_edit_loads(ssvm):
    edited = text(ROOT / "tests/fixtures/models/1/hmm.model").replace(
        "[weights]\n", "[weights]\n\n \t\n900\t2\t1e3 \n"
    )
    edited = edited.replace("[model]\n", "[model] \n  \n") + " \n"
    write("model", "\ufeff" + edited.replace("[end]", "900\t1\t-.5\n[end]").replace("\n", "\r\n"))
    ssvm("classify", write("test", "1 qid:1 900:1\n"), "model", "out")
    assert text("out") == "2\n"


def test_a_prior_of_another_kind_is_refused(ssvm, news_model):
    for prior, data, cause in (
        (INTEROP / "hmm.model", "multi.train", "the model is a chain model"),
        (INTEROP / "multiclass.model", "seq.train", "the model is a multiclass model"),
        (news_model, "seq.train", "the model reads columns"),
        (INTEROP / "seq.train", "seq.train", "not a model file"),
    ):
        assert cause in ssvm("adapt", "--prior", prior, INTEROP / data, "model", status=1).err


@pytest.mark.parametrize(
    "name",
    [
        "hmm",
        "hmm-t0",
        "hmm-t2",
        "hmm-e1",
        "hmm-t3e1",
        "multiclass",
        "multiclass-l1",
        "multiclass-o1",
        "multiclass-p2",
        "liblinear-cs",
        "liblinear-ovr",
        "liblinear-binary",
        "libsvm",
        "svmlight",
        "svmlight-b0",
        "svmperf",
    ],
)
def test_other_programs_models_give_their_predictions_also_as_priors(ssvm, name):
    data, model = (
        TEST_FILES.get(name, TEST_FILES.get(name.split("-")[0], "binary")),
        INTEROP / f"{name}.model",
    )
    options = ["--decision-values"] * name.startswith("svm")
    ssvm("adapt", "-c", 1e-12, "--prior", model, INTEROP / f"{data}.train", "adapted")
    expected = np.loadtxt(INTEROP / f"{name}.pred", ndmin=2)
    for path in (model, "adapted"):
        ssvm("classify", *options, INTEROP / f"{data}.test", path, "out")
        np.testing.assert_allclose(
            np.loadtxt("out", ndmin=2)[:, : expected.shape[1]], expected, atol=1e-4
        )


def test_imported_scale_and_bias_are_those_of_our_own_problem(ssvm):
    ssvm("learn", "-c", 5000, "-e", 1e-6, INTEROP / "multi.train", "ours")
    prior_ssvm.load(INTEROP / "liblinear-cs.model").save("theirs")
    assert weights("theirs") == pytest.approx(weights("ours"), abs=0.2)
    prior_ssvm.load(INTEROP / "svmperf.model").save("perf")
    assert weights("perf")["<bias>", "1"] == pytest.approx(-50 * 0.18631522)
    assert weights("perf")["1", "-1"] == pytest.approx(50 * 0.65580475)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("hmm-t3e1.model", "\n3 # number of cl", "\n54 # number of cl", "limit of 53"),
        ("hmm.model", "\n3 # number of cl", "\n5000 # number of cl", "damaged"),
        ("crfpp.model.txt", "version: 100", "version: 200", "not known"),
        ("crfpp.model.txt", "maxid: 320", "maxid: 999999999999", "320 weights instead"),
        ("wapiti.model", "#mdl#2", "#mdl#1", "MEMM"),
        ("wapiti.model", "#rdr#9", "#rdr#0", "with patterns"),
        ("crfsuite.dump", "w=in --> O", "w=in --> X", "model:107: the model is cut off or"),
        ("svmlight.model", "0 # kernel type", "2 # kernel type", "only linear"),
        ("svmlight.model", "20 # number of s", "21 # number of s", "cut off"),
        ("hmm.model", " #\n", "", "cut off"),
        ("libsvm.model", "kernel_type linear", "kernel_type rbf", "only linear"),
        ("liblinear-binary.model", "413896856 \n", "", "cut off"),
        ("libsvm.model", "nr_class 2", "nr_class 3", "labels"),
        ("liblinear-binary.model", "L2R_L1LOSS_SVC_DUAL", "L2R_L2LOSS_SVR", "not a classifier"),
        ("liblinear-ovr.model", "nr_feature 6", "nr_feature 7", "cut off"),
    ],
)
def test_models_that_cannot_be_represented_are_refused(ssvm, name, old, new, cause):
    write("model", text(INTEROP / name).replace(old, new))
    assert cause in ssvm("classify", INTEROP / "binary.test", "model", status=1).err


def test_summary_lines_are_the_peers(ssvm):
    chain = ssvm("classify", INTEROP / "seq.test", INTEROP / "hmm.model").out
    assert "Average loss per token: 0.3288\n" in chain
    assert "Zero/one-error on test set: 64.29% (5 correct, 9 incorrect, 14 total)\n" in chain
    assert (
        "Accuracy on test set: 80.00% (24 correct, 6 incorrect, 30 total)\n"
        in ssvm("classify", INTEROP / "binary.test", INTEROP / "svmlight.model").out
    )


def test_peers_command_lines_run_or_are_refused_by_name(ssvm):
    data = INTEROP / "seq.train"
    ssvm("learn", "-c", 10, data, "plain")
    tuned = "-c 10 -v 1 -w 0 -o 2 -p 1 -l 1 -t 0 --t 1 --e 0 --b 0"
    tuned += " -k 50 -h 100 -f 5 -b 100 -y 0 -m 40 -q 10 -n 5 -# 99"
    told = ssvm("learn", *tuned.split(), data).err
    assert "are ignored: -h, -k, -f, -b, -y, -m, -q, -n and 1 more" in told
    assert text("svm_struct_model") == text("plain")
    for flag in ("-l 0", "-t 2", "-w 9", "-a alphas"):
        assert (
            f"{flag} is not supported" in ssvm("learn", *flag.split(), data, "model", status=2).err
        )
    assert "the beam of ssvm-classify is ignored: --b" in ssvm("learn", "--b", 5, data).err
    ssvm("classify", "--b", 0, "-v", 0, INTEROP / "seq.test", "plain", "out")
    assert len(first_fields("out")) == 73
