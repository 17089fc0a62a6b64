import json

import numpy as np
import pytest
from scipy import stats
from seqeval import metrics, scheme
from support import DEMO, INTEROP, SAMPLES, json_lines, text, write


def columns(gold, predicted):
    return "".join(
        "".join(f"w {a} {b}\n" for a, b in zip(*pair, strict=True)) + "\n"
        for pair in zip(gold, predicted, strict=True)
    )


def random_tags(rng, prefixes, like=None):
    labels = ["O", "O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ("X", "Y-Z"))]
    if like is None:
        return [rng.choice(labels, rng.integers(1, 8)).tolist() for _ in range(300)]
    return [[tag if rng.random() < 0.8 else str(rng.choice(labels)) for tag in row] for row in like]


@pytest.fixture
def report(ssvm):
    def evaluate(*arguments):
        ssvm("eval", "--json", "report", *arguments)
        return json.loads(text("report"))

    return evaluate


@pytest.mark.parametrize(
    ("source", "expected"),
    [("crfpp.pred", "crfpp.conlleval"), ("conlleval-edge.in", "conlleval-edge.out")],
)
def test_conlleval_output_is_reproduced(ssvm, source, expected):
    assert ssvm("eval", "--conlleval", INTEROP / source).out == text(INTEROP / expected)


def test_wapitis_mixed_separators_are_read(report):
    rows = [line.split() for line in text(INTEROP / "wapiti.pred").splitlines() if line]
    assert report(INTEROP / "wapiti.pred")["scores"][0]["correct_tokens"] == sum(
        row[-1] == row[-2] for row in rows
    )


@pytest.mark.parametrize(
    ("prefixes", "strict"),
    [("BI", None), ("BIES", None), ("BI", "IOB2"), ("BIES", "IOBES"), ("BILU", "BILOU")],
)
@pytest.mark.parametrize("seed", range(3))
def test_scores_match_seqeval(report, prefixes, strict, seed):
    rng = np.random.default_rng(seed)
    gold = random_tags(rng, prefixes)
    predicted = random_tags(rng, prefixes, gold)
    options = ["--scheme", strict.replace("IOBES", "bioes")] if strict else []
    ours = report(*options, write("tags", columns(gold, predicted)))["scores"][0]
    mode = {"mode": "strict", "scheme": getattr(scheme, strict)} if strict else {}
    theirs = metrics.classification_report(gold, predicted, output_dict=True, **mode)
    for mine, name in (
        (ours["entities"], "micro avg"),
        *((row, name) for name, row in ours["by_type"].items()),
    ):
        assert [mine[key] / 100 for key in ("precision", "recall", "f1")] == pytest.approx(
            [theirs[name][key] for key in ("precision", "recall", "f1-score")]
        )
        assert mine["gold"] == theirs[name]["support"]
    assert ours["accuracy"] / 100 == pytest.approx(metrics.accuracy_score(gold, predicted))


def test_strict_finds_the_scheme_in_the_gold_tags(report):
    write("iob1", columns([["I-X", "B-X", "O", "I-X"]], [["I-X", "B-X", "O", "B-X"]]))
    assert report("iob1")["scores"][0]["entities"]["correct"] == 3
    assert report("--strict", "iob1")["scores"][0]["entities"]["correct"] == 2
    write("bilou", columns([["U-X", "B-X", "L-X"]], [["U-X", "I-X", "L-X"]]))
    assert report("bilou")["scores"][0]["entities"]["correct"] == 2
    assert report("--strict", "bilou")["scores"][0]["entities"]["correct"] == 1


def test_significance_matches_scipy_and_a_plain_bootstrap(report):
    rng = np.random.default_rng(0)
    gold = random_tags(rng, "BI")
    systems = [random_tags(rng, "BI", gold) for _ in range(2)]
    ours = report(*(write(f"system{n}", columns(gold, tags)) for n, tags in enumerate(systems)))[
        "comparison"
    ]
    accuracies = [
        [np.mean(np.array(a) == b) for a, b in zip(gold, tags, strict=True)] for tags in systems
    ]
    expected = stats.ttest_rel(*accuracies)
    assert (ours["t_test"]["t"], ours["t_test"]["p"]) == pytest.approx(
        (expected.statistic, expected.pvalue)
    )

    def counts(tags):
        found = (
            [set(metrics.sequence_labeling.get_entities(row)) for row in rows]
            for rows in (gold, tags)
        )
        return np.array([(2 * len(a & b), len(a) + len(b)) for a, b in zip(*found, strict=True)])

    draws = rng.integers(len(gold), size=(4000, len(gold)))
    first, second = (np.divide(*counts(tags)[draws].sum(axis=1).T) for tags in systems)
    assert ours["interval"] == pytest.approx(
        np.percentile(100 * (first - second), [2.5, 97.5]), abs=0.4
    )
    same = report("system0", "system0")["comparison"]
    assert same["t_test"]["p"] == 1 and same["interval"] == [0, 0]


@pytest.mark.parametrize(
    ("data", "name", "right"),
    [
        ("seq", "hmm", 49),
        ("multi", "multiclass", 27),
        ("binary", "svmlight", 24),
        ("binary", "libsvm", 24),
    ],
)
def test_gold_labels_can_come_from_the_data_file(report, data, name, right):
    assert (
        report("--gold", INTEROP / f"{data}.test", INTEROP / f"{name}.pred")["scores"][0][
            "correct_tokens"
        ]
        == right
    )


def test_conllu_is_scored_against_its_gold_file(ssvm, report):
    gold = SAMPLES / "sample.conllu"
    write("out", text(gold).replace("AUX", "VERB"))
    assert ["AUX", "VERB", 1] in report("--gold", gold, "out")["scores"][0]["confusions"]
    assert "--gold" in ssvm("eval", "out", status=1).err


def test_files_that_do_not_pair_up_are_refused(ssvm, news_model):
    write("a", "w O O\nw B-X O\n")
    assert (
        "b:2: the gold label differs"
        in ssvm("eval", "a", write("b", "w O O\nw O O\n"), status=1).err
    )
    assert "sentences" in ssvm("eval", "a", write("b", "w O O\n"), status=1).err
    assert (
        "30 predictions"
        in ssvm("eval", "--gold", INTEROP / "seq.test", INTEROP / "libsvm.pred", status=1).err
    )
    assert "no gold labels" in ssvm("eval", DEMO / "news.conll", status=1).err
    ssvm("classify", "--margins", DEMO / "sports.conll", news_model, "out")
    assert "columns of scores" in ssvm("eval", "out", status=1).err


@pytest.mark.parametrize("tool", ["doccano", "prodigy", "label-studio"])
@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["bill", "box", "bill", "box"], ()),
        (["bill", "box", "bill", "box"], ("--min-confidence", 1)),
        (["bill", "box", "bill", None], ()),
        ([["bill"], ["box, late"], ["bill", "box, late"], []], ()),
    ],
)
def test_suggested_classes_score_as_json_lines_do(ssvm, report, tool, labels, options):
    texts = ["my bill is wrong", "the box is late", "a late box and a bill", "good day to you"]
    pairs = list(zip(texts, labels, strict=True))
    records = [{"text": f"{a} {n}", "label": b} for n in range(5) for a, b in pairs]
    write("gold", json_lines(records))
    ssvm("learn", "gold", "model")
    for kind in ("jsonl", tool):
        ssvm("classify", *options, "--output-format", kind, "gold", "model", kind)
    assert report("--gold", "gold", tool)["scores"] == report("--gold", "gold", "jsonl")["scores"]


def test_csv_output_without_its_gold_file_names_the_option(ssvm):
    write("answers", "text,label,predicted_label,confidence\nmy bill is wrong,bill,bill,0.9\n")
    assert "answers:1: its last column holds confidences" in ssvm("eval", "answers", status=1).err
