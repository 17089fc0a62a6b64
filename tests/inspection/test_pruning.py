from support import DEMO, text, weights


def test_a_seeded_model_is_pruned_in_its_short_form(ssvm, news_model):
    ssvm("adapt", "-c", 5, "--learn-seeds", "--prior", news_model, DEMO / "sports.conll", "model")
    ssvm("inspect", "--prune", 0.01, "--output", "small", "model")
    for name in ("weights", "seed-weights"):
        whole = weights("model", name)
        large = {key: value for key, value in whole.items() if abs(value) >= 0.01}
        assert weights("small", name) == large != whole
    assert weights("small", "seeds") == weights("model", "seeds")
    assert ssvm("classify", DEMO / "sports.conll", "small").value("Accuracy on test set:") > 95


def test_a_feature_that_loses_its_weights_loses_its_count(ssvm, news_model):
    ssvm("inspect", "--prune", 0.05, "--output", "small", news_model)
    kept = {feature for feature, _ in weights("small")}
    counts = weights(news_model, "statistics")
    wanted = {key: count for key, count in counts.items() if key[0] in kept}
    assert weights("small", "statistics") == wanted != counts
    assert len(text("small")) < len(text(news_model))
