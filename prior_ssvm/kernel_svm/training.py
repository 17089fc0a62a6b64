"""Trains or adapts a kernel machine one pair of classes at a time, and chooses C and gamma."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..adaptation.folds import LEAST_EXAMPLES, Fold, make_folds
from ..data.dataset import Dataset, Offsets
from ..data.joining import joined
from ..data.strings import DEFAULT_KMER
from ..errors import DataError, OptionError, warn
from ..models.base import BaseModel
from ..models.files import digest_of
from ..models.kernel import KernelModel, Part, class_pairs, count_pairs
from ..resources import ordered_map
from ..solvers.control import Control
from ..solvers.smo import BinarySolution, SmoSettings, solve_binary
from ..structures.weights import Weights
from ..training import check_positive, require_two_labels, two_digits
from .function import Kernel, Points


class KernelFit(NamedTuple):
    model: KernelModel
    dual: float  # summed over the pairs
    violation: float
    steps: int
    n_bounded: int
    stopped_by: str | None


class KernelTrial(NamedTuple):
    c: float
    gamma: float
    accuracy: float


def choose_kernel(
    prior: BaseModel | None, kind: str | None, kmer: int | None, parameters: dict[str, Any]
) -> Kernel:
    """What is None comes from the prior's newest kernel, or else from svm_learn's defaults."""
    kernel = prior.parts[-1].kernel if isinstance(prior, KernelModel) and prior.parts else None
    if kernel is None or kind not in (None, kernel.kind):
        kernel = Kernel(kind or ("spectrum" if kmer else "linear"))
    given = {name: value for name, value in parameters.items() if value is not None}
    for name in sorted(given.keys() - kernel.parameters().keys()):
        warn(f"the {kernel.kind} kernel has no {name}; ignored")
        del given[name]
    return replace(kernel, **given)


def kmer_for(kernel: Kernel, kmer: int | None, prior: BaseModel | None) -> int:
    """The k to read strings with; 0 leaves it to the prior, or expects no strings."""
    return kmer or (DEFAULT_KMER if kernel.kind == "spectrum" and prior is None else 0)


@dataclass(frozen=True, eq=False)
class KernelTask:
    data: Dataset  # labelled as the base is
    base: KernelModel  # the prior, or a model of nothing
    adapts: bool
    positive_weight: float

    @classmethod
    def of(
        cls, data: Dataset, prior: BaseModel | None, kernel: Kernel, positive_weight: float = 1
    ) -> "KernelTask":
        if data.schema.structure != "multiclass":
            raise DataError(
                "a kernel SVM classifies single examples; --structure multiclass reads tokens so",
                data.path,
            )
        if kernel.kind == "spectrum" and data.schema.input != "strings":
            raise DataError(
                "the spectrum kernel needs label TAB sequence lines, or FASTA", data.path
            )
        if prior is None:
            require_two_labels(data)
            biases = np.zeros(count_pairs(data.labels, data.path))
            base = KernelModel(
                schema=data.schema,
                labels=data.labels,
                features=data.features,
                parts=(),
                biases=biases,
            )
        else:
            base = KernelModel.around(prior)
            if new := sorted(set(data.labels) - set(prior.labels)):
                raise DataError(
                    f"the prior lacks the class {new[0]!r}; a kernel prior must have them all",
                    data.path,
                )
            if len(data.labels) < 2:
                warn("only one class occurs, so no pair of classes is adapted", data.path)
            base = replace(base, record={"prior": digest_of(prior)})
        if positive_weight != 1 and len(base.labels) != 2:
            raise OptionError("-j weights the positive one of two classes")
        return cls(
            data.labelled_by(base.labels),
            base,
            prior is not None,
            check_positive("-j", positive_weight),
        )

    def default_cs(self, kernel: Kernel, search: bool) -> list[float]:
        """svm_learn's 1 / (mean length in the kernel's space)², or a range about it."""
        diagonal = Points(self.data).basis(np.arange(len(self.data)), kernel).diagonal()
        length = float(np.sqrt(np.abs(diagonal)).mean())
        c = length**-2 if 1e-13 < length < 1e13 else 1.0
        steps = (0.01, 0.1, 1, 10, 100) if search and len(self.data) >= LEAST_EXAMPLES else (1,)
        return [two_digits(c * step) for step in steps]

    def fit(
        self,
        c: float,
        settings: SmoSettings,
        control: Control,
        report: Callable[[int], None] = lambda total: None,
    ) -> KernelFit:
        data, k = self.data, len(self.base.labels)
        points, threads = Points(data), settings.threads
        bounds = check_positive("C", c) * (np.ones(len(data)) if data.costs is None else data.costs)
        bounds *= np.where(data.gold == 1, self.positive_weight, 1)
        members = [np.flatnonzero(data.gold == label) for label in range(k)]
        source = self.base.pair_values(data, threads) if self.adapts else None
        pairs = [
            (n, a, b)
            for n, (a, b) in enumerate(zip(*class_pairs(k), strict=True))
            if len(members[a]) and len(members[b])
        ]
        at_once = max(1, min(threads, len(pairs)))
        shared = replace(settings, threads=threads // at_once, cache_mb=settings.cache_mb / at_once)

        def solve(pair: tuple[int, int, int]) -> tuple[Offsets, BinarySolution]:
            n, a, b = pair
            examples = np.concatenate([members[a], members[b]])
            signs = np.where(data.gold[examples] == b, 1.0, -1.0)
            prior = None if source is None else source[examples, n]
            solution = solve_binary(
                points, examples, signs, bounds[examples], prior, shared, control
            )
            report(len(pairs))
            used = solution.beta != 0
            return examples[used], solution._replace(beta=solution.beta[used])

        solved = list(ordered_map(solve, pairs, at_once))
        biases = np.zeros(len(self.base.biases))
        biases[[n for n, _, _ in pairs]] = [solution.bias for _, solution in solved]
        none = [np.zeros(0, np.int64)]
        owners = np.concatenate(none + [examples for examples, _ in solved])
        rivals = np.concatenate(
            none
            + [np.where(s.beta > 0, a, b) for (_, a, b), (_, s) in zip(pairs, solved, strict=True)]
        )
        alphas = np.abs(np.concatenate([np.zeros(0), *(solution.beta for _, solution in solved)]))
        support, rows = np.unique(owners, return_inverse=True)
        part = Part(
            settings.kernel,
            data.take(support),
            Weights.from_entries((len(support), k), rows, rivals, alphas),
        )
        dual = sum(solution.dual for _, solution in solved)
        violation = max((solution.violation for _, solution in solved), default=0.0)
        stopped_by = (
            None if violation <= settings.epsilon else control.reason_to_stop(0) or "precision"
        )
        record = {
            "examples": len(data),
            "c": c,
            "epsilon": settings.epsilon,
            "dual": dual,
            "converged": "no" if stopped_by else "yes",
            "stopped-by": stopped_by,
        }
        if self.positive_weight != 1:
            record["positive-weight"] = self.positive_weight
        model = replace(
            self.base.extended(part, biases),
            record=self.base.record
            | {key: str(value) for key, value in record.items() if value is not None},
        )
        n_bounded = len(np.unique(owners[alphas >= bounds[owners]]))
        return KernelFit(
            model, dual, violation, sum(s.steps for _, s in solved), n_bounded, stopped_by
        )

    def try_out(
        self,
        cs: Sequence[float],
        gammas: Sequence[float],
        settings: SmoSettings,
        control: Control,
        report: Callable[[int], None],
        dev: Dataset | None = None,
        seed: int = 0,
        n_folds: int | None = None,
    ) -> list[KernelTrial]:
        """C is per example here, so every fold uses it as it is."""
        data, n = self.data, len(self.data)
        if dev is None and n < 2:
            raise DataError("one example is too few to cross-validate", data.path)
        folds = (
            make_folds(data, seed, n_folds)
            if dev is None
            else [Fold(np.arange(n), np.arange(n, n + len(dev)))]
        )
        data = data if dev is None else joined(data, dev).labelled_by(self.base.labels)
        trials: list[KernelTrial] = []
        for c, gamma in ((c, gamma) for c in sorted(set(cs)) for gamma in sorted(set(gammas))):
            trying, hits = replace(settings, kernel=replace(settings.kernel, gamma=gamma)), []
            for fold in folds:
                model = replace(self, data=data.take(fold.train)).fit(c, trying, control).model
                if control.stop.requested:
                    return trials
                held_out = data.take(fold.held_out)
                hits.append(model.predict(held_out, settings.threads) == held_out.gold)
                report(len(set(cs)) * len(set(gammas)) * len(folds))
            trials.append(KernelTrial(c, gamma, 100 * float(np.concatenate(hits).mean())))
        return trials
