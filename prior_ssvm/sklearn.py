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
from .data.tags.twins import twins_in
from .features.featuriser import with_bias

__all__ = ["KernelSVC", "SSVMClassifier", "SSVMTagger"]
Prior = api.Model | api.Path | None


def _loaded(prior: Prior) -> api.Model | None:
    if prior is None or isinstance(prior, api.Model):
        return prior
    return api.load(prior)


def _fit_structural(
    estimator: Any, data: api.Data, prior: api.Model | None, **options: Any
) -> api.Model:
    for name in (
        "C",
        "epsilon",
        "solver",
        "seed",
        "threads",
        "max_passes",
        "class_weight",
        "metric",
    ):
        options[name] = getattr(estimator, name)
    if prior:
        return api.adapt(prior, data, **options)
    return api.train(data, **options)


def _flag_codes(y: NDArray[Any]) -> NDArray[Any]:
    """Return what stands for "no" and for "yes" in a matrix of labels, such as 1 and 2."""
    codes = np.unique(y)
    if len(codes) == 2:
        return codes
    if codes[0] > 0:
        return np.array([0, codes[0]], y.dtype)
    return np.array([codes[0], 1], y.dtype)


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
        self.C = C
        self.prior = prior
        self.epsilon = epsilon
        self.solver = solver
        self.template = template
        self.constrain = constrain
        self.seed = seed
        self.threads = threads
        self.max_passes = max_passes
        self.class_weight = class_weight
        self.metric = metric

    def fit(self, X: Any, y: Any) -> "SSVMTagger":
        prior = _loaded(self.prior)
        data = api.read(X, y, like=prior, template=self.template)
        self.model_ = _fit_structural(self, data, prior)
        self.classes_ = np.array(self.model_.labels)
        return self

    def predict(self, X: Any) -> list[list[str]]:
        check_is_fitted(self)
        return self.model_.predict(X, constrain=self.constrain)

    def score(self, X: Any, y: Any) -> float:
        """Return entity F1 if the labels follow a tag scheme, and otherwise token accuracy."""
        check_is_fitted(self)
        return self.model_.score(X, y, constrain=self.constrain)


class _Classifier(ClassifierMixin, BaseEstimator):
    """Column j of X is feature j + 1 of SVM-light files, and of models trained on them."""

    prior: Prior
    _columns: NDArray[Any]  # the place of each class among the model's labels
    _codes: NDArray[Any] | None = None  # for "no" and "yes", if y was a matrix

    def _train(self, data: api.Data, prior: api.Model | None) -> api.Model:
        raise NotImplementedError

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def fit(self, X: Any, y: Any) -> "_Classifier":
        of_sets = self.__sklearn_tags__().classifier_tags.multi_label and is_multilabel(y)
        X, y = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=of_sets
        )
        check_classification_targets(y)

        if of_sets:
            self._fit_sets(X, y.toarray() if hasattr(y, "toarray") else y, _loaded(self.prior))
        else:
            self._fit_classes(X, y, _loaded(self.prior))
        return self

    def _fit_classes(self, X: Any, y: NDArray[Any], prior: api.Model | None) -> None:
        self._codes = None
        self.model_ = self._train(api.read(X, y, like=prior, structure="multiclass"), prior)

        # Classes that only the prior has stay available, in the type of y if they fit it.
        labels = self.model_.labels
        given = {label_text(value): value for value in np.unique(y).tolist()}
        for label, twin in twins_in(dict.fromkeys(labels, 1), given).items():
            given[label] = given.pop(twin, label)  # The prior spells it another way.
        are_numbers = y.dtype.kind in "iuf" and all(x.lstrip("-").isdecimal() for x in labels)
        values = np.array([given.get(x, int(x) if are_numbers else x) for x in labels])
        self._columns = np.argsort(values)
        self.classes_ = values[self._columns]
        if len(values) == len(given):
            self.classes_ = self.classes_.astype(y.dtype)

    def _fit_sets(self, X: Any, y: NDArray[Any], prior: api.Model | None) -> None:
        """Take column j of y as the label j, or as the prior's j-th if it has one for each."""
        names = [str(j) for j in range(y.shape[1])]
        if prior and len(prior.labels) == len(names):
            names = list(prior.labels)
        elif prior and not set(prior.labels) <= set(names):
            raise ValueError(f"y needs a column for each of the prior's {len(prior.labels)} labels")

        self._codes = _flag_codes(y)
        sets = MULTILABEL.named(y == self._codes[1], names)
        self.model_ = self._train(api.read(X, sets, like=prior, structure="multilabel"), prior)
        self._columns = Names(self.model_.labels).ids_of(Names(names))
        self.classes_ = np.arange(len(names))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        X = self._checked(X)
        scores = self.model_.decision_function(X)[:, self._columns]
        if self._codes is not None:  # A label that no example had is never given.
            return np.where(self._columns < 0, -1, self.model_._model.decision_values(scores))
        if len(self.classes_) == 2:
            return self.model_._model.decision_values(scores)
        return scores

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        if self._codes is not None:
            return self._codes[(scores > 0).astype(int)]
        if scores.ndim == 1:
            return self.classes_[(scores > 0).astype(int)]
        return self.classes_[scores.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class SSVMClassifier(_Classifier):
    """The multiclass structural SVM, or for a matrix y of two values the multi-label one.

    With a prior, the intercept is the prior's affair. calibrate=True gives predict_proba, where
    each example has one class.
    """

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
        self.C = C
        self.prior = prior
        self.epsilon = epsilon
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.calibrate = calibrate
        self.seed = seed
        self.threads = threads
        self.max_passes = max_passes
        self.class_weight = class_weight
        self.metric = metric

    def _train(self, data: api.Data, prior: api.Model | None) -> api.Model:
        if self.fit_intercept and prior is None:
            data = api.Data(with_bias(data._dataset), None)
        standardise = None if self.fit_intercept else False  # centring needs the constant
        calibrate = self.calibrate if self._codes is None else None  # a threshold comes with it
        return _fit_structural(self, data, prior, standardise=standardise, calibrate=calibrate)

    def _has_probabilities(self) -> bool:
        if not self.calibrate:
            raise AttributeError("predict_proba needs calibrate=True")
        if self._codes is not None:
            raise AttributeError("a multi-label model has decision_function, but no probabilities")
        if hasattr(self, "model_") and self.model_._model.calibration is None:
            raise AttributeError("there were too few examples to calibrate the model")
        return True

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        X = self._checked(X)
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
        self.C = C
        self.prior = prior
        self.kernel = kernel
        self.epsilon = epsilon
        self.gamma = gamma
        self.degree = degree
        self.scale = scale
        self.offset = offset
        self.cache_mb = cache_mb
        self.threads = threads

    def _train(self, data: api.Data, prior: api.Model | None) -> api.Model:
        return api.train_kernel(data, **self.get_params(deep=False) | {"prior": prior})
