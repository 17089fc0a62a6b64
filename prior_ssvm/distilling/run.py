"""One distillation from start to end: check, label, try out, fit, and measure."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Offsets
from ..data.fingerprints import pooled
from ..data.rules import read_rules
from ..data.structures import MULTILABEL
from ..features.checkpoint import Checkpoint
from ..features.gazetteer import Gazetteer
from ..features.runtime import encoding
from ..features.vector_file import open_vectors
from ..models.base import BaseModel
from ..models.files import digest_of
from ..solvers.control import Control
from ..system.cluster import cluster_at
from ..system.errors import DataError, OptionError, OutOfTime, ignored_warnings, listed, warn
from ..training.choice import Choice
from ..training.config import Config
from ..training.inputs import Priors
from ..training.recipe import is_automatic
from ..training.run import Outcome
from . import checks
from .examples import Labelled, n_words
from .labelling import Work, label
from .measuring import Agreement, predict, score, speed
from .pile import Files, Pile
from .student import Lessons
from .teacher import Answers, Teacher, head_of, input_of

MOST_TOKENS = 5_000_000
_LABELLING = 0.75  # the share of a time limit that it may take
_TRIALS = 0.6  # the share of what is left that the trial students may take
_TIMED = 2000  # examples, to measure the student's speed on


class Report(NamedTuple):
    outcome: Outcome
    measure: str
    n_examples: int  # that the teacher labelled
    n_tokens: int
    n_left: int  # of the pile's examples, for want of time
    agreement: Agreement | None
    confidences: str | None  # what they were fitted to
    dev: dict[str, float]  # the scores of the teacher and the student
    speeds: dict[str, float]  # their tokens in a CPU second


def _cut_short(outcome: Outcome, reason: str) -> Outcome:
    """Mark a student that learnt from only a part of its pile as stopped."""
    record = outcome.model.record | {"converged": "no", "stopped-by": reason}
    model = replace(outcome.model, record=record)
    return replace(outcome, model=model, solution=replace(outcome.solution, stopped_by=reason))


def _measure(student: BaseModel) -> str:
    if student.schema.structure is MULTILABEL:
        return "micro F1"
    return "F1" if student.scheme else "accuracy"


@dataclass(frozen=True, kw_only=True)
class Options:
    template: str | None = None
    max_tokens: int | None = None
    work: str | None = None
    scheduler: str | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Options":
        return cls(**{each.name: options[each.name] for each in fields(cls)})


class Distillation:
    """All that can be refused is refused on making one, before the long work of complete()."""

    def __init__(
        self,
        teacher: BaseModel | Checkpoint,
        sources: Files,
        priors: Priors,
        config: Config,
        options: Options,
    ) -> None:
        most_tokens = MOST_TOKENS if options.max_tokens is None else options.max_tokens
        if not most_tokens >= 1:
            raise OptionError("--max-tokens must be at least 1")
        if len(config.c) > 1:
            raise OptionError("a student takes one C")
        given_rules = read_rules(config.rules)

        schema = input_of(teacher)
        self._config = replace(config, rules=None)
        self._options = options
        self._device = None if options.scheduler else config.device  # of this machine
        self._schema = checks.student_schema(schema, priors, options.template)
        self._priors = tuple(prior for prior in priors if isinstance(prior, BaseModel))
        self._is_stopped = False
        self._check_word_lists()

        labels = () if isinstance(teacher, Checkpoint) else teacher.labels
        labelled = sources.labelled("labelled", schema, labels)
        dev = sources.labelled("dev", schema, labels)
        taken = {example for given in (labelled, dev) if given for example in given.examples}
        self.pile = Pile.of(sources.pile(schema, labels), schema, most_tokens, taken, sources.name)

        # A model of ours without fingerprints may have been trained on any labelled example.
        may_have_seen_all = isinstance(teacher, BaseModel) and teacher.fingerprints is None
        with encoding(self._device, config.threads):
            if isinstance(teacher, Checkpoint):
                teacher = head_of(teacher, self.pile.examples, labelled or dev)
            self._match_examples(teacher, labelled, dev)
            # Rules need the raw text, so the student gets them as they are, and not as lessons.
            self._rules = teacher.with_rules(given_rules).rules
            self._prepare_teacher(teacher)

        for prior in self._priors:
            checks.check_labels(prior, teacher)
        self._truth = self._examples_to_calibrate_on(teacher, may_have_seen_all)
        if not (self._truth or teacher.calibration):
            remedy = "give --dev, or use a teacher that was trained with --calibrate"
            warn(f"the student will have no confidences; for those, {remedy}", teacher.path)

    def _check_word_lists(self) -> None:
        """Read the gazetteers and vectors now, so that a bad file wastes no labelling."""
        config = self._config
        if config.gazetteer:
            Gazetteer.from_files(config.gazetteer)
        if config.vectors:
            if self._schema.structure.has_own_search:
                raise OptionError(f"--vectors does not apply to a {self._schema.structure} student")
            open_vectors(config.vectors)

    def _match_examples(
        self, teacher: BaseModel, labelled: Labelled | None, dev: Labelled | None
    ) -> None:
        exact = self._config.exact_labels
        self._labelled = None
        if labelled:
            self._labelled = checks.matched(labelled, teacher, exact, must_fit=True)

        self._dev = None
        if dev:
            dev = checks.matched(dev, teacher, exact, must_fit=False)
            self._dev = checks.unseen_dev(dev, teacher, labelled)

    def _prepare_teacher(self, teacher: BaseModel) -> None:
        self._digest = digest_of(teacher)
        self._work = None
        if self._options.work:
            origin = " ".join([self._digest, *map(ascii, teacher.labels)])
            self._work = Work(self._options.work, origin, self.pile.digest)

        self._teacher = Teacher.of(replace(teacher, rules=()) if teacher.rules else teacher)
        for encoder in self._teacher.encoders:
            encoder.network()  # A missing one is refused now.

    def _examples_to_calibrate_on(
        self, teacher: BaseModel, may_have_seen_all: bool
    ) -> Labelled | None:
        if self._dev:
            return self._dev
        if teacher.calibration or may_have_seen_all or self._labelled is None:
            return None
        return checks.unseen(self._labelled, teacher)

    def stop(self) -> None:
        """End the labelling. There will still be a student."""
        self._is_stopped = True

    def complete(self, end: float | None, report: Callable[[int, int], None]) -> Report:
        """Label the pile and fit a student, by the time `end` of time.monotonic if there is one.

        `report` gets the number of tokens that are labelled, and of all.
        """
        end = end or np.inf
        answers, places, dev_places = self._label(end, report)
        teacher = self._teacher.model
        scores = {}
        if self._dev and (dev_places >= 0).all():
            scores["teacher"] = score(self._dev.gold, teacher, answers.take(dev_places).best)

        done = np.flatnonzero(places >= 0)
        answers = answers.take(places[done])
        examples = [self.pile.examples[i] for i in done]
        pile = replace(self.pile, examples=examples, places=self.pile.places[done])
        outcome, agreement = self._teach(pile, answers, end)
        if len(done) < len(places):
            outcome = _cut_short(outcome, "signal" if self._is_stopped else "max-time")

        student = outcome.model
        if lost := checks.types_lacking(student, teacher, teacher):
            warn(f"the teacher found no {listed(lost)} in it, so the student never will", pile.path)
        if self._dev:
            scores["student"] = score(self._dev.gold, student, predict(student, self._dev.examples))
            student.record.update({f"dev-{name}": f"{x:.2f}" for name, x in scores.items()})

        n_tokens = sum(n_words(example, self._schema) for example in examples)
        return Report(
            outcome=outcome,
            measure=_measure(student),
            n_examples=len(done),
            n_tokens=n_tokens,
            n_left=len(places) - len(done),
            agreement=agreement,
            confidences=self._basis_of_confidences() if student.calibration else None,
            dev=scores,
            speeds={
                "teacher": n_tokens / max(float(answers.seconds.sum()), 1e-6),
                "student": speed(student, examples[:_TIMED]),
            },
        )

    def _label(
        self, end: float, report: Callable[[int, int], None]
    ) -> tuple[Answers, Offsets, Offsets]:
        """Return the teacher's answers, and the place there of each pile and dev example, or −1."""
        now = time.monotonic()
        deadline = now + _LABELLING * (end - now)
        with cluster_at(self._options.scheduler) as cluster:
            answers, (places, dev_places) = label(
                self._teacher,
                (self.pile.examples, self._dev.examples if self._dev else []),
                self._work,
                cluster,
                self._config,
                lambda: self._is_stopped or time.monotonic() > deadline,
                report,
            )
        if answers is None or not (places >= 0).any():
            raise DataError("stopped before the teacher had labelled any of it", self.pile.path)
        return answers, places, dev_places

    def _teach(self, pile: Pile, answers: Answers, end: float) -> tuple[Outcome, Agreement | None]:
        """Try students on parts of the pile, and then fit one on all of it."""
        schema = replace(self._schema, scheme=self._teacher.model.scheme)
        config = replace(self._config, device=None)
        with encoding(self._device, config.threads):
            lessons = Lessons(
                self._teacher, pile, answers, self._labelled, schema, config, self._priors
            )

        # However late it is, a student that got no time would waste the labelling.
        least_time = (1 - _LABELLING) * (config.max_time or 0)
        control = Control(None, max(end - time.monotonic(), least_time))
        trial = agreement = None
        # A run's warnings are about labels and options that a user gave it.
        with control.timed(), ignored_warnings():
            with control.part(_TRIALS) as part, suppress(OutOfTime):
                trial, agreement = lessons.trial(part, self._truth, is_labelled=self._dev is None)
            outcome = lessons.run(np.arange(len(lessons.data))).complete(control)

        if is_automatic(config):
            outcome.choice.basis = "scaled"
        student = self._with_history(outcome.model, lessons.n_answers, agreement)
        if trial:
            student = self._with_trial(student, trial)
        return replace(outcome, model=student), agreement

    def _with_history(
        self, student: BaseModel, n_answers: int, agreement: Agreement | None
    ) -> BaseModel:
        """Give the student its record, its rules, and the fingerprints of what taught it."""
        record = {key: value for key, value in student.record.items() if key != "adapted-examples"}
        record["teacher"] = self._digest
        record["model-labelled"] = str(n_answers)
        if agreement:
            record["agreement"] = f"{agreement.whole:.2f}"

        # The pile's labels are only the teacher's, so a score on the pile is still an estimate.
        seen = [self._teacher.model.fingerprints, *(prior.fingerprints for prior in self._priors)]
        if self._labelled:
            seen.append(self._labelled.fingerprints(self._schema))
        fingerprints = pooled(seen)

        student = replace(student, record=record).with_rules(self._rules)
        return replace(student, fingerprints=fingerprints if len(fingerprints) else None)

    def _with_trial(self, student: BaseModel, trial: Choice) -> BaseModel:
        """Give the student what a trial learnt from examples that it never saw."""
        learnt: dict[str, Any] = {"calibration": trial.calibration, "threshold": trial.threshold}
        learnt = {name: value for name, value in learnt.items() if value is not None}
        if self._truth:  # The teacher's answers cannot show what both of them miss.
            learnt["recall"] = trial.recall
        return replace(student, **learnt)

    def _basis_of_confidences(self) -> str:
        if self._truth is None:
            return "the teacher's confidences"
        return "the dev examples" if self._dev else "the labelled examples"
