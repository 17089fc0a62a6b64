"""How a model of a class with its slots is trained."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...data.dataset import Dataset, Flags
from ...data.structures import JOINT
from ...data.structures.joint import CLASS
from ...models.base import BaseModel
from ...models.class_means import ClassMeans
from ...models.linear import LinearModel
from .spans import SpanRules

if TYPE_CHECKING:
    from ...adaptation.span_rehearsal import SpanRehearsal


class JointRules(SpanRules):
    structure = JOINT
    ladder = ((0.3, 0.3), (1, 0.3), (1, 0.0))

    def lifted(
        self, priors: Sequence[LinearModel], target: Dataset
    ) -> tuple[Sequence[LinearModel], bool]:
        if not priors or any(prior.schema.structure is JOINT for prior in priors):
            return priors, False
        from ...adaptation.lifting import as_joint

        return [as_joint(priors, target)], False

    def marked_examples(self, data: Dataset) -> Flags | None:
        """Every text has its class, and some classes never have a slot."""
        return None

    def means(self, data: Dataset) -> ClassMeans:
        from ...adaptation.span_rehearsal import joint_means

        return joint_means(data)

    def with_likeness(
        self, model: LinearModel, target: Dataset, priors: Sequence[BaseModel]
    ) -> LinearModel:
        from ...inference.joint_rejection import as_classifier, as_documents
        from ..likeness import with_likeness

        classifier = as_classifier(model)
        earlier = [
            as_classifier(prior) if prior.schema.structure is JOINT else prior
            for prior in priors
            if isinstance(prior, LinearModel)
        ]
        texts = as_documents(classifier, target)
        return replace(model, likeness=with_likeness(classifier, texts, earlier).likeness)

    def _rehearsal_class(self) -> "type[SpanRehearsal]":
        from ...adaptation.span_rehearsal import JointRehearsal

        return JointRehearsal

    def strata(self, data: Dataset) -> np.ndarray:
        return data.gold[data.bounds[:-1], CLASS]


RULES = JointRules()
