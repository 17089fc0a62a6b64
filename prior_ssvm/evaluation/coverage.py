"""How much was answered, where a model may decline to, and how well."""

import numpy as np

from ..data.dataset import Flags
from ..data.structures.base import counted
from .metrics import SetTags, Tags, Tally


class Coverage:
    def __init__(self) -> None:
        self.kept = 0
        self.total = 0
        self.tally = Tally(by_entities=False)  # of what was kept

    def add(self, kept: Flags, tags: Tags | None = None) -> None:
        """Count answers. With tags, `kept` has a flag for each token, or for each set."""
        n_kept = int(kept.sum())
        self.kept += n_kept
        self.total += len(kept)

        if isinstance(tags, SetTags):
            gold, predicted = tags.flags()
            self.tally.add(SetTags.of_flags(tags.labels[:-1], gold[kept], predicted[kept]))
        elif tags is not None:
            bounds = np.arange(n_kept + 1)
            self.tally.add(Tags(tags.labels, tags.gold[kept], tags.predicted[kept], bounds))

    @property
    def share(self) -> float:
        return 100 * self.kept / max(1, self.total)

    def lines(self, where: str = "") -> list[str]:
        counts = f"{self.kept} kept, {self.total - self.kept} left out, {self.total} total"
        lines = [f"Coverage{where}: {self.share:.2f}% ({counts})"]

        tally = self.tally
        if tally.tokens and tally.of_sets:
            lines.append(f"Micro F1 of those kept: {tally.overall().describe()}")
        elif tally.tokens:
            right = counted(tally.correct_tokens, tally.tokens)
            lines.append(f"Accuracy of those kept: {tally.accuracy:.2f}% {right}")
        return lines

    def as_dict(self) -> dict[str, object]:
        scores = self.tally.as_dict() if self.tally.tokens else None
        return {"coverage": self.share, "kept": self.kept, "total": self.total, "scores": scores}
