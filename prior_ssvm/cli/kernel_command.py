"""ssvm-kernel, and ssvm-adapt's use of it for kernel priors."""

import time
from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

from ..adaptation.alignment import check_prior_suits
from ..errors import OptionError, warn
from ..kernel_svm.function import PARAMETERS, Kernel
from ..kernel_svm.training import KernelFit, KernelTask, KernelTrial, choose_kernel, kmer_for
from ..models.base import BaseModel
from ..solvers.control import Control
from ..solvers.smo import SmoSettings
from . import peer_flags
from .options import (
    CommaList,
    Number,
    max_time_option,
    read_options,
    reading_options,
    running_options,
    seed_option,
    selection_options,
    template_option,
)
from .shell import Command, Console
from .training_run import (
    check_paths,
    end_after,
    load_prior,
    read_data,
    run_until_signal,
    save_result,
)

_ALIASES = {
    "0": "linear",
    "1": "polynomial",
    "2": "rbf",
    "3": "tanh",
    "poly": "polynomial",
    "gaussian": "rbf",
    "sigmoid": "tanh",
}
_STRUCTURAL_ONLY = (
    "method",
    "source",
    "source_shares",
    "solver",
    "numbered_solver",
    "loss_scale",
    "transitions",
    "prior_scale",
    "seed_labels",
    "label_map",
    "unknown_label",
    "complete_types",
    "max_passes",
    "loss_number",
)


def _kernel_name(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    name = value and _ALIASES.get(value, value)
    if name not in (None, *PARAMETERS):
        raise click.BadParameter(f"{value!r} is not 0 to 3, or one of {', '.join(PARAMETERS)}")
    return name


def _kernel(options: dict[str, Any], prior: BaseModel | None) -> Kernel:
    parameters = {name: options.get(name) for name in ("degree", "scale", "offset")}
    parameters["gamma"] = (options.get("gamma") or [None])[0]
    return choose_kernel(prior, options.get("kernel"), options.get("kmer"), parameters)


def _as_options(c: float, gamma: float, kernel: Kernel) -> str:
    return f"-c {c:.15g}" + f" -g {gamma:.15g}" * (kernel.kind == "rbf")


def _train(
    console: Console, options: dict[str, Any], path: str, prior: BaseModel | None, search: bool
) -> None:
    control, kernel = Control(None, options["max_time"]), _kernel(options, prior)
    settings = SmoSettings(
        kernel,
        options["epsilon"] or SmoSettings.epsilon,
        options.get("cache_mb") or SmoSettings.cache_mb,
        options["threads"],
    )
    peer_flags.report_ignored()
    kmer = kmer_for(kernel, options.get("kmer"), prior)
    with console.timing("read"):
        reading = replace(read_options(options), kmer=kmer)
        data = read_data(
            console, path, reading, prior.schema if prior else None, prior.labels if prior else ()
        )
        dev = options["dev"] and read_data(
            console, options["dev"], reading, data.schema, data.labels
        )
    task = KernelTask.of(data, prior, kernel, options.get("positive_weight") or 1)
    if prior:
        check_prior_suits(prior, data, settings.threads)
    gammas = (options.get("gamma") if kernel.kind == "rbf" else None) or [kernel.gamma]
    cs = options["c"] or task.default_cs(kernel, search or bool(dev))
    trials: list[KernelTrial] = []

    def job() -> tuple[KernelTrial, KernelFit]:
        if len(cs) * len(gammas) > 1:
            with control.part(0.5) as part, console.progress("choosing", "fit") as tried:
                trials.extend(
                    task.try_out(
                        cs,
                        gammas,
                        settings,
                        part,
                        lambda total: tried(total=total),
                        dev,
                        options["seed"],
                        options["folds"],
                    )
                )
        best = max(
            trials,
            key=lambda trial: trial.accuracy,
            default=KernelTrial(cs[len(cs) // 2], gammas[0], 0),
        )
        with console.progress("solving", "pair") as solved:
            chosen = replace(settings, kernel=replace(kernel, gamma=best.gamma))
            return best, task.fit(best.c, chosen, control, lambda total: solved(total=total))

    with console.timing("fit"):
        (best, fit), signal = run_until_signal(control, job)
    save_result(console, fit.model, options["model"], signal, settings.threads)
    n_support = len(fit.model.parts[-1].vectors)
    console.write_json(
        options["json"],
        {
            "settings": vars(settings) | {"c": best.c, "kernel": vars(fit.model.parts[-1].kernel)},
            "objective": {
                "dual": fit.dual,
                "kkt_violation": fit.violation,
                "steps": fit.steps,
                "support_vectors": n_support,
                "converged": fit.stopped_by is None,
                "stopped_by": fit.stopped_by,
            },
            "scores": {"trials": [trial._asdict() for trial in trials]},
        },
    )
    if trials:
        console.result(
            f"Tried, with accuracy {'on the dev file' if dev else 'by cross-validation'}:"
        )
        console.result(
            *(f"  {t.accuracy:6.2f}  {_as_options(t.c, t.gamma, kernel)}" for t in trials)
        )
    console.result(
        f"Using: {_as_options(best.c, best.gamma, kernel)} ({kernel.kind} kernel)",
        f"Number of iterations: {fit.steps}",
        f"Number of SV: {n_support} (including {fit.n_bounded} at upper bound)",
        f"Dual objective value: dval={fit.dual:.5f}",
        f"Largest KKT violation: {fit.violation:.3g}",
        f"Runtime in cpu-seconds: {time.process_time():.2f}",
    )
    if fit.stopped_by and not signal:
        warn(
            f"did not converge: stopped by {fit.stopped_by} with a KKT violation of "
            f"{fit.violation:.3g}"
        )
    end_after(signal)


def adapt_kernel_model(console: Console, options: dict[str, Any], prior: BaseModel) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        given = context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
        if parameter.name in _STRUCTURAL_ONLY and given and options[parameter.name] != "prior":
            raise OptionError(f"{parameter.opts[0]} does not apply to a kernel prior")
    if context.meta.get("ignored"):
        raise OptionError("use ssvm-kernel --prior to set the options of the kernel and its solver")
    _train(console, options, options["target"], prior, search=True)


@click.command("ssvm-kernel", cls=Command)
@click.argument("train")
@click.argument("model", default="svm_model")
@click.option(
    "-t",
    "--kernel",
    callback=_kernel_name,
    metavar="KERNEL",
    help="0 or linear, 1 or polynomial, 2 or rbf, 3 or tanh, or spectrum.  "
    "[default: the prior's, else linear]",
)
@click.option(
    "-d",
    "--degree",
    type=click.IntRange(1, 100),
    metavar="D",
    help="In the polynomial (s a.b + r)^d.  [default: 3]",
)
@click.option(
    "-g",
    "--gamma",
    type=CommaList(Number()),
    metavar="G[,G...]",
    help="In the RBF exp(-g |a - b|^2), or a list to choose from.  [default: 1]",
)
@click.option(
    "-s",
    "--scale",
    type=Number(-1e30),
    help="s in the polynomial and in tanh(s a.b + r).  [default: 1]",
)
@click.option(
    "-r",
    "--offset",
    type=Number(-1e30),
    help="r in those; 0 makes the polynomial homogeneous.  [default: 1]",
)
@click.option(
    "--kmer",
    type=click.IntRange(1, 1000),
    metavar="K",
    help="Length of the spectrum kernel's substrings.  [default: 4]",
)
@click.option(
    "-c",
    type=CommaList(Number()),
    metavar="C[,C...]",
    help="Bound on each example's alpha, or a list to choose from.  [default: 1 / mean length^2]",
)
@click.option(
    "-e", "--epsilon", type=Number(), help="Tolerance of the KKT conditions.  [default: 0.001]"
)
@click.option(
    "-j",
    "positive_weight",
    type=Number(),
    help="Weight of errors on the positive class.  [default: 1]",
)
@click.option(
    "-m", "cache_mb", type=Number(), metavar="MB", help="Size of the kernel cache.  [default: 40]"
)
@click.option(
    "--prior", metavar="MODEL", help="Learn only a change to this kernel or linear model."
)
@selection_options
@seed_option
@max_time_option
@reading_options
@template_option
@running_options
@peer_flags.svm_learn_flags
def command(**options: Any) -> None:
    """Train a soft-margin SVM with a kernel on TRAIN, and write it to MODEL.

    The flags are svm_learn's, and two differ from ssvm-learn's. -c is per example here, where
    ssvm-learn divides it by their number. -e is a tolerance on the KKT conditions here, where
    ssvm-learn bounds the duality gap. More than two classes go one against one.

    \b
    Examples:
      ssvm-kernel -t 2 -g 0.008 -c 10 train.dat model
      ssvm-kernel -t rbf -g 0.01,0.1,1 -c 1,10,100 train.dat model
      ssvm-kernel -t spectrum --kmer 3 -c 10 families.fasta model
      ssvm-kernel --prior source.model -c 1 target.dat target.model
    """
    check_paths(options, options["train"])
    console = Console(options["verbosity"], options["model"], options["json"])
    prior = load_prior(options)
    _train(console, options, options["train"], prior, search=False)
