"""The training commands as functions. A keyword means what the flag of its name does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from ..data.dataset import Dataset
from ..data.in_memory import label_text
from ..models.base import BaseModel
from ..solvers.control import Control
from ..system.errors import warn
from ..system.resources import default_threads
from ..training.config import Config
from ..training.inputs import Inputs
from ..training.run import Run
from .data import Path, read
from .model import Model, load

Numbers = float | Sequence[float] | None
SolverName = Literal["n-slack", "1-slack"]


def _loaded(prior: Model | Path | None) -> Model | None:
    return prior if prior is None or isinstance(prior, Model) else load(prior)


def _train(arguments: Mapping[str, Any], prior: Model | None, **more: Any) -> Model:
    """arguments are the caller's, by name."""
    unknown = arguments.get("unknown_label")
    config = Config.of(
        arguments,
        c=arguments["C"],
        threads=arguments["threads"] or default_threads(),
        unknown_label=None if unknown is None else label_text(unknown),
        **more,
    )
    model, kmer = prior._model if prior else None, 0
    if config.machine == "kernel":
        from ..training.kernel import kmer_for

        kmer = kmer_for(config, model)
    target = read(
        arguments["x"],
        arguments["y"],
        lengths=arguments.get("lengths"),
        like=prior,
        template=arguments["template"],
        kmer=kmer,
        unknown_label=unknown,
    )._labelled()
    source, dev = (_beside(arguments.get(name), target, config) for name in ("source", "dev"))
    run = Run(config, Inputs(target, model, source, dev))
    control = Control(config.max_passes, config.max_time)
    model = control.run(lambda: run.complete(control)).model
    if model.record.get("converged") == "no":
        warn(f"training did not converge: stopped by {model.record['stopped-by']}")
    return Model(model)


def _beside(other: Any, data: Dataset, config: Config) -> Dataset | None:
    """More labelled data, given as a path, as Data or as (x, y), with the same kind of features."""
    if other is None:
        return None
    like = Model(BaseModel(schema=data.schema, labels=data.labels, features=data.features))
    x_and_y = other if isinstance(other, tuple) else (other,)
    return read(*x_and_y, like=like, unknown_label=config.unknown_label)._labelled()


def train(
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    C: Numbers = None,
    epsilon: float = 0.1,
    solver: SolverName = "n-slack",
    loss_scale: float | None = None,
    transitions: bool | None = None,
    template: Path | None = None,
    prior: Model | Path | None = None,
    prior_scale: Numbers = None,
    seed_labels: bool | None = None,
    label_map: Mapping[str, str] | None = None,
    unknown_label: str | int | None = None,
    complete_types: Sequence[str] = (),
    dev: Any = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-learn. C scales with the data if None. Of several values, held-out data picks one."""
    return _train(locals(), _loaded(prior), method="tgt" if prior is None else "prior")


def adapt(
    prior: Model | Path | None,
    x: Any,
    y: Iterable[Any] | None = None,
    *,
    lengths: Sequence[int] | None = None,
    C: Numbers = None,
    epsilon: float | None = None,
    solver: SolverName = "n-slack",
    loss_scale: float | None = None,
    transitions: bool | None = None,
    template: Path | None = None,
    method: Literal["prior", "pred", "lin-int", "all", "augment"] = "prior",
    source: Any = None,
    source_shares: Numbers = None,
    prior_scale: Numbers = None,
    seed_labels: bool | None = None,
    label_map: Mapping[str, str] | None = None,
    unknown_label: str | int | None = None,
    complete_types: Sequence[str] = (),
    dev: Any = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    max_passes: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-adapt. Cross-validation chooses C if it is None. source_shares is --lambda."""
    prior = _loaded(prior)
    machine = "kernel" if prior and prior._model.KIND == "kernel" else "structural"
    return _train(locals(), prior, machine=machine, search=True)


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
    template: Path | None = None,
    prior: Model | Path | None = None,
    epsilon: float = 0.001,
    cache_mb: float = 40,
    dev: Any = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    max_time: float | None = None,
) -> Model:
    """ssvm-kernel. Parameters left at None are those of the prior's kernel, or svm_learn's."""
    return _train(locals(), _loaded(prior), machine="kernel")
