"""The training commands as functions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ..adaptation.alignment import require_linear
from ..adaptation.plan import Plan, Run
from ..data.dataset import Dataset
from ..errors import warn
from ..models.base import BaseModel
from ..resources import default_threads
from ..solvers.control import Control
from ..training import Settings
from .objects import Data, Model, Path, load, read

Numbers = float | Sequence[float] | None
SolverName = Literal["n-slack", "1-slack"]


def _listed(numbers: Numbers) -> list[float]:
    return [] if numbers is None else np.atleast_1d(np.asarray(numbers, float)).tolist()


def _finished(model: BaseModel) -> Model:
    if model.record.get("converged") == "no":
        warn(f"training did not converge: stopped by {model.record['stopped-by']}")
    return Model(model)


def _run(
    plan: Plan,
    settings: Settings,
    control: Control,
    target: Data,
    prior: BaseModel | None,
    source: Any,
    dev: Any,
) -> Model:
    data = target._labelled()
    run = Run(
        plan,
        settings,
        data,
        require_linear(prior) if prior else None,
        _beside(source, data),
        _beside(dev, data),
    )
    return _finished(control.run(lambda: run.complete(control)).model)


def _beside(other: Any, data: Dataset) -> Dataset | None:
    """More labelled data, given as a path, as Data or as (x, y), with the same kind of features."""
    if other is None:
        return None
    like = Model(BaseModel(schema=data.schema, labels=data.labels, features=data.features))
    return read(*(other if isinstance(other, tuple) else (other,)), like=like)._labelled()


def train(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    C: Numbers = None,
    epsilon: float = 0.1,
    solver: SolverName = "n-slack",
    loss_scale: float | None = None,
    template: Path | None = None,
    dev: Any = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-learn. C scales with the data if None; a list is chosen from, on dev if given."""
    settings = Settings(epsilon, solver, seed, threads or default_threads(), loss_scale)
    data = read(x, y, lengths=lengths, template=template)
    return _run(Plan(cs=_listed(C)), settings, Control(max_passes, max_time), data, None, None, dev)


def adapt(
    prior: Model | Path,
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    C: Numbers = None,
    epsilon: float = 0.1,
    solver: SolverName = "n-slack",
    method: Literal["prior", "pred", "lin-int", "all", "augment"] = "prior",
    source: Any = None,
    prior_scale: Numbers = None,
    seed_labels: bool | None = None,
    label_map: Mapping[str, str] | None = None,
    unknown_label: str | None = None,
    complete_types: Sequence[str] = (),
    dev: Any = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-adapt, for linear priors. C is chosen by cross-validation if None."""
    prior = prior if isinstance(prior, Model) else load(prior)
    plan = Plan(
        method,
        _listed(C),
        True,
        _listed(prior_scale),
        seed_labels,
        (),
        label_map or {},
        unknown_label,
        complete_types,
    )
    settings = Settings(epsilon, solver, seed, threads or default_threads())
    data = read(x, y, lengths=lengths, like=prior)
    return _run(plan, settings, Control(max_passes, max_time), data, prior._model, source, dev)


def train_kernel(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    kernel: Literal["linear", "polynomial", "rbf", "tanh", "spectrum"] | None = None,
    C: float | None = None,
    gamma: float | None = None,
    degree: int | None = None,
    scale: float | None = None,
    offset: float | None = None,
    kmer: int | None = None,
    prior: Model | Path | None = None,
    epsilon: float = 0.001,
    cache_mb: float = 40,
    threads: int | None = None,
) -> Model:
    """ssvm-kernel. Parameters left at None are those of the prior's kernel, or svm_learn's."""
    from ..kernel_svm.training import KernelTask, choose_kernel, kmer_for
    from ..solvers.smo import SmoSettings

    like = prior if prior is None or isinstance(prior, Model) else load(prior)
    source = like._model if like else None
    function = choose_kernel(
        source, kernel, kmer, {"gamma": gamma, "degree": degree, "scale": scale, "offset": offset}
    )
    data = read(x, y, like=like, kmer=kmer_for(function, kmer, source))._labelled()
    task, control = KernelTask.of(data, source, function), Control()
    settings = SmoSettings(function, epsilon, cache_mb, threads or default_threads())
    c = task.default_cs(function, False)[0] if C is None else C
    return _finished(control.run(lambda: task.fit(c, settings, control)).model)
