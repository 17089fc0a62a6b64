"""The structural SVM's part in a run: align the inputs, list the candidates, fit one."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ..adaptation import alignment
from ..adaptation.methods import method_named
from ..adaptation.target_only import TargetOnly, Variant
from ..adaptation.unknown_labels import mark_outside_unknown, mark_unknown
from ..data.dataset import Dataset, Offsets
from ..data.label_sets import check_size
from ..data.structures import MULTILABEL
from ..data.tags.matching import check_has_entities, match_tags
from ..data.tags.schemes import scheme_of
from ..features.featuriser import with_bias
from ..models.base import BaseModel
from ..models.files import digest_of
from ..models.linear import LinearModel
from ..solvers.certificate import Solution
from ..solvers.control import Control
from ..system.errors import DataError, OptionError
from .checks import check_c, check_multilabel_options, check_scaling
from .choice import Candidate, Choice, Kept
from .config import Config
from .defaults import with_defaults, with_marked_labels, with_rehearsal
from .fitting import fit
from .formulating import formulation_for, formulation_record, with_loss_scale
from .inputs import Inputs
from .search.space import Space

if TYPE_CHECKING:
    from ..adaptation.class_names import ClassNames
    from .search.held_out import HeldOut


class StructuralLearner:
    def __init__(self, config: Config, inputs: Inputs) -> None:
        target, source = inputs.target, inputs.source
        priors = tuple(map(alignment.require_linear, inputs.models))
        prior = priors[0] if priors else None
        self._kind = method_named(config.method)
        if (source is not None) != (self._kind.NEEDS == "source"):
            raise OptionError("--source DATA goes with --method all and augment, and only those")
        if prior is None and self._kind.NEEDS == "prior":
            raise OptionError(f"--method {config.method} needs --prior MODEL")
        if len(priors) > 1 and not config.takes("prior_weights"):
            raise OptionError(f"--method {config.method} takes one --prior")
        if len(config.prior_weights) not in (0, len(priors)):
            raise OptionError("--prior-weights needs a number for each --prior")
        if target.schema.structure is MULTILABEL:
            check_multilabel_options(config)
            labels = set(target.labels).union(*(each.labels for each in priors))
            check_size(len(labels), len(target), "examples", target.path)
            check_size(len(labels), len(target.features), "features", target.path)
        self._given, self._given_priors = config, priors
        self._renamed: dict[str, dict[str, float]] = {}  # each label's shares of a prior's own
        source_labels = source.labels if source else [x for each in priors for x in each.labels]
        source_map, self._target_map = alignment.split_label_map(
            dict(config.label_map), source_labels, target
        )
        self._scheme = prior.scheme if prior else scheme_of(source or target)
        self._spelling = alignment.renamed(prior.labels if prior else source_labels, source_map)
        target = self._prepared(target)
        if prior:
            check_has_entities(target, self._scheme)
        self._spelling = self._spelling or list(target.labels)
        config = with_loss_scale(config, target)
        config = self.config = with_defaults(
            config, target, prior.loss_scale if prior else None, self._scheme
        )
        if not config.standardise:
            can = config.takes("standardise")
            check_scaling(
                target,
                "add --standardise" + ", or leave out -c" * bool(config.c)
                if can
                else "scale them first",
            )
        self.target = self._completed(target)
        self.dev = inputs.dev and self._completed(self._prepared(inputs.dev))
        if source:
            source = match_tags(
                alignment.rename_data(source, source_map), self._spelling, self._scheme
            )
        else:
            priors = tuple(self._aligned(each, source_map) for each in priors)
        self._priors, self._source = priors, source and self._completed(source)
        self._formulation = formulation_for(config, target, priors * self._kind.USES_WEIGHTS)
        self._names = self._class_names()
        if priors:
            self.config = with_rehearsal(config, self.target, priors)
        if target.schema.structure is MULTILABEL:
            self.config = with_marked_labels(self.config, target, priors)

    def _class_names(self) -> "ClassNames | None":
        """They are encoded here, while the run's device is set."""
        config, target = self.config, self.target
        is_wanted = not config.c if config.name_prior is None else config.name_prior
        if is_wanted and config.takes("name_prior") and target.dense:
            from ..adaptation.class_names import ClassNames

            if names := ClassNames.of(target, {x for each in self._priors for x in each.labels}):
                return names
        if config.name_prior:
            raise OptionError("--name-prior needs texts, an encoder and new classes with names")
        return None

    def _method_for(self, data: Dataset) -> TargetOnly:
        method = self._kind(data, self.config, self._formulation, self._priors, self._source)
        method.names = self._names
        return method

    def _aligned(self, prior: LinearModel, label_map: alignment.LabelMap) -> LinearModel:
        if self.config.transitions == 0 and prior.weights.transitions is not None:
            raise DataError("the prior has transitions, which --t 0 would drop", prior.path)
        if label_map:
            labels, mixture = alignment.renaming(prior, label_map, self.target, self.config.threads)
            for old, new, share in zip(prior.labels, mixture.new, mixture.shares, strict=True):
                self._renamed.setdefault(labels[new], {})[old] = float(share)
            prior = alignment.rename_model(prior, label_map, labels, mixture)
        prior = alignment.in_same_scheme(prior, self._scheme, self.target)
        alignment.check_prior_suits(prior, self.target, self.config.threads)
        return prior

    def _completed(self, data: Dataset) -> Dataset:
        return with_bias(data) if self.config.standardise else data

    @cached_property
    def method(self) -> TargetOnly:
        method = self._method_for(self.target)
        alignment.require_two_labels(method.target)
        return method

    def _prepared(self, data: Dataset) -> Dataset:
        if self._given.unknown_label is not None:
            data = mark_unknown(data, self._given.unknown_label)
        data = alignment.rename_data(data, self._target_map)
        data = match_tags(data, self._spelling or data.labels, self._scheme)
        is_partial = self._given.complete_types and self._given.unknown_label is None
        return mark_outside_unknown(data) if is_partial and data.gold.ndim == 1 else data

    @cached_property
    def _space(self) -> Space:
        return Space.of(self.config, self.method, self.dev is not None)

    @property
    def default(self) -> Candidate:
        return self._space.candidates[0]

    @property
    def has_choices(self) -> bool:
        holds_out = self.config.calibrate
        if holds_out is None:  # a set's threshold comes with its calibration
            holds_out = self.target.schema.structure is MULTILABEL and not self.config.c
        return len(self._space.candidates) > 1 or holds_out

    def choose(self, held_out: "HeldOut") -> Choice | None:
        from .search.trials import Trials  # a fit with nothing to choose starts sooner without it

        method = self._method_for(held_out.data) if self.dev else self.method
        return Trials(self.config, method, held_out).choose(self._space)

    def review(self, model: BaseModel, choice: Choice) -> None:
        if self.config.c and self._kind.NEEDS is None:
            check_c(model, self.target, choice.candidate.c, self.method.plain_task.scaled_c())
        if self.config.rehearse:
            kept, total = self.method.kept_on_stand_ins(model, choice.candidate.variant)
            where = "on stand-ins for the classes that the target lacks"
            choice.kept = Kept(kept, total, where) if total else choice.kept

    def settled(self, candidate: Candidate) -> Candidate:
        return candidate._replace(variant=self.method.settled(candidate.variant))

    def _record(self, variant: Variant) -> dict[str, str]:
        config, priors = self.config, self._given_priors
        weights = config.class_weight or ()
        record = {
            "method": self._kind.NEEDS and config.method,
            "prior": self._kind.NEEDS and ",".join(map(digest_of, priors)),
            "prior-weights": ",".join(map(repr, variant.prior_weights)),
            "prior-scale": variant.prior_scale != 1 and repr(variant.prior_scale),
            "seed-labels": variant.seed_labels and "yes",
            "name-prior": variant.name_prior and "yes",
            "learn-seeds": variant.learn_seeds and "yes",
            "rehearse": config.rehearse and "yes",
            "adapted-examples": config.counts
            and config.takes("rehearse")
            and variant.prior_scale
            and len(self.target) + self.method.earlier_examples,
            "prior-labels": self.method.origins(variant, self._renamed),
            "constrain-training": config.constrain_training and "yes",
            "stiffness": variant.stiffness,
            "standardise": config.standardise and "yes",
            "class-weight": weights
            if isinstance(weights, str)
            else ",".join(f"{x}={w!r}" for x, w in weights),
            "lambda": variant.source_share is not None and repr(variant.source_share),
            "label-map": ",".join(f"{old}={new}" for old, new in config.label_map),
            "unknown-label": config.unknown_label,
            "complete-types": ",".join(config.complete_types),
            **formulation_record(config, self.target),
        }
        return {key: str(value) for key, value in record.items() if value}

    def fit(
        self, candidate: Candidate, control: Control, examples: Offsets | None = None
    ) -> tuple[LinearModel, Solution]:
        """A fit to some of the examples keeps C/n."""
        c, variant = candidate
        task, as_change = self.method.task(examples, variant), self.method.keeps_change(variant)
        c *= 1 if examples is None else len(task.data) / len(self.method.plain_task.data)
        fitted, solution = fit(task, c, self.config, control, as_change)
        model = self.method.finish(fitted, variant, examples)
        record = self._record(variant) | fitted.record
        return replace(model, record=record, threshold=self.method.threshold), solution
