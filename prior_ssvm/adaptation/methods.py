"""The ways to train for a target domain, by name."""

from importlib import import_module

from ..data.dataset import Dataset
from .target_only import Ingredients, TargetOnly, Variant

__all__ = ["METHODS", "Ingredients", "TargetOnly", "Variant", "make_method"]

METHODS = {
    "prior": "prior.Prior",
    "pred": "baselines.Prediction",
    "lin-int": "baselines.Interpolation",
    "all": "baselines.Union",
    "augment": "baselines.Augmentation",
    "tgt": "target_only.TargetOnly",
}


def make_method(name: str, target: Dataset, ingredients: Ingredients) -> TargetOnly:
    module, kind = METHODS[name].split(".")
    return getattr(import_module(f".{module}", __package__), kind)(target, ingredients)
