"""The training commands as functions. A keyword means what the flag of its name does."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from ..adaptation.heads import load_prior
from ..data.dataset import Dataset
from ..data.in_memory import label_text
from ..data.options import ReadOptions
from ..features.checkpoint import Checkpoint
from ..features.runtime import encoding
from ..models.base import BaseModel
from ..solvers.control import Control
from ..system.errors import gathered_warnings, warn
from ..system.output import check_outputs, write_text
from ..system.resources import default_threads
from ..training.config import Config
from ..training.inputs import Inputs, has_kernel
from ..training.recipe import may_choose_structure
from ..training.run import Run
from .data import Path, read_beside, read_to_train
from .model import Model

Numbers = float | Sequence[float] | None
Priors = Model | Path | Sequence[Model | Path] | None
ClassWeight = Literal["balanced", "none"] | Mapping[Any, float] | None
Metric = Literal["accuracy", "macro-f1", "entity-f1"] | None
SolverName = Literal["n-slack", "1-slack"]


def load_priors(given: Priors) -> tuple[BaseModel | Checkpoint, ...]:
    """Return a model or a path, or several of those, as the run takes them."""
    listed = [given] if isinstance(given, Model | str | os.PathLike) else given or ()
    return tuple(
        each._model if isinstance(each, Model) else load_prior(os.fspath(each)) for each in listed
    )


def _train(
    arguments: Mapping[str, Any], priors: tuple[BaseModel | Checkpoint, ...], **more: Any
) -> Model:
    """Do the work of a public function, given all of its arguments by name."""
    unknown = arguments.get("unknown_label")
    config = Config.of(
        arguments,
        c=arguments["C"],
        threads=arguments["threads"] or default_threads(),
        unknown_label=None if unknown is None else label_text(unknown),
        **more,
    )
    suspects = os.fspath(arguments["suspects"]) if arguments.get("suspects") else None
    given = (arguments.get(name) for name in ("x", "dev", "source", "prior"))
    check_outputs([suspects], [os.fspath(x) for x in given if isinstance(x, str | os.PathLike)])

    control = Control(config.max_passes, config.max_time)
    with encoding(config.device, config.threads, control.deadline):
        run = Run(config, _read_inputs(arguments, config, priors), suspects is not None)
    outcome = control.run(lambda: run.complete(control))

    model = outcome.model
    if suspects and outcome.suspects is not None:
        write_text(suspects, outcome.suspects)
    if model.record.get("converged") == "no":
        warn(f"training did not converge: stopped by {model.record['stopped-by']}")
    return Model(model)


def _read_inputs(
    arguments: Mapping[str, Any], config: Config, priors: tuple[BaseModel | Checkpoint, ...]
) -> Inputs:
    kmer = 0
    if config.machine == "kernel":
        from ..training.kernel_choice import kmer_for

        kmer = kmer_for(config, priors)
    options = ReadOptions(
        structure=arguments.get("structure"),
        chooses_structure=may_choose_structure(config, priors),
        learns_tokeniser=True,
        exact_labels=config.exact_labels or bool(config.label_map),
        kmer=kmer,
        threads=default_threads(),
    )

    target = read_to_train(
        arguments["x"],
        arguments["y"],
        arguments.get("lengths"),
        priors,
        options,
        arguments["template"],
        config.unknown_label,
    )
    source = _beside(arguments.get("source"), target, config, is_scored=False)
    dev = _beside(arguments.get("dev"), target, config, is_scored=True)
    return Inputs(target, priors, source, dev)


def _beside(other: Any, target: Dataset, config: Config, is_scored: bool) -> Dataset | None:
    """Read more labelled data, given as a path, as Data or as (x, y)."""
    if other is None:
        return None
    x, y = other if isinstance(other, tuple) else (other, None)
    return read_beside(x, y, target, config.unknown_label, is_scored)


@gathered_warnings()
def train(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    structure: Literal["chain", "multiclass", "multilabel", "joint", "nested"] | None = None,
    C: Numbers = None,
    epsilon: float | None = None,
    solver: SolverName = "n-slack",
    loss_scale: float | None = None,
    transitions: int | None = None,
    emission_order: int | None = None,
    rescaling: Literal["margin", "slack"] = "margin",
    slack_power: int = 1,
    loss_number: int | None = None,
    label_costs: Path | Mapping[tuple[Any, Any], float] | None = None,
    constrain: bool = True,
    constrain_training: bool | None = None,
    calibrate: bool | None = None,
    counts: bool | None = None,
    safeguards: bool | None = None,
    keep_words: bool = False,
    exact_labels: bool = False,
    suspects: Path | None = None,
    template: Path | None = None,
    encoder: Path | None = None,
    name_prior: bool | None = None,
    vectors: Path | None = None,
    gazetteer: Path | Sequence[Path] = (),
    rules: Path | None = None,
    device: str | None = None,
    prior: Priors = None,
    prior_weights: Sequence[float] | None = None,
    prior_scale: Numbers = None,
    stiffness: Numbers = None,
    seed_labels: bool | None = None,
    learn_seeds: bool | None = None,
    rehearse: bool | None = None,
    label_map: Mapping[str, str] | None = None,
    unknown_label: str | int | None = None,
    complete_types: Sequence[str] = (),
    class_weight: ClassWeight = None,
    standardise: bool | None = None,
    metric: Metric = None,
    dev: Any = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """Train a model, as ssvm-learn does.

    If C is None, it is scaled to the data. Give several values, and held-out data picks one.
    """
    return _train(locals(), load_priors(prior), method="prior" if prior else "tgt")


@gathered_warnings()
def adapt(
    prior: Priors,
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    structure: Literal["chain", "multiclass", "multilabel", "joint", "nested"] | None = None,
    C: Numbers = None,
    epsilon: float | None = None,
    solver: SolverName = "n-slack",
    loss_scale: float | None = None,
    transitions: int | None = None,
    emission_order: int | None = None,
    rescaling: Literal["margin", "slack"] = "margin",
    slack_power: int = 1,
    loss_number: int | None = None,
    label_costs: Path | Mapping[tuple[Any, Any], float] | None = None,
    constrain: bool = True,
    constrain_training: bool | None = None,
    calibrate: bool | None = None,
    counts: bool | None = None,
    safeguards: bool | None = None,
    keep_words: bool = False,
    exact_labels: bool = False,
    suspects: Path | None = None,
    template: Path | None = None,
    encoder: Path | None = None,
    name_prior: bool | None = None,
    vectors: Path | None = None,
    gazetteer: Path | Sequence[Path] = (),
    rules: Path | None = None,
    device: str | None = None,
    method: Literal["prior", "pred", "lin-int", "all", "augment"] = "prior",
    source: Any = None,
    source_shares: Numbers = None,
    prior_weights: Sequence[float] | None = None,
    prior_scale: Numbers = None,
    stiffness: Numbers = None,
    seed_labels: bool | None = None,
    learn_seeds: bool | None = None,
    rehearse: bool | None = None,
    label_map: Mapping[str, str] | None = None,
    unknown_label: str | int | None = None,
    complete_types: Sequence[str] = (),
    class_weight: ClassWeight = None,
    standardise: bool | None = None,
    metric: Metric = None,
    dev: Any = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """Adapt a prior to the data, as ssvm-adapt does.

    If C is None, cross-validation picks it. source_shares is --lambda.
    """
    priors = load_priors(prior)
    machine = "kernel" if has_kernel(priors) else "structural"
    return _train(locals(), priors, machine=machine, search=True)


@gathered_warnings()
def train_kernel(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    kernel: Literal["linear", "polynomial", "rbf", "tanh", "spectrum"] | None = None,
    C: Numbers = None,
    gamma: Numbers = None,
    degree: int | None = None,
    scale: float | None = None,
    offset: float | None = None,
    kmer: int | None = None,
    positive_weight: float = 1,
    exact_labels: bool = False,
    template: Path | None = None,
    prior: Priors = None,
    epsilon: float = 0.001,
    cache_mb: float = 40,
    class_weight: ClassWeight = None,
    standardise: bool | None = None,
    metric: Metric = None,
    dev: Any = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    max_time: float | None = None,
) -> Model:
    """Train a kernel SVM, as ssvm-kernel does.

    Parameters left at None are those of the prior's kernel, or svm_learn's.
    """
    return _train(locals(), load_priors(prior), machine="kernel")
