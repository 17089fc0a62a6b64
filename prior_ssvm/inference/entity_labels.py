"""What each of a tagger's labels says of entities, in any structure."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import Flags, Reals
from ..data.structures.spans import OUTSIDE, SpanStructure
from ..data.tags.schemes import Tagset
from ..models.linear import LinearModel


class EntityLabels(NamedTuple):
    types: list[str | None]  # by label
    is_outside: Flags
    unit: float

    @classmethod
    def of(cls, model: LinearModel) -> "EntityLabels":
        structure = model.schema.structure
        if isinstance(structure, SpanStructure):
            is_outside = np.array([label == OUTSIDE for label in model.labels])
            return cls(structure.type_names(model.labels), is_outside, model.unit)

        tagset = Tagset(model.labels)
        types = [None if k < 0 else tagset.types[k] for k in tagset.type_of.tolist()]
        return cls(types, tagset.type_of < 0, model.unit)

    def leanings(self, cost: float) -> Reals:
        """Return scores by label, under which lying outside entities costs so many margins."""
        return np.where(self.is_outside, -cost * self.unit, 0.0)
