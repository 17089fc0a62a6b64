"""One distillation from start to end: check, label, try out, fit, and measure."""

import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from ..adaptation.alignment import require_linear
from ..adaptation.mixing import common_input
from ..data.dataset import Dataset
from ..data.fingerprints import pooled
from ..data.rules import read_rules
from ..data.schema import Schema
from ..data.structures import MULTILABEL
from ..data.structures.joint import CLASS_PREFIX, class_name
from ..data.tags.matching import match_tags
from ..data.tags.schemes import Tagset
from ..features.checkpoint import Checkpoint
from ..features.featuriser import with_template
from ..features.gazetteer import Gazetteer
from ..features.runtime import encoding
from ..features.templates import Template
from ..features.vector_file import open_vectors
from ..models.base import BaseModel
from ..models.files import digest_of
from ..solvers.control import Control
from ..system.cluster import cluster_at
from ..system.errors import DataError, DataWarning, OptionError, OutOfTime, listed, warn
from ..training.config import Config
from ..training.inputs import Priors
from ..training.recipe import is_automatic
from ..training.run import Outcome
from .examples import Labelled, n_words
from .labelling import Work, label
from .pile import Files, Pile
from .student import Agreement, Lessons, predicted, score
from .teacher import Teacher, head_of, input_of

MOST_TOKENS = 5_000_000
_LABELLING = 0.75  # the share of a time limit that it may take
_TRIALS = 0.6  # the share of what is left that the trial students may take
_TIMED = 2000  # examples, to measure the student's speed on
_HELD_OUT = "calibration", "threshold"  # what a model learns from examples that it never saw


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


def _student_schema(teacher: Schema, priors: Priors, template: str | None) -> Schema:
    for prior in priors:
        if isinstance(prior, Checkpoint) or any(
            x.KIND == "encoder" for x in prior.schema.extractors
        ):
            name = prior.name if isinstance(prior, Checkpoint) else prior.path
            raise DataError("with an encoder in its prior, a student would be slow too", name)
        kinds = {(x.input, x.structure, x.n_columns or 1) for x in (prior.schema, teacher)}
        if len(kinds) > 1:
            raise DataError("it reads another kind of input than the teacher", prior.path)
        require_linear(prior)
    if template and teacher.input != "columns":
        raise OptionError("--template is for taggers, and this teacher reads whole texts")
    like = common_input(priors)
    schema = like.schema if like else replace(teacher.plain(), template=())
    if teacher.conventions:  # which cut the pile
        schema = replace(schema, conventions=teacher.conventions, is_cut_by_conventions=True)
    return with_template(schema, Template.read(template) if template else None)


def _kinds(labels: Sequence[str], teacher: BaseModel) -> Sequence[str]:
    if not teacher.scheme:
        return labels
    classes = [class_name(label) for label in labels if label.startswith(CLASS_PREFIX)]
    return [*Tagset(teacher.schema.structure.tag_names(labels)).types, *classes]


def _lacking(model: BaseModel, other: BaseModel, teacher: BaseModel) -> list[str]:
    """The model's classes or types that the other has not."""
    return sorted({*_kinds(model.labels, teacher)} - {*_kinds(other.labels, teacher)})


def _matched(given: Labelled, teacher: BaseModel, exact: bool, must_fit: bool) -> Labelled:
    """Return the examples in the teacher's tag scheme and spelling."""
    gold: Dataset = match_tags(given.gold, teacher.labels, teacher.scheme, exact)
    own, known = _kinds(gold.labels, teacher), _kinds(teacher.labels, teacher)
    if unknown := [label for label in own if label not in known]:
        cause = f"the teacher lacks the labels {listed(unknown)}"
        if must_fit or len(unknown) == len(own):
            remedy = "adapt it to the labelled examples first, with ssvm-adapt"
            raise DataError(f"{cause}, and has {listed(known)}", gold.path, remedy=remedy)
        warn(f"{cause}, which count as errors", gold.path)
    return replace(given, gold=gold)


def _unseen(given: Labelled, teacher: BaseModel, others: Labelled | None = None) -> Labelled | None:
    """Return the examples that neither the teacher nor those others had, if there are any."""
    schema = input_of(teacher)
    seen = [teacher.fingerprints, None if others is None else others.fingerprints(schema)]
    places = np.flatnonzero(~np.isin(given.fingerprints(schema), pooled(seen)))
    return given.take(places.tolist()) if len(places) else None


def _unseen_dev(dev: Labelled, teacher: BaseModel, labelled: Labelled | None) -> Labelled:
    unseen = _unseen(dev, teacher, labelled)
    where = "in --labelled too, or among the teacher's training data"
    if unseen is None:
        cause = f"every example is {where}, so no score on them would be an estimate"
        raise DataError(cause, dev.gold.path)
    if n_seen := len(dev.examples) - len(unseen.examples):
        warn(f"{n_seen:,} examples are {where}, and are left out of the scores", dev.gold.path)
    return unseen


def _cut_short(outcome: Outcome, reason: str) -> Outcome:
    """Mark a student that learnt from only a part of its pile as stopped."""
    record = outcome.model.record | {"converged": "no", "stopped-by": reason}
    model = replace(outcome.model, record=record)
    return replace(outcome, model=model, solution=replace(outcome.solution, stopped_by=reason))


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
        most = MOST_TOKENS if options.max_tokens is None else options.max_tokens
        if not most >= 1:
            raise OptionError("--max-tokens must be at least 1")
        if len(config.c) > 1:
            raise OptionError("a student takes one C")
        given_rules = read_rules(config.rules)
        config = replace(config, rules=None)
        self._config, self._options, schema = config, options, input_of(teacher)
        self._schema = _student_schema(schema, priors, options.template)
        self._priors = tuple(each for each in priors if isinstance(each, BaseModel))
        if config.gazetteer:
            Gazetteer.from_files(config.gazetteer)
        if config.vectors and schema.structure.has_own_search:
            raise OptionError(f"--vectors does not apply to a {schema.structure} student")
        if config.vectors:
            open_vectors(config.vectors)
        labels = () if isinstance(teacher, Checkpoint) else teacher.labels
        labelled, dev = (sources.labelled(role, schema, labels) for role in ("labelled", "dev"))
        others = {x for each in (labelled, dev) if each for x in each.examples}
        self.pile = Pile.of(sources.pile(schema, labels), schema, most, others, sources.name)
        is_ours = not isinstance(teacher, Checkpoint)
        self._device = None if options.scheduler else config.device  # of this machine
        with encoding(self._device, config.threads):
            if isinstance(teacher, Checkpoint):
                teacher = head_of(teacher, self.pile.examples, labelled or dev)
            exact = config.exact_labels
            self._labelled = labelled and _matched(labelled, teacher, exact, True)
            self._dev = dev and _unseen_dev(_matched(dev, teacher, exact, False), teacher, labelled)
            self._digest = digest_of(teacher)
            origin = " ".join([self._digest, *map(ascii, teacher.labels)])
            self._work = Work(options.work, origin, self.pile.digest) if options.work else None
            # Rules need the raw text, so the student gets them as they are, and not as lessons.
            self._rules = teacher.with_rules(given_rules).rules
            self._teacher = Teacher.of(replace(teacher, rules=()) if teacher.rules else teacher)
            for encoder in self._teacher.encoders:
                encoder.network()
        for prior in self._priors:
            if bool(prior.scheme) != bool(teacher.scheme):
                raise DataError("only one of it and the teacher marks entities", prior.path)
            if lost := listed(_lacking(prior, teacher, teacher)):
                cause = f"the teacher never answers {lost}, so the student will unlearn that"
                warn(cause, prior.path)

        self._truth = self._dev  # which the student's confidences are fitted to
        if self._labelled and not (dev or teacher.calibration):
            self._truth = _unseen(self._labelled, teacher)
            if is_ours and teacher.fingerprints is None:  # it may have been trained on any of them
                self._truth = None
        if not (self._truth or teacher.calibration):
            remedy = "give --dev, or use a teacher that was trained with --calibrate"
            warn(f"the student will have no confidences; for those, {remedy}", teacher.path)
        self._is_stopped = False

    def stop(self) -> None:
        """Ends the labelling. There will still be a student."""
        self._is_stopped = True

    def complete(self, end: float | None, report: Callable[[int, int], None]) -> Report:
        """end is a time limit, by time.monotonic. report gets the tokens that are labelled, and
        those of all."""
        config, teacher, dev, now = self._config, self._teacher, self._dev, time.monotonic()
        end, limit = end or np.inf, config.max_time or 0
        deadline = now + _LABELLING * (end - now)
        with cluster_at(self._options.scheduler) as cluster:
            answers, (places, dev_places) = label(
                teacher,
                (self.pile.examples, dev.examples if dev else []),
                self._work,
                cluster,
                config,
                lambda: self._is_stopped or time.monotonic() > deadline,
                report,
            )
        done = np.flatnonzero(places >= 0)
        if answers is None or not len(done):
            raise DataError("stopped before the teacher had labelled any of it", self.pile.path)
        scores = {}
        if dev and (dev_places >= 0).all():
            scores["teacher"] = score(dev.gold, teacher.model, answers.take(dev_places).best)
        answers, examples = answers.take(places[done]), [self.pile.examples[i] for i in done]
        pile = replace(self.pile, examples=examples, places=self.pile.places[done])
        schema = replace(self._schema, scheme=teacher.model.scheme)
        with encoding(self._device, config.threads):
            plain = replace(config, device=None)
            lessons = Lessons(teacher, pile, answers, self._labelled, schema, plain, self._priors)
        # However late it is, a student that got no time would waste the labelling.
        control = Control(None, max(end - time.monotonic(), (1 - _LABELLING) * limit))
        with control.timed():
            outcome, agreement, basis = self._student(lessons, control)
        if len(done) < len(places):
            outcome = _cut_short(outcome, "signal" if self._is_stopped else "max-time")
        student, n_tokens = outcome.model, sum(n_words(each, self._schema) for each in examples)
        if lost := listed(_lacking(teacher.model, student, teacher.model)):
            warn(f"the teacher found no {lost} in it, so the student never will", pile.path)
        if dev:
            scores["student"] = score(dev.gold, student, predicted(student, dev.examples)[0])
            student.record.update({f"dev-{name}": f"{x:.2f}" for name, x in scores.items()})
        speeds = {
            "teacher": n_tokens / max(float(answers.seconds.sum()), 1e-6),
            "student": predicted(student, examples[:_TIMED])[1],
        }
        measure = "F1" if student.scheme else "accuracy"
        measure = "micro F1" if self._schema.structure is MULTILABEL else measure
        counts = len(done), n_tokens, len(places) - len(done)
        return Report(outcome, measure, *counts, agreement, basis, scores, speeds)

    def _student(
        self, lessons: Lessons, control: Control
    ) -> tuple[Outcome, Agreement | None, str | None]:
        basis = "the teacher's confidences"
        if self._truth:
            basis = "the dev examples" if self._dev else "the labelled examples"
        with warnings.catch_warnings():  # a run's are about labels and options that a user gave it
            warnings.simplefilter("ignore", DataWarning)
            trial = agreement = None
            with control.part(_TRIALS) as part, suppress(OutOfTime):
                trial, agreement = lessons.trial(part, self._truth, self._dev is None)
            outcome = lessons.run(np.arange(len(lessons.data))).complete(control)

        # The pile's labels are only the teacher's, so a score on the pile is still an estimate.
        seen = [self._teacher.model.fingerprints, *(prior.fingerprints for prior in self._priors)]
        if self._labelled:
            seen.append(self._labelled.fingerprints(self._schema))
        fingerprints = pooled(seen)
        record = {k: v for k, v in outcome.model.record.items() if k != "adapted-examples"}
        record["teacher"] = self._digest
        record["model-labelled"] = str(lessons.n_answers)
        if agreement:
            record["agreement"] = f"{agreement.whole:.2f}"
        learnt = {name: x for name in _HELD_OUT if (x := getattr(trial, name, None)) is not None}
        model = replace(outcome.model, record=record, **learnt).with_rules(self._rules)
        if trial and self._truth:  # The teacher's answers cannot show what both of them miss.
            model = replace(model, recall=trial.recall)
        model = replace(model, fingerprints=fingerprints if len(fingerprints) else None)
        if is_automatic(self._config):
            outcome.choice.basis = "scaled"
        return replace(outcome, model=model), agreement, basis if model.calibration else None
