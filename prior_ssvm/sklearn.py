"""scikit-learn estimators. Each takes a prior: a Model, or the path of one.

After fit, model_ is an ordinary Model, which can be saved for the commands.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets, is_multilabel
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("prior_ssvm.sklearn needs scikit-learn 1.6 or later") from error

from . import api
from ._native.names import Names
from .api.training import ClassWeight, Metric
from .data.in_memory import label_text
from .data.structures import MULTILABEL
from .features.featuriser import with_bias

__all__ = ["KernelSVC", "SSVMClassifier", "SSVMTagger"]
Prior = api.Model | api.Path | None


def _loaded(prior: Prior) -> api.Model | None:
    return prior if prior is None or isinstance(prior, api.Model) else api.load(prior)


def _fit_structural(
    estimator: Any, data: api.Data, prior: api.Model | None, **more: Any
) -> api.Model:
    names = ("C", "epsilon", "solver", "seed", "threads", "max_passes")
    options = {name: getattr(estimator, name) for name in names}
    options |= more | {name: getattr(estimator, name) for name in ("class_weight", "metric")}
    return api.adapt(prior, data, **options) if prior else api.train(data, **options)


class SSVMTagger(BaseEstimator):
    """X is a list of sentences, whose tokens are words, tuples of columns or dicts of features.

    C=None scales with the data, or with a prior is chosen by cross-validation. constrain=None
    predicts as the model was trained to, which is legal tag sequences alone.
    """

    def __init__(
        self,
        C: float | None = None,
        *,
        prior: Prior = None,
        epsilon: float | None = None,
        solver: api.SolverName = "n-slack",
        template: api.Path | None = None,
        constrain: bool | None = None,
        seed: int = 0,
        threads: int | None = None,
        max_passes: int | None = None,
        class_weight: ClassWeight = None,
        metric: Metric = None,
    ) -> None:
        self.C, self.prior, self.epsilon, self.solver = C, prior, epsilon, solver
        self.template, self.constrain = template, constrain
        self.seed, self.threads, self.max_passes = seed, threads, max_passes
        self.class_weight, self.metric = class_weight, metric

    def fit(self, X: Any, y: Any) -> "SSVMTagger":
        prior = _loaded(self.prior)
        self.model_ = _fit_structural(
            self, api.read(X, y, like=prior, template=self.template), prior
        )
        self.classes_ = np.array(self.model_.labels)
        return self

    def predict(self, X: Any) -> list[list[str]]:
        check_is_fitted(self)
        return self.model_.predict(X, constrain=self.constrain)

    def score(self, X: Any, y: Any) -> float:
        """Entity F1 if the labels follow a tag scheme, and otherwise token accuracy."""
        check_is_fitted(self)
        return self.model_.score(X, y, constrain=self.constrain)


class _Classifier(ClassifierMixin, BaseEstimator):
    """Column j of X is feature j + 1 of SVM-light files, and of models trained on them."""

    prior: Prior
    _columns: NDArray[Any]  # the place of each class among the model's labels
    _flag_type: Any = None  # of y, if it was a matrix

    def _train(self, data: api.Data, prior: api.Model | None) -> api.Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> "_Classifier":
        of_sets = self.__sklearn_tags__().classifier_tags.multi_label and is_multilabel(y)
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=of_sets
        )
        check_classification_targets(y)
        prior, self._flag_type = _loaded(self.prior), y.dtype if of_sets else None
        if of_sets:
            return self._fit_sets(X, y, prior)
        self.model_ = self._train(api.read(X, y, like=prior), prior)
        # Classes that only the prior has stay available, in the type of y if they fit it.
        classes = {label_text(value): value for value in np.unique(y).tolist()}
        numeric = y.dtype.kind in "iuf" and all(
            label.lstrip("-").isdecimal() for label in self.model_.labels
        )
        values = np.array(
            [classes.get(label, int(label) if numeric else label) for label in self.model_.labels]
        )
        self._columns = np.argsort(values)
        self.classes_ = values[self._columns].astype(
            y.dtype if len(values) == len(classes) else values.dtype
        )
        return self

    def _fit_sets(self, X: Any, y: Any, prior: api.Model | None) -> "_Classifier":
        """Column j of y is the label j, or the prior's j-th label if it has one for each column."""
        names = [str(j) for j in range(y.shape[1])]
        if prior and len(prior.labels) == len(names):
            names = list(prior.labels)
        elif prior and not set(prior.labels) <= set(names):
            raise ValueError(f"y needs a column for each of the prior's {len(prior.labels)} labels")
        flags = y.toarray() if hasattr(y, "toarray") else y
        sets = MULTILABEL.named(flags > 0, names)
        self.model_ = self._train(api.read(X, sets, like=prior, structure="multilabel"), prior)
        self._columns = Names(self.model_.labels).ids_of(Names(names))
        self.classes_ = np.arange(len(names))
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        scores = self.model_.decision_function(X)[:, self._columns]
        if self._flag_type is not None:  # a label that no example had is never given
            return np.where(self._columns < 0, -1, self.model_._model.decision_values(scores))
        return self.model_._model.decision_values(scores) if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        if self._flag_type is not None:
            return (scores > 0).astype(self._flag_type)
        return self.classes_[
            (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SSVMClassifier(_Classifier):
    """The multiclass structural SVM, or for a matrix y of 0 and 1 the multi-label one. With a
    prior, the intercept is the prior's affair. calibrate=True gives predict_proba."""

    def __init__(
        self,
        C: float | None = None,
        *,
        prior: Prior = None,
        epsilon: float | None = None,
        solver: api.SolverName = "n-slack",
        fit_intercept: bool = True,
        seed: int = 0,
        threads: int | None = None,
        max_passes: int | None = None,
        class_weight: ClassWeight = None,
        metric: Metric = None,
        calibrate: bool = False,
    ) -> None:
        self.C, self.prior, self.epsilon, self.solver = C, prior, epsilon, solver
        self.fit_intercept, self.calibrate = fit_intercept, calibrate
        self.seed, self.threads, self.max_passes = seed, threads, max_passes
        self.class_weight, self.metric = class_weight, metric

    def _train(self, data: api.Data, prior: api.Model | None) -> api.Model:
        if self.fit_intercept and prior is None:
            data = api.Data(with_bias(data._dataset), None)
        standardise = None if self.fit_intercept else False  # centring needs the constant
        calibrate = self.calibrate if self._flag_type is None else None  # a threshold comes with it
        return _fit_structural(self, data, prior, standardise=standardise, calibrate=calibrate)

    @available_if(lambda self: self.calibrate)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self.model_.predict_proba(X)[:, self._columns]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KernelSVC(_Classifier):
    """The soft-margin kernel SVM, with train_kernel's parameters."""

    def __init__(
        self,
        C: float | None = None,
        *,
        prior: Prior = None,
        kernel: str | None = None,
        gamma: float | None = None,
        degree: int | None = None,
        scale: float | None = None,
        offset: float | None = None,
        epsilon: float = 0.001,
        cache_mb: float = 40,
        threads: int | None = None,
    ) -> None:
        self.C, self.prior, self.kernel, self.epsilon = C, prior, kernel, epsilon
        self.gamma, self.degree, self.scale, self.offset = gamma, degree, scale, offset
        self.cache_mb, self.threads = cache_mb, threads

    def _train(self, data: api.Data, prior: api.Model | None) -> api.Model:
        return api.train_kernel(data, **self.get_params(deep=False) | {"prior": prior})
