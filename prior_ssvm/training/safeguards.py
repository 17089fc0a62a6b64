"""Keeps a target from deciding what it has no evidence about.

Each step is a guess at what the annotators did, and `--complete-types all` overrules them all.
"""

from dataclasses import replace
from shlex import quote
from typing import TYPE_CHECKING

from ..adaptation.alignment import likely_renaming
from ..data.structures import MULTICLASS
from ..system.errors import DataError, listed, warn
from .config import Config
from .domains import Domains
from .recipe import has_safeguards
from .structures import rules_for
from .unreached import without_unreached

if TYPE_CHECKING:
    from ..adaptation.gaps import Gaps

OVERRULE = "--complete-types all"


def safeguarded(config: Config, domains: Domains) -> tuple[Config, Domains, "Gaps | None"]:
    """Return the options and the data that are safe to train with, and the target's gaps."""
    is_guarded = has_safeguards(config)
    may_guess = is_guarded and not config.marks_everything
    if may_guess:
        domains = replace(domains, target=without_unreached(domains.target))
    if not domains.priors:
        return config, domains, None

    _check_marks_something(config, domains, may_guess)
    rules = rules_for(domains.target)
    keeps_prior = config.takes("rehearse") and config.prior_scale != (0,)
    if not (keeps_prior and (is_guarded or config.rehearse)):
        _warn_of_forgetting(config, domains)
        return config, domains, None

    _check_classes_are_not_renamed(config, domains)
    if may_guess:
        domains = _with_inner_spans(domains)
    gaps = rules.gaps(domains.target, domains.priors)
    is_settled = config.complete_types or config.unknown_label is not None
    if may_guess and gaps.unmarked and not is_settled:
        config = replace(config, complete_types=_complete_types(domains, gaps))
        domains = domains.with_open_labels()
    if domains.target.unknown is not None and config.complete_types:
        # Nothing is trained against an open type, so it needs no stand-ins.
        gaps = replace(gaps, lacking=gaps.lacking & set(config.complete_types))
    if config.rehearse is None:
        config = replace(
            config, rehearse=rules.needs_rehearsal(domains.target, domains.priors, gaps)
        )
    return config, domains, gaps


def _check_marks_something(config: Config, domains: Domains, may_guess: bool) -> None:
    target = domains.target
    marked = rules_for(target).marked_examples(target)
    if marked is None or marked.any() or config.marks_everything or target.unknown is not None:
        return
    cause = "no entity is marked, which would teach the model to find none"
    remedy = f"check --label-column, or if these texts truly have none, use {OVERRULE}"
    if may_guess:
        raise DataError(cause, target.path, remedy=remedy)
    warn(f"{cause}; {remedy}", target.path)


def _check_classes_are_not_renamed(config: Config, domains: Domains) -> None:
    """Refuse to put new names beside the old ones, which would split each class's answers."""
    target = domains.target
    is_settled = config.c or config.seed_labels is not None
    if is_settled or target.schema.structure is not MULTICLASS or target.unknown is not None:
        return
    if renaming := likely_renaming(domains.priors[0], target):
        pairs = ",".join(f"{old}={new}" for old, new in renaming.items())
        cause = "its classes look like the prior's under other names"
        remedy = f"if so, use --label-map {quote(pairs)}, and if they are new, --seed-labels"
        raise DataError(cause, target.path, remedy=remedy)


def _with_inner_spans(domains: Domains) -> Domains:
    target = rules_for(domains.target).with_inner_spans(domains.target, domains.priors)
    if target is None:
        return domains
    warn(
        "it marks far fewer entities inside others than the prior finds, so the prior's are "
        f"taken as right, in the estimate too; if it marks every one, use {OVERRULE}",
        target.path,
    )
    return replace(domains, target=target)


def _complete_types(domains: Domains, gaps: "Gaps") -> tuple[str, ...]:
    """Return the types that were marked throughout, and say that the others stay open."""
    target = domains.target
    names = rules_for(target).type_names(target)
    complete = tuple(dict.fromkeys(x for x in names if x is not None and x not in gaps.unmarked))
    cause = f"it marks {listed(sorted(gaps.unmarked))} far less often than the prior finds them"
    remedy = f"if it marks every one, use {OVERRULE}"
    if not complete:
        raise DataError(f"{cause}, and marks nothing else", target.path, remedy=remedy)
    if gaps.n_unmarked:
        warn(f"{cause}, so they are kept as the prior has them; {remedy}", target.path)
    return complete


def _warn_of_forgetting(config: Config, domains: Domains) -> None:
    """Warn if, with no safeguard, the target trains its labels against ones that it lacks."""
    target = domains.target
    if config.rehearse is False or config.prior_scale == (0,) or config.complete_types:
        return
    if target.unknown is not None:
        return
    lacking = rules_for(target).labels_at_risk(target, domains.priors)
    if not lacking:
        return
    remedy = (
        "leave out -c, or add --safeguards" if config.takes("rehearse") else "use --method prior"
    )
    warn(f"it lacks {listed(lacking)}, which may be forgotten; {remedy}", target.path)
