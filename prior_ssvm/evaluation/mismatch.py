"""Signs that a file and a model, or its predictions, do not belong together."""

from ..system.errors import warn
from .metrics import Tally

_LEAST_OVERLAP = 0.2
_LEAST_TOKENS = 20  # below this, chance explains too much
_HINT = "; were their features or labels numbered separately, or from another base?"


def check_overlap(
    n_known: int, n_features: int, path: str | None, role: str, numbered: bool
) -> None:
    if n_known < _LEAST_OVERLAP * n_features:
        share = f"{n_known / n_features:.0%}"
        warn(f"only {share} of the features here are known to the {role}{_HINT * numbered}", path)


def check_skill(tally: Tally, path: str | None, role: str, numbered: bool) -> None:
    """Entity taggers can trail a constant O and still be of use, so they need only find one."""
    if tally.of_sets:
        if (total := tally.overall()).gold >= _LEAST_TOKENS and total.f1 < 5:
            warn(f"the {role} has a micro F1 of only {total.f1:.1f}{_HINT * numbered}", path)
        return
    gold = {label: counts.gold for label, counts in tally.by_label().items() if counts.gold}
    commonest = max(gold, key=lambda label: gold[label])
    if tally.tokens < _LEAST_TOKENS or len(gold) < 2 or tally.correct_tokens > gold[commonest]:
        return
    if tally.by_entities and tally.overall().f1 >= 5:
        return
    warn(
        f"the {role} gets {tally.accuracy:.1f}% right, no better than always answering the "
        f"commonest label {commonest!r}{_HINT * numbered}",
        path,
    )


def check_shared_labels(tally: Tally, path: str | None) -> None:
    if not any(counts.gold and counts.predicted for counts in tally.by_label().values()):
        warn("no predicted label occurs among the gold ones; check the columns", path)
