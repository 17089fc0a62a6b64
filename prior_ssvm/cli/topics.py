"""The headings of --help. An option that no topic names is an everyday one, and comes first."""

from collections.abc import Sequence

import click

_TOPICS = {
    "Labels": "--label-map --complete-types --unknown-label --safeguards --class-weight "
    "-j --suspects --exact-labels",
    "Features": "--template --encoder --vectors --gazetteer --device --standardise --keep-words",
    "Looking into decisions": "--explain --prior --margins --nbest --decision-values",
    "Decoding": "--constrain --pin --b",
    "Reading data": "--format --structure --label-column --word-column --label-separator "
    "--ignore-columns --sentence-column --split-sentences --scheme --encoding --skip-lines",
    "Choosing on held-out data": "--dev --folds --metric --calibrate",
    "Treating the prior (chosen for you without -c)": "--stiffness --prior-scale --prior-weights "
    "--rehearse --seed-labels --learn-seeds --name-prior --constrain-training --counts",
    "The paper's baselines": "--method --source --lambda",
    "The solver": "-c -e --solver -w --loss-scale --max-passes -m --retime",
    "Other orders and objectives, as in SVM-hmm": "--t --e -o -p -l --label-costs",
    "Running": "--max-time --threads --scheduler --seed --json -v --version --help",
}


def write_options(
    ctx: click.Context, formatter: click.HelpFormatter, everyday: Sequence[str]
) -> None:
    """Write the options by topic. The command takes the flags in `everyday` out of theirs."""
    records = {
        flag: record
        for option in ctx.command.get_params(ctx)
        if isinstance(option, click.Option) and (record := option.get_help_record(ctx))
        for flag in option.opts
    }
    sections = {heading: flags.split() for heading, flags in _TOPICS.items()}
    placed = {records.get(flag) for flags in sections.values() for flag in flags}
    others = [flag for flag, record in records.items() if record not in placed]

    written: set[tuple[str, str]] = set()
    for heading, flags in {"Everyday options": [*everyday, *others], **sections}.items():
        found = dict.fromkeys(records[flag] for flag in flags if flag in records)
        if rows := [row for row in found if row not in written]:
            with formatter.section(heading):
                formatter.write_dl(rows)
            written.update(rows)
