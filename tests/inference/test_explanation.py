import itertools
import json

import numpy as np
import pytest
from seqeval.metrics.sequence_labeling import get_entities
from support import DEMO, model_text, sentences, weights, write

import prior_ssvm
from prior_ssvm.models.files import load_model

LINES = [" ".join(words) for words in sentences(DEMO / "sports-test.conll")[0][:8]]
TAGS = ["B-X", "I-X", "B-Y", "I-Y", "O"]


def explanations(found):
    return [entity["explanation"] for line in found for entity in line["entities"]]


@pytest.mark.parametrize("seed", range(12))
def test_the_runner_up_is_the_best_legal_path_without_the_entity(seed):
    rng = np.random.default_rng(seed)
    scores, transitions = rng.normal(size=(4, 5)), rng.normal(size=(5, 5))
    lines = model_text(scores, transitions).split("[labels]")[0].splitlines()
    lines += ["scheme\tiob2", "constrain\tyes", "[labels]", *TAGS, "[transitions]"]
    lines += [f"{TAGS[a]}\t{TAGS[b]}\t{v:.17g}" for (a, b), v in np.ndenumerate(transitions)]
    lines += [
        "[weights]",
        *(f"{t + 1}\t{TAGS[k]}\t{v:.17g}" for (t, k), v in np.ndenumerate(scores)),
    ]
    model = prior_ssvm.load(write("model", "\n".join([*lines, "[end]\n"])))
    exact = {}
    for path in itertools.product(range(5), repeat=4):
        tags = [TAGS[k] for k in path]
        if all(b[0] != "I" or a[1:] == b[1:] for a, b in itertools.pairwise(["O", *tags])):
            edges = sum(transitions[pair] for pair in itertools.pairwise(path))
            exact[tuple(tags)] = scores[range(4), path].sum() + edges
    best = max(exact, key=exact.get)
    [found] = model.tag(prior_ssvm.read(np.eye(4), lengths=[4]), explain=True)
    for entity, own in zip(get_entities(list(best)), found["entities"], strict=True):
        assert entity == (own["label"], own["start"], own["end"] - 1)
        rival = max((x for x in exact if entity not in get_entities(list(x))), key=exact.get)
        why = own["explanation"]
        changes = {t: tag for t, tag in enumerate(rival) if tag != best[t]}
        assert {change["token"]: change["label"] for change in why["runner_up"]} == changes
        assert why["difference"] == pytest.approx(exact[best] - exact[rival])
        assert sum(part["weight"] for part in why["features"]) == pytest.approx(why["difference"])


def weight_finder(path):
    """Look weights up in the file's lines, where a name may stand as its digest."""
    features, lines = load_model(str(path)).features, weights(path)

    def weight(name, label):
        stored = features.get(name)
        return 0 if stored < 0 else lines.get((features[stored], label), 0)

    return weight


def test_parts_are_the_files_weights_and_the_priors(ssvm, news_model):
    target = DEMO / "sports.conll"
    ssvm("adapt", "-c", 30, "--prior-scale", 0.5, "--prior", news_model, target, "model")
    options = ["--format", "text", "--explain", "--prior", news_model]
    output = ssvm("classify", *options, write("raw", "\n".join(LINES)), "model", "-").out
    found = list(map(json.loads, output.splitlines()))
    assert found == prior_ssvm.load("model").tag(LINES, explain=True, prior=news_model)
    own, prior = weight_finder("model"), weight_finder(news_model)
    n_checked = 0
    for why in explanations(found):
        assert sum(x["weight"] for x in why["features"]) == pytest.approx(
            why["difference"], abs=1e-6
        )
        changes = {change["word"]: change for change in why["runner_up"]}
        for part in (part for part in why["features"] if "word" in part):
            keys = [
                (part["feature"], changes[part["word"]][side]) for side in ("instead_of", "label")
            ]
            for table, scale, field in ((own, 1, "weight"), (prior, 0.5, "prior")):
                expected = scale * (table(*keys[0]) - table(*keys[1]))
                assert part[field] == pytest.approx(expected, abs=1e-7)
            assert "\\#" not in part["feature"]
            n_checked += 1
    assert n_checked > 100
    options[-1] = "model"
    assert "not a prior" in ssvm("classify", *options, "raw", "model", "-", status=1).err


@pytest.mark.parametrize(
    "more", [{"seed_labels": True}, {"learn_seeds": True}, {"label_map": {"LOC": "PER"}}]
)
def test_a_model_that_hardly_moved_owes_all_to_its_prior(news_model, more):
    words, tags = sentences(DEMO / "sports.conll")
    tags = [[tag.replace("ORG", "CLUB").replace("LOC", "PER") for tag in each] for each in tags]
    model = prior_ssvm.adapt(news_model, words, tags, C=1e-6, **more)
    found = explanations(model.tag(LINES, explain=True, prior=news_model))
    parts = [part for why in found for part in why["features"]]
    assert parts and all(x["prior"] == pytest.approx(x["weight"], abs=1e-3) for x in parts)


def test_parts_add_up_for_other_kinds_of_model(ssvm, news_model):
    target = DEMO / "sports.conll"
    write(
        "vectors",
        "".join(
            f"{word} {len(word)} {n % 3}\n"
            for n, word in enumerate(sorted(set(" ".join(LINES).split())))
        ),
    )
    ssvm("learn", "-c", 30, "--vectors", "vectors", target, "dense")
    ssvm("learn", "-c", 30, "--t", 2, target, "higher")
    ssvm("adapt", "-c", 30, "--method", "pred", "--prior", news_model, target, "stacked")
    for name, part in (("dense", "<dense"), ("higher", "<longer"), ("stacked", "<source")):
        found = explanations(prior_ssvm.load(name).tag(LINES, explain=True))
        assert any(x["feature"].startswith(part) for why in found for x in why["features"])
        for why in found:
            total = sum(x["weight"] for x in why["features"])
            assert total == pytest.approx(why["difference"], abs=1e-4)


def test_a_class_is_explained_against_the_second_best():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 30)) * 50 + 9, rng.integers(3, size=60)
    model = prior_ssvm.train(x, y)
    found = model.tag(prior_ssvm.read(x), explain=True)
    for scores, each in zip(model.decision_function(x), found, strict=True):
        second, first = np.argsort(scores)[-2:]
        why = each["explanation"]
        assert (each["label"], why["runner_up"]) == (model.labels[first], model.labels[second])
        total = sum(part["weight"] for part in why["features"])
        assert total == pytest.approx(scores[first] - scores[second], abs=1e-4)
