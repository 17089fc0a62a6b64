import pytest
from made_up import STORIES, load, parsed, save, spans_in, stories, using
from support import DEMO, settings, text, write

import prior_ssvm

TEST = stories(30, seed=1)
TEXTS = [record["text"] for record in TEST]
GOLD = [record["entities"] for record in TEST]


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    path = tmp_path_factory.mktemp("nested") / "nested.model"
    prior_ssvm.train(stories(120), calibrate=True).save(path)
    return path


def found_by(model):
    return list(map(spans_in, model.tag(TEXTS)))


def test_spans_that_nest_make_a_nested_model_that_its_options_repeat(ssvm):
    save("train.jsonl", stories(24))
    chosen = ssvm("learn", "train.jsonl", "chosen.model")
    assert settings("chosen.model", "model")["structure"] == "nested"
    assert "overlaps" not in chosen.err
    ssvm("learn", *using(chosen), "--threads", 2, "train.jsonl", "repeated.model")
    assert text("repeated.model") == text("chosen.model")

    save("few.jsonl", stories(2) + stories(20, shapes=STORIES[2:3]))
    for flat in (["-c", 10, "train.jsonl"], ["--structure", "chain", "train.jsonl"], ["few.jsonl"]):
        assert "overlaps" in ssvm("learn", *flat, "flat.model").err
        assert settings("flat.model", "model")["structure"] == "chain"


def test_of_spans_that_cross_the_longer_stays_and_the_other_is_reported(ssvm):
    spans = [[0, 15, "X"], [0, 7, "Y"], [4, 11, "Z"], [12, 19, "Z"]]
    crossing = {"text": "aaa bbb ccc ddd eee", "entities": spans}
    save("train.jsonl", [*stories(12), *[crossing] * 3])
    warnings = ssvm("learn", "train.jsonl", "model").err
    assert "train.jsonl:13: the span 'ddd eee' (Z, 12-19) overlaps" in warnings
    assert "(6 in all, first at lines 13, 14, 15)" in warnings
    assert spans_in(prior_ssvm.load("model").tag(crossing["text"])) == [[0, 7, "Y"], [0, 15, "X"]]


def test_entities_come_at_every_depth_and_every_scorer_counts_them_all(ssvm, nested):
    lacking = TEST[0] | {"entities": GOLD[0][1:]}
    save("test.jsonl", [lacking, *TEST[1:]])
    out = ssvm("classify", "test.jsonl", nested, "out.jsonl")
    answers = load("out.jsonl")
    assert list(map(spans_in, answers)) == GOLD
    assert all(0.5 < x["confidence"] <= 1 for answer in answers for x in answer["entities"])

    n_spans = sum(map(len, GOLD))
    f1 = 200 * (n_spans - 1) / (2 * n_spans - 1)
    assert out.value("Entity F1 on test set:") == round(f1, 2)
    assert 100 * prior_ssvm.load(nested).score("test.jsonl") == pytest.approx(f1)
    scored = ssvm("eval", "--gold", "test.jsonl", "out.jsonl", "--html", "page.html")
    assert scored.value("Entity F1:") == round(f1, 2)
    assert "Whole sequences right: 29 of 30" in scored.out
    assert '<mark class="found"><mark class="found">' in text("page.html")


def test_python_and_spacy_show_the_nesting(nested):
    words = ["the", "mayor", "of", "Holt", "spoke", "to", "Gorm", "today"]
    tags = ["B-PER", "I-PER", "I-PER", "I-PER|B-LOC", "O", "O", "B-PER", "O"]
    assert prior_ssvm.load(nested).predict([words]) == [tags]

    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("prior_ssvm", config={"model": str(nested)})
    doc = nlp(" ".join(words))
    assert [x.text for x in doc.spans["sc"]] == ["the mayor of Holt", "Holt", "Gorm"]
    assert [x.text for x in doc.ents] == ["the mayor of Holt", "Gorm"]


def test_an_explanation_adds_up_to_the_margin_and_the_least_sure_comes_first(nested):
    model = prior_ssvm.load(nested)
    entities = model.tag(TEXTS[4], explain=True, margins=True)["entities"]
    assert len(entities) == 3
    for entity in entities:
        why = entity["explanation"]
        assert why["difference"] == pytest.approx(entity["margin"], abs=1e-4)
        assert sum(x["weight"] for x in why["features"]) == pytest.approx(why["difference"])
        assert entity["text"] in [x["words"] for x in why["runner_up"]["loses"]]

    assert model.tag([*TEXTS, "the of Gorm"], least_sure=1)[0]["text"] == "the of Gorm"


@pytest.mark.parametrize("scheme", ["iob2", "bioes"])
def test_a_flat_prior_lends_its_answers_and_then_learns_to_nest(scheme):
    from prior_ssvm.data.tags.schemes import in_scheme

    data = prior_ssvm.read(stories(60), structure="chain")
    data = type(data)(in_scheme(data._dataset, scheme), data._nesting)
    flat = prior_ssvm.train(data)
    unmoved = prior_ssvm.adapt(flat, stories(6), structure="nested", C=1e-9)
    assert found_by(unmoved) == found_by(flat) != GOLD
    assert found_by(prior_ssvm.adapt(flat, stories(60, seed=2))) == GOLD


def test_types_that_a_target_does_not_mark_are_kept(nested):
    shapes = [
        "it rained in {town} [TIME all day]",
        "the mayor of {town} spoke to {name} [TIME today]",
    ]
    with pytest.warns(prior_ssvm.DataWarning):
        adapted = prior_ssvm.adapt(nested, stories(12, shapes=shapes))
    expected = parsed("[PER the mayor of [LOC Holt]] spoke to [PER Gorm] [TIME today]")
    assert spans_in(adapted.tag(expected["text"])) == expected["entities"]


def test_a_target_that_marks_only_outer_spans_keeps_the_inner_ones(nested):
    def outer(record):
        spans = record["entities"]
        kept = [x for x in spans if sum(y[0] <= x[0] and x[1] <= y[1] for y in spans) == 1]
        return record | {"entities": kept}

    target = list(map(outer, stories(60, seed=2)))
    with pytest.warns(prior_ssvm.DataWarning, match="inside others"):
        assert found_by(prior_ssvm.adapt(nested, target)) == GOLD
    flattened = prior_ssvm.adapt(nested, target, complete_types=["all"])
    assert found_by(flattened) == [outer(record)["entities"] for record in TEST]


def test_flat_tags_can_train_whole_spans(ssvm):
    ssvm("learn", "--structure", "nested", DEMO / "sports.conll", "model")
    assert ssvm("classify", DEMO / "sports.conll", "model").value("Entity F1 on test set:") > 95


def test_a_student_learns_the_nesting(ssvm, nested):
    write("pile.txt", "".join(record["text"] + "\n" for record in stories(400, seed=3)))
    ssvm("distill", nested, "pile.txt", "student")
    assert prior_ssvm.load("student").score(TEST) > 0.9


def test_what_cannot_apply_is_refused_in_one_line(ssvm, nested):
    data = save("data.jsonl", TEST)
    refusals = [
        ssvm("classify", "--reject", 0.1, data, nested, "out", status=2),
        ssvm("learn", "--structure", "nested", "--t", 2, data, "model", status=2),
        ssvm("learn", "--structure", "nested", "--suspects", "out", data, "model", status=2),
    ]
    assert all("does not apply to a nested model" in x.err.splitlines()[-1] for x in refusals)

    write("damaged", text(nested).replace("inner-only:PER", "inner-lonely:PER"))
    assert "not those of a nested model" in ssvm("classify", data, "damaged", status=1).err
