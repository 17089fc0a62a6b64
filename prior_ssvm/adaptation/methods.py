"""The ways to train for a target domain, by name."""

from importlib import import_module

from .target_only import TargetOnly

METHODS = {
    "prior": "prior.Prior",
    "pred": "baselines.Prediction",
    "lin-int": "baselines.Interpolation",
    "all": "baselines.Union",
    "augment": "baselines.Augmentation",
    "tgt": "target_only.TargetOnly",
}


def method_named(name: str) -> type[TargetOnly]:
    """Imported on demand, so that plain training starts without the code for priors."""
    module, kind = METHODS[name].split(".")
    return getattr(import_module(f".{module}", __package__), kind)
