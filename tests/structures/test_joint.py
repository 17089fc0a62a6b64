import json

import pytest
from made_up import REQUESTS, load, parsed, requests, save, spans_in, using
from support import settings, text, write

import prior_ssvm

TEST = requests(40, seed=1)
OLD = ("weather", "travel", "music", "call")


@pytest.fixture(scope="module")
def joint(tmp_path_factory):
    path = tmp_path_factory.mktemp("joint") / "joint.model"
    prior_ssvm.train(requests(200), calibrate=True).save(path)
    return path


def share_right(model, records):
    answers = model.tag([record["text"] for record in records])
    pairs = zip(answers, records, strict=True)
    return sum((x["label"], spans_in(x)) == (y["intent"], y["entities"]) for x, y in pairs) / len(
        records
    )


def test_records_with_an_intent_and_spans_make_a_joint_model_that_its_options_repeat(ssvm):
    save("train.jsonl", requests(30))
    options = using(ssvm("learn", "train.jsonl", "chosen.model"))
    assert settings("chosen.model", "model")["structure"] == "joint"
    ssvm("learn", *options, "--threads", 2, "train.jsonl", "repeated.model")
    assert text("repeated.model") == text("chosen.model")

    for flat in (["-c", 10], ["--structure", "chain"], ["--t", 2]):
        ssvm("learn", *flat, "train.jsonl", "flat.model")
        assert settings("flat.model", "model")["structure"] == "chain"

    prior_ssvm.train(prior_ssvm.read("train.jsonl")).save("python.model")
    assert text("python.model") == text("chosen.model")


def test_an_answer_has_a_label_and_entities_with_confidences_and_is_scored(ssvm, joint):
    wrong = [TEST[0] | {"intent": "music"}, TEST[1] | {"entities": []}]
    save("test.jsonl", [*wrong, *TEST[2:]])
    out = ssvm("classify", "test.jsonl", joint, "out.jsonl")
    for answer, record in zip(load("out.jsonl"), TEST, strict=True):
        assert (answer["label"], spans_in(answer)) == (record["intent"], record["entities"])
        assert all(0.5 < x["confidence"] <= 1 for x in [answer, *answer["entities"]])
    assert out.value("Class accuracy on test set:") == 97.5
    assert out.value("Whole answers right on test set:") == 95

    scored = ssvm("eval", "--gold", "test.jsonl", "out.jsonl", "--html", "page.html")
    assert scored.value("Class accuracy:") == 97.5
    assert "Whole sequences right: 38 of 40" in scored.out
    assert scored.value("Entity F1:") == out.value("Entity F1 on test set:")
    assert '<b class="gold">music</b><b class="found">weather</b>' in text("page.html")

    ssvm("learn", "out.jsonl", "corrected.model")
    assert share_right(prior_ssvm.load("corrected.model"), TEST) == 1


def test_a_class_that_a_tagger_only_passes_on_is_not_scored(ssvm):
    records = [{"text": x["text"], "entities": x["entities"], "label": x["intent"]} for x in TEST]
    save("test.jsonl", records)
    for structure in ("chain", "joint"):
        ssvm("learn", "--structure", structure, "test.jsonl", "model")
        ssvm("classify", "--output-format", "jsonl", "test.jsonl", "model", "out.jsonl")
        scored = ssvm("eval", "--gold", "test.jsonl", "out.jsonl").out
        assert ("Class accuracy" in scored) == (structure == "joint")


def test_a_class_never_gets_a_slot_of_another(joint):
    words = " ".join(record["text"] for record in TEST).split()
    jumbled = [" ".join(words[i :: len(words) // 6]) for i in range(30)]
    answers = prior_ssvm.load(joint).tag(jumbled)
    slots = [(answer["label"], x["label"]) for answer in answers for x in answer["entities"]]
    assert len(set(slots)) > 4
    assert all(f"{{{slot}}}" in "".join(REQUESTS[intent]) for intent, slot in slots)


def test_reject_declines_the_class_and_the_slots_of_a_stranger(joint):
    own, stranger = prior_ssvm.load(joint).tag([TEST[0]["text"], "quartz vex Orla"], reject=0.05)
    assert own["label"] == "weather"
    assert (stranger["label"], stranger["entities"]) == (None, [])


def test_an_explanation_adds_up_to_the_margin_and_the_least_sure_comes_first(joint):
    model = prior_ssvm.load(joint)
    answer = model.tag("will it rain in Carrow Bay today", explain=True, margins=True)
    assert answer["explanation"]["runner_up"]["label"] != "weather"
    assert answer["explanation"]["difference"] == pytest.approx(20 * answer["margin"], abs=1e-3)
    for decision in [answer, *answer["entities"]]:
        why = decision["explanation"]
        assert why["difference"] > 0
        assert sum(x["weight"] for x in why["features"]) == pytest.approx(why["difference"])

    texts = [record["text"] for record in TEST]
    assert model.tag([*texts, "Orla please"], least_sure=1)[0]["text"] == "Orla please"


def test_a_new_intent_is_learnt_and_the_old_ones_are_kept():
    prior = prior_ssvm.train(requests(60, intents=OLD))
    adapted = prior_ssvm.adapt(prior, requests(20, intents=["cook"]))
    assert share_right(adapted, requests(40, 1, OLD)) >= 0.95
    assert share_right(adapted, requests(20, 1, ["cook"])) >= 0.8
    assert adapted.tag("quartz vex", reject=0.05)["label"] is None


def test_slots_that_a_target_does_not_mark_are_kept(joint):
    marked = ["will it [sky rain] in Holt today", "will it [sky snow] in Arlow tomorrow"]
    target = [parsed(each) | {"intent": "weather"} for each in marked * 4]
    with pytest.warns(prior_ssvm.DataWarning):
        adapted = prior_ssvm.adapt(joint, target)
    found = adapted.tag("will it rain in Dunmere today")["entities"]
    assert [x["label"] for x in found] == ["sky", "city", "day"]


@pytest.mark.parametrize("kinds", [["tagger"], ["classifier"], ["tagger", "classifier"]])
def test_flat_priors_lend_their_answers(ssvm, kinds):
    save("source.jsonl", requests(60))
    ssvm("learn", "--structure", "chain", "source.jsonl", "tagger")
    ssvm(
        "learn", "--format", "documents", "-c", 5000, "--standardise", "source.jsonl", "classifier"
    )
    priors = [word for kind in kinds for word in ("--prior", kind)]
    target = save("target.jsonl", requests(5, seed=2))
    ssvm("adapt", *priors, "--structure", "joint", "-c", 1e-9, target, "joint")

    texts = [record["text"] for record in TEST if "." not in record["text"]]
    answers = prior_ssvm.load("joint").tag(texts)
    if "tagger" in kinds:
        assert list(map(spans_in, answers)) == [spans_in(x) for x in tagged("tagger", texts)]
    if "classifier" in kinds:
        assert [x["label"] for x in answers] == prior_ssvm.load("classifier").predict(texts)


def tagged(path, texts):
    return prior_ssvm.load(path).tag(texts)


def test_a_class_and_a_slot_can_be_renamed(ssvm, joint):
    target = save("target.jsonl", requests(2, intents=["call"]))
    renaming = "music=songs,artist=singer"
    ssvm("adapt", "--prior", joint, "--label-map", renaming, "-c", 1e-9, target, "renamed")
    answer = tagged("renamed", "play something by Gorm")
    assert (answer["label"], answer["entities"][0]["label"]) == ("songs", "singer")


def test_a_student_learns_both_parts(ssvm, joint):
    write("pile.txt", "".join(record["text"] + "\n" for record in requests(300, seed=3)))
    ssvm("distill", joint, "pile.txt", "student")
    assert share_right(prior_ssvm.load("student"), TEST) >= 0.9
    assert 0 < tagged("student", TEST[0]["text"])["confidence"] <= 1


def test_the_annotation_tools_and_spacy_get_both_parts(ssvm, joint):
    write("in.txt", "put on Gorm please\n")

    def written(tool):
        ssvm("classify", "--format", "text", "--output-format", tool, "in.txt", joint, "out")
        return json.loads(text("out"))

    doccano = written("doccano")
    assert (doccano["cats"], doccano["entities"]) == (["music"], [[7, 11, "artist"]])
    prodigy = written("prodigy")
    assert (prodigy["accept"], prodigy["spans"][0]["label"]) == (["music"], "artist")
    span, choice = (x["value"] for x in written("label-studio")[0]["predictions"][0]["result"])
    assert (choice["choices"], span["labels"]) == (["music"], ["artist"])

    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("prior_ssvm", config={"model": str(joint)})
    doc = nlp("put on Gorm please")
    assert max(doc.cats, key=doc.cats.get) == "music"
    assert [(x.text, x.label_) for x in doc.ents] == [("Gorm", "artist")]


def test_what_cannot_apply_is_refused_in_one_line(ssvm, joint):
    data = save("data.jsonl", TEST)
    refusals = [
        ssvm("classify", "--nbest", 2, data, joint, "out", status=2),
        ssvm("classify", "--output-format", "csv", data, joint, "out", status=2),
        ssvm("learn", "--structure", "joint", "-o", 1, data, "model", status=2),
        ssvm("adapt", "--prior", joint, "--method", "pred", data, "model", status=2),
    ]
    assert all("does not apply to a joint model" in x.err.splitlines()[-1] for x in refusals)

    save("gap.jsonl", [*TEST[:2], TEST[2] | {"intent": None}, *TEST[3:]])
    refused = ssvm("learn", "--structure", "joint", "gap.jsonl", "model", status=1)
    assert refused.err.startswith("gap.jsonl:3: a joint model needs one class for each text")
