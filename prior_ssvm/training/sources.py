"""What a run knows of its priors' own domains, whose data it never sees."""

from dataclasses import replace

from ..adaptation.aligned_prior import AlignedPrior
from ..adaptation.alignment import check_prior_suits
from ..adaptation.gaps import Gaps
from ..adaptation.rehearsal import Rehearsal
from ..adaptation.source_means import aligned_means, known_or_guessed, with_features_of_means
from ..adaptation.stiffness import source_counts
from ..data.dataset import Dataset
from ..models.class_means import ClassMeans
from ..models.linear import LinearModel
from ..models.prior_weights import PriorWeights
from ..system.errors import warn
from .checks import check_skew
from .choice import Choice
from .domains import Domains
from .recipe import Recipe
from .retention import kept_share
from .structures import rules_for

_SAMPLE_SEED = 10_000  # added to the run's, so that what is measured was never rehearsed
_LEAST_FOR_PROPORTIONS = 50  # examples; nobody would want to follow those of fewer
_NOTABLE_LOSS = 0.1


class Sources:
    def __init__(self, recipe: Recipe, domains: Domains, gaps: Gaps | None) -> None:
        config = recipe.config
        self._recipe = recipe
        self._priors = domains.priors
        self._gaps = gaps or Gaps()
        self._rules = rules_for(domains.target)

        self._proportions: dict[str, float] = {}
        is_weighted = config.class_weight or config.follows_target
        if gaps is not None and config.safeguards and not is_weighted:
            self._proportions = self._rules.proportions(domains.target, self._priors)
        if self._proportions:
            domains = domains.with_bias()  # which takes on the intercepts of new classes
        elif not config.follows_target:
            check_skew(domains.target, config)
        for prior in self._priors:
            check_prior_suits(prior, domains.target, config.threads, bool(self._proportions))

        self._means: list[ClassMeans] = []
        if config.rehearse:
            self._priors = tuple(_with_dense_means(prior, domains.target) for prior in self._priors)
            self._means = [known_or_guessed(prior, domains.target) for prior in self._priors]
            target = with_features_of_means(self._means, self._priors, domains.target)
            domains = replace(domains, target=target, priors=self._priors)
        self.domains = domains

    def aligned_with(self, data: Dataset) -> AlignedPrior:
        """Return the priors on the numbering of the target, or of it and the dev examples."""
        weights = self._weights(data)
        return AlignedPrior(
            weights=weights,
            counts=source_counts(weights),
            rehearsal=self._rehearsal(data, weights, self._means) if self._means else None,
            proportions=self._proportions,
        )

    def _weights(self, data: Dataset) -> PriorWeights:
        objective = self._recipe.objective
        return PriorWeights.of(
            self._priors,
            data.features,
            data.labels,
            objective.loss_scale,
            objective.has_transitions,
        )

    def _rehearsal(
        self, data: Dataset, weights: PriorWeights, means: list[ClassMeans]
    ) -> Rehearsal:
        pooled = aligned_means(means, weights, data)
        return self._rules.rehearsal(data, weights, pooled, self._gaps, self._recipe.objective)

    def review(self, model: LinearModel, choice: Choice) -> None:
        """Say what the model kept of the priors, and what it gave up."""
        target = self.domains.target
        keeps_proportions = self._proportions and not choice.candidate.variant.follows_target
        if keeps_proportions and len(target) >= _LEAST_FOR_PROPORTIONS:
            warn(
                "its classes' proportions are not the source's, so the model keeps the prior's; "
                "to follow this file's, use --class-weight none",
                target.path,
            )
        choice.kept = kept_share(model, self._priors, self._source_sample())
        if choice.kept is not None and choice.kept < 1 - _NOTABLE_LOSS:
            warn(
                f"adapting to it cost about {1 - choice.kept:.0%} of the score on the prior's own "
                "domain, so keep the prior for that",
                target.path,
            )

    def _source_sample(self) -> Dataset | None:
        """Draw from the priors' own means. Guessed ones would only confirm their weights."""
        means = [prior.means for prior in self._priors if prior.means]
        if any(prior.labels_without_means() for prior in self._priors):
            return None
        target = with_features_of_means(means, self._priors, self.domains.target)
        rehearsal = self._rehearsal(target, self._weights(target), means)
        return rehearsal.source_sample(target, self._recipe.config.seed + _SAMPLE_SEED)


def _with_dense_means(prior: LinearModel, target: Dataset) -> LinearModel:
    """Complete the means of a classifier of texts that lacks the target's encoder or vectors."""
    if target.schema.input != "documents" or not prior.means or prior.means_for(target.schema):
        return prior
    from ..adaptation.encoded_means import with_encoded_means

    return with_encoded_means(prior, target)
