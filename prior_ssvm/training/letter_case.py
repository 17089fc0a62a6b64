"""Decides whether a tagger learns from copies of its text in other letter cases, and how much.

A copy teaches the model to do without capitals, which are its best sign of a name that it has
never seen. The less text there is, the more such names it will meet, so the less the copies weigh.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..adaptation.case_copies import CaseCopies
from ..data.joining import joined
from ..features.recasing import cased_lines, cased_share, recasings
from ..models.linear import LinearModel
from ..problems.task import two_digits
from .choice import LEAST_EXAMPLES
from .config import Config
from .domains import Domains
from .structures import rules_for

_METHODS = ("tgt", "prior", "all")  # the other baselines add features that cannot be recased
_LEAST_CASED = 0.5  # of the words
_WEIGHT_BY_TOKENS = ((30_000, 200_000), (0.07, 0.11))
_MOST_INHERITED_WEIGHT = 0.12
_COPIED_TOKENS = 150_000
_LEAST_SHARE = 0.25


def with_case_copies(config: Config, domains: Domains) -> tuple[Domains, CaseCopies | None]:
    """Return the domains with the features that copies need, and what makes the copies."""
    target = domains.target
    # Corrections are fitted so firmly that their copies would undo what the prior knows of case.
    are_corrections = bool(domains.priors) and len(target) < LEAST_EXAMPLES
    if config.method not in _METHODS or are_corrections:
        return domains, None

    data = target if domains.source is None else joined(target, domains.source)
    if not (data.words and cased_lines(data.schema.template)) or cased_share(data) < _LEAST_CASED:
        return domains, None

    features = data.features.copy()
    lower, capitals = recasings(replace(data, features=features))
    is_new = np.ones(len(features), bool)
    for prior in domains.priors:
        is_new &= prior.features.ids_of(features) < 0

    weight = max(np.interp(data.n_tokens, *_WEIGHT_BY_TOKENS), _inherited_weight(domains.priors))
    weight = min(weight, rules_for(data).most_case_weight)
    copies = CaseCopies(
        lower=lower,
        capitals=capitals,
        is_new=is_new,
        share=min(1, max(_LEAST_SHARE, _COPIED_TOKENS / data.n_tokens)),
        weight=two_digits(config.case_weight_factor * weight),
    )
    return replace(domains, target=replace(target, features=features)), copies


def _inherited_weight(priors: Sequence[LinearModel]) -> float:
    """Return the weight that the priors can bear, having learnt from such copies themselves."""
    try:
        weights = [float(prior.record.get("case-copies", 0)) for prior in priors]
    except ValueError:  # the record is free text
        return 0
    return min(_MOST_INHERITED_WEIGHT, min(weights, default=0))
