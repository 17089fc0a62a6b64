"""The formulation that a run's options, template and priors ask for."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..data.dataset import Dataset, Reals
from ..data.structures import MULTICLASS, Structure
from ..features.templates import pair_lines
from ..models.linear import LinearModel
from ..problems.formulation import Formulation
from ..system.errors import DataError, OptionError
from .config import Config


def with_loss_scale(config: Config, data: Dataset) -> Config:
    """SVM-multiclass's -l 1 is not in percent, as its -l 0 is."""
    if config.loss_number == 1 and data.schema.structure is MULTICLASS:
        return replace(config, loss_scale=config.loss_scale or 1.0)
    return config


def _label_losses(config: Config, structure: Structure) -> Callable[[Sequence[str]], Reals] | None:
    """SVM-hmm numbers its one loss 1. SVM-multiclass has 0 and 1."""
    if structure.is_sequence and config.loss_number == 0:
        raise OptionError("-l 0 is not supported: the chain loss is -l 1, wrong tokens")
    by_difference = structure is MULTICLASS and config.loss_number == 1
    if not by_difference and config.label_costs is None:
        return None
    from ..problems.label_losses import LabelCosts, squared_differences

    if by_difference and config.label_costs is not None:
        raise OptionError("-l 1 and --label-costs are two losses; give one")
    return squared_differences if by_difference else LabelCosts.of(config.label_costs)


def _history(config: Config, priors: Sequence[LinearModel]) -> tuple[int, bool]:
    """The order of transitions, and whether every feature weighs pairs of labels."""
    order, every_feature = int(config.transitions or 1), bool(config.emission_order)
    for prior in priors:
        history = prior.weights.history
        if history is None:
            continue
        if config.transitions is not None and history.order > order:
            cause = f"the prior has transitions of order {history.order}, which --t {order} drops"
            raise DataError(cause, prior.path)
        if config.emission_order == 0 and history.every_feature:
            raise DataError("the prior was trained with --e 1, which --e 0 drops", prior.path)
        order, every_feature = max(order, history.order), every_feature or history.every_feature
    return order, every_feature


def formulation_for(config: Config, data: Dataset, priors: Sequence[LinearModel]) -> Formulation:
    order, every_feature = _history(config, priors)
    by_template = pair_lines(data.schema.template)
    if not by_template and any(p.weights.history and p.weights.history.pairs for p in priors):
        every_feature = True
    pairs = "--e 1" if every_feature else by_template and f"the template line {by_template[0]!r}"
    if not data.schema.structure.is_sequence and (pairs or order > 1):
        raise OptionError(f"{pairs or f'--t {order}'} is for chains, and this is multiclass data")
    if pairs and config.transitions == 0:
        raise OptionError(f"{pairs} weighs pairs of labels, which --t 0 rules out")
    if every_feature and data.dense:
        raise OptionError("--e 1 does not go with the dense features of --encoder or --vectors")
    return Formulation(
        order,
        bool(pairs),
        every_feature,
        config.rescaling == "slack",
        config.slack_power == 2,
        _label_losses(config, data.schema.structure),
    )


def formulation_record(config: Config, data: Dataset) -> dict[str, object]:
    """What the model's [training] section says of it."""
    return {
        "rescaling": config.rescaling != "margin" and config.rescaling,
        "slack-power": config.slack_power != 1 and config.slack_power,
        "loss": "label costs"
        if config.label_costs is not None
        else config.loss_number == 1
        and data.schema.structure is MULTICLASS
        and "squared difference",
    }
