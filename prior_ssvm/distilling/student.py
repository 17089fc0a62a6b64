"""Fits students to a teacher's answers, and estimates on held-out text how well they learn."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..adaptation.alignment import check_prior_suits
from ..data.dataset import Dataset, Offsets, gather, label_order, offsets_of
from ..data.schema import Schema
from ..features.featuriser import with_own_extractors
from ..features.vector_file import open_vectors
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
from .examples import Labelled, featured
from .likely_truth import likely_truth
from .measuring import Agreement, predict, score
from .pile import Pile
from .teacher import Answers, Teacher
from .word_prior import word_prior, word_vectors

# A student gets these shares of the usual C, so as not to learn the teacher's noise.
_TAGGER_C = 0.2
_CLASSIFIER_C = 0.6
_CASE_WEIGHT_FACTOR = 4  # which gives the copies in other letter cases nearly their usual C
_LEAST_EXAMPLES = 50  # of the pile, to hold any out
_RUNS = 50  # that a pile of sentences is cut into, so that a document's names stay on one side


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
        self._teacher = teacher.model
        self._pile = pile
        self._answers = answers
        self._priors = priors
        self.n_answers = len(pile.examples)

        data = self._dataset(labelled, schema)
        self.data = with_added_features(replace(config, vectors=None), Inputs(data)).target
        for prior in priors:
            check_prior_suits(prior, self.data, config.threads)

        self._vectors = []
        if not schema.structure.has_own_search:  # whose scores by token are not its answers
            encoder = teacher.encoders[0] if teacher.encoders else None
            file = open_vectors(config.vectors) if config.vectors else None
            self._vectors = word_vectors(self.data, encoder, file)

        linear_priors = [prior for prior in priors if isinstance(prior, LinearModel)]
        automatic = replace(config, c=(), vectors=None, gazetteer=())  # -c changes only C here
        self._config = with_defaults(automatic, self.data, linear_priors)
        self._c = config.c[0] if config.c else _default_c(self.data, linear_priors)

    def _dataset(self, labelled: Labelled | None, schema: Schema) -> Dataset:
        examples = self._pile.examples
        texts = self._pile.texts
        parts = [self._as_gold(self._answers, self._answers.taught)]
        if labelled:
            examples = examples + labelled.examples
            texts = np.append(texts, texts.max() + 1 + labelled.gold.text_ids)
            parts.append(labelled.gold)

        labels = label_order(list({label for part in parts for label in part.labels}))
        data = replace(
            with_own_extractors(featured(examples, schema)),
            texts=texts,
            labels=labels,
            targets=np.concatenate([part.labelled_by(labels).gold for part in parts]),
            path=self._pile.path,
        ).without_unused_labels()

        if len(data.labels) < (1 if schema.structure.has_label_sets else 2):
            answer = data.labels[0] if data.labels else "no label"
            cause = f"the teacher's answer is always {answer!r}, so a student has nothing to learn"
            raise DataError(cause, data.path)
        return data

    def _as_gold(self, answers: Answers, targets: NDArray) -> Dataset:
        """Return the answers' examples with no features, and with those of the teacher's labels."""
        data = Dataset.without_features(self._teacher.schema, offsets_of(answers.lengths))
        return replace(data, labels=self._teacher.labels, targets=targets)

    def _teachers_scores(self, examples: Offsets) -> NDArray:
        """Return the scores of those examples that are the pile's, by the data's labels."""
        _, tokens = gather(self.data.bounds, examples[examples < self.n_answers])
        padded = np.pad(self._answers.scores[tokens], ((0, 0), (0, 1)), constant_values=-100)
        own = self._teacher.labels
        return padded[:, [own.index(label) if label in own else -1 for label in self.data.labels]]

    def run(self, examples: Offsets, truth: Labelled | None = None) -> Run:
        """Return a run on some examples, which are in rising order, with the C/n of all of them.

        `truth` calibrates it.
        """
        data = self.data if len(examples) == len(self.data) else self.data.take(examples)
        priors = list(self._priors)
        shares = [1 / len(priors) for _ in priors]
        if self._vectors:
            scores = self._teachers_scores(examples)
            priors.append(word_prior(data, scores, self._vectors, self._teacher.scheme))
            shares.append(1.0)

        dev = None
        if truth:
            dev = featured(truth.examples, data.schema)
            dev = replace(dev, labels=truth.gold.labels, targets=truth.gold.targets)

        config = replace(
            self._config,
            c=(self._c * len(data) / len(self.data),),
            method="prior" if priors else "tgt",
            prior_weights=tuple(shares) if len(priors) > 1 else (),
            calibrate=truth is not None,
            case_weight_factor=_CASE_WEIGHT_FACTOR,
            # The teacher has answered for every label, in the pile's own proportions.
            marks_everything=True,
            follows_target=True,
            rehearse=False,
        )
        return Run(config, Inputs(data, tuple(priors), dev=dev))

    def trial(
        self, control: Control, truth: Labelled | None, is_labelled: bool
    ) -> tuple[Choice | None, Agreement | None]:
        """Return a choice that has the confidences, and how well a student agrees.

        Without true labels, the confidences rest on the teacher's own. `is_labelled` says that the
        truth is among the labelled examples, which no trial may then learn from.
        """
        end = self.n_answers if truth and is_labelled else len(self.data)
        labelled = np.arange(self.n_answers, end)
        held_out, rest, quarter = self._split_pile()
        rest = np.append(rest, labelled)
        if not len(held_out):
            return self._calibrated(rest, truth, control), None

        answers = self._answers.take(held_out)
        best = Labelled(
            [self._pile.examples[i] for i in held_out], self._as_gold(answers, answers.best)
        )
        quarter_score, _ = self._try_student(np.append(quarter, labelled), best, control)
        whole_score, guessed = self._try_student(rest, best, control)
        agreement = None
        if not control.stop.requested:
            agreement = Agreement(quarter_score, whole_score, len(held_out))

        if truth is None and self._teacher.calibration:
            drawn = likely_truth(self._teacher, best.gold, answers.sure, guessed, self._config.seed)
            truth = Labelled(best.examples, drawn)
        elif truth is None and guessed.dtype == bool:  # Sets get the threshold that agrees best.
            choice = self.run(rest, best).choose(control)
            return replace(choice, calibration=None), agreement
        return self._calibrated(rest, truth, control), agreement

    def _split_pile(self) -> tuple[Offsets, Offsets, Offsets]:
        """Return a tenth of the pile to hold out, the rest, and a quarter of that rest."""
        n = self.n_answers
        if self.data.schema.structure.is_sequence:
            ranks_in_file = np.argsort(np.argsort(self._pile.places))
            runs = ranks_in_file * _RUNS // n
        else:
            runs = np.arange(n) % _RUNS

        is_held_out = (runs % 10 == 5) & (n >= _LEAST_EXAMPLES)
        rest = np.flatnonzero(~is_held_out)
        _, runs_of_rest = np.unique(runs[rest], return_inverse=True)
        return np.flatnonzero(is_held_out), rest, rest[runs_of_rest % 4 == 1]

    def _try_student(
        self, examples: Offsets, best: Labelled, control: Control
    ) -> tuple[float, NDArray]:
        """Return a student's agreement with `best`, and its answers by the teacher's labels."""
        student = self.run(examples).complete(control).model
        guessed = predict(student, best.examples)
        own = replace(best.gold, labels=student.labels, targets=guessed)
        return score(best.gold, student, guessed), own.labelled_by(self._teacher.labels).gold

    def _calibrated(
        self, examples: Offsets, truth: Labelled | None, control: Control
    ) -> Choice | None:
        return None if truth is None else self.run(examples, truth).choose(control)


def _default_c(data: Dataset, priors: list[LinearModel]) -> float:
    structure = data.schema.structure
    loss = priors[0].loss_scale if priors else structure.loss
    usual = structure.c_factor * len(data) * loss / data.mean_square_norm()
    return two_digits((_TAGGER_C if structure.is_sequence else _CLASSIFIER_C) * usual)
