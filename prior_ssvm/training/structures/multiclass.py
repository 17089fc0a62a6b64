"""How a classifier is trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...data.dataset import Dataset, Reals
from ...models.linear import LinearModel
from ...system.errors import listed, warn
from ..config import Config
from .rules import Rules


class MulticlassRules(Rules):
    def loss_scale(self, config: Config) -> float | None:
        """Follow SVM-multiclass, whose -l 1 is not in percent as its -l 0 is."""
        if config.loss_number == 1:
            return config.loss_scale or 1.0
        return config.loss_scale

    def with_lacking_labels(
        self, config: Config, target: Dataset, priors: Sequence[LinearModel], is_automatic: bool
    ) -> Config:
        """Rehearse the priors' classes if the target has others, or only some."""
        if target.unknown is not None or not priors:
            return super().with_lacking_labels(config, target, priors, is_automatic)
        own = {target.labels[k] for k in np.flatnonzero(target.label_counts())}
        known = {label for prior in priors for label in prior.labels}
        is_open = config.rehearse is None and config.prior_scale != (0,)
        if is_open and is_automatic and config.takes("rehearse"):
            config = replace(config, rehearse=own != known)
        elif is_open and known - own and own - known:
            cause = f"it has new classes and lacks {listed(sorted(known - own))}"
            remedy = "use --method prior"
            if config.takes("rehearse"):
                remedy = "leave out -c, or add --rehearse"
            warn(f"{cause}, which may be forgotten; {remedy}", target.path)
        for prior in priors if config.rehearse else ():
            if at_risk := [label for label in prior.labels_without_means() if label not in own]:
                warn(
                    f"it keeps no means of its classes, so adapting may forget {listed(at_risk)}; "
                    "add examples of those to the target, or train it again with no -c",
                    prior.path,
                )
            elif (at_risk := sorted(set(prior.labels) - own)) and not prior.means_for(
                target.schema
            ):
                warn(
                    "it lacks the encoder or vectors of this run, so adapting may forget "
                    f"{listed(at_risk)}; add examples of those to the target, or give the same "
                    "options when training it",
                    prior.path,
                )
        return config

    def disputes(
        self, model: LinearModel, data: Dataset, complete_types: Sequence[str]
    ) -> tuple[np.ndarray, Reals]:
        """Count the given class's lag behind the mean score too, since a class that is right
        but hard still scores above that."""
        labels, scores = model.classify(data, 1)
        given = scores[np.arange(len(data)), data.gold]
        return labels, scores.max(axis=1) - given + 2 * (scores.mean(axis=1) - given)


RULES = MulticlassRules()
