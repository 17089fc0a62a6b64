"""Signs that a file and a model, or its predictions, do not belong together.

`role` is what a message calls the model, and `numbered` says that its features are numbers.
"""

from ..system.errors import warn
from .metrics import Tally

_LEAST_OVERLAP = 0.2
_LEAST_TOKENS = 20  # below this, chance explains too much
_LEAST_F1 = 5
MISMATCH = "mismatch"  # All these signs are one kind of warning, so only the first is given.


def check_overlap(
    n_known: int, n_features: int, path: str | None, role: str, numbered: bool
) -> None:
    """Warn if the model knows few of the file's features."""
    if n_known < _LEAST_OVERLAP * n_features:
        share = n_known / n_features
        _warn(f"only {share:.0%} of the features here are known to the {role}", path, numbered)


def check_skill(tally: Tally, path: str | None, role: str, numbered: bool) -> None:
    """Warn if the model does no better than a constant answer."""
    overall = tally.overall()
    if tally.of_sets:
        if overall.gold >= _LEAST_TOKENS and overall.f1 < _LEAST_F1:
            _warn(f"the {role} has a micro F1 of only {overall.f1:.1f}", path, numbered)
        return

    gold = {label: counts.gold for label, counts in tally.by_label().items() if counts.gold}
    if tally.tokens < _LEAST_TOKENS or len(gold) < 2:
        return
    commonest = max(gold, key=lambda label: gold[label])
    if tally.correct_tokens > gold[commonest]:
        return
    if tally.by_entities and overall.f1 >= _LEAST_F1:  # It can trail a constant O and be of use.
        return

    constant = f"always answering the commonest label {commonest!r}"
    _warn(f"the {role} gets {tally.accuracy:.1f}% right, no better than {constant}", path, numbered)


def check_shared_labels(tally: Tally, path: str | None) -> None:
    if not any(counts.gold and counts.predicted for counts in tally.by_label().values()):
        warn("no predicted label occurs among the gold ones; check the columns", path)


def _warn(cause: str, path: str | None, numbered: bool) -> None:
    if numbered:
        cause += "; were their features or labels numbered separately, or from another base?"
    warn(cause, path, kind=MISMATCH)
