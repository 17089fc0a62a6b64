"""ssvm-distill."""

import sys
from typing import Any

import click

from ..adaptation.heads import load_prior
from ..data.options import ReadOptions
from ..distilling.pile import Files, Pile
from ..distilling.run import MOST_TOKENS, Distillation, Options, Report
from ..models.files import save_model
from ..solvers.control import Control
from ..system.errors import DataError, warn
from ..system.output import check_outputs, is_stream
from ..training.config import Config
from .feature_options import device_option, list_options
from .options import (
    Number,
    max_time_option,
    running_options,
    scheduler_option,
    seed_option,
    stored_rules_option,
    template_option,
)
from .reading_options import exact_labels_option, reading_options
from .shell import Command, Console
from .signals import reading_until
from .structural_options import epsilon_option, keep_words_option, safeguards_option
from .training_report import as_json, print_outcome

_VERDICTS = {
    True: "would still help",
    False: "would help little",
    None: "may help, but too little was held out to be sure",
}


def _lines(report: Report) -> list[str]:
    lines = [f"Model-labelled: {report.n_examples:,} examples, {report.n_tokens:,} tokens"]
    if agreement := report.agreement:
        verdict = _VERDICTS[agreement.more_text_helps]
        lines += [
            f"Agreement with the teacher: {agreement.whole:.2f} "
            f"({report.measure} on {agreement.n_examples:,} held-out examples)",
            f"More text {verdict}: each doubling of it has moved that by {agreement.gain:+.2f}",
        ]
    if report.dev:
        scores = ", ".join(f"{name} {score:.2f}" for name, score in report.dev.items())
        lines.append(f"Dev {report.measure}: {scores}")

    speeds = ", ".join(f"{name} {speed:,.0f}" for name, speed in report.speeds.items())
    confidences = f"fitted to {report.confidences}" if report.confidences else "none"
    return [*lines, f"Tokens a CPU second: {speeds}", f"Confidences: {confidences}"]


def _facts(report: Report) -> dict[str, Any]:
    facts = report._asdict()
    del facts["outcome"]
    if report.agreement:
        facts["agreement"] = report.agreement._asdict()
    return facts


def _check_outputs(options: dict[str, Any]) -> None:
    """Refuse to write over an input. The student may replace its prior, though."""
    names = ("teacher", "unlabelled", "labelled", "dev", "template", "vectors", "rules")
    inputs = [*(options[name] for name in names), *options["gazetteer"]]
    check_outputs([options["student"], options["json"]], inputs)
    check_outputs([options["json"]], options["prior"])


def _log_pile(console: Console, pile: Pile) -> None:
    taken = f"{len(pile.examples):,} distinct new ones"
    if pile.is_sample:
        taken = f"a fair sample of {taken}"
    console.log(f"{pile.path}: {pile.n_read:,} examples, with {taken} to label")


def _save(report: Report, pile: Pile, path: str, threads: int, is_signalled: bool) -> str:
    """Save the student, and return where it went."""
    if report.n_left:
        cause = "a signal" if is_signalled else "--max-time"
        warn(f"stopped by {cause}, with {report.n_left:,} examples left to label", pile.path)
    if is_signalled and not is_stream(path):
        warn(f"wrote {path}.partial, and left {path} as it was")
        path += ".partial"
    save_model(report.outcome.model, path, threads)
    return path


@click.command("ssvm-distill", cls=Command, everyday="--labelled --dev --prior --max-time")
@click.argument("teacher")
@click.argument("unlabelled")
@click.argument("student")
@click.option("--labelled", metavar="FILE", help="Examples with true labels, to learn from too.")
@click.option(
    "--dev", metavar="FILE", help="Score both models on these, which the teacher never saw."
)
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    metavar="N",
    help=f"Take a fair sample of this size from UNLABELLED.  [default: {MOST_TOKENS:,}]",
)
@click.option(
    "--work", metavar="FOLDER", help="Keep the teacher's answers here, and reuse those there."
)
@scheduler_option
@max_time_option
@click.option(
    "--prior", multiple=True, metavar="MODEL", help="Regularise the student toward this model."
)
@click.option(
    "-c", type=Number(), metavar="C", help="Weight of the mean loss.  [default: scaled to the data]"
)
@epsilon_option
@safeguards_option
@keep_words_option
@stored_rules_option
@exact_labels_option
@seed_option
@template_option
@list_options
@device_option
@reading_options
@running_options
def command(**options: Any) -> None:
    """Have TEACHER label the text in UNLABELLED, and train a fast STUDENT on its answers.

    TEACHER is a model of ours, or a Hugging Face tagger or classifier. UNLABELLED is raw text,
    JSON lines, columns or documents, and any labels in it are ignored. The student is a plain
    model, which needs no PyTorch.

    \b
    Examples:
      ssvm-distill --labelled few.conll teacher.model pile.txt fast.model
      ssvm-distill --work answers --dev dev.conll dslim/bert-base-NER pile.txt fast.model
    """
    _check_outputs(options)
    threads = options["threads"]
    console = Console(options["verbosity"], options["student"], options["json"])
    config = Config.of(options)
    control = Control(None, config.max_time)

    with console.timing("read"), reading_until(control.deadline):
        job = Distillation(
            load_prior(options["teacher"], threads),
            Files(options["unlabelled"], options, ReadOptions.of(options)),
            tuple(load_prior(prior, threads) for prior in options["prior"]),
            config,
            Options.of(options),
        )
    _log_pile(console, job.pile)

    request = click.get_current_context().obj
    with request.deferred(job.stop):
        with console.timing("distill"), console.progress("labelling", "token") as progress:
            try:
                report = control.run(lambda: job.complete(control.deadline, progress))
            except DataError:
                if request.number is None:
                    raise
                return  # to die of the signal, which came too early for a student

        is_signalled = request.number is not None
        written = _save(report, job.pile, options["student"], threads, is_signalled)
        console.write_json(
            options["json"], as_json(report.outcome) | {"distilling": _facts(report)}
        )
        console.result(*_lines(report))
        print_outcome(console, report.outcome, config, written)
        sys.stdout.flush()
