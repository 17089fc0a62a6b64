"""What the methods read of a run's Config, which lies a layer above them. Only mypy loads this."""

from dataclasses import dataclass
from typing import Protocol

from .class_weights import ClassWeight


@dataclass(frozen=True, match_args=False)
class Options(Protocol):
    c: tuple[float, ...]
    seed: int
    threads: int
    loss_scale: float | None
    transitions: int | None
    class_weight: ClassWeight | None
    standardise: bool | None
    counts: bool | None
    constrain: bool
    constrain_training: bool | None
    prior_scale: tuple[float, ...]
    prior_weights: tuple[float, ...]
    stiffness: tuple[float, ...]
    seed_labels: bool | None
    learn_seeds: bool | None
    rehearse: bool | None
    source_shares: tuple[float, ...]
    complete_types: tuple[str, ...]
