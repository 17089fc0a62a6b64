"""The ways to train for a target domain, by name."""

from collections.abc import Callable
from importlib import import_module
from typing import Literal, NamedTuple

from ..data.dataset import Dataset
from ..models.linear import LinearModel
from ..problems.task import Solve
from .setting import Setting
from .variant import Variant

Train = Callable[[Dataset, Setting, Variant, Solve], LinearModel]

_PLAIN_OPTIONS = frozenset({"standardise", "constrain_training", "name_prior"})
_PRIOR_OPTIONS = frozenset(
    {
        "label_map",
        "prior_weights",
        "prior_scale",
        "stiffness",
        "seed_labels",
        "learn_seeds",
        "unknown_label",
        "complete_types",
        "rehearse",
    }
)


class Method(NamedTuple):
    module: str
    function: str
    needs: Literal["prior", "source"] | None
    takes: frozenset[str]  # those of Config's METHOD_OPTIONS that apply
    inherits_weights: bool = False  # so that the model has its priors' labels and orders
    feature_copies: int = 1  # that each token gets of a feature

    @property
    def train(self) -> Train:
        """Import the function on demand, so that plain training starts without the others."""
        return getattr(import_module(f".{self.module}", __package__), self.function)


METHODS = {
    "prior": Method(
        "prior", "adapt", "prior", _PLAIN_OPTIONS | _PRIOR_OPTIONS, inherits_weights=True
    ),
    "pred": Method("baselines", "prediction", "prior", frozenset({"label_map"})),
    "lin-int": Method(
        "baselines",
        "interpolation",
        "prior",
        frozenset({"label_map", "source_shares"}),
        inherits_weights=True,
    ),
    "all": Method("baselines", "union", "source", _PLAIN_OPTIONS | {"label_map"}),
    "augment": Method(
        "baselines", "augmentation", "source", frozenset({"label_map"}), feature_copies=2
    ),
    "tgt": Method("target_only", "target_only", None, _PLAIN_OPTIONS),
}
