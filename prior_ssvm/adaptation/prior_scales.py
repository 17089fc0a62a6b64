"""The scales to try for priors whose weights keep another margin than the new model will."""

from ..problems.task import two_digits
from .target_only import TargetOnly


def prior_scales(method: TargetOnly, varies: bool) -> tuple[float, ...]:
    """The first is the usual one."""
    prior, given = method.ingredients.priors[0], method.ingredients
    loss = given.loss_scale or prior.loss_scale
    usual = given.formulation.margin(loss) / loss * prior.loss_scale / prior.unit
    steps = (1.0, 0.5) if varies else (1.0,)
    return tuple(min(two_digits(usual * step), 100.0) for step in steps)
