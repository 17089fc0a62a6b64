"""Fits students to a teacher's answers, and estimates on held-out text how well they learn."""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..adaptation.alignment import check_prior_suits
from ..data.dataset import Dataset, Offsets, gather, label_order, offsets_of
from ..data.schema import Schema
from ..data.structures.joint import CLASS, CLASS_PREFIX
from ..evaluation.metrics import Tags
from ..features.featuriser import with_own_extractors
from ..features.vector_file import open_vectors
from ..inference.confidence import decisions
from ..inference.structures import span_decoder_of
from ..models.base import BaseModel
from ..models.linear import LinearModel
from ..problems.task import two_digits
from ..solvers.control import Control
from ..system.errors import DataError
from ..training.added_features import with_added_features
from ..training.choice import Choice
from ..training.config import Config
from ..training.inputs import Inputs
from ..training.recipe import with_defaults
from ..training.run import Run
from ..training.span_scoring import among
from .examples import Labelled, featured, for_model, n_words
from .pile import Pile
from .teacher import Answers, Teacher, outside_of
from .word_prior import word_prior, word_vectors

_TAGGER_C, _CLASSIFIER_C = 0.2, 0.6  # of the usual C, so as not to learn the teacher's noise
_DISPUTED = 0.4  # the share of its disputes with the teacher in which a student is right
_WORTHWHILE = 0.3  # points of agreement, for a doubling of the pile
_LEAST_EXAMPLES = 50  # of the pile, to hold any out
_RUNS = 50  # that a pile of sentences is cut into, so that a document's names stay on one side


class Agreement(NamedTuple):
    """With the teacher, on the tenth of the pile that these students never saw."""

    quarter: float  # of a student of a quarter of the rest
    whole: float
    n_examples: int

    @property
    def gain(self) -> float:
        """For each doubling of the pile."""
        return (self.whole - self.quarter) / 2

    @property
    def more_text_helps(self) -> bool | None:
        """None if too little was held out to tell."""
        noise = math.sqrt(self.whole * (100 - self.whole) / self.n_examples) / 4
        if noise > max(_WORTHWHILE, self.gain - _WORTHWHILE):
            return None
        return self.gain > _WORTHWHILE


def score(gold: Dataset, model: BaseModel, predicted: NDArray) -> float:
    tags = Tags.of(gold.labels, gold.gold, model.labels, predicted, gold.bounds)
    return tags.score(model.scheme is not None)


def predicted(model: BaseModel, examples: list[bytes]) -> tuple[NDArray, float]:
    """With the words that it labels in a CPU second."""
    model.predict(for_model(examples[:1], model))  # it builds its tables
    started = time.process_time()
    labels = model.predict(for_model(examples, model))
    seconds = max(time.process_time() - started, 1e-6)
    return labels, sum(n_words(each, model.schema) for each in examples) / seconds


def _likely_spans(best: Dataset, sure: NDArray, guessed: NDArray, draws: NDArray) -> NDArray:
    """Return a joint or nested student's answers, less the spans that are drawn to be wrong."""
    decoder = span_decoder_of(best.schema.structure)
    marked = decoder.marked(guessed, best.labels, best.bounds)
    is_agreed = among(marked, decoder.marked(best.gold, best.labels, best.bounds))

    columns = np.array([name.startswith(CLASS_PREFIX) for name in marked.names], int) * CLASS
    cells = marked.entities.firsts, columns[marked.entities.types]
    is_right = draws[cells] < np.where(is_agreed, sure[cells], _DISPUTED)
    return decoder.with_only(guessed, best.labels, best.bounds, is_right)


class Lessons:
    """The teacher's answers for the pile, then the labelled examples, with their features."""

    def __init__(
        self,
        teacher: Teacher,
        pile: Pile,
        answers: Answers,
        labelled: Labelled | None,
        schema: Schema,
        config: Config,
        priors: tuple[BaseModel, ...],
    ) -> None:
        self._teacher, self._answers, self._pile, self._priors = (
            teacher.model,
            answers,
            pile,
            priors,
        )
        self.n_answers, self._labelled = len(pile.examples), labelled
        examples, model = pile.examples + (labelled.examples if labelled else []), teacher.model
        labels = label_order(list({*model.labels, *(labelled.gold.labels if labelled else ())}))
        parts = [self._as_gold(answers, answers.taught), *([labelled.gold] if labelled else [])]
        targets = np.concatenate([part.labelled_by(labels).gold for part in parts])
        texts = pile.texts
        if labelled:
            texts = np.append(texts, texts.max() + 1 + labelled.gold.text_ids)
        data = replace(with_own_extractors(featured(examples, schema)), texts=texts)
        data = replace(data, labels=labels, targets=targets, path=pile.path).without_unused_labels()
        if len(data.labels) < (1 if schema.structure.has_label_sets else 2):
            cause = f"the teacher's answer is always {next(iter(data.labels), 'no label')!r}"
            raise DataError(f"{cause}, so a student has nothing to learn", pile.path)
        data = self.data = with_added_features(replace(config, vectors=None), Inputs(data)).target
        for prior in priors:
            check_prior_suits(prior, data, config.threads)
        file = open_vectors(config.vectors) if config.vectors else None
        self._vectors = None
        if not schema.structure.has_own_search:  # whose scores by token are not its answers
            self._vectors = word_vectors(data, next(iter(teacher.encoders), None), file)
        loss = priors[0].loss_scale if priors and isinstance(priors[0], LinearModel) else None
        unset = replace(config, c=(), vectors=None, gazetteer=())  # -c changes only C here
        self._config = with_defaults(unset, data, [p for p in priors if isinstance(p, LinearModel)])
        structure = schema.structure
        usual = structure.c_factor * len(data) * (loss or structure.loss) / data.mean_square_norm()
        share = _TAGGER_C if structure.is_sequence else _CLASSIFIER_C
        self._c = config.c[0] if config.c else two_digits(share * usual)

    def _as_gold(self, answers: Answers, labels: NDArray) -> Dataset:
        data = Dataset.without_features(self._teacher.schema, offsets_of(answers.lengths))
        return replace(data, labels=self._teacher.labels, targets=labels)

    def _scores(self, examples: Offsets) -> NDArray:
        """The teacher's, by the data's labels."""
        n, own = self.n_answers, self._teacher.labels
        scores = self._answers.scores[gather(self.data.bounds, examples[examples < n])[1]]
        scores = np.pad(scores, ((0, 0), (0, 1)), constant_values=-100)
        return scores[:, [own.index(x) if x in own else -1 for x in self.data.labels]]

    def run(self, examples: Offsets, truth: Labelled | None = None) -> Run:
        """On some of the examples, in rising order, with C/n as for all. truth calibrates it."""
        data = self.data if len(examples) == len(self.data) else self.data.take(examples)
        priors, dev = self._priors, None
        if self._vectors:
            scores, scheme = self._scores(examples), self._teacher.scheme
            priors += (word_prior(data, scores, self._vectors, scheme),)
        if truth:
            dev = featured(truth.examples, data.schema)
            dev = replace(dev, labels=truth.gold.labels, targets=truth.gold.targets)
        shares = [1 / max(1, len(self._priors))] * len(self._priors) + [1.0] * bool(self._vectors)
        config = replace(
            self._config,
            c=(self._c * len(data) / len(self.data),),
            method="prior" if priors else "tgt",
            prior_weights=tuple(shares) if len(priors) > 1 else (),
            calibrate=bool(truth),
            # The teacher has answered for every label, in the pile's own proportions.
            marks_everything=True,
            follows_target=True,
            rehearse=False,
        )
        return Run(config, Inputs(data, priors, dev=dev))

    def _likely_truth(self, answers: Answers, student: BaseModel, guessed: NDArray) -> Dataset:
        """Labels by which each of a student's decisions is right as often as it is likely to be:
        by the teacher's confidence where they agree, and otherwise by _DISPUTED."""
        teacher, gold = self._teacher, self._as_gold(answers, answers.best)
        own = replace(gold, labels=student.labels, targets=guessed)
        guessed, bounds = own.labelled_by(teacher.labels).gold, gold.bounds
        draws = np.random.PCG64(self._config.seed).random_raw(guessed.shape) / 2.0**64
        if teacher.schema.structure.has_own_search:
            return replace(gold, targets=_likely_spans(gold, answers.sure, guessed, draws))
        if guessed.ndim == 2:
            drawn = np.where(answers.best, draws < answers.sure, guessed & (draws < _DISPUTED))
            return replace(gold, targets=drawn)
        guessed = np.where(guessed < 0, answers.best, guessed)
        firsts = decisions(teacher.labels, teacher.scheme, guessed, bounds)[0].firsts
        is_agreed = guessed == answers.best
        if teacher.scheme:
            agreed = Tags(teacher.labels, answers.best, guessed, bounds).entities()[0]
            is_agreed = np.isin(np.arange(len(guessed)), agreed.firsts)
        opens = np.zeros(len(guessed), int)
        opens[firsts] = firsts
        is_wrong = (draws >= np.where(is_agreed, answers.sure, _DISPUTED))[
            np.maximum.accumulate(opens)
        ]
        outside = outside_of(teacher)
        other = (guessed + 1) % len(teacher.labels) if outside is None else outside
        return replace(gold, targets=np.where(is_wrong, other, guessed).astype(np.int32))

    def _parts(self) -> Offsets:
        """A number below _RUNS for each of the pile's examples. Every tenth is held out."""
        n = self.n_answers
        if not self.data.schema.structure.is_sequence:
            return np.arange(n) % _RUNS
        return np.argsort(np.argsort(self._pile.places)) * _RUNS // n

    def trial(
        self, control: Control, truth: Labelled | None, is_labelled: bool
    ) -> tuple[Choice | None, Agreement | None]:
        """Return a choice that has the confidences, and how well a student agrees.

        Without true labels, the confidences rest on the teacher's own. is_labelled says that the
        truth is among the labelled examples, which no trial may then learn from.
        """
        n, parts, agreement = self.n_answers, self._parts(), None
        labelled = np.arange(n, n if truth and is_labelled else len(self.data))
        is_held = (parts % 10 == 5) & (n >= _LEAST_EXAMPLES)
        held_out, rest = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        if len(held_out):
            texts, answers = (
                [self._pile.examples[i] for i in held_out],
                self._answers.take(held_out),
            )
            quarter = rest[np.unique(parts[rest], return_inverse=True)[1] % 4 == 1]
            scores = []
            for some in (quarter, rest):
                student = self.run(np.r_[some, labelled]).complete(control).model
                guessed = predicted(student, texts)[0]
                scores.append(score(self._as_gold(answers, answers.best), student, guessed))
            agreement = (
                None if control.stop.requested else Agreement(scores[0], scores[1], len(texts))
            )
            if truth is None and self._teacher.calibration:
                truth = Labelled(texts, self._likely_truth(answers, student, guessed))
            elif truth is None and guessed.dtype == bool:  # the threshold that agrees best
                agreed = Labelled(texts, self._as_gold(answers, answers.best))
                choice = self.run(np.r_[rest, labelled], agreed).choose(control)
                return replace(choice, calibration=None), agreement
        return self.run(np.r_[rest, labelled], truth).choose(control) if truth else None, agreement
