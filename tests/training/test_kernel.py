from collections import Counter

import numpy as np
import pytest
from oracles import svm_dual_optimum
from sklearn.svm import SVC
from support import (
    INTEROP,
    SAMPLES,
    first_fields,
    section,
    settings,
    svmlight_text,
    text,
    weights,
    write,
)

import prior_ssvm
from prior_ssvm.solvers import smo

KERNELS = {
    "-t 0": lambda a, b: a @ b.T,
    "-t 1 -d 2 -s 0.5 -r 1": lambda a, b: (0.5 * a @ b.T + 1) ** 2,
    "-t polynomial -d 3 -s 0.3 -r 0": lambda a, b: (0.3 * a @ b.T) ** 3,
    "-t rbf -g 0.3": lambda a, b: np.exp(-0.3 * np.square(a[:, None] - b).sum(axis=2)),
}


def problem(seed, n=60, classes=(-1, 1)):
    """Some features are common and some rare, to reach both the panels and the lists."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.resize(classes, n))
    x = rng.normal(size=(n, 8)) + 0.7 * np.eye(8)[np.searchsorted(classes, y)]
    return x.round(3) * (rng.random((n, 8)) < [1, 1, 1, 0.9, 0.5, 0.15, 0.1, 0.1]), y


def decisions(ssvm, model, x):
    ssvm(
        "classify",
        "--decision-values",
        write("test", svmlight_text(x, np.ones(len(x), int))),
        model,
        "out",
    )
    return np.loadtxt("out")


def alphas(model, x):
    """Each example's α in the model's newest part, found by matching its features."""
    part = settings(model, "model")["parts"]
    vectors, found = (
        np.zeros((len(section(model, f"classes.{part}")), x.shape[1])),
        np.zeros(len(x)),
    )
    for (row, feature), value in weights(model, f"vectors.{part}").items():
        vectors[int(row) - 1, int(feature) - 1] = value
    for (row, _), alpha in weights(model, f"alphas.{part}").items():
        found[(x == vectors[int(row) - 1]).all(axis=1)] = alpha
    return found


@pytest.mark.parametrize("options", KERNELS)
@pytest.mark.parametrize("prior", [None, "kernel", "linear"])
@pytest.mark.parametrize("shrink_every", [2000, 5])
def test_kkt_conditions_and_the_optimum_of_a_general_qp_solver(
    ssvm, monkeypatch, options, prior, shrink_every
):
    monkeypatch.setattr(smo, "_STEPS_BETWEEN_SHRINKING", shrink_every)
    (x, y), source, given = problem(1), None, []
    if prior:
        write("source", svmlight_text(*problem(2)))
        ssvm(
            *(
                ["kernel", "-t", 2, "-g", 0.1]
                if prior == "kernel"
                else ["learn", "--no-standardise"]
            ),
            "source",
            "prior",
        )
        source, given = decisions(ssvm, "prior", x), ["--prior", "prior"]
    costs = np.resize([1, 1, 0.5], len(y))
    result = ssvm(
        "kernel",
        *options.split(),
        "-c",
        2,
        "-j",
        1.5,
        "-e",
        1e-7,
        *given,
        write("data", svmlight_text(x, y, None, costs)),
        "model",
    )
    bounds, gram = 2 * costs * np.where(y > 0, 1.5, 1), KERNELS[options](x, x)
    assert result.value("dval=") == pytest.approx(
        svm_dual_optimum(gram, y, bounds, source), abs=1e-4
    )
    alpha, f = alphas("model", x), decisions(ssvm, "model", x)
    assert (alpha >= 0).all() and (alpha <= bounds).all()
    assert (y * f)[alpha < bounds].min() > 1 - 1e-5 and (y * f)[alpha > 0].max() < 1 + 1e-5
    if prior:
        np.testing.assert_allclose(f, source + (gram + 1) @ (alpha * y), atol=1e-5)
    else:
        assert abs(alpha @ y) < 1e-9


def test_matches_libsvm_and_svm_light(ssvm):
    assert ssvm("kernel", "-t", 0, "-c", 1, "-e", 1e-6, INTEROP / "binary.train").value(
        "dval="
    ) == pytest.approx(12.611515, abs=1e-5)
    ssvm("classify", INTEROP / "binary.test", "svm_model", "out")
    assert first_fields("out") == first_fields(INTEROP / "libsvm.pred")
    ssvm("classify", "--decision-values", INTEROP / "binary.test", "svm_model", "out")
    np.testing.assert_allclose(np.loadtxt("out"), np.loadtxt(INTEROP / "svmlight.pred"), atol=1e-4)


def test_many_classes_vote_as_in_libsvm_and_unseen_features_count():
    (x, y), test = problem(3, 200, (1, 2, 3, 4)), problem(4, 100, (1, 2, 3, 4))[0]
    x[:, 3:5] = 0
    model = prior_ssvm.train_kernel(x, y, kernel="rbf", gamma=0.2, C=3, epsilon=1e-6)
    expected = SVC(gamma=0.2, C=3, tol=1e-6).fit(x, y).predict(test)
    assert model.predict(test) == [str(label) for label in expected]


def test_the_cache_and_the_threads_change_nothing(ssvm):
    rng = np.random.default_rng(0)
    write("data", svmlight_text(rng.normal(size=(700, 300)).round(1), rng.integers(2, size=700)))
    models = set()
    for options in (["--threads", 1], ["--threads", 3], ["-m", 0.001], ["-m", 0.3]):
        ssvm("kernel", "-t", 2, "-g", 0.003, *options, "data", "model")
        models.add(text("model"))
    assert len(models) == 1


@pytest.mark.parametrize("seed", range(3))
def test_tanh_terminates_at_a_stationary_point(ssvm, seed):
    x, y = problem(seed)
    assert np.linalg.eigvalsh(np.tanh(2 * x @ x.T - 1)).min() < -1
    ssvm(
        "kernel",
        "-t",
        "tanh",
        "-s",
        2,
        "-r",
        -1,
        "-c",
        10,
        write("data", svmlight_text(x, y)),
        "model",
    )
    assert (y * decisions(ssvm, "model", x))[alphas("model", x) < 10].min() > 1 - 2e-3
    assert (
        ssvm("kernel", "--prior", "model", "-c", 10, "data", "again").value("KKT violation:")
        <= 1e-3
    )


def test_spectrum_matches_counted_kmers_in_both_formats(ssvm):
    rng = np.random.default_rng(0)
    y = np.resize([-1, 1], 40)
    strings = [
        "AC",
        *(
            "".join(rng.choice(list("ACDÉ" + "AK"[int(label > 0)]), rng.integers(5, 30)))
            for label in y[1:]
        ),
    ]
    counts = [Counter(s[i : i + 3] for i in range(len(s) - 2)) for s in strings]
    products = np.array([[sum(a[k] * b[k] for k in a) for b in counts] for a in counts], float)
    lengths = np.sqrt(np.maximum(np.diag(products), 1))
    gram = products / np.outer(lengths, lengths)
    rows = list(zip(y, strings, strict=True))
    write("tsv", "".join(f"{label}\t{s}\n" for label, s in rows[:30]))
    write(
        "fasta",
        "".join(f">id{n}|{label}\n{s[:7]}\n{s[7:]}\n" for n, (label, s) in enumerate(rows[:30])),
    )
    options = ["-t", "spectrum", "--kmer", 3, "-c", 5, "-e", 1e-7]
    ssvm("kernel", *options, "tsv", "model")
    ssvm("kernel", *options, "--label-column", 2, "fasta", "same")
    assert text("model") == text("same")
    assert "--label-column" in ssvm("kernel", *options, "fasta", "same", status=1).err
    ssvm("classify", "--decision-values", write("test", "\n".join(strings[30:])), "model", "out")
    expected = (
        SVC(kernel="precomputed", C=5, tol=1e-7)
        .fit(gram[:30, :30], y[:30])
        .decision_function(gram[30:, :30])
    )
    np.testing.assert_allclose(np.loadtxt("out"), expected, atol=1e-4)


@pytest.mark.parametrize("source", ["kernel", "multiclass", "liblinear-ovr"])
def test_c_near_zero_returns_the_source_which_need_not_stay(ssvm, source):
    if source == "kernel":
        ssvm("kernel", "-t", 2, "-g", 0.1, INTEROP / "multi.train", "prior")
    else:
        write("prior", text(INTEROP / f"{source}.model"))
    ssvm("classify", INTEROP / "multi.test", "prior", "before")
    ssvm("kernel", "--prior", "prior", "-t", 1, "-c", 1e-12, INTEROP / "multi.test", "prior")
    ssvm("classify", INTEROP / "multi.test", "prior", "after")
    assert first_fields("after") == first_fields("before")


def test_adapt_takes_a_kernel_model_and_leaves_absent_pairs_alone(ssvm):
    ssvm("kernel", "-t", 2, "-g", 0.1, INTEROP / "multi.train", "prior")
    write(
        "target",
        "".join(line for line in text(INTEROP / "multi.test").splitlines(True) if line[0] in "12"),
    )
    ssvm("adapt", "--prior", "prior", "-c", 5, "target", "adapted")
    ssvm("kernel", "--prior", "prior", "-c", 5, "target", "same")
    assert text("adapted") == text("same") and settings("adapted", "kernel.2") == {
        "type": "rbf",
        "gamma": "0.1",
    }
    before, after = weights("prior", "biases"), weights("adapted", "biases")
    assert [pair for pair in before if before[pair] != after[pair]] == [("1", "2")]
    assert {rival for _, rival in weights("adapted", "alphas.2")} == {"1", "2"}
    assert "by cross-validation" in ssvm("adapt", "--prior", "prior", "target", "again").out
    assert (
        "lacks the class"
        in ssvm("adapt", "--prior", "prior", write("new", "9 1:1\n"), "again", status=1).err
    )
    assert (
        "--method"
        in ssvm("adapt", "--prior", "prior", "--method", "pred", "target", "again", status=2).err
    )


def test_lists_are_searched(ssvm):
    x = np.random.default_rng(0).normal(size=(120, 2))
    write("ring", svmlight_text(x, np.where(np.square(x).sum(axis=1) > 1.4, 1, -1)))
    result = ssvm("kernel", "-t", 2, "-g", "1e-6,1,1e4", "-c", "0.0001,10", "ring", "chosen")
    assert "Using: -c 10 -g 1 " in result.out and result.out.count("  -c ") == 6
    ssvm("kernel", "-t", 2, "-g", 1, "-c", 10, "ring", "given")
    assert text("chosen") == text("given")


def test_refusals(ssvm):
    assert "single examples" in ssvm("kernel", INTEROP / "seq.train", status=1).err
    assert (
        "spectrum kernel needs"
        in ssvm("kernel", "-t", "spectrum", SAMPLES / "sample.dat", status=1).err
    )
    assert (
        "overflowed"
        in ssvm("kernel", "-t", 1, "-d", 99, write("big", "1 1:1e30\n2 2:1e30\n"), status=1).err
    )
    assert (
        "-z r is not supported" in ssvm("kernel", "-z", "r", SAMPLES / "sample.dat", status=2).err
    )
