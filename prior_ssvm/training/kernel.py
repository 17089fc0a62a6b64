"""The kernel SVM's part in a run: it checks the inputs, and lists the candidates to compare."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..adaptation.alignment import check_prior_suits, require_two_labels
from ..data.dataset import Dataset, Ids
from ..data.structures import MULTICLASS, MULTILABEL
from ..data.tags.twins import merge_twins
from ..features.featuriser import conformed
from ..features.standardisation import StandardColumns
from ..models.base import BaseModel
from ..models.files import digest_of
from ..models.kernel import KernelModel, count_pairs
from ..models.kernel_function import Kernel, Points
from ..problems.task import two_digits
from ..solvers.control import Control
from ..system.errors import DataError, OptionError, warn
from .checks import check_learning, check_scaling, check_skew
from .choice import LEAST_EXAMPLES, Candidate, Choice
from .config import Config
from .inputs import Inputs
from .kernel_choice import check_gamma, given_kernel, inherited_kernel, scaled_to
from .kernel_fit import KernelSolution, fit_kernel
from .recipe import SearchRules
from .scoring import Scorer
from .search.folds import Fold
from .search.held_out import HeldOut

_C_STEPS = (0.01, 0.1, 1, 10, 100)
_GAMMA_STEPS = (1, 0.3, 3)  # times 1 / the data's spread
# Within these sizes a search takes only seconds, so it is made unasked.
_QUICK_EXAMPLES = 1000
_QUICK_CLASSES = 12
_QUICK_VALUES = 100_000


class Width(NamedTuple):
    """The kernel SVM's choice besides C."""

    gamma: float
    is_used: bool  # only by the RBF kernel

    def as_options(self) -> list[str]:
        return [f"-g {self.gamma:.15g}"] if self.is_used else []


class KernelLearner:
    def __init__(self, config: Config, inputs: Inputs) -> None:
        if len(inputs.models) > 1:
            raise OptionError("a kernel SVM takes one --prior")
        prior = inputs.models[0] if inputs.models else None
        self._kernel = given_kernel(config, prior)
        _check_inputs(config, inputs, self._kernel)

        self.config = config
        self.search = SearchRules.of(config)
        self.target = inputs.target
        self.dev = inputs.dev
        self._adapts = prior is not None
        if not config.exact_labels:
            self._merge_twins(prior.labels if prior else ())

        # A gamma or a scale of the user's is in the data's own units.
        may_rescale = self.search.is_automatic and not config.gamma and config.scale is None
        if prior is None:
            self._standardise(may_rescale)
        self._has_own_width = may_rescale and not inherited_kernel(config, prior)
        self._settle_width()

        self._base = _model_to_extend(self.target, prior, config.threads)
        if config.positive_weight != 1 and len(self._base.labels) != 2:
            raise OptionError("-j weights the positive one of two classes")
        self.target = self.target.labelled_by(self._base.labels)
        check_skew(self.target, self.config)

    def _merge_twins(self, known: Sequence[str]) -> None:
        self.target = merge_twins(self.target, known)
        if self.dev is not None:
            self.dev = merge_twins(self.dev, [*known, *self.target.labels])

    def _standardise(self, by_default: bool) -> None:
        """Bring the columns to one scale if that is wanted, and otherwise check them."""
        is_wanted = by_default if self.config.standardise is None else self.config.standardise
        if not is_wanted:
            check_scaling(self.target, "leave out -c and -g, or add --standardise")
            return

        columns = StandardColumns.of(self.target)
        if not columns.columns:
            return
        schema = replace(self.target.schema, extractors=(*self.target.schema.extractors, columns))
        self.target = conformed(self.target, schema)
        if self.dev is not None:
            self.dev = conformed(self.dev, schema)
        self.config = replace(self.config, standardise=True)

    def _settle_width(self) -> None:
        if self._has_own_width:
            self._kernel = scaled_to(self.target, self._kernel)
            if "scale" in self._kernel.parameters():
                self.config = replace(self.config, scale=self._kernel.scale)
        elif self._kernel.kind == "rbf" and not self.config.gamma:
            check_gamma(self._kernel.gamma, self.target)

    @property
    def _searches(self) -> bool:
        data = self.target
        is_quick = (
            len(data) <= _QUICK_EXAMPLES
            and len(data.labels) <= _QUICK_CLASSES
            and len(data.ids) <= _QUICK_VALUES
        )
        is_wanted = self.config.search or self.dev is not None or is_quick
        return is_wanted and len(data) >= LEAST_EXAMPLES

    @cached_property
    def _widths(self) -> list[Width]:
        gamma = self._kernel.gamma
        if self._kernel.kind != "rbf":
            return [Width(gamma, is_used=False)]
        if self._has_own_width and self._searches:
            return [Width(two_digits(gamma * step), is_used=True) for step in _GAMMA_STEPS]
        return [Width(each, is_used=True) for each in self.config.gamma or [gamma]]

    @cached_property
    def _cs(self) -> list[float]:
        """The user's Cs, or multiples of svm_learn's 1 / (mean length in the kernel's space)²."""
        if not self.search.is_automatic:
            return list(self.config.c)

        basis = Points(self.target).basis(np.arange(len(self.target)), self._kernel)
        length = float(np.sqrt(np.abs(basis.diagonal())).mean())
        c = length**-2 if 1e-13 < length < 1e13 else 1.0
        if not self._searches:
            return [two_digits(c if self._adapts else 3 * c)]
        steps = _C_STEPS if self._adapts else _C_STEPS[1:]
        return [two_digits(c * step) for step in steps]

    @property
    def default(self) -> Candidate:
        return Candidate(self._cs[len(self._cs) // 2], self._widths[0])

    @property
    def has_choices(self) -> bool:
        return len(self._cs) * len(self._widths) > 1

    @property
    def holds_out_once(self) -> bool:
        return False

    def choose(self, search: HeldOut) -> Choice | None:
        """Compare the candidates. C is per example here, so every fold uses it as it is."""
        data = search.data.labelled_by(self._base.labels)
        candidates = sorted({Candidate(c, width) for c in self._cs for width in self._widths})
        search.n_fits = len(candidates) * len(search.folds)

        def predict(candidate: Candidate, fold: Fold) -> dict[Candidate, Ids]:
            model, _ = self._fit(data.take(fold.train), candidate, search.control)
            if search.control.stop.requested:
                return {}
            search.count_fit()
            return {candidate: model.predict(data.take(fold.held_out), self.config.threads)}

        search.try_out(predict, candidates, 1)
        scorer = Scorer(data, self.config.metric, class_weight=self.config.class_weight)
        trials = search.trials(scorer)
        if not trials:
            return None
        return search.choice(max(trials, key=lambda trial: trial.score), scorer)

    def review(self, model: BaseModel, choice: Choice) -> None:
        check_learning(model, self.target, self.config, self.search)

    def spelt_out(self, candidate: Candidate) -> Candidate:
        return candidate

    def fit(self, candidate: Candidate, control: Control) -> tuple[KernelModel, KernelSolution]:
        return self._fit(self.target, candidate, control)

    def _fit(
        self, data: Dataset, candidate: Candidate, control: Control
    ) -> tuple[KernelModel, KernelSolution]:
        kernel = replace(self._kernel, gamma=candidate.variant.gamma)
        return fit_kernel(self._base, self._adapts, data, kernel, candidate.c, self.config, control)


def _check_inputs(config: Config, inputs: Inputs, kernel: Kernel) -> None:
    data = inputs.target
    if data.dense:
        raise DataError("a kernel SVM cannot read an encoder's or vectors' features", data.path)
    if config.standardise and inputs.models:
        raise OptionError("--standardise: a kernel SVM with a prior keeps the prior's columns")
    if inputs.source is not None:
        raise OptionError("--source does not apply to a kernel prior")

    if data.schema.structure is MULTILABEL:
        raise DataError("a kernel SVM takes no multi-label data; use ssvm-learn", data.path)
    if data.schema.structure is not MULTICLASS:
        cause = "a kernel SVM classifies single examples; --structure multiclass reads tokens so"
        raise DataError(cause, data.path)
    if kernel.kind == "spectrum" and data.schema.input != "strings":
        raise DataError("the spectrum kernel needs label TAB sequence lines, or FASTA", data.path)


def _model_to_extend(data: Dataset, prior: BaseModel | None, threads: int) -> KernelModel:
    """Return the prior as a kernel model, or else a model with no parts."""
    if prior is None:
        require_two_labels(data)
        biases = np.zeros(count_pairs(data.labels, data.path))
        return KernelModel(
            schema=data.schema, labels=data.labels, features=data.features, parts=(), biases=biases
        )

    model = KernelModel.around(prior)
    if new := sorted(set(data.labels) - set(prior.labels)):
        cause = f"the prior lacks the class {new[0]!r}; a kernel prior must have them all"
        raise DataError(cause, data.path)
    if len(data.labels) < 2:
        warn("only one class occurs, so no pair of classes is adapted", data.path)
    check_prior_suits(prior, data, threads)
    return replace(model, record={"prior": digest_of(prior)})
