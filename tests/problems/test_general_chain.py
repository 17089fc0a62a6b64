from collections import Counter
from functools import partial

import general_chain_oracles as oracle
import numpy as np
import pytest
from support import INTEROP, first_fields, settings, text, write, zipf_corpus

import prior_ssvm
from prior_ssvm._native.stop import Stop
from prior_ssvm.data.dense import DenseBlock
from prior_ssvm.models.weights import Weights
from prior_ssvm.problems.formulation import Formulation
from prior_ssvm.problems.task import Task
from prior_ssvm.solvers.control import Control
from prior_ssvm.solvers.registry import make_solver

LABELS, FEATURES = ("a", "b", "c"), ("f", "g")
OBJECTIVES = [("margin", 1), ("slack", 1), ("margin", 2), ("slack", 2)]
SHAPES = [(0, 0), (1, 0), (1, 1), (2, 0), (3, 1)]
COSTS = {("a", "b"): 0.3, ("b", "c"): 2.7, ("c", "a"): 0.0}


def problem_of(formulation, data, w0, losses=None):
    return Task(data=data, w0=w0, loss_scale=1, losses=losses, formulation=formulation).problem(1)


def sample(rng, lengths, labels=LABELS):
    xs = [[{f: rng.integers(-4, 5) / 4 for f in FEATURES} for _ in range(n)] for n in lengths]
    tags = iter(rng.permutation(np.resize(labels, sum(lengths))).tolist())
    return xs, [[next(tags) for _ in range(n)] for n in lengths]


def loss_with(costs):
    return lambda gold, other: costs.get((gold, other), float(gold != other))


def check_certificate(model, prior, listed, c, power):
    model.save("model")
    record, best = settings("model"), oracle.optimum(prior, listed, c, power)
    saved = oracle.primal(oracle.read_weights(text("model")), prior, listed, c, power)
    assert float(record["primal"]) == pytest.approx(saved, abs=1e-9)
    assert float(record["dual"]) - 1e-6 <= best <= saved + 1e-6 <= best + c * 1e-4 + 2e-6


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize(("rescaling", "power"), OBJECTIVES)
@pytest.mark.parametrize(("order", "pairs"), SHAPES)
def test_each_objective_reaches_the_qp_optimum(order, pairs, rescaling, power, solver):
    """With 1-slack the prior is of first order and mistakes have costs."""
    rng, varied = np.random.default_rng([order, pairs, power]), solver == "1-slack"
    xs, ys = sample(rng, [1, 2, 4, 3])
    shape = (min(order, 1), 0) if varied else (order, pairs)
    prior = oracle.random_weights(rng, FEATURES, LABELS, *shape, lambda r: r.normal(0, 0.3))
    model = prior_ssvm.train(
        xs,
        ys,
        prior=write("prior", oracle.model_text(prior, LABELS)),
        C=3,
        epsilon=1e-4,
        keep_words=True,
        solver=solver,
        rescaling=rescaling,
        slack_power=power,
        **({"transitions": order, "emission_order": pairs, "label_costs": COSTS} if varied else {}),
    )
    joint, loss = partial(oracle.psi, order=order, pairs=pairs), loss_with(COSTS if varied else {})
    listed = oracle.constraints(xs, ys, LABELS, joint, loss, rescaling, power)
    check_certificate(model, prior, listed, 3, power)


@pytest.mark.parametrize(("rescaling", "power"), OBJECTIVES)
def test_multiclass_objectives_with_a_prior_and_squared_differences(rescaling, power):
    rng, labels = np.random.default_rng(power), ("1", "2", "5")
    xs, ys = sample(rng, [1] * 9, labels)
    prior = oracle.random_weights(rng, FEATURES, labels, 0, 0, lambda r: r.normal())
    model = prior_ssvm.train(
        [rows[0] for rows in xs],
        [tags[0] for tags in ys],
        prior=write("prior", oracle.model_text(prior, labels, "multiclass")),
        C=2,
        epsilon=1e-4,
        keep_words=True,
        rescaling=rescaling,
        slack_power=power,
        loss_number=1,
    )
    joint, loss = partial(oracle.psi, order=0, pairs=0), lambda a, b: (int(a) - int(b)) ** 2
    listed = oracle.constraints(xs, ys, labels, joint, loss, rescaling, power)
    check_certificate(model, prior, listed, 2, power)


@pytest.mark.parametrize(("rescaling", "power"), OBJECTIVES)
@pytest.mark.parametrize(("order", "pairs"), SHAPES)
def test_the_most_violated_labelling_is_that_of_exhaustive_search(order, pairs, rescaling, power):
    """Whole weights give ties, and gold labels near the best path give small violations."""
    rng, labels = np.random.default_rng([order, pairs, power]), ("a", "b")
    formulation = Formulation(max(order, 1), pairs, pairs, rescaling == "slack", power == 2)
    joint = partial(oracle.psi, order=order, pairs=pairs)
    for trial in range(6):
        size, costs = [0.1, 0.5, 1][trial % 3], {("a", "b"): 0.37} if trial > 2 else {}
        draw = partial(lambda r, size: size * r.integers(-2, 3), size=size)
        weights = oracle.random_weights(rng, FEATURES, labels, order, pairs, draw)
        model = prior_ssvm.load(write("model", oracle.model_text(weights, labels)))
        xs = sample(rng, [6], labels)[0]
        ys = model.predict(xs)
        ys[0][trial] = labels[trial % 2]
        data = prior_ssvm.read(xs, ys, like=model)._labelled().labelled_by(labels)
        start = model._model.numbered_by(data.features).weights
        losses = np.array([[loss_with(costs)(a, b) for b in labels] for a in labels])
        risk = problem_of(formulation, data, start, losses).risk(start.table(), Stop())
        listed = oracle.constraints(xs, ys, labels, joint, loss_with(costs), rescaling, power)
        assert risk == pytest.approx(oracle.primal(weights, weights, listed, 1, power), abs=1e-9)


@pytest.mark.parametrize("line", ["B1:%x[0,0]", "*1:%x[0,0]"])
def test_a_template_line_gives_its_features_weights_for_pairs(line):
    xs, ys = [list("xyx"), list("yy"), list("zxyz")], [list("abc"), list("ba"), list("ccab")]
    first = "U" if line[0] == "B" else "u"
    model = prior_ssvm.train(
        xs, ys, template=write("t", f"U0\n{line}\n"), C=3, epsilon=1e-4, keep_words=True
    )

    def joint(words, path):
        names = [line[:3] + word for word in words]
        counts = Counter((first + "0", (label,)) for label in path)
        counts.update((names[t], tuple(path[t - 1 : t + 1])) for t in range(1, len(path)))
        counts.update((names[t], (path[t],)) for t in range(len(path) * (line[0] == "*")))
        return counts

    check_certificate(
        model, {}, oracle.constraints(xs, ys, LABELS, joint, loss_with({}), "margin", 1), 3, 1
    )


def test_dense_features_train_as_their_sparse_copies_do():
    rng = np.random.default_rng(0)
    xs, ys = sample(rng, [3, 5, 4, 1])
    sparse = prior_ssvm.read(xs, ys)._labelled()
    bare = prior_ssvm.read([[{} for _ in rows] for rows in xs], ys)._labelled()
    rows = np.array([[row[f] for f in FEATURES] for tokens in xs for row in tokens])
    dense = bare.with_dense(DenseBlock.named(rows, FEATURES, bare.features, True))
    formulation, duals = Formulation(order=2, rescales_slack=True), []
    for data in (sparse, dense):
        problem = problem_of(formulation, data, formulation.lifted(Weights.zeros(2, 3, True), data))
        duals.append(make_solver("n-slack", problem, 0, Control()).solve(2, 1e-6).dual)
    assert duals[0] == pytest.approx(duals[1], abs=3e-6)


@pytest.mark.parametrize(
    ("name", "options", "optimum"),
    [
        ("hmm-t2", "-c 10 --t 2", 30.00140),
        ("hmm-e1", "-c 10 --e 1", 24.49869),
        ("hmm-t3e1", "-c 10 --t 3 --e 1 -w 4", 19.91579),
        ("multiclass-o1", "-c 1 -o 1", 49.58929),
        ("multiclass-l1", "-c 50 -l 1", 145.62689),
        ("multiclass-p2", "-c 10 -w 1 -p 2", 625.18741),
    ],
)
def test_svm_structs_optima_and_predictions(ssvm, name, options, optimum):
    data = "seq" if name.startswith("hmm") else "multi"
    run = ssvm("learn", "-e", 1e-6, *options.split(), INTEROP / f"{data}.train", "model")
    assert [run.value("dval="), run.value("pval=")] == pytest.approx([optimum] * 2, abs=1e-4)
    ssvm("classify", INTEROP / f"{data}.test", "model", "out")
    assert first_fields("out") == first_fields(INTEROP / f"{name}.pred")


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
def test_threads_do_not_change_the_model(ssvm, solver):
    data, options = write("data", zipf_corpus(900, 4)), ["--t", 2, "-o", 1, "--solver", solver]
    for threads in (1, 3):
        ssvm("learn", "-c", 5, "--max-passes", 3, *options, "--threads", threads, data, threads)
    assert text("1") == text("3")


@pytest.fixture(scope="module")
def higher_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("higher") / "model"
    prior_ssvm.train(
        INTEROP / "conll.train", transitions=2, emission_order=1, keep_words=True
    ).save(path)
    return path


@pytest.mark.parametrize(
    "options", ["", "--stiffness 0.5", "--label-map LOC=PLACE", "--method lin-int --lambda 1"]
)
def test_adapting_with_no_data_to_speak_of_keeps_every_order(ssvm, higher_model, options):
    target = write("target", "Oslo NNP B-LOC\nsaw VB O\nnobody NN O\n\n" * 2)
    ssvm(
        "adapt",
        "-c",
        1e-12,
        "--keep-words",
        *options.split(),
        "--prior",
        higher_model,
        target,
        "model",
    )
    kept = oracle.read_weights(text("model").replace("PLACE", "LOC"))
    expected = oracle.read_weights(text(higher_model))
    assert {key: kept[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    assert "[emissions.1]" in text("model")


def test_several_priors_add_up_at_every_order(ssvm, higher_model):
    data = INTEROP / "conll.train"
    ssvm("learn", "--t", 3, "--keep-words", INTEROP / "conll.test", "other")
    priors = ["--prior", higher_model, "--prior", "other", "--prior-weights", "1,0.5"]
    ssvm("adapt", "-c", 1e-12, "--keep-words", *priors, data, "model")
    one, other, both = (oracle.read_weights(text(p)) for p in (higher_model, "other", "model"))
    for key in {*one, *other}:
        assert both.get(key, 0) == pytest.approx(one.get(key, 0) + other.get(key, 0) / 2, abs=1e-6)


@pytest.mark.parametrize("method", ["prior", "pred", "lin-int", "all", "augment"])
def test_every_method_searches_and_fits_at_a_higher_order(ssvm, higher_model, method):
    given = ["--prior", higher_model]
    if method in ("all", "augment"):
        given = ["--source", INTEROP / "conll.train"]
    target = write("target", text(INTEROP / "conll.test").replace("LOC", "CITY"))
    ssvm("adapt", "--method", method, "--t", 2, "--e", 1, "--folds", 2, *given, target, "model")
    assert "[transitions.2]" in text("model")
    assert ssvm("classify", target, "model").value("Accuracy on test set:") > 85


def test_partial_labels_at_a_higher_order(ssvm, higher_model):
    target = write("target", text(INTEROP / "conll.train").replace(" O\n", " ?\n"))
    options = ["-c", 10, "-p", 2, "--unknown-label", "?", "--complete-types", "PER,LOC"]
    ssvm("adapt", *options, "--prior", higher_model, target, "model")
    assert ssvm("classify", INTEROP / "conll.train", "model").value("Accuracy on test set:") > 95


def test_without_c_a_prior_is_brought_to_the_new_margin(ssvm):
    data = INTEROP / "multi.train"
    run = ssvm("learn", "-o", 1, "--prior", INTEROP / "multiclass.model", data, "model")
    assert "--prior-scale 0.01" in run.out
    assert settings("model", "model")["margin"] == "1.0"
    assert "--prior-scale 100" in ssvm("learn", "--prior", "model", data, "again").out


def test_a_cost_file_means_what_the_mapping_does(ssvm):
    write("costs", "# gold predicted cost\r\n+1 2 0.5\r\n\r\n3\t4\t2e0\t\r\n1 1 0")
    ssvm("learn", "-c", 50, "--label-costs", "costs", INTEROP / "multi.train", "model")
    costs = {(1, 2): 0.5, (3, 4): 2}
    prior_ssvm.train(INTEROP / "multi.train", C=50, label_costs=costs).save("same")
    prior_ssvm.train(INTEROP / "multi.train", C=50).save("plain")
    assert text("model") == text("same") != text("plain")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 2 3\n1 9 1\n", "costs:2: the data has no label '9'"),
        ("1 2 -1\n", "costs:1: a cost is a number from 0"),
        ("1 2 0,5\n", "costs:1: a cost is a number from 0"),
        ("1 2\n", "costs:1: expected GOLD PREDICTED COST"),
        ("1 1 2\n", "costs:1: the right label must cost 0"),
        ("1 2 2\n1 2 3\n", "costs:2: this pair was given another cost"),
        ("# nothing\n", "no costs"),
    ],
)
def test_bad_costs_are_refused_by_line(ssvm, content, cause):
    options = ["--label-costs", write("costs", content), INTEROP / "multi.train", "model"]
    assert cause in ssvm("learn", *options, status=1).err


def test_what_cannot_go_together_is_refused_by_name(ssvm, higher_model):
    many = write("many", "".join(f"w T{i % 54}\n" for i in range(108)))
    long = write("long", "".join(f"w T{i % 50}\n" for i in range(900)))
    for options, data, status, cause in (
        ("--t 3", many, 1, "54 labels are over the limit of 53"),
        ("--t 3", long, 1, "times 125,000 states"),
        ("--t 0 --e 1", INTEROP / "seq.train", 2, "which --t 0 rules out"),
        ("--t 2", INTEROP / "multi.train", 2, "--t 2 is for chains"),
        ("--t 4", INTEROP / "seq.train", 2, "--t must be"),
        ("-l 1 --label-costs x", INTEROP / "multi.train", 2, "two losses"),
        (f"--t 1 --prior {higher_model}", INTEROP / "conll.test", 1, "which --t 1 drops"),
        (f"--e 0 --prior {higher_model}", INTEROP / "conll.test", 1, "which --e 0 drops"),
    ):
        assert cause in ssvm("learn", *options.split(), data, "model", status=status).err


@pytest.mark.parametrize(("rescaling", "power"), OBJECTIVES[1:])
@pytest.mark.parametrize("size", [0.003, 0.05, 1])
def test_a_long_sequence_against_viterbi_over_the_number_of_errors(size, rescaling, power):
    rng, n = np.random.default_rng(power), 150
    scores, edges = size * rng.normal(size=(n, 3)), size * rng.normal(size=(3, 3)) / 4
    gold = np.where(rng.random(n) < 0.9, scores.argmax(axis=1), rng.integers(0, 3, n))
    best = np.full((3, n + 1), -np.inf)  # [label, errors]
    for t in range(n):
        reached = (best[:, None] + edges[..., None]).max(axis=0)
        if t == 0:
            reached[:, 0] = 0
        best = np.array([np.roll(reached[k], int(k != gold[t])) + scores[t, k] for k in range(3)])
    right = scores[np.arange(n), gold].sum() + edges[gold[:-1], gold[1:]].sum()
    b, margins = np.arange(n + 1) ** (1 / power), right - best.max(axis=0)
    expected = (b - margins * (b if rescaling == "slack" else 1)).max() ** power
    data = prior_ssvm.read(np.eye(n), gold, lengths=[n])._labelled()
    weights = Weights.from_dense(scores, edges)
    formulation = Formulation(rescales_slack=rescaling == "slack", squared=power == 2)
    risk = problem_of(formulation, data, weights).risk(weights.table(), Stop())
    assert risk == pytest.approx(expected, rel=1e-10)
