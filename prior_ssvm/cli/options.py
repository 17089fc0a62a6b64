"""Options that several commands share, so that they are spelt and explained once."""

import math
from collections.abc import Callable
from typing import Any

import click

from ..system.resources import default_threads

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Number(click.ParamType):
    """click's own ranges let nan through."""

    name = "number"

    def __init__(self, low: float = 1e-30, high: float = 1e30, whole: bool = False) -> None:
        self._low, self._high, self._whole = low, high, whole

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = int(value) if self._whole else float(value)
        except ValueError:
            number = math.nan
        if not self._low <= number <= self._high:
            kind = "whole number" if self._whole else "number"
            self.fail(f"{value!r} is not a {kind} from {self._low:g} to {self._high:g}", param, ctx)
        return number


class CommaList(click.ParamType):
    name = "list"

    def __init__(self, item: click.ParamType = click.STRING) -> None:
        self._item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not isinstance(value, str):
            return value
        return tuple(self._item.convert(part.strip(), param, ctx) for part in value.split(","))


def group(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


template_option = click.option(
    "--template",
    metavar="FILE",
    help="Feature template for column files.  [default: the prior's, else the built-in one]",
)
seed_option = click.option(
    "--seed",
    type=Number(0, 1e18, whole=True),
    default=0,
    metavar="N",
    help="Seed of the random order and the folds.  [default: 0]",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    default=default_threads,
    metavar="N",
    help="Threads; results never depend on it.  [default: the cores available]",
)
json_option = click.option(
    "--json", metavar="FILE", help="Write the run's settings, results and times as JSON."
)
verbosity_option = click.option(
    "-v",
    "--verbosity",
    type=click.IntRange(0),
    default=1,
    metavar="N",
    help="0 for warnings only, 2 to log each pass.  [default: 1]",
)
running_options = group(threads_option, json_option, verbosity_option)
max_time_option = click.option(
    "--max-time",
    type=Number(),
    metavar="SECONDS",
    help="Stop then, and save the best model so far.",
)
selection_options = group(
    click.option(
        "--dev", metavar="FILE", help="Choose on this labelled file, not by cross-validation."
    ),
    click.option(
        "--folds",
        type=click.IntRange(2),
        metavar="N",
        help="Folds of cross-validation.  [default: 5, or 3 from 20,000 tokens]",
    ),
)
