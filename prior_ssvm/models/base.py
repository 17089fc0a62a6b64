"""What every kind of model has: labels, a schema for its input, and a record of its training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import ClassVar, TypeVar

from .._native.names import Names
from ..data.dataset import Dataset, Flags, Ids, Reals
from ..data.fingerprints import Fingerprints
from ..data.rules import Rule, check_takes_rules, merged
from ..data.schema import Schema
from .calibration import Calibration
from .recall import RecallCurve

Model = TypeVar("Model", bound="BaseModel")


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseModel:
    KIND: ClassVar[str]

    schema: Schema
    labels: tuple[str, ...]
    features: Names
    scheme: str | None = None
    calibration: Calibration | None = None
    recall: RecallCurve | None = None  # true only of these very weights
    rules: tuple[Rule, ...] = ()
    fingerprints: Fingerprints | None = None  # of what it and its priors were trained on
    hides_rare_names: bool = False  # if so, no name that it spells out is a secret
    record: dict[str, str] = field(default_factory=dict)  # for people; nothing depends on it
    origin: dict[str, str] = field(default_factory=dict)  # path and digest, if read from a file

    @property
    def path(self) -> str | None:
        return self.origin.get("path")

    @cached_property
    def plain_schema(self) -> Schema:
        """The schema without what is added after the template."""
        return self.schema.plain()

    @property
    def scores_by_word(self) -> bool:
        """Tell whether the model takes data whose template has not been expanded."""
        return False

    def __getstate__(self) -> dict:
        """Leave out what a kind derives, such as its native form, which is rebuilt on use."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def with_rules(self: Model, rules: Sequence[Rule]) -> Model:
        """Return the model with these rules after its own."""
        if not rules:
            return self
        check_takes_rules(self.schema, self.scheme)
        return replace(self, rules=merged(self.rules, rules), origin={})

    def used_features(self) -> Flags:
        """Flag the features that any of the model's tables has an entry for."""
        raise NotImplementedError

    def renumbered(self: Model, features: Names, rows: Ids) -> Model:
        """Return the model on other features. Feature i has the present row rows[i], or none."""
        raise NotImplementedError

    def numbered_by(self: Model, features: Names) -> Model:
        """Return the same model on a table of names that has all of its features."""
        return self.renumbered(features, self.features.ids_of(features))

    def predict(self, data: Dataset, threads: int = 1) -> Ids:
        """Return each token's place in labels."""
        raise NotImplementedError

    def scores(self, data: Dataset, threads: int = 1) -> Reals:
        """Return token × label scores, without transitions."""
        raise NotImplementedError

    def classify(self, data: Dataset, threads: int = 1) -> tuple[Ids, Reals]:
        """Return the predictions and scores of multiclass data. Ties go to the first label."""
        scores = self.scores(data, threads)
        return scores.argmax(axis=1).astype("int32"), scores

    def decision_values(self, scores: Reals) -> Reals:
        """Turn two classes' scores into values above zero for the later, with a margin of 1."""
        raise NotImplementedError
