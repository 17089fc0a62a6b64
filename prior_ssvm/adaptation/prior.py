"""The paper's method (Lee & Jang 2011): regularise toward the source model's weights w0.

    minimise  ½‖w − w0‖² + (C/n) Σ_i max_y [ L(y_i, y) − w·δΨ_i(y) ]

Labels and features are aligned by name. A feature that the target lacks has no part in the loss,
so its weights stay at w0. The solver therefore sees only the target's features, and the others
rejoin at the end.
"""

from ..data.dataset import Dataset
from ..models.linear import LinearModel
from ..problems.task import Solve, Task
from .initial_weights import InitialWeights, initial_weights
from .merging import merge
from .proportions import with_free_intercepts
from .setting import Setting
from .variant import Variant


def adapt(target: Dataset, setting: Setting, variant: Variant, solve: Solve) -> LinearModel:
    """Return the setting's prior, adapted to the target."""
    if setting.keeps_proportions(variant):
        solve = with_free_intercepts(solve, setting.priors)

    w0 = initial_weights(target, setting, variant)
    fit = solve(task_near(w0, target, setting, variant))
    return merge(w0, fit)


def task_near(w0: InitialWeights, target: Dataset, setting: Setting, variant: Variant) -> Task:
    """Return the task of fitting the target, and any stand-ins for the source, near w0."""
    examples = setting.examples(target, variant)
    task = setting.objective.task(examples, w0.total, setting.coordinates(target, variant))
    return w0.prepared(task)
