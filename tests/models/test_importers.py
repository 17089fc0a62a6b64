import gzip
import pickle
import random
import re
import unicodedata
import zlib

import numpy as np
import pytest
from support import INTEROP, first_fields, settings, text, weights, write

import prior_ssvm

CRFS = {
    "crfsuite.model": ("crfsuite", "crfsuite.pred"),
    "crfsuite.dump": ("crfsuite", "crfsuite.pred"),
    "crfpp.model": ("conll", "crfpp.pred"),
    "crfpp.model.txt": ("conll", "crfpp.pred"),
    "crfpp-pairs.model": ("conll", "crfpp-pairs.pred"),
    "wapiti.model": ("conll", "wapiti.pred"),
    "wapiti-pairs.model": ("conll", "wapiti-pairs.pred"),
}
SVM_LIGHT = "SVM-light Version V{}\n0 #\n3 #\n1 #\n1 #\n1 #\nempty#\n2 #\n2 #\n3 #\n0 #\n"


class Estimator:
    pass


def tags(path):
    return [line.split()[-1] for line in text(path).splitlines() if line]


@pytest.mark.parametrize("name", CRFS)
def test_a_crf_gives_its_own_tags_as_a_model_as_a_prior_and_saved(ssvm, name):
    data, expected = CRFS[name]
    options = ["-c", 1e-12, "--no-constrain", "--prior", INTEROP / name]
    ssvm("adapt", *options, INTEROP / f"{data}.train", "adapted")
    prior_ssvm.load(INTEROP / name).save("saved")
    for model in (INTEROP / name, "adapted", "saved"):
        ssvm("classify", INTEROP / f"{data}.test", model, "out")
        assert tags("out") == tags(INTEROP / expected)
    assert settings("saved", "model")["scheme"] == "iob2"
    assert "imported-from" in ssvm("inspect", INTEROP / name).out


@pytest.mark.parametrize(("binary", "plain"), [list(CRFS)[:2], list(CRFS)[2:4]])
def test_a_binary_model_has_the_weights_of_its_text_form(binary, plain):
    for name in (binary, plain):
        prior_ssvm.load(INTEROP / name).save(name)
    for name in ("weights", "transitions"):
        assert weights(binary, name) == pytest.approx(weights(plain, name), abs=1e-6)


@pytest.mark.parametrize("name", ["crfsuite.dump", "crfpp.model.txt", "wapiti.model", "hmm.model"])
def test_a_text_model_may_be_saved_by_windows_or_compressed(name):
    whole = text(INTEROP / name)
    prior_ssvm.load(INTEROP / name).save("expected")
    windows = whole.replace("\n", "\r\n")
    for form in (
        windows,
        whole.replace("\n", "\r"),
        whole.replace("\n", " \t\n"),
        "\ufeff" + whole,
        windows.encode("utf-16"),
        gzip.compress(whole.encode()),
    ):
        prior_ssvm.load(write("model", form)).save("saved")
        assert text("saved") == text("expected")


@pytest.mark.parametrize("name", CRFS)
def test_a_crf_that_is_cut_or_damaged_is_refused_or_loads(name):
    whole, rng = (INTEROP / name).read_bytes(), random.Random(name)
    for size in [*range(1, len(whole) - 3, len(whole) // 25), len(whole) - 3]:
        with pytest.raises(prior_ssvm.DataError):
            prior_ssvm.load(write("model", whole[:size]))
    refused = 0
    for _ in range(60):
        at = rng.randrange(rng.choice([60, len(whole)]))
        patch = rng.choice([b"\xff\xff\xff\x7f", b"\0\0\0\0", b"9999", b"\n\n\n\n"])
        try:
            prior_ssvm.load(write("model", whole[:at] + patch + whole[at + 4 :]))
        except prior_ssvm.DataError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize("protocol", [0, 2, 5, "joblib"])
def test_a_pickle_is_never_opened(ssvm, protocol):
    held = pickle.dumps(Estimator(), 4 if protocol == "joblib" else protocol)
    model = write("model", zlib.compress(held) if protocol == "joblib" else held)
    assert "crf.modelfile.name" in ssvm("classify", INTEROP / "seq.test", model, status=1).err


def test_a_wapiti_model_that_takes_each_line_alone_is_refused():
    write("model", text(INTEROP / "wapiti.model").replace("#rdr#9/1/0", "#rdr#9/1/1"))
    with pytest.raises(prior_ssvm.DataError, match=r"model:2: .* --me.* --type maxent"):
        prior_ssvm.load("model")


def test_a_model_reads_only_its_templates_columns_of_a_wider_file(ssvm):
    model, expected = INTEROP / "crfpp-pairs.model", tags(INTEROP / "crfpp-pairs.pred")
    rows = [line.split() for line in text(INTEROP / "conll.test").splitlines()]
    for width in (1, 2, 3):
        run = ssvm(
            "classify",
            write("test", "".join(" ".join(r[:width]) + "\n" for r in rows)),
            model,
            "out",
        )
        assert tags("out") == expected
        assert ("Accuracy" in run.out) == (width == 3)
    assert prior_ssvm.load(model).predict([[tuple(r[:2]) for r in rows[:3]]]) == [expected[:3]]


def test_python_crfsuites_dicts_and_lists_give_its_tags():
    pycrfsuite = pytest.importorskip("pycrfsuite")
    rng, trainer = np.random.default_rng(0), pycrfsuite.Trainer(verbose=False)
    words = ["a:b", "c d", "한글", "x\\y", "#", "tab\t", unicodedata.normalize("NFD", "é")]

    def token(i):
        return {"w": words[i], "size": rng.random(), "odd": bool(i % 2), "more": {"k": str(i % 3)}}

    codes = rng.integers(0, len(words), (60, 6)).tolist()
    xs = [[token(i) for i in row] for row in codes]
    for x, row in zip(xs[:30], codes, strict=False):
        trainer.append(x, [f"T {(i + (rng.random() < 0.3)) % 4}" for i in row])
    trainer.train("crf")
    tagger, model = pycrfsuite.Tagger(), prior_ssvm.load("crf")
    tagger.open("crf")
    lists = [[[f"w:{words[i]}", "odd"] for i in row] for row in codes]
    for given in (xs, lists):
        assert model.predict(given) == [tagger.tag(x) for x in given]
    adapted = prior_ssvm.adapt(model, xs[:2], model.predict(xs[:2]), C=1e-12)
    assert adapted.predict(xs) == model.predict(xs)


@pytest.mark.parametrize(
    ("labels", "steps", "scheme"),
    [
        ("O I-X B-X", "O I-X, I-X B-X", "iob1"),
        ("O I-X B-X", "O B-X, B-X I-X", "iob2"),
        ("O S-X B-X E-X", "O S-X, B-X E-X", "bioes"),
        ("NN VB", "NN VB", None),
    ],
)
def test_a_crfs_scheme_follows_from_its_transitions(labels, steps, scheme):
    names = "".join(f"  {i}: {label}\n" for i, label in enumerate(labels.split()))
    edges = "".join(f"  (1) {step.replace(' ', ' --> ')}: 1.0\n" for step in steps.split(", "))
    parts = {"FILEHEADER": "", "LABELS": names, "ATTRIBUTES": "", "TRANSITIONS": edges}
    dump = "".join(f"{k} = {{\n{v}}}\n" for k, v in (parts | {"STATE_FEATURES": ""}).items())
    assert prior_ssvm.load(write("dump", dump))._model.scheme == scheme


@pytest.mark.parametrize(
    ("template", "model", "listed"),
    [
        ("crfpp.template", "crfpp.model.txt", r"(?m)^[0-9]+ (U.*)$"),
        ("wapiti.pattern", "wapiti.model", r"(?m)^[0-9]+:([u*][^%]*?),$"),
    ],
)
def test_templates_give_the_peers_feature_names(template, model, listed):
    data = prior_ssvm.read(INTEROP / "conll.train", template=INTEROP / template)._dataset
    assert set(data.features) == set(re.findall(listed, text(INTEROP / model)))


@pytest.mark.parametrize(
    ("pattern", "word", "name"),
    [
        (r'%m[0,0,".?.?$"]', "né", "é"),
        (r'%m[0,0,".$"]', "né", r"\xa9"),
        (r"%X[0,0]", "ÉA", "Éa"),
        (r'%M[0,0,"\u*\d"]', "xAB12", "ab1"),
        (r'%m[0,0,"a+[b"]', "ca+[b", "a+[b"),
        (r'%t[0,0,"^\P*$"]', "a.b", "false"),
        (r'%t[0,0,"a$b\""]', 'a$b"', "true"),
        (r'%m[-9,0,"x.."]', "w", r"x-#"),
        (r"%x[@2,0]%x[@-2,0]", "w", "_x+1_x-1"),
    ],
)
def test_wapitis_commands_work_on_bytes(pattern, word, name):
    data = prior_ssvm.read([[word]], template=write("pattern", f"u:{pattern}  # a note\n"))
    assert list(data._dataset.features) == [f"u:{name}"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'u:%t[0,0,"a**"]\n', "t:1: a * or ?"),
        (b"u:%t[0,0]\n", "t:1: %t takes a regex"),
        (b"\nu:%q[0,0]\n", "t:2: expected %x[row,column]"),
        (b'u:%m[0,0,"' + b".*" * 5 + b'"]\n', "at most"),
        (b"# caf\xe9\nU0:%x[0,0]\n", "t:1: a template must be saved as UTF-8"),
    ],
)
def test_bad_patterns_are_refused_by_line(ssvm, content, cause):
    options = ["--encoding", "latin-1", "--template", write("t", content)]
    assert cause in ssvm("learn", *options, INTEROP / "conll.train", "model", status=1).err


@pytest.mark.parametrize(
    ("solver", "labels", "row", "expected"),
    [
        ("L1R_LR", "0 1", "0.5 ", ["0", "1", "1"]),
        ("L1R_LR", "1 0", "0.5 ", ["1", "0", "0"]),
        ("MCSVM_CS", "0 1", "0.5 -0.5 ", ["0", "1", "1"]),
        ("L2R_LR", "3 1 2", "-1 0 0 ", ["1", "3", "3"]),
    ],
)
def test_ties_go_as_in_liblinear(ssvm, solver, labels, row, expected):
    header = f"nr_class {len(labels.split())}\nlabel {labels}\nnr_feature 1\nbias -1\nw\n"
    prior_ssvm.load(write("model", f"solver_type {solver}\n{header}{row}\n")).save("saved")
    test = write(
        "test", "".join(f"{y} {x}\n" for y, x in zip(expected, ["1:1", "1:-1", "9:1"], strict=True))
    )
    for model in ("model", "saved"):
        ssvm("classify", test, model, "out")
        assert first_fields("out") == expected == prior_ssvm.load(model).predict(test)
        assert ssvm("classify", test, model).value("Accuracy on test set:") == 100


@pytest.mark.parametrize(
    "model",
    [
        SVM_LIGHT.format("5.00").encode() + b"1 1:1 \n-1 2:1 \n",
        SVM_LIGHT.format("6.02").encode() + b"1 1:1 # caf\xe9\n-1 2:1 # th\xe9 3:1\n",
    ],
)
def test_svm_light_5_and_comments_in_any_encoding(ssvm, model):
    ssvm(
        "classify",
        "--decision-values",
        write("two", "1 1:2\n-1 2:1 3:1\n"),
        write("m", model),
        "out",
    )
    assert text("out") == "2\n-1\n"


def test_the_size_of_a_crfs_weights_does_not_matter_without_c(ssvm):
    whole = text(INTEROP / "crfsuite.dump")
    larger = re.sub(r"(--> .*: )(\S+)", lambda m: f"{m[1]}{100 * float(m[2]):f}", whole)
    scales = []
    for dump in (whole, larger):
        options = ["--folds", 2, "--prior", write("dump", dump)]
        ssvm("adapt", *options, INTEROP / "crfsuite.test", "model")
        scales.append(float(settings("model")["prior-scale"]))
    assert scales[0] == pytest.approx(100 * scales[1])
