"""The formulation that a run's options, template and priors ask for."""

from collections.abc import Callable, Sequence

from ..data.dataset import Dataset, Reals
from ..data.structures import MULTICLASS, Structure
from ..features.templates import pair_lines
from ..models.linear import LinearModel
from ..problems.formulation import Formulation
from ..system.errors import DataError, OptionError
from .config import Config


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
    """Return the order of transitions, and whether every feature weighs pairs of labels."""
    order = int(config.transitions or 1)
    every_feature = bool(config.emission_order)
    for prior in priors:
        history = prior.weights.history
        if history is None:
            continue
        if config.transitions is not None and history.order > order:
            cause = f"the prior has transitions of order {history.order}, which --t {order} drops"
            raise DataError(cause, prior.path)
        if config.emission_order == 0 and history.every_feature:
            raise DataError("the prior was trained with --e 1, which --e 0 drops", prior.path)
        order = max(order, history.order)
        every_feature = every_feature or history.every_feature
    return order, every_feature


def formulation_for(config: Config, data: Dataset, priors: Sequence[LinearModel]) -> Formulation:
    """Return the formulation, or refuse one that does not suit the data."""
    if data.schema.structure.has_own_search:
        return Formulation()

    order, every_feature = _history(config, priors)
    lines = pair_lines(data.schema.template)
    if not lines and any(p.weights.history and p.weights.history.pairs for p in priors):
        every_feature = True

    asks_for_pairs = None
    if every_feature:
        asks_for_pairs = "--e 1"
    elif lines:
        asks_for_pairs = f"the template line {lines[0]!r}"

    if not data.schema.structure.is_sequence and (asks_for_pairs or order > 1):
        option = asks_for_pairs or f"--t {order}"
        raise OptionError(f"{option} is for chains, and this is multiclass data")
    if asks_for_pairs and config.transitions == 0:
        raise OptionError(f"{asks_for_pairs} weighs pairs of labels, which --t 0 rules out")
    if every_feature and data.dense:
        raise OptionError("--e 1 does not go with the dense features of --encoder or --vectors")
    return Formulation(
        order=order,
        pairs=asks_for_pairs is not None,
        every_feature=every_feature,
        rescales_slack=config.rescaling == "slack",
        squared=config.slack_power == 2,
        label_losses=_label_losses(config, data.schema.structure),
    )


def formulation_record(config: Config, data: Dataset) -> dict[str, str]:
    """Return what the model's [training] section says of the formulation."""
    record = {}
    if config.rescaling != "margin":
        record["rescaling"] = config.rescaling
    if config.slack_power != 1:
        record["slack-power"] = str(config.slack_power)
    if config.label_costs is not None:
        record["loss"] = "label costs"
    elif config.loss_number == 1 and data.schema.structure is MULTICLASS:
        record["loss"] = "squared difference"
    return record
