import json

import pytest
from support import DEMO, INPUTS, INTEROP, SAMPLES, text, weights, write


@pytest.fixture
def facts(ssvm):
    return lambda *arguments: json.loads(ssvm("inspect", "--json", "-", *arguments).out)


def test_strongest_features_and_transitions(facts, news_model):
    found, table = facts("--top", 2, news_model), weights(news_model)
    assert found["settings"]["weights"] == len(table)
    assert [value for _, value in found["features"]["B-LOC"]] == sorted(
        v for (_, k), v in table.items() if k == "B-LOC"
    )[:-3:-1]
    edges = weights(news_model, "transitions")
    assert [tuple(found["transitions"][i][:2]) for i in (0, -1)] == [
        max(edges, key=edges.get),
        min(edges, key=edges.get),
    ]


def test_diff_shows_what_adaptation_changed(ssvm, facts, news_model):
    ssvm("adapt", "-c", 3, "--prior", news_model, INPUTS / "unseen-label.conll", "model")
    found, old, new = facts("--diff", news_model, "model"), weights(news_model), weights("model")
    changes = {key: new.get(key, 0) - old.get(key, 0) for key in {*old, *new}}
    assert found["settings"]["changed weights"] == sum(change != 0 for change in changes.values())
    assert "B-SHIP" in found["settings"]["new labels"]
    assert abs(found["features"]["O"][0][1]) == max(
        abs(v) for (_, k), v in changes.items() if k == "O"
    )


def test_data_files(facts, news_model):
    found = facts(INPUTS / "bioes.conll")["settings"]
    assert [found[key] for key in ("format", "examples", "scheme", "entities")] == [
        "conll",
        16,
        "bioes",
        24,
    ]
    write("data", "1 1:1 99:1\n7 1:1 2:1\n")
    found = facts("--model", INTEROP / "multiclass.model", "data")
    assert (
        found["settings"]["feature occurrences known"] == "75.0%"
        and found["settings"]["labels new to the model"] == "7"
    )
    assert found["counts"] == {"1": 1, "7": 1}
    for name, expected in {
        "dat": "svmlight",
        "hmm": "svmlight",
        "conll": "conll",
        "conllu": "conllu",
        "crfsuite": "crfsuite",
        "fasta": "fasta",
    }.items():
        assert facts(SAMPLES / f"sample.{name}")["settings"]["format"] == expected


def test_kernel_and_foreign_models(ssvm, facts):
    ssvm("kernel", "-t", 2, SAMPLES / "sample.dat", "model")
    assert facts("model")["settings"]["part 1"].startswith("rbf, gamma 1;")
    assert facts(INTEROP / "hmm.model")["settings"]["imported-from"] == "SVM-hmm"


def test_pruning_drops_exactly_the_small_weights(ssvm, news_model):
    ssvm("inspect", "--prune", 0.01, "--output", "small", news_model)
    assert weights("small") == {
        key: value for key, value in weights(news_model).items() if abs(value) >= 0.01
    }
    assert len(weights("small")) < len(weights(news_model)) / 2
    assert ssvm("classify", DEMO / "news.conll", "small").value("Accuracy on test set:") > 95


def test_the_built_in_template_is_an_ordinary_file(ssvm, news_model):
    write("template", ssvm("inspect", "--default-template").out)
    ssvm("learn", "--template", "template", DEMO / "news.conll", "model")
    assert text("model") == text(news_model)


def test_columns_line_up_around_escaped_characters(ssvm):
    shown = ssvm("inspect", write("data", "a\tB\x1b[1m\u202eX\nb\tOUT\n")).out
    assert "\nB\\x1b[1m\\u202eX      1\nOUT                  1\n" in shown
