"""ssvm-inspect."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import click

from .._native.weight_text import escape
from ..data.blocks import raw_pieces
from ..data.options import ReadOptions
from ..data.rules import read_rules
from ..data.sources.files import open_source
from ..evaluation.reports import table
from ..features.reader import FeatureReader
from ..features.templates import Template
from ..inspection import models as inspection
from ..inspection.data import describe_data
from ..models.base import BaseModel
from ..models.files import is_model, load_model, save_model
from ..system.errors import OptionError
from ..system.output import check_outputs
from .options import CommaList, Number, json_option, pairs_of, rules_option, template_option
from .reading_options import reading_options
from .shell import Command, Console


def _print_template(ctx: click.Context, param: click.Parameter, wanted: bool) -> None:
    if wanted:
        with open(str(Template.read().path), encoding="utf-8") as file:
            click.echo(file.read(), nl=False)
        ctx.exit()


def _print(console: Console, facts: inspection.Facts, title: str) -> None:
    console.result(*table(list(facts["settings"].items()), left=2))
    if facts.get("counts"):
        console.result("", *table([("label", "count"), *facts["counts"].items()]))
    if sample := facts.get("sample"):
        lines = table(sample["rows"], left=len(sample["rows"][0]))
        console.result("", f"The sentence at line {sample['line']}, as it was read:", *lines)

    features = [
        (label, escape(name), f"{weight:+.4g}")
        for label, rows in facts.get("features", {}).items()
        for name, weight in rows
    ]
    if features:
        lines = table([("label", "feature", "weight"), *features], left=2)
        console.result("", f"{title} features:", *lines)

    transitions = [(a, b, f"{weight:+.4g}") for a, b, weight in facts.get("transitions", ())]
    if transitions:
        lines = table([("from", "to", "weight"), *transitions], left=2)
        console.result("", f"{title} transitions:", *lines)


def _edited(model: BaseModel, options: dict[str, Any]) -> BaseModel:
    if options["label_map"] or options["drop"]:
        from ..inspection.editing import relabelled

        model = relabelled(model, options["label_map"], options["drop"] or ())
    if options["prune"] is not None:
        model = inspection.pruned(model, options["prune"])
    return model.with_rules(read_rules(options["rules"]))


def _inspect_model(console: Console, options: dict[str, Any], model: BaseModel) -> inspection.Facts:
    if options["model"]:
        raise OptionError("--model is for a data file; --diff compares two models")
    if options["output"]:
        model = _edited(model, options)
        save_model(model, options["output"])
    if options["diff"]:
        return inspection.describe_change(model, load_model(options["diff"]), options["top"])
    return inspection.describe_model(model, options["top"])


def _inspect_data(
    options: dict[str, Any], reading: ReadOptions, pieces: Iterator[bytes]
) -> inspection.Facts:
    path = options["file"]
    if options["diff"] or options["output"]:
        raise OptionError(f"--diff and --output are for models, and {path} is not one")

    model = None if options["model"] is None else load_model(options["model"])
    reader = FeatureReader(
        open_source(path, reading, pieces=pieces),
        replace(reading, learns_tokeniser=True),
        model.schema if model else None,
        model.labels if model else (),
        needs_labels=False,
        template=Template.read(options["template"]) if options["template"] else None,
    )
    return describe_data(reader, model)


@click.command("ssvm-inspect", cls=Command)
@click.argument("file")
@click.option(
    "--top",
    type=click.IntRange(0),
    default=10,
    metavar="N",
    help="Features for each label, and transitions at each end.  [default: 10]",
)
@click.option("--diff", metavar="OLD_MODEL", help="Show what changed from this model.")
@click.option("--model", metavar="MODEL", help="Show how much of a data file this model knows.")
@click.option(
    "--prune",
    type=Number(0),
    metavar="SIZE",
    help="Drop feature weights smaller than this; needs --output.",
)
@click.option(
    "--label-map",
    multiple=True,
    callback=lambda context, option, values: pairs_of(values, "OLD=NEW"),
    metavar="OLD=NEW,...",
    help="Rename labels or entity types; needs --output.",
)
@click.option(
    "--drop",
    type=CommaList(),
    metavar="LABEL,...",
    help="Remove labels or entity types; needs --output.",
)
@rules_option("Store these rules in the model; needs --output.")
@click.option("--output", metavar="MODEL", help="Where to write the changed model.")
@click.option(
    "--default-template",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_template,
    help="Print the built-in template and exit.",
)
@reading_options
@template_option
@json_option
def command(**options: Any) -> None:
    """Describe FILE, a model or a data file.

    For a model, it shows the settings and the strongest features, or what adapting changed. For
    a data file, it shows how the file is read and what is wrong with it. With --output, it
    prunes a model, renames or removes its labels, or adds rules.

    \b
    Examples:
      ssvm-inspect sports.model
      ssvm-inspect --diff news.model sports.model
      ssvm-inspect --model news.model sports.conll
      ssvm-inspect --prune 0.01 --output small.model news.model
      ssvm-inspect --label-map PER=person --drop MISC --output new.model news.model
    """
    edits = [options["prune"] is not None, options["label_map"], options["drop"], options["rules"]]
    if any(edits) != (options["output"] is not None):
        raise OptionError("--output goes together with --prune, --label-map, --drop or --rules")
    path = options["file"]
    reading = ReadOptions.of(options)
    check_outputs(
        [options["output"], options["json"]],
        [path, options["diff"], options["model"], options["template"], options["rules"]],
    )
    console = Console(1, options["output"], options["json"])

    is_folder = path != "-" and os.path.isdir(path)
    pieces = iter([b""]) if is_folder else raw_pieces(path)  # a pipe can be read only once
    head = next(pieces, b"")
    pieces = chain([head], pieces)
    if is_model(head):
        facts = _inspect_model(console, options, load_model(path, pieces=pieces))
    else:
        facts = _inspect_data(options, reading, pieces)

    _print(console, facts, "Most changed" if options["diff"] else "Strongest")
    console.write_json(options["json"], facts)
