"""Compares the Kept lines that ssvm-adapt prints with the scores on the old domain's files."""

from collections import defaultdict

from corpora import Corpora, column_means
from measure import Measure

MOST_APART = 10  # points


class KeptLines:
    """Each job's estimates, and the true shares beside them."""

    def __init__(self) -> None:
        self._pairs_by_job: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def add(self, job: str, adapting: Measure, before: float, after: float) -> None:
        """Note a run of ssvm-adapt, and the scores on the old domain before and after it."""
        truth = min(100, 100 * after / before)
        self._pairs_by_job[job].append((adapting.value("Kept:"), truth))

    def report(self, corpora: Corpora) -> None:
        if self._pairs_by_job:
            print("\nThe Kept line, and the truth")

        for job, pairs in self._pairs_by_job.items():
            worst = max(abs(estimate - truth) for estimate, truth in pairs)
            estimate, truth = column_means(pairs)
            print(f"  {job:<48}{estimate:5.1f} for {truth:5.1f}, at worst {worst:.1f} apart")
            corpora.require(worst <= MOST_APART, f"Kept, in {job}")
