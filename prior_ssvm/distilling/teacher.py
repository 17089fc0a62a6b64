"""A teacher, and its answers for some examples."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Offsets, gather, offsets_of
from ..data.schema import BIAS, INPUT_KINDS, Schema
from ..data.structures import CHAIN, MULTICLASS, MULTILABEL
from ..data.structures.joint import CLASS
from ..data.tags.schemes import Tagset
from ..features.checkpoint import Checkpoint
from ..features.featuriser import with_template
from ..inference.predictions import Predictions
from ..inference.predictor import Predictor
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..models.weights import Weights
from ..system.errors import DataError
from ..training.added_features import with_added_features
from ..training.config import Config
from ..training.inputs import Inputs
from .examples import Labelled, featured, for_model, n_words
from .pile import key_of

# In margins. The best path leaves out what it is unsure of, and a student leaves out still more,
# so it is taught the best path when being outside an entity costs this much.
_OUTSIDE_COST = 0.2
_SCALING_SAMPLE = 20  # examples to scale a transformer's head by
_NAMING_SAMPLE = 300  # labelled examples to name its labels by


class Answers(NamedTuple):
    keys: NDArray[np.uint64]  # by example, as are the next two
    lengths: Offsets  # in tokens
    seconds: NDArray  # of the CPU
    best: NDArray  # by token: the teacher's own answer
    taught: NDArray  # what the student is to learn
    sure: NDArray  # the confidence of the entity or label there; 1 if there is none
    scores: NDArray  # [token, label], in margins

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, examples: NDArray) -> "Answers":
        tokens = gather(offsets_of(self.lengths), examples)[1]
        return Answers(*(x[examples] for x in self[:3]), *(x[tokens] for x in self[3:]))


def input_of(teacher: BaseModel | Checkpoint) -> Schema:
    """Return the schema of what a teacher reads, or refuse one that cannot teach."""
    if not isinstance(teacher, Checkpoint):
        if teacher.schema.input not in ("columns", "documents"):
            cause = f"a teacher must read text, and this reads {INPUT_KINDS[teacher.schema.input]}"
            raise DataError(cause, teacher.path)
        return teacher.schema
    if teacher.head_input is None:
        cause = "it has no head for tagging tokens or classifying texts, so it cannot teach"
        raise DataError(cause, teacher.name, remedy="train a teacher with it as --encoder")
    if teacher.head_input == "columns":
        return with_template(Schema("columns", CHAIN, 1), None)
    return Schema("documents", MULTILABEL if teacher.gives_sets else MULTICLASS)


def head_of(checkpoint: Checkpoint, pile: list[bytes], known: Labelled | None) -> BaseModel:
    """Return a transformer as it stands. True labels name those of its own that have no names."""
    sample = featured(pile[:_SCALING_SAMPLE], input_of(checkpoint))
    if known:
        step = 1 + len(known.examples) // _NAMING_SAMPLE
        known = known.take(range(0, len(known.examples), step))
        sample = featured(known.examples, sample.schema)
        sample = replace(sample, labels=known.gold.labels, targets=known.gold.targets)
    return with_added_features(Config(), Inputs(sample, (checkpoint,))).models[0]


def outside_of(model: BaseModel) -> int | None:
    """Return the label of a token that lies in no entity, if the model has one."""
    if not model.scheme:
        return None
    outside = np.flatnonzero(Tagset(model.labels).type_of < 0)
    return int(outside[0]) if len(outside) else None


@dataclass(frozen=True, eq=False)
class Teacher:
    model: BaseModel
    eager: BaseModel | None = None  # which marks more entities, from the same features

    @classmethod
    def of(cls, model: BaseModel) -> "Teacher":
        outside = outside_of(model)
        if outside is None or not isinstance(model, LinearModel):
            return cls(model)

        features = model.features.copy()
        bias = features.add(BIAS)
        model = replace(model.numbered_by(features), schema=replace(model.schema, bias=True))
        cost = Weights.from_entries(
            (len(features), len(model.labels)),
            np.array([bias]),
            np.array([outside]),
            np.array([-_OUTSIDE_COST * model.unit]),
        )
        return cls(model, replace(model, weights=model.weights.plus(cost)))

    @property
    def encoders(self) -> list:
        return [each for each in self.model.schema.extractors if each.KIND == "encoder"]

    def answer(
        self, examples: list[bytes], threads: int, clock: Callable[[], float] = time.process_time
    ) -> Answers:
        """Label examples, and share the time that it took among them by their sizes."""
        model = self.model
        for encoder in self.encoders:
            encoder.network()  # Loading it is no part of the speed.

        started = clock()
        data = for_model(examples, model)
        predictions = Predictor(model).predict_data(data, threads=threads)
        sizes = np.array([n_words(each, model.schema) for each in examples])
        seconds = (clock() - started) * sizes / sizes.sum()

        scores = model.scores(data, threads) / getattr(model, "unit", 1)
        if not predictions.gives_sets:
            scores -= scores.max(axis=1, keepdims=True)
        return Answers(
            keys=np.array([key_of(each) for each in examples], np.uint64),
            lengths=np.diff(data.bounds),
            seconds=seconds,
            best=predictions.labels,
            taught=self.eager.predict(data, threads) if self.eager else predictions.labels,
            sure=_confidences(predictions),
            scores=scores.clip(-100, 100).astype(np.float16),
        )


def _confidences(predictions: Predictions) -> NDArray[np.float16]:
    """Return the confidence of the decision that covers each label, or 1 where there is none."""
    sure = np.ones(predictions.labels.shape, np.float16)
    for decisions in predictions.decisions:
        if decisions.confidences is None:
            continue
        if predictions.gives_sets:
            sure[decisions.firsts, decisions.types] = decisions.confidences
            continue

        # A joint model's classes have a column of their own, and all spans share the first.
        tokens, owners = decisions.tokens()
        columns = sure.reshape(len(sure), -1)
        is_beside_spans = decisions is predictions.classes and predictions.spans is not None
        columns[tokens, CLASS if is_beside_spans else 0] = decisions.confidences[owners]
    return sure
