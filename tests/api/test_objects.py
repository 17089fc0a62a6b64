"""Python takes what it gives, and what pandas and spaCy give."""

import importlib.metadata
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DEMO, ROOT, sentences, text, weights, write

import prior_ssvm

EXPORTS = ROOT / "tests/fixtures/exports"
RECORDS = [json.loads(line) for line in text(EXPORTS / "emoji.jsonl").splitlines()]
TEXTS, SPANS = [x["text"] for x in RECORDS], [list(map(tuple, x["label"])) for x in RECORDS]
DOCUMENTS = [json.loads(line) for line in text(EXPORTS / "documents.jsonl").splitlines()]
PROSE, CLASSES = [x["text"] for x in DOCUMENTS], [x["label"] for x in DOCUMENTS]


def learnt(*data):
    prior_ssvm.train(*data, C=100, keep_words=True).save("model")
    return weights("model")


@pytest.fixture(scope="module")
def tagger():
    return prior_ssvm.train(EXPORTS / "emoji.jsonl", C=1000)


@pytest.fixture(scope="module")
def classifier():
    return prior_ssvm.train(PROSE, CLASSES, calibrate=True)


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


def test_spans_train_in_any_shape_as_their_file_does(tagger):
    expected = learnt(EXPORTS / "emoji.jsonl")
    pairs = [(a, {"entities": b}) for a, b in zip(TEXTS, SPANS, strict=True)]
    numpy_ints = [[(np.int64(a), np.int64(b), x) for a, b, x in each] for each in SPANS]
    for data in (
        [tagger.tag(TEXTS)],
        [pairs],
        [iter(pairs)],
        [zip(TEXTS, SPANS, strict=True)],
        [TEXTS, SPANS],
        [TEXTS, numpy_ints],
        [TEXTS, [fields for _, fields in pairs]],
    ):
        assert learnt(*data) == expected
    assert tagger.score(TEXTS, SPANS) == 1


def test_texts_may_lack_entities_or_an_answer(tagger):
    assert prior_ssvm.read(["No one", "Nor"], [[], []], like=tagger).y == [["O", "O"], ["O"]]
    with pytest.warns(prior_ssvm.DataWarning, match="<records>:2: .*left out"):
        assert prior_ssvm.read(["Mirra left", "No"], [[(0, 5, "PER")], None]).y == [["B-PER", "O"]]


def test_a_model_adapts_to_its_own_output(news_model, tagger, classifier):
    adapted = prior_ssvm.adapt(news_model, tagger.tag(["", *TEXTS]), C=1000)
    assert adapted.score(TEXTS, SPANS) == 1 > prior_ssvm.load(news_model).score(TEXTS, SPANS)
    with pytest.warns(prior_ssvm.DataWarning, match='<records>:1: its "label" is empty'):
        assert prior_ssvm.read(classifier.tag(["", *PROSE]), like=classifier).y == CLASSES


def test_texts_get_the_same_answer_alone_on_any_thread(tagger):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, TEXTS * 10)) == tagger.tag(TEXTS) * 10


def test_a_bad_record_is_named_by_its_place():
    with pytest.raises(prior_ssvm.DataError, match="<records>:2: the span 0-9"):
        prior_ssvm.train(["Mirra left", "No"], [[(0, 5, "PER")], [(0, 9, "PER")]])
    with pytest.raises(prior_ssvm.DataError, match="1 lists of spans for 2 texts"):
        prior_ssvm.train(["Mirra left", "No"], [[(0, 5, "PER")]])


def test_a_dict_with_a_feature_named_text_is_still_features():
    rows = [{"text": "a", "label": "x"}, {"text": "b", "label": "x"}]
    assert prior_ssvm.train(rows, ["1", "2"], C=100).predict(rows) == ["1", "2"]
    assert {"text=a", "text=b"} <= {name for name, _ in learnt(rows, ["1", "2"])}


def test_a_frame_of_texts_is_a_table(pd, classifier, tagger):
    frame = pd.DataFrame({"id": range(len(PROSE)), "review": PROSE, "label": CLASSES})
    assert learnt(frame) == learnt(frame[["review"]], frame.label) == learnt(PROSE, CLASSES)
    assert classifier.score(frame) == 1
    frame.loc[1, "review"] = None
    assert len(classifier.predict(frame[["review"]])) == len(frame)
    found = classifier.tag(frame)
    assert [x["label"] for x in found] == [CLASSES[0], None, *CLASSES[2:]]
    assert [x["id"] for x in found] == frame.id.tolist()
    spans = pd.DataFrame(tagger.tag(pd.DataFrame({"body": TEXTS})))
    assert learnt(spans) == learnt(TEXTS, SPANS)


def test_rows_without_a_label_get_their_answers_too(pd, classifier, tagger):
    frame = pd.DataFrame({"text": PROSE, "label": [None, *CLASSES[1:]]})
    assert classifier.predict(frame) == classifier.predict(frame.to_dict("records")) == CLASSES
    assert (classifier.predict_proba(frame) == classifier.predict_proba(PROSE)).all()
    tasks = [{"text": TEXTS[0], "spans": [], "answer": x} for x in ("reject", "accept")]
    assert tagger.predict(tasks) == 2 * tagger.predict([{"text": TEXTS[0]}])


def test_a_frame_may_have_a_column_for_each_label(pd):
    texts = ["it is hot and wet", "it is only wet", "it is very hot", "it is neither one"]
    frame = pd.DataFrame({"text": texts, "hot": [1, 0, 1, 0], "wet": [1, 1, 0, 0]})
    sets = [["hot", "wet"], ["wet"], ["hot"], []]
    assert prior_ssvm.read(frame).y == prior_ssvm.read(frame, label_column="hot,wet").y == sets


@pytest.mark.parametrize("names", [["tok", "lab"], [0, 1]])
def test_a_frames_column_names_are_no_token(pd, tagger, names):
    words, tags = ["the", "dog", "runs", "."] * 3, ["DT", "NN", "VB", "P"] * 3
    frame = pd.DataFrame(zip(words, tags, strict=True), columns=names)
    assert prior_ssvm.read(frame).y == [tags]
    assert tagger.predict(frame[names[:1]]) == tagger.predict([words])


def test_frames_of_tokens_and_of_numbers_are_tables(pd):
    words, tags = sentences(DEMO / "sports.conll")
    rows = [(n, *pair) for n, each in enumerate(words) for pair in zip(each, tags[n], strict=True)]
    by_token = pd.DataFrame(rows, columns=["sentence_id", "word", "tag"])
    by_sentence = pd.DataFrame({"tokens": map(np.array, words), "ner_tags": tags})
    assert learnt(by_token) == learnt(by_sentence) == learnt(words, tags)
    x = np.random.default_rng(0).normal(size=(30, 2)).round(3)
    y = (x[:, 0] > 0).astype(int)
    numbers = pd.DataFrame({"target": y, "a": x[:, 0], "b": x[:, 1]})
    assert learnt(numbers) == learnt(numbers[["a", "b"]], y) == learnt(x, y)
    model = prior_ssvm.train(numbers, C=1e4)
    assert model.predict(numbers) == model.predict(numbers[["a", "b"]]) == list(map(str, y))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_probabilities_match_how_often_each_class_is_right(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=3600)
    x = rng.normal(size=(len(y), 20)) + 1.5 * np.eye(n_classes, 20)[y]
    model = prior_ssvm.train(x[:600], y[:600], calibrate=True)
    found, is_right = model.predict_proba(x[600:]), np.eye(n_classes)[y[600:]]
    assert found.sum(axis=1) == pytest.approx(1)
    assert [model.labels[k] for k in found.argmax(axis=1)] == model.predict(x[600:])
    gaps = np.bincount((found.ravel() * 9.999).astype(int), (found - is_right).ravel())
    assert np.abs(gaps).sum() / found.size < 0.05 and np.ptp(found) > 0.9


def test_the_estimators_probabilities_follow_its_classes():
    estimator = pytest.importorskip("prior_ssvm.sklearn").SSVMClassifier
    x = np.tile(np.eye(3), (10, 1)) + np.random.default_rng(0).random((30, 3)) / 10
    y = ["9", "10", "a"] * 10
    fitted = estimator(calibrate=True).fit(x, y)
    assert fitted.classes_[fitted.predict_proba(x).argmax(axis=1)].tolist() == y
    assert not hasattr(estimator(), "predict_proba")


def test_probabilities_need_a_calibrated_classifier(tagger):
    with pytest.raises(prior_ssvm.DataError, match="--calibrate"):
        prior_ssvm.train(PROSE, CLASSES, C=1).predict_proba(PROSE)
    with pytest.raises(ValueError, match="one class"):
        tagger.predict_proba([["a"]])


def test_spacy_runs_and_saves_our_models(tmp_path, tagger, classifier):
    spacy = pytest.importorskip("spacy")
    if not importlib.metadata.entry_points(group="spacy_factories", name="prior_ssvm"):
        importlib.import_module("prior_ssvm.spacy")  # the package is run from its source
    nlp = spacy.blank("en")
    for name, model in (("names", tagger), ("topics", classifier)):
        model.save(name)
        nlp.add_pipe("prior_ssvm", name, config={"model": name})
    nlp.to_disk("pipeline")
    write("names", "gone")
    copied = type(nlp).from_config(nlp.config).from_bytes(nlp.to_bytes())
    for each in (spacy.load(tmp_path / "pipeline"), copied):
        docs = list(each.pipe([*TEXTS, ""]))
        assert [[(x.start_char, x.end_char, x.label_) for x in d.ents] for d in docs] == [
            *SPANS,
            [],
        ]
        cats = each(PROSE[0]).cats
        assert max(cats, key=cats.get) == CLASSES[0] and sum(cats.values()) == pytest.approx(1)
    assert prior_ssvm.read(docs[:3], like=tagger).y == prior_ssvm.read(TEXTS[:3], SPANS[:3]).y
