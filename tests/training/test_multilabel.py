"""Sets of labels, through every face."""

import csv
import json
import re
import shlex

import numpy as np
import pytest
from oracles import primal, set_constraints, structural_optimum
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer
from support import json_lines, model_text, settings, text, weights, write

import prior_ssvm
from prior_ssvm.sklearn import SSVMClassifier

WORDS = {
    "billing": ["invoice", "charge", "refund"],
    "login": ["password", "locked", "username"],
    "shipping": ["parcel", "courier", "tracking"],
}
LABELS = sorted(WORDS)


def tickets(n, seed=0, noise=0.0):
    rng, rows = np.random.default_rng(seed), []
    for _ in range(n):
        labels = [label for label in LABELS if rng.random() < 0.4]
        words = [rng.choice(WORDS[x]) for x in LABELS if (x in labels) != (rng.random() < noise)]
        fillers = rng.choice(["please", "help", "with", "my", "the", "today", "again"], 4)
        rows.append((" ".join([*fillers, *words]), labels))
    return rows


def as_jsonl(rows):
    return "".join(json.dumps({"text": words, "label": labels}) + "\n" for words, labels in rows)


def as_csv(rows, cells, *headings):
    lines = [("text", *headings), *((words, *cells(labels)) for words, labels in rows)]
    return "".join(",".join(f'"{cell}"' for cell in line) + "\n" for line in lines)


def as_libsvm(x, y):
    rows = (" ".join(f"{j + 1}:{v}" for j, v in enumerate(row)) for row in x)
    labels = (",".join(str(k + 1) for k in np.flatnonzero(row)) for row in y)
    return "".join(f"{own} {row}\n" for own, row in zip(labels, rows, strict=True))


ROWS = tickets(60)
SPELLINGS = {
    "bars": (as_csv(ROWS, lambda x: [" | ".join(x)], "label"), "--label-separator", "|"),
    "spaces": (as_csv(ROWS, lambda x: [" ".join(x)], "tags"), "--label-separator", " "),
    "commas": (as_csv(ROWS, lambda x: [",".join(x)], "label"), "--structure", "multilabel"),
    "pandas": (as_csv(ROWS, lambda x: [x], "labels"),),
    "numpy": (as_csv(ROWS, lambda x: [np.array(x)], "labels"),),
    "unquoted": (as_csv(ROWS, lambda x: [f"[{', '.join(x)}]"], "labels"),),
    "tuples": (as_csv(ROWS, lambda x: [tuple(x)], "labels"),),
    "sets": (as_csv(ROWS, lambda x: [set(x)], "labels"),),
    "flags": (as_csv(ROWS, lambda x: [int(k in x) for k in LABELS], *LABELS),),
    "crosses": (as_csv(ROWS, lambda x: ["x" if k in x else "" for k in LABELS], *LABELS),),
    "chosen flags": (
        as_csv(ROWS, lambda x: [len(x) % 2, *(k in x for k in LABELS)], "seen", *LABELS),
        *("--label-column", ",".join(LABELS)),
    ),
    "fields of flags": (
        "".join(json.dumps({"text": a} | {k: k in b for k in LABELS}) + "\n" for a, b in ROWS),
    ),
    "singles and lists": (as_jsonl((words, x[0] if len(x) == 1 else x) for words, x in ROWS),),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_sets_gives_the_same_model(ssvm, name):
    content, *options = SPELLINGS[name]
    ssvm("learn", "-c", 100, write("lists", as_jsonl(ROWS)), "expected")
    ssvm("learn", "-c", 100, *options, write("data", content), "model")
    assert settings("model", "model")["structure"] == "multilabel"
    assert weights("model") == weights("expected")
    again = options * (name == "chosen flags")  # the model remembers the rest
    assert ssvm("classify", *again, "data", "model").value("Micro F1 on test set: ") > 95


def test_fasttexts_lines_may_have_several_labels(ssvm):
    rows = [row for row in ROWS if row[1]]
    lines = ("".join(f"__label__{x} " for x in labels) + f"{words}\n" for words, labels in rows)
    ssvm("learn", "-c", 100, write("lists", as_jsonl(rows)), "expected")
    ssvm("learn", "-c", 100, write("data", "".join(lines)), "model")
    assert weights("model") == weights("expected")


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_a_prior_that_lacks_a_label_is_held_to_the_qp_solvers_optimum(ssvm, solver):
    rng = np.random.default_rng(0)
    x, y, prior = (
        rng.normal(size=(9, 4)).round(2),
        rng.random((9, 3)) < 0.4,
        rng.normal(size=(4, 3)),
    )
    y[0], prior[:, 2] = False, 0
    write("prior", model_text(prior[:, :2], structure="multilabel"))
    options = "-c", 20, "-e", 1e-6, "--solver", solver
    ssvm("adapt", "--prior", "prior", *options, write("data", as_libsvm(x, y)), "model")
    w, record = np.zeros((4, 3)), settings("model")
    for (feature, label), value in weights("model").items():
        w[int(feature) - 1, int(label) - 1] = value
    problem = prior.ravel(), set_constraints(x, y, 1), np.full(9, 20 / 9)
    assert float(record["primal"]) == pytest.approx(primal(w.ravel(), *problem), rel=1e-11)
    assert (
        float(record["dual"]) - 1e-6 <= structural_optimum(*problem) <= float(record["dual"]) + 3e-5
    )
    ssvm("classify", "data", "model", "out")
    assert text("out").splitlines() == [
        line.split(" ")[0] for line in as_libsvm(x, x @ w > 0).splitlines()
    ]


def test_a_table_of_numbers_may_have_columns_of_labels(ssvm):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3)).round(2)
    y = (x[:, :2] > 0).astype(int)
    rows = [",".join(map(str, [*a, *b])) for a, b in zip(x, y, strict=True)]
    write("table", "\n".join(["u,v,w,hot,wet", *rows]) + "\n")
    ssvm("learn", "-c", 50, "--label-column", "hot,wet", "table", "model")
    ssvm("learn", "-c", 50, "--structure", "multilabel", write("data", as_libsvm(x, y)), "twin")
    assert list(weights("model").values()) == list(weights("twin").values())
    assert ssvm("classify", "table", "model").value("Micro F1 on test set: ") > 95


@pytest.fixture
def trained(ssvm):
    write("test", as_jsonl(tickets(80, 1, noise=0.15)))
    return ssvm("learn", write("train", as_jsonl(tickets(120, noise=0.1))), "model")


@pytest.mark.parametrize("output", ["columns", "jsonl", "csv"])
def test_scores_are_scikit_learns(ssvm, trained, output):
    printed = ssvm("classify", "--output-format", output, "test", "model", "out")
    gold = [labels for _, labels in tickets(80, 1, noise=0.15)]
    found = prior_ssvm.load("model").predict("test")
    assert [] in found
    truth, answers = map(MultiLabelBinarizer(classes=LABELS).fit_transform, (gold, found))
    report = ssvm("eval", "--gold", "test", "--html", "page", "out", "out")
    for name, expected in {
        "Micro F1": f1_score(truth, answers, average="micro"),
        "Macro F1": f1_score(truth, answers, average="macro"),
        "Exact match": accuracy_score(truth, answers),
    }.items():
        assert 0.4 < expected < 1
        assert printed.value(f"{name} on test set: ") == pytest.approx(100 * expected, abs=0.006)
        assert report.value(f"{name}: ") == pytest.approx(100 * expected, abs=0.006)
    assert "Difference in F1: +0.00" in report.out
    assert text("page").count("<li ") == 2 * (truth != answers).any(axis=1).sum()


@pytest.mark.parametrize("output", ["columns", "csv"])
@pytest.mark.parametrize("names", [("bars", "pandas"), ("pandas", "bars"), ("spaces", "flags")])
def test_answers_are_scored_however_the_gold_file_joins_its_labels(ssvm, names, output):
    (train, *own), (gold, *options) = map(SPELLINGS.get, names)
    ssvm("learn", "-c", 1000, *own, write("train", train), "model")
    ssvm("classify", *options, "--output-format", output, write("gold", gold), "model", "out")
    assert ssvm("eval", *options, "--gold", "gold", "out").value("Micro F1: ") == 100


def test_the_printed_options_repeat_the_model_and_its_threshold(ssvm, trained):
    options = re.search(r"Using: (.*) \(", trained.out)[1].split()
    ssvm("learn", *options, "train", "again")
    assert text("again") == text("model")


def test_the_threshold_makes_up_for_weights_that_lean_toward_no_label(ssvm, trained):
    ssvm("learn", "-c", 10, "--standardise", "train", "plain")
    ssvm("learn", "-c", 10, "--standardise", "--calibrate", "train", "chosen")
    assert weights("plain") == weights("chosen")
    assert float(settings("chosen", "model")["threshold"]) < 0
    plain, chosen = (prior_ssvm.load(x).score("test") for x in ("plain", "chosen"))
    assert chosen > plain + 0.1
    ssvm("adapt", "--prior", "chosen", "-c", 1, "test", "adapted")
    assert settings("adapted", "model")["threshold"] == settings("chosen", "model")["threshold"]


def test_each_label_has_a_confidence_and_an_explanation(ssvm, trained):
    ssvm("classify", "--explain", "test", "model", "out")
    ssvm("classify", "--decision-values", "test", "model", "values")
    objects, values = list(map(json.loads, text("out").splitlines())), np.loadtxt("values")
    for found, row in zip(objects, values, strict=True):
        assert found["label"] == [LABELS[k] for k in np.flatnonzero(row > 0)]
        sums = [sum(part["weight"] for part in x["features"]) for x in found["explanation"]]
        assert sums == pytest.approx(row[row > 0], abs=1e-6)
    model, least = (
        prior_ssvm.load("model"),
        np.median([p for x in objects for p in x["confidence"]]),
    )
    for whole, sure in zip(objects, model.tag(objects, min_confidence=least), strict=True):
        pairs = zip(whole["label"], whole["confidence"], strict=True)
        assert sure["label"] == [label for label, p in pairs if p >= least]
    ssvm("classify", "--least-sure", 1, "test", "model", "batch")
    assert json.loads(text("batch"))["text"] == objects[np.abs(values).min(axis=1).argmin()]["text"]


def test_adapting_adds_a_label_and_takes_single_labels_as_sets_of_one(ssvm, trained):
    rows = [(f"{words} coupon", [*labels, "sale"]) for words, labels in tickets(15, 2)]
    write("target", as_jsonl(rows + tickets(15, 3)))
    ssvm("adapt", "--prior", "model", "--prior", "model", "target", "adapted")
    assert prior_ssvm.load("adapted").predict(["my parcel coupon"]) == [["sale", "shipping"]]
    write("singles", as_jsonl((words, x[0]) for words, x in ROWS if len(x) == 1))
    ssvm("adapt", "--prior", "model", "singles", "adapted")
    assert prior_ssvm.load("adapted").predict(["invoice and password"]) == [["billing", "login"]]


@pytest.mark.parametrize("new", ["sale", "sale, or offer"])
def test_labels_that_the_target_never_has_keep_the_priors_weights(ssvm, trained, new):
    rows = [(f"{words} coupon", [new]) for words, _ in tickets(15, 2)]
    write("target", as_jsonl(rows + [(words, []) for words, _ in tickets(15, 3)]))
    printed = ssvm("adapt", "--prior", "model", "target", "adapted").out
    assert weights("model").items() < weights("adapted").items()
    assert prior_ssvm.load("adapted").predict(["my parcel coupon"]) == [[new, "shipping"]]
    options = shlex.split(re.search(r"Using: (.*) \(", printed)[1])
    ssvm("adapt", "--prior", "model", *options, "target", "again")
    assert text("again") == text("adapted")


def test_python_takes_lists_sets_and_matrices(ssvm):
    ssvm("learn", "-c", 100, write("lists", as_jsonl(ROWS)), "expected")
    texts, sets = map(list, zip(*ROWS, strict=True))
    prior_ssvm.train(texts, list(map(set, sets)), C=100).save("model")
    assert weights("model") == weights("expected")
    flags = MultiLabelBinarizer().fit_transform(sets)
    for y in (flags, flags.tolist()):
        prior_ssvm.train(texts, y, C=100).save("numbered")
        assert list(weights("numbered").values()) == list(weights("expected").values())
    model = prior_ssvm.load("model")
    assert prior_ssvm.read(texts, sets).y == sets == model.predict(texts)
    assert model.score(texts, sets) == 1


def test_the_estimator_keeps_every_column_of_y():
    x = np.random.default_rng(0).normal(size=(200, 3))
    y = np.column_stack([x[:, 0] > 0, np.zeros(200), x[:, 1] > 0.5]).astype(int)
    fitted = SSVMClassifier().fit(x[:150], y[:150])
    assert fitted.predict(x).shape == y.shape
    assert fitted.score(x[150:], y[150:]) > 0.85
    assert SSVMClassifier(prior=fitted.model_).fit(x[150:], y[150:]).score(x, y) > 0.9


def test_lists_of_numbers_are_sets_unless_they_may_be_intervals():
    for last, structure in (("[7]", "multilabel"), ("[7, 9]", "multiclass")):
        write("data", f'text,label\nwe like tea,"[0, 5]"\nwe like rice too,"{last}"\n')
        assert structure in repr(prior_ssvm.train("data", C=1))


def test_numpys_lists_of_numbers_are_sets():
    write("data", "text,labels\nwe like tea,[ 8 20]\nwe like rice too,[27]\n")
    assert prior_ssvm.read("data").y == [["8", "20"], ["27"]]


def test_a_stray_list_among_classes_is_pointed_out(ssvm):
    rows = [(words, x[0]) for words, x in tickets(300) if x]
    rows[50] = rows[50][0], LABELS
    assert (
        "is read as multi-label"
        in ssvm("learn", "-c", 1, write("data", as_jsonl(rows)), "model").err
    )


SINGLES = [(words, labels[0]) for words, labels in ROWS if labels]
BAD = {
    "a late list": (
        as_jsonl(SINGLES * 40 + [("a b c", LABELS)]),
        r":\d+: .*--structure multilabel",
    ),
    "no labels": (
        as_csv(ROWS, lambda x: [[]], "label"),
        "no example has a label",
        "--structure",
        "multilabel",
    ),
    "a missing field": (
        as_jsonl(ROWS) + '{"text": "a b c"}\n',
        ':61: the field "label" is missing',
    ),
    "a bad flag": (
        SPELLINGS["flags"][0] + "a b c,0,-1,0\n",
        ":62: .*0 or 1 for the label 'login'",
    ),
    "too many labels": (as_jsonl([("a b c", [f"k{n}" for n in range(1001)])]), "1,000 labels"),
    "tokens": ("a\tO\nb\tB-X\n", "no sets of labels", "--label-separator", "|"),
    "libsvm": ("1,3 5:1\n2 1:1\n", ":1: .*--structure multilabel"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused_with_their_cause(ssvm, name):
    content, cause, *options = BAD[name]
    assert re.search(cause, ssvm("learn", *options, write("data", content), "model", status=1).err)


def test_sets_do_not_go_with_a_prior_of_classes_or_with_other_losses(ssvm):
    write("sets", as_jsonl(ROWS))
    ssvm("learn", "-c", 1, write("classes", as_jsonl(SINGLES)), "prior")
    assert "multi-label" in ssvm("adapt", "--prior", "prior", "sets", "model", status=1).err
    assert "multi-label" in ssvm("learn", "-o", 1, "sets", "model", status=2).err
    assert "multi-label" in ssvm("kernel", "sets", "model", status=1).err


def test_csv_joins_a_set_and_its_confidences(ssvm, trained):
    write("new", "id,text\n7,my invoice and my parcel\n")
    ssvm("classify", "--output-format", "csv", "new", "model", "out")
    (row,) = csv.DictReader(text("out").splitlines())
    assert (row["id"], row["label"]) == ("7", "billing,shipping")
    assert re.fullmatch(r"0\.\d{3},0\.\d{3}", row["confidence"])


def sales(n, seed):
    """Half have a new label."""
    rows = enumerate(tickets(n, seed))
    return [(words + " coupon" * (i % 2), [*own, *["sale"] * (i % 2)]) for i, (words, own) in rows]


def only_sales(rows):
    return as_jsonl((words, [x for x in own if x == "sale"]) for words, own in rows)


def test_a_label_that_the_target_never_marks_makes_no_suspect(ssvm, trained):
    rows = sales(40, 2)
    rows[11] = rows[11][0], []
    options = "--prior", "model", "--suspects", "suspects"
    ssvm("adapt", *options, write("target", only_sales(rows)), "adapted")
    (found,) = map(json.loads, text("suspects").splitlines())
    assert (found["line"], found["label"], found["predicted"]) == (12, [], ["sale"])


@pytest.mark.parametrize("threshold", [0.6, -0.4])
def test_the_estimate_of_the_source_is_its_own_score(ssvm, trained, threshold):
    line = f"threshold\t{threshold}\nlikeness"
    write("model", re.sub(r"(?m)^(threshold\t.*\n)?likeness", line, text("model")))
    write("model", re.sub(r"\[fingerprints]\n[0-9a-f\n]*", "", text("model")))  # to score them all
    for data in ("test", write("more", as_jsonl(sales(40, 2)))):
        own = ssvm("classify", data, "model").value("Micro F1 on test set: ")
        assert ssvm("adapt", "--prior", "model", data, "adapted").value("source-only ") == own
    write("target", only_sales(sales(40, 2)))
    assert ssvm("adapt", "--prior", "model", "target", "adapted").value("source-only ") == 0


def test_a_dev_file_is_scored_on_the_labels_that_the_target_marks(ssvm, trained):
    target, rows = write("target", only_sales(sales(40, 2))), sales(40, 3)
    for name, dev in (("all", as_jsonl(rows)), ("some", only_sales(rows))):
        result = ssvm("adapt", "--prior", "model", "--dev", write("dev", dev), target, name)
        assert result.value(", adapted ") == 100
    assert text("all") == text("some")


def test_flags_beside_a_likely_class_are_not_taken_in_silence(ssvm):
    def table(first):
        return write(
            "data", as_csv(ROWS, lambda x: [first(x), *(k in x for k in LABELS)], "desk", *LABELS)
        )

    warned = ssvm("learn", "-c", 1000, table(lambda x: "east" if x else "west"), "model").err
    assert "columns billing, login, shipping; if column 2 desk" in warned
    ssvm("learn", "-c", 1000, "--label-column", "desk", "data", "model")
    assert prior_ssvm.load("model").labels == ("east", "west")
    ids = iter(range(100, 200))
    assert "warning" not in ssvm("learn", "-c", 1000, table(lambda _: next(ids)), "model").err


def test_a_flag_in_a_file_to_be_classified_is_no_label(ssvm, trained):
    write("new", "text,replies\n" + "where is my parcel today,0\n" * 20 + "my invoice again,2\n")
    assert "no labels to score" in ssvm("classify", "new", "model", "out").err
    assert text("out").split() == ["shipping"] * 20 + ["billing"]


@pytest.mark.parametrize("options", [(), ("--label-column", "tags")])
def test_a_list_that_may_be_tags_is_refused_with_a_remedy_that_works(ssvm, options):
    write("data", as_jsonl(ROWS).replace('"label"', '"tags"'))
    assert "--format documents" in ssvm("learn", *options, "data", "model", status=1).err
    ssvm("learn", "-c", 100, *options, "--format", "documents", "data", "model")
    assert list(prior_ssvm.load("model").labels) == LABELS


def test_a_flag_does_not_silently_displace_a_column_of_sets(ssvm):
    write("data", as_csv(ROWS, lambda x: ["|".join(x), len(x) % 2], "tags", "seen"))
    refused = ssvm("learn", "--label-separator", "|", "data", "model", status=1)
    assert "--label-column 'seen' or 'tags'" in refused.err
    write("data", as_csv(ROWS[:9], lambda x: [x, len(x) % 2], "tags", "seen"))
    warned = ssvm("learn", "-c", 1, "--structure", "multilabel", "data", "model").err
    assert "the columns seen; if column 2 tags" in warned


def test_a_label_that_is_first_marked_late_is_kept():
    rows = [
        (f"this is the weather on day {n}", "x" if n % 2 else "", "x" if n % 3 else "", "")
        for n in range(1200)
    ]
    rows = [("text", "hot", "wet", "windy"), *rows, ("it is blowing a gale", "", "", "x")]
    assert prior_ssvm.read(write("data", "\n".join(map(",".join, rows)))).y[-1] == ["windy"]


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (("-c", 100), "it lacks billing, login, shipping, which may be forgotten; leave"),
        (("--method", "lin-int"), "which may be forgotten; use --method prior"),
        (("-c", 100, "--complete-types", "sale"), None),
        (("-c", 100, "--prior-scale", 0), "cost about 100% of the score"),
    ],
)
def test_labels_that_will_be_unlearnt_are_named(ssvm, trained, options, warning):
    target = write("target", only_sales(sales(40, 2)))
    printed = ssvm("adapt", "--prior", "model", *options, target, "adapted").err
    assert warning in printed if warning else "warning" not in printed


@pytest.mark.parametrize(("lists", "status"), [([[0, 1], [1, 0]], 1), ([[0, 1], [1]], 0)])
def test_two_flags_in_a_list_do_not_pass_for_two_labels(ssvm, lists, status):
    records = ({"text": f"it is {x[0]}", "labels": x} for x in lists * 5)
    write("data", json_lines(records))
    assert ("the same labels" in ssvm("learn", "data", "model", status=status).err) == bool(status)
