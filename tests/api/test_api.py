import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracles import structural_optimum
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, load_svmlight_file
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import DEMO, INTEROP, sentences, text, write

import prior_ssvm
from prior_ssvm import structured
from prior_ssvm.sklearn import KernelSVC, SSVMClassifier, SSVMTagger

NEWS, SPORTS, TEST = (
    sentences(DEMO / f"{name}.conll") for name in ("news", "sports", "sports-test")
)


def saved(model):
    model.save("saved")
    return text("saved")


def test_tokens_give_the_commands_models(ssvm, news_model):
    source = prior_ssvm.train(*NEWS)
    ssvm("learn", DEMO / "news.conll", "source")
    ssvm("adapt", "--prior", "source", DEMO / "sports.conll", "adapted")
    assert saved(source) == text("source")
    assert saved(prior_ssvm.adapt(news_model, *SPORTS)) == text("adapted")
    score = ssvm("classify", DEMO / "sports-test.conll", "source", "out").value(
        "Entity F1 on test set:"
    )
    assert (
        source.predict(TEST[0]) == source.predict(DEMO / "sports-test.conll") == sentences("out")[1]
    )
    assert source.score(*TEST) == pytest.approx(score / 100, abs=1e-4)
    assert prior_ssvm.read(DEMO / "sports-test.conll").y == TEST[1]


def test_matrices_give_the_commands_models(ssvm):
    x, y, qids = load_svmlight_file(INTEROP / "seq.train", query_id=True, zero_based=False)
    ssvm("learn", "-c", 10, INTEROP / "seq.train", "model")
    lengths = np.unique(qids, return_counts=True)[1]
    for matrix in (x, x.toarray(), sparse.coo_array(x)):
        assert saved(prior_ssvm.train(matrix, y, lengths=lengths, C=10)) == text("model")
    x, _ = load_svmlight_file(INTEROP / "binary.test", zero_based=False)
    assert (
        prior_ssvm.load(INTEROP / "libsvm.model").predict(x)
        == text(INTEROP / "libsvm.pred").split()
    )


def test_dicts_give_the_commands_models(ssvm):
    ssvm("learn", write("data", "A\tw=a\tlen:0.5\tfirst\nB\tw=b\tlen:2\n"), "model")
    tokens = [{"w": "a", "len": 0.5, "first": True}, {"w": "b", "len": 2, "first": False}]
    assert saved(prior_ssvm.train([tokens], [["A", "B"]])) == text("model")
    assert prior_ssvm.train(tokens, ["A", "B"], C=1e4).predict(tokens) == ["A", "B"]


def test_empty_sentences_keep_their_places(news_model):
    model = prior_ssvm.load(news_model)
    assert model.predict([[], ["the"], []]) == [[], ["O"], []]
    assert model.predict([]) == [] and model.predict([[]]) == [[]]


@pytest.mark.parametrize("kind", ["prior", "pred", "kernel"])
def test_models_pickle_and_threads_share_them(news_model, kind):
    if kind == "kernel":
        x, y = load_iris(return_X_y=True)
        model = prior_ssvm.train_kernel(x, y, kernel="rbf")
    else:
        model, x = prior_ssvm.adapt(news_model, *SPORTS, C=1, method=kind), TEST[0]
    expected = model.predict(x)
    twin = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(twin.predict, [x] * 24)) == [expected] * 24
    assert saved(twin) == saved(model)


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        ([["a", "b"]], [["X"]], {}),
        (["a sentence"], [["X", "Y"]], {}),
        ([["a", "b"]], ["XY"], {}),
        ([[("a", "b"), ("c",)]], [["X", "Y"]], {}),
        ([{"f": float("nan")}, {"f": 1}], ["X", "Y"], {}),
        (np.array([[np.inf], [1]]), [1, 2], {}),
        (np.eye(2), [0.5, 2], {}),
        (np.eye(2), [1, 2], {"lengths": [3]}),
        (np.eye(2), None, {}),
        (np.eye(2), [1, 2], {"C": -1}),
        (np.eye(2), [1, 2], {"solver": "newton"}),
        ([], [], {}),
    ],
)
def test_bad_arguments_raise_value_errors(x, y, options):
    with pytest.raises(ValueError):
        prior_ssvm.train(x, y, **options)


def test_data_made_with_another_template_is_refused(news_model):
    data = prior_ssvm.read(*SPORTS, template=write("template", "U:%x[0,0]\n"))
    with pytest.raises(prior_ssvm.DataError, match="like=model"):
        prior_ssvm.load(news_model).predict(data)


@parametrize_with_checks([SSVMClassifier(), KernelSVC(kernel="rbf")])
def test_classifiers_pass_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [SSVMClassifier(), KernelSVC(kernel="rbf")])
def test_classifiers_adapt_in_pipelines_and_searches(estimator):
    x, y = load_iris(return_X_y=True)
    source = make_pipeline(StandardScaler(), clone(estimator)).fit(x, y)
    adapting = clone(clone(estimator).set_params(prior=source[-1].model_, C=1e-9))
    scaled = source[0].transform(x)
    np.testing.assert_array_equal(
        adapting.fit(scaled[y < 2], y[y < 2]).predict(scaled), source.predict(x)
    )
    search = GridSearchCV(adapting, {"C": [1e-9, 100]}, cv=3).fit(scaled + 1, y)
    assert search.best_params_ == {"C": 100}


def test_the_tagger_works_in_a_search_with_a_prior(news_model):
    search = GridSearchCV(
        make_pipeline(SSVMTagger(prior=news_model)), {"ssvmtagger__C": [1e-6, 3]}, cv=3
    ).fit(*SPORTS)
    assert search.best_params_ == {"ssvmtagger__C": 3} and search.score(*TEST) > 0.75


class Taxonomy:
    """Four classes in two families. Confusing siblings costs less."""

    size = 18
    nodes = np.array(
        [[1, 0, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0], [0, 1, 0, 0, 1, 0], [0, 1, 0, 0, 0, 1]]
    )

    def psi(self, x, y):
        return sparse.csr_array(np.outer(self.nodes[y], x).reshape(1, -1))

    def loss(self, y, other):
        return np.abs(self.nodes[y] - self.nodes[other]).sum() / 2

    def most_violated(self, w, x, y):
        return np.argmax(
            self.nodes @ w.reshape(6, 3) @ x + [self.loss(y, other) for other in range(4)]
        )


@pytest.mark.parametrize("solver", ["n-slack", "1-slack"])
@pytest.mark.parametrize("with_prior", [False, True])
def test_a_users_structure_reaches_the_qp_optimum(solver, with_prior):
    rng, task = np.random.default_rng(0), Taxonomy()
    xs, ys, prior = rng.normal(size=(12, 3)), np.arange(12) % 4, rng.normal(size=18) * with_prior
    result = structured.fit(
        task, xs, ys, C=6, epsilon=1e-6, prior=prior if with_prior else None, solver=solver
    )
    constraints = [
        [((task.psi(x, y) - task.psi(x, k)).toarray().ravel(), task.loss(y, k)) for k in range(4)]
        for x, y in zip(xs, ys, strict=True)
    ]
    assert result.converged and result.primal - result.dual <= 6e-6
    assert result.primal == pytest.approx(
        structural_optimum(prior, constraints, [0.5] * 12), abs=1e-5
    )
