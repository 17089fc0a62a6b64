import csv
import io
import json

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from support import json_lines, text, write

import prior_ssvm
from prior_ssvm.features import ngrams

THINGS = ["soup", "bread", "room", "view", "pool", "desk"]
OPINIONS = {"very good": ["lovely", "superb", "great"], "bad": ["awful", "dire", "grim"]}
ROWS = [
    (f'The {thing} was {"so, " * (n % 2)}"{word}" today' + " again" * (n % 3), label)
    for n, thing in enumerate(THINGS)
    for label, words in OPINIONS.items()
    for word in words
]
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))


def table(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


LAYOUTS = {
    "raw tsv": "".join(f"{a}\t{b}\n" for a, b in ROWS),
    "label first": "".join(f"{b}\t{a}\n" for a, b in ROWS),
    "csv": table(ROWS),
    "header and ids": table(
        [("id", "sentiment", "review"), *((n, b, a) for n, (a, b) in enumerate(ROWS))]
    ),
    "unknown header": table([("avis", "note"), *ROWS], ";"),
    "title and empty rows": table(
        [("Guest reviews", ""), ("", ""), ("text", "label"), *ROWS, ("", "")]
    ),
    "two headers": table([("Guests", "Staff"), ("text", "label"), *ROWS]),
    "joined files": table([("text", "label"), *ROWS[:9], ("text", "label"), *ROWS[9:]]),
    "quoted tsv": table([("text", "label"), *ROWS], "\t"),
    "json": json_lines({"id": n, "text": a, "label": b} for n, (a, b) in enumerate(ROWS)),
    "doccano": json_lines({"text": a, "label": [b]} for a, b in ROWS),
    "other keys": json_lines({"mood": b, "said": a} for a, b in ROWS),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_documents(layout):
    data = prior_ssvm.read(write("data", LAYOUTS[layout]))
    assert (data._dataset.words.texts(), data.y) == (TEXTS, LABELS)


def test_two_possible_classes_are_not_guessed_between(ssvm):
    write(
        "data", table([("text", "mood", "shift"), *((*row, n % 2) for n, row in enumerate(ROWS))])
    )
    error = ssvm("learn", "data", "model", status=1).err
    assert "'mood' or 'shift'" in error and "--label-column" in error
    assert prior_ssvm.read("data", label_column="mood").y == LABELS


@pytest.mark.parametrize(
    ("layout", "line", "cause"),
    [
        ("json", '{"text": "a b c"', "broken JSON"),
        ("json", '{"label": "bad"}', 'the field "text" is missing'),
        ("json", '{"text": "a b c"}', "this line has no label"),
        ("csv", "a, b and c,bad", "'a,b and c,bad' has 3 columns"),
    ],
)
def test_a_bad_document_is_refused_by_line(ssvm, layout, line, cause):
    write("data", f"{LAYOUTS[layout]}{line}\n")
    assert f"data:{len(ROWS) + 1}: {cause}" in ssvm("learn", "data", "model", status=1).err


def test_values_are_scikit_learns_tf_idf_in_three_groups():
    texts = ["the cat sat on the mat", "The dog sat", "a cat a CAT a cat", "matted cats here"]
    data = prior_ssvm.read(texts, list("abab"))._dataset
    expected = [{} for _ in texts]
    for prefix, share, options in (
        ("w:", 0.25, {"token_pattern": r"\w+"}),
        ("w:", 0.25, {"token_pattern": r"\w+", "ngram_range": (2, 2)}),
        (
            "c:",
            0.5,
            {
                "analyzer": lambda x: [
                    f" {w} "[i : i + 4] for w in x.lower().split() for i in range(len(w) - 1)
                ]
            },
        ),
    ):
        vectoriser = TfidfVectorizer(sublinear_tf=True, **options)
        matrix, names = vectoriser.fit_transform(texts).tocoo(), vectoriser.get_feature_names_out()
        for row, column, value in zip(matrix.row, matrix.col, matrix.data, strict=True):
            expected[row][prefix + names[column]] = value * share**0.5
    for i, row in enumerate(expected):
        own = slice(*data.starts[i : i + 2])
        names = [data.features[f] for f in data.ids[own]]
        assert dict(zip(names, data.values[own], strict=True)) == pytest.approx(row)


@pytest.mark.parametrize("large", [False, True])
def test_a_saved_model_scores_documents_however_they_come(ssvm, monkeypatch, large):
    if large:
        monkeypatch.setattr(ngrams, "_LARGE", 10)
        monkeypatch.setattr(ngrams, "_BATCH", 100)
    trained = prior_ssvm.train(TEXTS, LABELS)
    ssvm("learn", write("data", LAYOUTS["csv"]), "model")
    model, new = prior_ssvm.load("model"), ["What a superb, new spa", "Dire, grim and noisy"]
    assert ("c:" in text("model")) != large
    scores = model.decision_function(new)
    np.testing.assert_allclose(trained.decision_function(new), scores)
    np.testing.assert_allclose(model.decision_function(prior_ssvm.read(new, ["a", "b"])), scores)
    assert model.predict(new) == ["very good", "bad"] == [x["label"] for x in model.tag(new)]
    lines = ssvm("classify", write("plain", "\n".join(new)), "model", "-").out.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["very good", "bad"]
    output = ssvm("classify", "--format", "text", write("raw", "\n\n".join(new)), "model", "-").out
    assert [json.loads(line)["label"] for line in output.splitlines()] == ["very good", None, "bad"]
    ssvm(
        "classify",
        "--output-format",
        "jsonl",
        write("in", LAYOUTS["header and ids"]),
        "model",
        "out",
    )
    first = json.loads(text("out").split("\n")[0])
    assert first.pop("given_label") == "very good"
    assert first.pop("confidence") > 0.5 and first == {
        "id": "0",
        "text": TEXTS[0],
        "label": LABELS[0],
    }
    assert prior_ssvm.read("out").y == LABELS
    ssvm("classify", "data", "model", "out")
    assert ssvm("eval", "--gold", "data", "out").value("Accuracy:") == 100


def test_priors_adapt_to_new_words_and_a_new_class():
    priors = [prior_ssvm.train(TEXTS[half], LABELS[half]) for half in (slice(18), slice(18, 36))]
    words = {"bad": "laggy", "very good": "snappy", "unsure": "middling"}
    x = [
        f"this {thing} felt {word}"
        for thing in ("phone", "app", "web", "pad")
        for word in words.values()
    ]
    for prior, shares in ((priors[0], None), (priors, [0.5, 0.5])):
        model = prior_ssvm.adapt(prior, x, [*words] * 4, C=1000, prior_weights=shares)
        found = model.predict(
            ["a laggy game", "a snappy game", "a middling game", TEXTS[3], TEXTS[0]]
        )
        assert found == [*words, "bad", "very good"]


def test_a_token_file_given_to_a_model_of_documents_gets_a_warning(ssvm):
    prior_ssvm.train(TEXTS, LABELS).save("model")
    warning = ssvm("classify", write("test", "Ann\tB-PER\nleaves\tO\n"), "model").err
    assert "each row as a whole document" in warning


WEATHER = [{"text": f"the weather on day {n}", "hot": n % 2, "wet": n % 3 > 0} for n in range(1200)]
GALE = {"text": "it is blowing a gale", "hot": 0, "wet": 1, "windy": 1}


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, ["wet", "windy"]),
        ({"ignore_columns": "windy"}, ["wet"]),
        ({"label_column": "hot,wet"}, ["wet"]),
    ],
)
def test_a_flag_that_first_comes_after_the_sample_is_a_label(options, labels):
    write("json", json_lines([*WEATHER, GALE | {"note": "seen at sea"}]))
    write("csv", table([GALE, *([*x.values(), ""] for x in WEATHER), GALE.values()]))
    for name in ("json", "csv"):
        assert prior_ssvm.read(name, **options).y[-1] == labels


def test_a_late_field_that_only_began_as_a_flag_is_refused(ssvm):
    write("data", json_lines([*WEATHER, GALE, GALE | {"windy": 9}]))
    refusal = "data:1202: expected 0 or 1 for the label 'windy', found '9'; if it is no label"
    assert refusal in ssvm("learn", "data", "model", status=1).err


@pytest.mark.parametrize("key", ["label", "labels"])
def test_one_label_and_empty_lists_are_sets(ssvm, key):
    sets = [["deny"] if label == "bad" else [] for label in LABELS]
    write("json", json_lines({"text": a, key: b} for a, b in zip(TEXTS, sets, strict=True)))
    write("csv", table([("text", key), *zip(TEXTS, sets, strict=True)]))
    for name in ("json", "csv"):
        assert prior_ssvm.read(name).y == sets
        assert "warning" not in ssvm("learn", name, "model").err
        assert ssvm("classify", name, "model").value("Micro F1 on test set: ") == 100


def flag_table(*names):
    rows = ((a, *(n >> k & 1 for k in range(len(names)))) for n, a in enumerate(TEXTS))
    return table([("text", *names), *rows])


@pytest.mark.parametrize("choice", ["4-5", "-1,-2", "seen, sent", "Seen,SENT,absent"])
def test_flags_are_ignored_as_any_columns_are(choice):
    write("data", flag_table("hot", "wet", "seen", "sent"))
    assert prior_ssvm.read("data", ignore_columns=choice).y[15] == ["hot", "wet"]


def test_an_ignored_class_leaves_the_flags_as_the_labels():
    write("data", flag_table("hot", "wet", "topic"))
    assert prior_ssvm.read("data", ignore_columns="topic").y[7] == ["hot", "wet"]


@pytest.mark.parametrize("kind", [int, float, bool])
def test_a_row_of_flags_is_not_taken_for_the_labels_0_and_1(ssvm, kind):
    rows = [(a, [kind(n >> k & 1) for k in range(3)]) for n, a in enumerate(TEXTS)]
    write("json", json_lines({"text": a, "labels": b} for a, b in rows))
    write("csv", table([("text", "labels"), *rows]))
    refusal = "the labels are a row of flags"
    assert f"json:1: {refusal}" in ssvm("learn", "json", "model", status=1).err
    options = "--structure", "multilabel"
    assert f"csv:2: {refusal}" in ssvm("learn", *options, "csv", "model", status=1).err


def test_a_flag_may_be_headed_as_a_class_where_sets_are_expected(ssvm):
    write("data", flag_table("accept", "deny"))
    assert prior_ssvm.read("data", structure="multilabel").y[3] == ["accept", "deny"]
    ssvm("learn", "-c", 1000, "--label-column", "accept,deny", "data", "model")
    assert ssvm("classify", "data", "model").value("Micro F1 on test set: ") > 90


def test_flags_may_be_named_by_numbers():
    records = ({"text": a} | {k: n >> k & 1 for k in range(3)} for n, a in enumerate(TEXTS))
    assert prior_ssvm.read(write("data", json_lines(records))).y[5] == ["0", "2"]
