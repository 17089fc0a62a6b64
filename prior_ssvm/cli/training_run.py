"""What the training commands share: reading, stopping on a signal, saving and reporting."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ..data.dataset import Dataset, Schema
from ..data.parser import ReadOptions
from ..data.reader import Reader
from ..errors import warn
from ..models.base import BaseModel
from ..models.files import load_model, save_model
from ..output import check_outputs, is_stream
from ..solvers.control import Control
from .shell import Console, Terminated, signals_handled

Result = TypeVar("Result")


def check_paths(options: dict[str, Any], data: str) -> None:
    """The model may replace its prior, which is read whole before anything is written."""
    inputs = [data, *(options.get(name) for name in ("dev", "source", "template"))]
    check_outputs([options["model"], options["json"]], inputs)
    check_outputs([options["json"]], [options["prior"]])


def load_prior(options: dict[str, Any]) -> BaseModel | None:
    path = options["prior"]
    return None if path is None else load_model(path, with_digest=True, threads=options["threads"])


def read_data(
    console: Console,
    path: str,
    reading: ReadOptions,
    schema: Schema | None,
    labels: tuple[str, ...] = (),
    unknown_label: str | None = None,
) -> Dataset:
    if schema and reading.structure is None and schema.input != "indices":
        reading = replace(reading, structure=schema.structure)
    reader = Reader(path, reading, schema, labels, unknown_label=unknown_label)
    data = reader.read()
    size = f"{len(data):,} examples"
    if data.schema.structure == "chain":
        size = f"{len(data):,} sequences, {data.n_tokens:,} tokens"
    counts = f"{len(data.labels):,} labels, {len(data.features):,} features"
    console.log(f"{data.path}: {reader.format}, {size}, {counts}")
    return data


def run_until_signal(control: Control, job: Callable[[], Result]) -> tuple[Result, int | None]:
    """The first signal stops the solver, and is returned. A second ends the command at once."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        if received:
            raise Terminated(number)
        received.append(number)
        control.interrupt()

    with signals_handled(stop):
        return control.run(job), next(iter(received), None)


def save_result(
    console: Console, model: BaseModel, path: str, signal: int | None, threads: int
) -> None:
    """After a signal the model goes to MODEL.partial, since it may be far from done."""
    if signal is None:
        with console.timing("write"):
            save_model(model, path, threads)
    elif not is_stream(path):
        save_model(model, f"{path}.partial", threads)
        warn(f"stopped by a signal; wrote {path}.partial and left {path} as it was")


def end_after(signal: int | None) -> None:
    if signal:
        sys.stdout.flush()
        raise Terminated(signal)
