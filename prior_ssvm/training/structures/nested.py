"""How a model of nested spans is trained."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...data.dataset import Dataset, Flags
from ...data.structures import NESTED
from ...features.featuriser import with_bias
from ...models.class_means import ClassMeans
from ...models.linear import LinearModel
from .spans import SpanRules

if TYPE_CHECKING:
    from ...adaptation.span_rehearsal import SpanRehearsal


class NestedRules(SpanRules):
    structure = NESTED
    most_case_weight = 0.05  # more costs a point on text as it is written

    def lifted(
        self, priors: Sequence[LinearModel], target: Dataset
    ) -> tuple[Sequence[LinearModel], bool]:
        if all(prior.schema.structure is NESTED for prior in priors) or len(priors) > 1:
            return priors, False
        from ...adaptation.lifting import as_nested

        return [as_nested(priors[0], with_bias(target))], True

    def marked_examples(self, data: Dataset) -> Flags:
        return np.logical_or.reduceat(self._is_in_span(data), data.bounds[:-1])

    def with_inner_spans(self, target: Dataset, priors: Sequence[LinearModel]) -> Dataset | None:
        from ...adaptation.inner_spans import with_inner_spans

        return with_inner_spans(target, priors[0])

    def means(self, data: Dataset) -> ClassMeans:
        from ...adaptation.span_rehearsal import nested_tokens

        return ClassMeans.of(nested_tokens(data))

    def _rehearsal_class(self) -> "type[SpanRehearsal]":
        from ...adaptation.span_rehearsal import NestedRehearsal

        return NestedRehearsal

    def strata(self, data: Dataset) -> None:
        """Keep neighbours together, so that one document's names do not sit on both sides."""


RULES = NestedRules()
