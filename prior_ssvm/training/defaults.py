"""What a run without -c settles for itself from a look at the data."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset
from ..data.structures import MULTICLASS, MULTILABEL
from ..models.linear import LinearModel
from ..system.errors import OptionError, listed, warn
from .config import Config

_TOLERANCES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)


def _tolerance(data: Dataset, loss_scale: float | None) -> float:
    """ε is a loss per example. Allow 1 wrong token in 200, or 1 wrong class in 1,000; and less
    where nearly all have one label, since the rare ones would hide within that."""
    structure, rare = data.schema.structure, 1 - data.label_counts().max() / data.n_tokens
    if structure is MULTILABEL:  # the common answer is to leave a label out
        rare = data.label_counts().sum() / len(data)
    share = min(structure.tolerated_errors, max(0.05 * (rare or 1), 1e-5))
    wanted = share * data.n_tokens / len(data) * structure.loss
    if 0.04 < wanted < 0.3:
        wanted = 0.1
    nearest = min(_TOLERANCES, key=lambda each: abs(np.log(each / wanted)))
    return float(f"{nearest * (loss_scale or structure.loss) / structure.loss:.2g}")


def with_defaults(
    config: Config, target: Dataset, loss_scale: float | None, scheme: str | None
) -> Config:
    """With -c, whatever is left open stays as the paper has it."""
    if config.c:
        return config
    standardise = config.standardise
    if standardise is None:  # a template has a constant of its own, and no real values
        standardise = config.takes("standardise") and not target.schema.template
    legal = config.constrain_training
    if legal is None:
        legal = bool(scheme) and config.constrain and config.takes("stiffness")
    return replace(
        config,
        epsilon=config.epsilon or _tolerance(target, config.loss_scale or loss_scale),
        standardise=standardise,
        constrain_training=legal,
        counts=config.takes("standardise") if config.counts is None else config.counts,
    )


def settled_options(given: Config, settled: Config) -> list[str]:
    """The flags that, with -c, make these choices again."""
    words = [f"-e {settled.tolerance:.15g}"] * (given.tolerance != settled.tolerance)
    words += [f"-s {settled.scale!r}"] * (given.scale != settled.scale)
    switches = ("standardise", "constrain_training", "counts", "rehearse")
    turned_on = (name for name in switches if getattr(settled, name) and not getattr(given, name))
    if given.complete_types != settled.complete_types:
        words.append(f"--complete-types {shlex.quote(','.join(settled.complete_types))}")
    return words + [f"--{name.replace('_', '-')}" for name in turned_on]


def with_marked_labels(config: Config, target: Dataset, priors: Sequence[LinearModel]) -> Config:
    """A prior's label that no set of the target has could only be unlearnt, so it is left alone."""
    lacking = sorted({label for prior in priors for label in prior.labels} - set(target.labels))
    if config.complete_types == tuple(map(str.strip, ",".join(target.labels).split(","))):
        return replace(config, complete_types=target.labels)  # as printed, if a label has a comma
    if config.complete_types:
        if ignored := [label for label in target.labels if label not in config.complete_types]:
            cause = f"--complete-types leaves out {listed(ignored)}, so nothing is learnt of them"
            warn(cause, target.path)
    elif lacking and config.prior_scale != (0,):
        if config.takes("complete_types") and not config.c:
            return replace(config, complete_types=target.labels)
        remedy = "use --method prior"
        if config.takes("complete_types"):
            remedy = "leave out -c, or name the labels that it marks in --complete-types"
        warn(f"no example has {listed(lacking)}, which will be unlearnt; {remedy}", target.path)
    return config


def with_rehearsal(config: Config, target: Dataset, priors: Sequence[LinearModel]) -> Config:
    """A classifier rehearses its prior's classes if the target has others, or only some."""
    if target.schema.structure is not MULTICLASS or target.unknown is not None:
        if config.rehearse:
            raise OptionError("--rehearse is for a classifier with one known label an example")
        return config
    own = {target.labels[k] for k in np.flatnonzero(target.label_counts())}
    known = {label for prior in priors for label in prior.labels}
    is_open = config.rehearse is None and config.prior_scale != (0,)
    if is_open and not config.c and config.takes("rehearse"):
        config = replace(config, rehearse=own != known)
    elif is_open and known - own and own - known:
        cause = f"it has new classes and lacks {listed(sorted(known - own))}"
        remedy = (
            "leave out -c, or add --rehearse" if config.takes("rehearse") else "use --method prior"
        )
        warn(f"{cause}, which may be forgotten; {remedy}", target.path)
    for prior in priors if config.rehearse else ():
        if at_risk := [label for label in prior.labels_without_means() if label not in own]:
            warn(
                f"it keeps no means of its classes, so adapting may forget {listed(at_risk)}; add "
                "examples of those to the target, or train it again with this release and no -c",
                prior.path,
            )
        elif (at_risk := sorted(set(prior.labels) - own)) and not prior.means_for(target.schema):
            warn(
                "it lacks the encoder or vectors of this run, so adapting may forget "
                f"{listed(at_risk)}; add examples of those to the target, or give the same "
                "options when training it",
                prior.path,
            )
    return config
