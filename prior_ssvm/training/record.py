"""What a model's [training] section says of how it was made."""

from collections.abc import Sequence

from ..adaptation.class_weights import ClassWeight
from ..adaptation.setting import Setting
from ..adaptation.variant import Variant
from ..data.dataset import Dataset
from ..models.base import BaseModel
from ..models.files import digest_of
from .config import Config
from .domains import Domains
from .formulating import formulation_record


def training_record(
    config: Config,
    variant: Variant,
    target: Dataset,
    setting: Setting,
    given_priors: Sequence[BaseModel],
    domains: Domains,
) -> dict[str, str]:
    """Return the choices that differ from plain training."""
    record = {}
    if config.training_method.needs:
        record["method"] = config.method
        record["prior"] = ",".join(map(digest_of, given_priors))
    record["prior-weights"] = ",".join(map(repr, variant.prior_weights))
    if variant.prior_scale != 1:
        record["prior-scale"] = repr(variant.prior_scale)
    record |= _switches(
        seed_labels=variant.seed_labels,
        name_prior=variant.name_prior,
        learn_seeds=variant.learn_seeds,
        rehearse=config.rehearse,
    )

    if config.counts and config.takes("rehearse") and variant.prior_scale:
        record["adapted-examples"] = str(len(target) + setting.earlier_examples)
    if setting.prior and config.training_method.inherits_weights:
        from ..adaptation.initial_weights import inherited_weights

        inherited = inherited_weights(target, setting, variant)
        record["prior-labels"] = inherited.origins(domains.renamed)

    record |= _switches(constrain_training=config.constrain_training)
    if copies := setting.objective.case_copies:
        record["case-copies"] = repr(copies.weight)
    if variant.stiffness:
        record["stiffness"] = str(variant.stiffness)
    record |= _switches(standardise=config.standardise)
    record["class-weight"] = _class_weight_text(config.class_weight)
    if variant.source_share is not None:
        record["lambda"] = repr(variant.source_share)
    record["label-map"] = ",".join(f"{old}={new}" for old, new in config.label_map)
    record["unknown-label"] = config.unknown_label or ""
    record["complete-types"] = ",".join(config.complete_types)
    record |= formulation_record(config, target)
    return {key: value for key, value in record.items() if value}


def _switches(**switches: bool | None) -> dict[str, str]:
    return {name.replace("_", "-"): "yes" for name, is_on in switches.items() if is_on}


def _class_weight_text(class_weight: ClassWeight | None) -> str:
    if isinstance(class_weight, str):
        return class_weight
    return ",".join(f"{label}={weight!r}" for label, weight in class_weight or ())
