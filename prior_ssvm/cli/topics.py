"""The headings of --help-all. An option that no topic names is an everyday one, and in --help."""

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
    "Running": "--max-time --threads --scheduler --seed --json -v --version --help --help-all",
}


_EVERYDAY = "Everyday options"

Row = tuple[str, str]  # an option's flags, and what it does


def write_options(
    ctx: click.Context, formatter: click.HelpFormatter, everyday: Sequence[str], shows_all: bool
) -> None:
    """Write the everyday options, or all by topic. Those in `everyday` leave their own topics."""
    sections = _sections(ctx, everyday)
    for heading, rows in sections.items():
        if shows_all or heading == _EVERYDAY:
            with formatter.section(heading):
                formatter.write_dl(rows)

    if not shows_all:
        n_others = sum(map(len, sections.values())) - len(sections[_EVERYDAY])
        formatter.write_paragraph()
        formatter.write_text(f"--help-all lists {n_others} more options.")


def _sections(ctx: click.Context, everyday: Sequence[str]) -> dict[str, list[Row]]:
    """Return the command's options under their headings, each once."""
    row_of: dict[str, Row] = {}
    for option in ctx.command.get_params(ctx):
        if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
            row_of.update(dict.fromkeys(option.opts, row))

    topics = {heading: flags.split() for heading, flags in _TOPICS.items()}
    placed = {row_of.get(flag) for flags in topics.values() for flag in flags}
    unplaced = [flag for flag, row in row_of.items() if row not in placed]

    sections: dict[str, list[Row]] = {}
    taken: set[Row] = set()
    for heading, flags in {_EVERYDAY: [*everyday, *unplaced], **topics}.items():
        for flag in flags:
            row = row_of.get(flag)
            if row and row not in taken:
                sections.setdefault(heading, []).append(row)
                taken.add(row)
    return sections
