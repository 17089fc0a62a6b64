"""The body of the training commands: read, run until done or signalled, save and report."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, TypeVar

from ..adaptation.priors import common_input
from ..data.dataset import Dataset
from ..data.options import ReadOptions
from ..features.reader import FeatureReader
from ..features.templates import Template
from ..models.base import BaseModel
from ..models.files import load_model, save_model
from ..solvers.control import Control
from ..system.errors import warn
from ..system.output import check_outputs, is_stream
from ..training.config import Config
from ..training.inputs import Inputs
from ..training.run import Run
from . import peer_flags
from .shell import Console, Terminated, signals_handled
from .training_report import as_json, print_outcome, show_progress

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Files:
    data: str
    model: str
    prior: tuple[str, ...] = ()
    source: str | None = None
    dev: str | None = None
    template: str | None = None
    json: str | None = None

    @classmethod
    def checked(cls, options: Mapping[str, Any], data: str) -> "Files":
        """The model may replace its prior, which is read whole before anything is written."""
        files = cls(**{f.name: options.get(f.name) for f in fields(cls)} | {"data": data})  # type: ignore[arg-type]
        check_outputs([files.model, files.json], [data, files.dev, files.source, files.template])
        check_outputs([files.json], files.prior)
        return files

    def load_priors(self, threads: int) -> tuple[BaseModel, ...]:
        return tuple(load_model(path, True, threads) for path in self.prior)


def read_data(
    console: Console,
    path: str,
    reading: ReadOptions,
    like: BaseModel | Dataset | None,
    template: str | None = None,
    unknown_label: str | None = None,
) -> Dataset:
    """like is the model or the data whose features this file must get."""
    schema, labels = (None, ()) if like is None else (like.schema, like.labels)
    if schema and reading.structure is None and schema.input != "indices":
        reading = replace(reading, structure=schema.structure)
    parsed = None if template is None else Template.read(template)
    reader = FeatureReader(
        path, reading, schema, labels, unknown_label=unknown_label, template=parsed
    )
    data = reader.read()
    size = f"{len(data):,} examples"
    if data.schema.structure == "chain":
        size = f"{len(data):,} sequences, {data.n_tokens:,} tokens"
    counts = f"{len(data.labels):,} labels, {len(data.features):,} features"
    console.log(f"{data.path}: {reader.format}, {size}, {counts}")
    return data


def train(
    config: Config,
    files: Files,
    reading: ReadOptions,
    priors: tuple[BaseModel, ...],
    verbosity: int,
) -> None:
    console = Console(verbosity, files.model, files.json)
    control, prior = Control(config.max_passes, config.max_time), common_input(priors)
    peer_flags.report_ignored()
    if config.machine == "kernel":
        from ..training.kernel import kmer_for

        reading = replace(reading, kmer=kmer_for(config, prior))
    with console.timing("read"):
        read = partial(read_data, console, reading=reading, unknown_label=config.unknown_label)
        target = read(files.data, like=prior, template=files.template)
        peer_flags.check_loss_number(target.schema.structure)
        source, dev = (
            read(path, like=target) if path else None for path in (files.source, files.dev)
        )
    run = Run(config, Inputs(target, priors, source, dev))
    with (
        console.progress("choosing", "fit") as tried,
        console.progress("solving", "pair" if config.machine == "kernel" else "pass") as solved,
    ):
        control.report = partial(show_progress, solved)
        outcome, signal = _run_until_signal(
            control, lambda: run.complete(control, lambda total: tried(total=total))
        )
    console.seconds.update(search=outcome.search_seconds, fit=outcome.fit_seconds)
    _save(console, outcome.model, files.model, signal, config.threads)
    console.write_json(files.json, as_json(outcome))
    print_outcome(console, outcome)
    if signal:
        sys.stdout.flush()
        raise Terminated(signal)


def _run_until_signal(control: Control, job: Callable[[], Result]) -> tuple[Result, int | None]:
    """The first signal stops the solver, and is returned. A second ends the command at once."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if received:
            raise Terminated(number)
        received.append(number)
        control.interrupt()

    with signals_handled(stop):
        return control.run(job), next(iter(received), None)


def _save(console: Console, model: BaseModel, path: str, signal: int | None, threads: int) -> None:
    """After a signal the model goes to MODEL.partial, since it may be far from done."""
    if signal is None:
        with console.timing("write"):
            save_model(model, path, threads)
    elif not is_stream(path):
        save_model(model, f"{path}.partial", threads)
        warn(f"stopped by a signal; wrote {path}.partial and left {path} as it was")
