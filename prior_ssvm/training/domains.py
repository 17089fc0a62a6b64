"""Brings a run's data and priors onto the same labels, spelling and tag scheme."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..adaptation import alignment, relabelling
from ..adaptation.relabelling import LabelMap
from ..adaptation.unknown_labels import mark_unknown
from ..data.dataset import Dataset, label_order
from ..data.tags.matching import match_tags
from ..data.tags.schemes import scheme_of
from ..data.tags.twins import merge_twins
from ..features.featuriser import with_bias
from ..models.linear import LinearModel
from ..system.errors import DataError, OptionError
from .config import Config
from .inputs import Inputs
from .structures import rules_for

Origins = dict[str, dict[str, float]]  # for each renamed label, its shares of a prior's own


@dataclass(frozen=True, eq=False, kw_only=True)
class Domains:
    target: Dataset  # with every label that the model will have
    dev: Dataset | None
    source: Dataset | None
    priors: tuple[LinearModel, ...]
    renamed: Origins

    def with_open_labels(self) -> "Domains":
        """Take it that the data is silent about every type but the complete ones."""
        rules = rules_for(self.target)
        dev = None if self.dev is None else rules.with_open_labels(self.dev)
        return replace(self, target=rules.with_open_labels(self.target), dev=dev)

    def with_bias(self) -> "Domains":
        """Give all of the data a constant feature."""
        return replace(
            self,
            target=with_bias(self.target),
            dev=None if self.dev is None else with_bias(self.dev),
            source=None if self.source is None else with_bias(self.source),
        )


def aligned_domains(config: Config, inputs: Inputs) -> Domains:
    """Check that the inputs suit the method, and align them."""
    priors = tuple(map(alignment.require_linear, inputs.models))
    source = inputs.source
    _check_method(config, priors, source)
    rules = rules_for(inputs.target)
    lifted, needs_bias = rules.lifted(priors, inputs.target)
    priors = tuple(lifted)
    rules.check(config, inputs.target, priors)

    source_labels = source.labels if source else [x for prior in priors for x in prior.labels]
    label_map = rules.label_map(dict(config.label_map), [*source_labels, *inputs.target.labels])
    source_map, target_map = relabelling.split_label_map(label_map, source_labels, inputs.target)
    scheme = priors[0].scheme if priors else scheme_of(source or inputs.target)
    spelling = relabelling.renamed(priors[0].labels if priors else source_labels, source_map)

    drops = not inputs.target.schema.structure.is_sequence
    drops = drops and relabelling.DROP not in {*source_labels, *inputs.target.labels}
    if drops:  # a class that is dropped from the prior must not come back with the target
        target_map = {
            **target_map,
            **{x: y for x, y in source_map.items() if y == relabelling.DROP},
        }

    if source is not None:
        source = _aligned_source(source, config, source_map, drops, scheme)
        spelling = list(source.labels)
    target = _aligned_data(inputs.target, config, target_map, drops, spelling, scheme)
    spelling = spelling or list(target.labels)
    dev = None
    if inputs.dev is not None:
        dev = _aligned_data(inputs.dev, config, target_map, drops, spelling, scheme)

    renamed: Origins = {}
    priors = tuple(
        _aligned_prior(prior, config, target, source_map, drops, scheme, renamed)
        for prior in priors
    )
    if source is not None:
        target = target.labelled_by(label_order(list({*target.labels, *source.labels})))
    elif config.training_method.inherits_weights:
        target = alignment.with_labels_of(priors, target)
    alignment.require_two_labels(target)
    domains = Domains(target=target, dev=dev, source=source, priors=priors, renamed=renamed)
    if needs_bias:
        domains = domains.with_bias()
    if config.complete_types and config.unknown_label is None:
        return domains.with_open_labels()
    return domains


def _check_method(config: Config, priors: Sequence[LinearModel], source: Dataset | None) -> None:
    needs = config.training_method.needs
    if (source is not None) != (needs == "source"):
        raise OptionError("--source DATA goes with --method all and augment, and only those")
    if needs == "prior" and not priors:
        raise OptionError(f"--method {config.method} needs --prior MODEL")
    if len(priors) > 1 and not config.takes("prior_weights"):
        raise OptionError(f"--method {config.method} takes one --prior")
    if len(config.prior_weights) not in (0, len(priors)):
        raise OptionError("--prior-weights needs a number for each --prior")


def _aligned_data(
    data: Dataset,
    config: Config,
    label_map: LabelMap,
    drops: bool,
    spelling: Sequence[str],
    scheme: str | None,
) -> Dataset:
    if config.unknown_label is not None:
        data = mark_unknown(data, config.unknown_label)
    if not spelling:
        return _aligned_source(data, config, label_map, drops, scheme)
    data = relabelling.rename_data(data, label_map, drops)
    return match_tags(data, spelling, scheme, config.exact_labels)


def _aligned_source(
    data: Dataset, config: Config, label_map: LabelMap, drops: bool, scheme: str | None
) -> Dataset:
    """Return the data whose spelling the rest will follow, under its new names."""
    data = relabelling.rename_data(data, label_map, drops)
    if not config.exact_labels:
        data = merge_twins(data)
    return match_tags(data, data.labels, scheme)


def _aligned_prior(
    prior: LinearModel,
    config: Config,
    target: Dataset,
    label_map: LabelMap,
    drops: bool,
    scheme: str | None,
    renamed: Origins,
) -> LinearModel:
    """Return the prior in that scheme and under its new names, which are added to renamed."""
    if config.transitions == 0 and prior.weights.transitions is not None:
        raise DataError("the prior has transitions, which --t 0 would drop", prior.path)
    if label_map:
        names = relabelling.new_names(prior.labels, label_map, drops)
        shares = relabelling.shares_by_use(prior, names, target, config.threads)
        for old, new, share in zip(prior.labels, names, shares.tolist(), strict=True):
            if new is not None:
                renamed.setdefault(new, {})[old] = share
        prior = relabelling.rename_model(prior, names, shares)
        prior = relabelling.with_renamed_types(prior, label_map)
    return alignment.in_same_scheme(prior, scheme, target)
