"""Score and time against the size of the target."""

import io
from collections.abc import Callable, Sequence

from ..system.output import open_output
from .summary import Row

# Okabe and Ito's colours, which stay apart for colour-blind readers, with a marker each for print.
_STYLES = {
    "src": ("#999999", "x", ":"),
    "tgt": ("#000000", "s", "--"),
    "all": ("#E69F00", "v", "-"),
    "pred": ("#56B4E9", "^", "-"),
    "lin-int": ("#009E73", "D", "-"),
    "augment": ("#CC79A7", "P", "-"),
    "prior": ("#D55E00", "o", "-"),
}


def plot(
    path: str, rows: Sequence[Row], value: Callable[[Row], float], title: str, axis: str, log: bool
) -> None:
    """Write a PNG with a line of `value` for each method."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter

    figure = Figure(figsize=(6.4, 4), dpi=100, layout="constrained")
    axes = figure.subplots()
    for method in dict.fromkeys(row.method for row in rows):
        colour, marker, line = _STYLES[method]
        own = [row for row in rows if row.method == method]
        axes.plot(
            [row.words for row in own],
            [value(row) for row in own],
            label=method,
            color=colour,
            marker=marker,
            linestyle=line,
            linewidth=2.5 if method == "prior" else 1.2,
            markersize=5,
        )

    axes.set(xscale="log", yscale="log" if log else "linear", ylabel=axis)
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("target size in words (and examples)")
    sizes = {row.words: f"{row.words:,.0f}\n({row.size:,})" for row in rows}
    axes.set_xticks(list(sizes), list(sizes.values()))
    axes.set_xticks([], minor=True)
    if log:
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:g}"))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)

    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    with open_output(path) as output:
        output.write(image.getvalue())
