"""Options that several commands share, so that they are spelt and explained once."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import click

from ..system.resources import default_threads

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Number(click.ParamType):
    """A number within bounds. click's own ranges let nan through."""

    name = "number"

    def __init__(self, low: float = 1e-30, high: float = 1e30, whole: bool = False) -> None:
        self._low = low
        self._high = high
        self._whole = whole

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


def pairs_of(values: Iterable[str], form: str) -> dict[str, str]:
    """Parse lists of NAME=VALUE. A comma or an equals sign may itself be a name."""
    pairs: dict[str, str] = {}
    for value in values:
        for pair in re.split(r"(?<=[^=]),(?=[^=])", value):
            name, _, given = (part.strip() for part in pair.rpartition("="))
            if not name or not given or pairs.setdefault(name, given) != given:
                first = form.partition("=")[0]
                raise click.BadParameter(f"expected {form} with each {first} once, found {pair!r}")
    return pairs


def _class_weight(ctx: click.Context, param: click.Parameter, value: str | None) -> Any:
    if value is None or value in ("balanced", "none"):
        return value
    pairs = pairs_of([value], "LABEL=WEIGHT")
    return {label: Number(0).convert(weight, param, ctx) for label, weight in pairs.items()}


def group(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds several options, in this order."""

    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def rules_option(purpose: str) -> Decorator:
    return click.option(
        "--rules", metavar="FILE", help=f"{purpose} Each line is a type, a tab and an expression."
    )


stored_rules_option = rules_option("Store these rules in the model, beside those that it inherits.")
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
    help="Stop after this long, and save the best model so far.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Share the work over this Dask cluster."
)
selection_options = group(
    click.option(
        "--dev", metavar="FILE", help="Choose on this labelled file, not by cross-validation."
    ),
    click.option(
        "--folds",
        type=click.IntRange(2, 1000),
        metavar="N",
        help="Folds of cross-validation.  [default: 5, or 3 where data is plenty]",
    ),
)
balance_options = group(
    click.option(
        "--metric",
        type=click.Choice(["accuracy", "macro-f1", "entity-f1"]),
        help="What the search maximises.  [default: entity-f1 for entity tags, else accuracy]",
    ),
    click.option(
        "--class-weight",
        callback=_class_weight,
        metavar="balanced|none|LABEL=W,...",
        help="Multiply the cost of errors on these labels or types. With none, an adapted "
        "classifier follows the target's class proportions.",
    ),
    click.option(
        "--standardise/--no-standardise",
        default=None,
        help="Bring real-valued columns to one scale.  [default: only without -c]",
    ),
)
