"""Our estimators and our spaCy component keep those libraries' rules."""

import numpy as np
import pytest
from support import DEMO, sentences

import prior_ssvm
from prior_ssvm.sklearn import SSVMClassifier

X = np.random.default_rng(0).normal(size=(60, 3))
FLAGS = X[:, :2] > 0


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (-1, 1), (False, True)])
def test_a_matrix_of_labels_is_predicted_in_its_own_codes(codes):
    y = np.array(codes)[FLAGS.astype(int)]
    predicted = SSVMClassifier(C=1e4).fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() > 0.95


def test_predict_proba_is_offered_only_where_it_works():
    estimator = SSVMClassifier(C=100, calibrate=True)
    assert estimator.fit(X, FLAGS[:, 0]).predict_proba(X).shape == (60, 2)
    assert not hasattr(estimator.fit(X, FLAGS), "predict_proba")
    assert not hasattr(estimator.fit(X[:4], [0, 1, 0, 1]), "predict_proba")
    assert hasattr(estimator.fit(X, FLAGS[:, 1]), "predict_proba")


def pipeline(model):
    spacy = pytest.importorskip("spacy")
    pytest.importorskip("prior_ssvm.spacy")
    nlp = spacy.blank("en")
    model.save("model")
    nlp.add_pipe("prior_ssvm", config={"model": "model"})
    return nlp


def evaluate(nlp, texts, answers):
    from spacy.training import Example

    pairs = zip(texts, answers, strict=True)
    return nlp.evaluate([Example.from_dict(nlp.make_doc(text), gold) for text, gold in pairs])


@pytest.fixture(scope="module")
def names():
    words = [["Mirra", "left", "Fenby"], ["Fenby", "saw", "Mirra"]]
    return prior_ssvm.train(words, [["B-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"]], C=100)


def test_spacy_lists_and_scores_entities(names):
    nlp = pipeline(names)
    assert sorted(nlp.pipe_labels["prior_ssvm"]) == ["LOC", "PER"]
    scores = evaluate(nlp, ["Mirra left Fenby"], [{"entities": [(0, 5, "PER")]}])
    assert (scores["ents_p"], scores["ents_r"]) == (0.5, 1)


def test_spacy_keeps_blocked_tokens_and_earlier_entities(names):
    nlp = pipeline(names)
    doc = nlp.make_doc("Mirra left Fenby")
    doc.set_ents([], blocked=[doc[:1]], default="unmodified")
    assert [(x.ent_iob_, x.ent_type_) for x in nlp(doc)] == [("B", ""), ("O", ""), ("B", "LOC")]

    doc = nlp.make_doc("Mirra left Fenby")
    doc.ents = [doc.char_span(11, 16, "ORG")]
    assert [x.label_ for x in nlp(doc).ents] == ["PER", "ORG"]


def test_spacy_scores_tags_and_classes():
    words = sentences(DEMO / "sports.conll")[0][:5]
    tags = [["CAP" if word.istitle() else "LOW" for word in each] for each in words]
    nlp = pipeline(prior_ssvm.train(words, tags, C=100))
    assert evaluate(nlp, ["Fenby won"], [{"tags": ["CAP", "CAP"]}])["tag_acc"] == 0.5

    texts = ["cold soup", "warm bread"]
    for y in (["bad", "good"], [["bad"], ["good"]]):
        nlp = pipeline(prior_ssvm.train(texts, y, C=1000))
        gold = [{"cats": {"bad": 1, "good": 0}}, {"cats": {"bad": 0, "good": 1}}]
        assert nlp.get_pipe("prior_ssvm").labels == ("bad", "good")
        assert evaluate(nlp, texts, gold)["cats_macro_f"] == 1
