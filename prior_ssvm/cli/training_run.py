"""The body of the training commands: read, run until done or signalled, save and report."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import click

from ..adaptation.common_input import common_input
from ..data.dataset import Dataset
from ..data.hidden_sets import hidden_sets
from ..data.options import ReadOptions
from ..data.schema import Expected
from ..data.structures import MULTICLASS
from ..features.reader import FeatureReader
from ..features.runtime import encoding
from ..features.templates import Template
from ..models.files import save_model
from ..solvers.control import Control
from ..system.errors import warn
from ..system.output import check_outputs, is_stream, write_text
from ..training.config import Config
from ..training.inputs import Inputs, Priors
from ..training.recipe import may_choose_structure
from ..training.run import Outcome, Run
from . import peer_flags
from .shell import Console
from .signals import reading_until
from .training_report import as_json, print_outcome, show_progress


@dataclass(frozen=True, kw_only=True)
class Files:
    data: str
    model: str
    prior: tuple[str, ...] = ()
    source: str | None = None
    dev: str | None = None
    template: str | None = None
    label_costs: str | None = None
    json: str | None = None
    suspects: str | None = None

    @classmethod
    def checked(cls, options: Mapping[str, Any], data: str) -> "Files":
        """Take the paths from the options, and refuse to write over an input.

        The model may replace its prior, which is read whole before anything is written.
        """
        paths = {each.name: options[each.name] for each in fields(cls) if each.name in options}
        files = cls(**paths, data=data)

        inputs = [data, files.dev, files.source, files.template, options.get("rules")]
        inputs += [files.label_costs, options.get("vectors"), *options.get("gazetteer", ())]
        check_outputs([files.model, files.json, files.suspects], inputs)
        check_outputs([files.json, files.suspects], files.prior)
        return files

    def load_priors(self, threads: int) -> Priors:
        if not self.prior:
            return ()
        from ..adaptation.heads import load_prior

        return tuple(load_prior(path, threads) for path in self.prior)


def read_data(
    console: Console,
    path: str,
    reading: ReadOptions,
    like: Expected | Dataset | None,
    template: str | None = None,
    unknown_label: str | None = None,
    is_scored: bool = False,
) -> Dataset:
    """Read a file with the features of `like`. One that is scored is cut blind to its labels."""
    schema = None if like is None else like.schema
    labels = () if like is None else like.labels
    is_settled = reading.structure is not None or reading.chooses_structure
    may_hide_sets = reading.structure != MULTICLASS.name
    if schema and not is_settled and schema.input != "indices":
        reading = replace(reading, structure=schema.structure.name)

    parsed = None if template is None else Template.read(template)
    reader = FeatureReader(
        path,
        reading,
        schema,
        labels,
        unknown_label=unknown_label,
        for_tagging=is_scored,
        template=parsed,
    )
    data = reader.read().known()
    if may_hide_sets and (error := hidden_sets(data, labels)):
        raise error

    size = data.schema.structure.size(len(data), data.n_tokens)
    counts = f"{len(data.labels):,} labels, {len(data.features):,} features"
    console.log(f"{data.path}: {reader.format}, {size}, {counts}")
    return data


def train(
    config: Config,
    files: Files,
    reading: ReadOptions,
    priors: Priors,
    verbosity: int,
) -> None:
    """Do all the work of ssvm-learn, ssvm-adapt or ssvm-kernel."""
    console = Console(verbosity, files.model, files.json, files.suspects)
    control = Control(config.max_passes, config.max_time)
    peer_flags.report_ignored()

    with (
        console.timing("read"),
        reading_until(control.deadline),
        console.progress("encoding", "sentence") as encoded,
        encoding(config.device, config.threads, control.deadline, encoded),
    ):
        inputs = _read_inputs(console, config, files, reading, priors)
        run = Run(config, inputs, bool(files.suspects))

    with click.get_current_context().obj.deferred(control.interrupt):
        outcome = _complete(console, run, control, config)
        written = _save(console, outcome, files.model)
        if files.suspects and outcome.suspects is not None:
            write_text(files.suspects, outcome.suspects)
        console.write_json(files.json, as_json(outcome))
        print_outcome(console, outcome, config, written)
        sys.stdout.flush()


def _read_inputs(
    console: Console, config: Config, files: Files, reading: ReadOptions, priors: Priors
) -> Inputs:
    expected = common_input(priors, reading.structure)
    if config.label_map:  # It names labels as the files spell them, so the run merges twins later.
        reading = replace(reading, exact_labels=True)
    if config.machine == "kernel":
        from ..training.kernel_choice import kmer_for

        reading = replace(reading, kmer=kmer_for(config, priors))

    read = partial(read_data, console, reading=reading, unknown_label=config.unknown_label)
    may_choose = may_choose_structure(config, priors)
    choosing = replace(reading, chooses_structure=may_choose, learns_tokeniser=True)
    target = read(files.data, reading=choosing, like=expected, template=files.template)
    source = read(files.source, like=target) if files.source else None
    dev = read(files.dev, like=target, is_scored=True) if files.dev else None
    return Inputs(target, priors, source, dev)


def _complete(console: Console, run: Run, control: Control, config: Config) -> Outcome:
    """Choose and fit, with a progress bar for each."""
    with (
        console.progress("choosing", "fit") as tried,
        console.progress("solving", "pair" if config.machine == "kernel" else "pass") as solved,
    ):
        control.report = partial(show_progress, solved)
        outcome = control.run(lambda: run.complete(control, lambda total: tried(total=total)))
    console.seconds.update(search=outcome.search_seconds, fit=outcome.fit_seconds)
    return outcome


def _save(console: Console, outcome: Outcome, path: str) -> str | None:
    """Save the model, and return where it went.

    If a signal cut it short it may be far from done, so it goes to MODEL.partial.
    """
    if outcome.solution.stopped_by != "signal":
        with console.timing("write"):
            save_model(outcome.model, path, outcome.config.threads)
        return path
    if is_stream(path):
        return None

    save_model(outcome.model, f"{path}.partial", outcome.config.threads)
    warn(f"stopped by a signal; wrote {path}.partial and left {path} as it was")
    return f"{path}.partial"
