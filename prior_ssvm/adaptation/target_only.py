"""Training without a prior, where w0 is zero but for what new labels start from."""

from ..data.dataset import Dataset
from ..models.linear import LinearModel
from ..problems.task import Solve
from .new_labels import with_new_labels
from .setting import Setting
from .variant import Variant


def target_only(target: Dataset, setting: Setting, variant: Variant, solve: Solve) -> LinearModel:
    """Return a model of the target alone."""
    objective = setting.objective
    w0 = with_new_labels(objective.zeros(target), target, setting, variant)
    fit = solve(objective.task(target, w0, setting.coordinates(target, variant)))
    return fit.model
