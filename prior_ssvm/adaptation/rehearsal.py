"""Stand-ins for the source's examples, which keep a target from erasing the labels it lacks.

Retraining on both domains would keep those labels. The source's data is gone, but its model keeps
each label's mean row, and stand-ins that are drawn from those do nearly as well.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset, Flags, Ids, Offsets, Reals
from ..data.joining import DatasetBuilder
from ..models.class_means import ClassMeans
from ..models.prior_weights import PriorWeights
from .coordinates import standardisation
from .stand_ins import Draws, StandIns

# Of a class. Each stands for one example, or for more or less than one beyond these limits.
_LEAST_DRAWS = 5
_MOST_DRAWS = 300
_MOST_IN_ALL = 5000
# For each example. Stand-ins cover more of a class's words than as many real texts do, but those
# of few columns are easily learnt by heart.
_SPARSE_DRAWS = 0.7
_MEASUREMENT_DRAWS = 3
_SAMPLE_EXAMPLES = 1000

# The tokens of a tagger's stand-ins, before those that teach nothing are dropped.
_LEAST_TOKENS = 2000
_MOST_TOKENS = 20_000
_SAMPLE_TOKENS = 8000
_LONGEST = 20  # the mean length of a stand-in sequence


@dataclass(frozen=True, eq=False, kw_only=True)
class Rehearsal:
    """All of its arrays are numbered by the target's features and labels."""

    prior: PriorWeights
    means: ClassMeans

    def stand_ins(self, target: Dataset, seed: int, is_unseen: bool = False) -> Dataset | None:
        """Return the stand-ins that are to join those examples, if any are needed."""
        raise NotImplementedError

    def source_sample(self, target: Dataset, seed: int) -> Dataset | None:
        """Return stand-ins for a test file of the source's own domain."""
        raise NotImplementedError

    def with_stand_ins(self, target: Dataset, seed: int, is_unseen: bool = False) -> Dataset:
        """Return the target, followed by its stand-ins."""
        stand_ins = self.stand_ins(target, seed, is_unseen)
        if stand_ins is None:
            return target
        builder = DatasetBuilder()
        builder.add(replace(target, words=None, texts=None))
        builder.add(stand_ins)
        both = replace(builder.build(), path=target.path)
        if target.unknown is None:
            return both
        return replace(both, unknown=np.append(target.unknown, np.zeros(stand_ins.n_tokens, bool)))

    def _drawn(
        self, target: Dataset, labels: Ids, bounds: Offsets, draws: Draws, is_unseen: bool
    ) -> Dataset:
        is_column = standardisation(target, self.prior).centres != 0
        return StandIns(target, self.means, is_column, draws, is_unseen).of(labels, bounds)


class ClassRehearsal(Rehearsal):
    """Brings each old class up to the mean size of the new ones, or else of them all."""

    def stand_ins(self, target: Dataset, seed: int, is_unseen: bool = False) -> Dataset | None:
        lacking = self._lacking_examples(target)
        has_columns = standardisation(target, self.prior).centres.any()
        wanted = np.ceil(lacking * (_MEASUREMENT_DRAWS if has_columns else _SPARSE_DRAWS))
        most = np.clip(_MOST_IN_ALL // len(lacking), 1, _MOST_DRAWS)
        n_draws = np.minimum(np.maximum(wanted, _LEAST_DRAWS), most).astype(int)
        n_draws[lacking < 1] = 0
        if not n_draws.any():
            return None

        labels = np.repeat(np.arange(len(lacking), dtype=np.int32), n_draws)
        # A target with no new class can only move the borders between old ones. Easy stand-ins lie
        # too far from those to hold them.
        is_hard = is_unseen or not self._new_classes(target).any()
        made = self._examples(target, labels, seed, is_hard)
        return replace(made, costs=lacking[labels] / n_draws[labels])

    def source_sample(self, target: Dataset, seed: int) -> Dataset:
        counts = self.means.counts
        n_draws = np.ceil(_SAMPLE_EXAMPLES * counts / counts.sum()).astype(int)
        labels = np.repeat(np.arange(len(counts), dtype=np.int32), n_draws)
        return self._examples(target, labels, seed, is_unseen=True)

    def _new_classes(self, target: Dataset) -> Flags:
        return (target.label_counts() > 0) & (self.means.counts == 0)

    def _lacking_examples(self, target: Dataset) -> Reals:
        counts = target.label_counts()
        is_new = self._new_classes(target)
        level = counts[is_new].mean() if is_new.any() else counts.sum() / max(1, (counts > 0).sum())
        return np.minimum(level - counts, self.means.counts)

    def _examples(self, target: Dataset, labels: Ids, seed: int, is_unseen: bool) -> Dataset:
        return self._drawn(target, labels, np.arange(len(labels) + 1), Draws(seed), is_unseen)


@dataclass(frozen=True, eq=False, kw_only=True)
class SetRehearsal(ClassRehearsal):
    """A stand-in has its own label, and any others that the priors give it, but no new one."""

    is_open: Flags  # the labels that nothing is trained against, so that no stand-in needs them

    def stand_ins(self, target: Dataset, seed: int, is_unseen: bool = False) -> Dataset | None:
        made = super().stand_ins(target, seed, is_unseen)
        if made is None:
            return None
        return replace(made, targets=made.gold & ~self.is_open)

    def _examples(self, target: Dataset, labels: Ids, seed: int, is_unseen: bool) -> Dataset:
        made = super()._examples(target, labels, seed, is_unseen)
        flags = self.prior.answers(made)
        flags[np.arange(len(labels)), labels] = True
        return replace(made, targets=flags)


@dataclass(frozen=True, eq=False, kw_only=True)
class TagRehearsal(Rehearsal):
    """Draws sequences of tags as they followed each other in the source."""

    lacking: Flags  # the tags that the target has too little evidence about
    relabelled: Flags  # those whose tokens it gives other tags, which must not be rehearsed

    def stand_ins(self, target: Dataset, seed: int, is_unseen: bool = False) -> Dataset | None:
        """Keep those that hold a lacking tag, and that the priors tag rightly."""
        draws = Draws(seed)
        n_tokens = int(np.clip(target.n_tokens, _LEAST_TOKENS, _MOST_TOKENS))
        made = self._sequences(target, n_tokens, draws, is_unseen)
        if made is None:
            return None

        firsts = made.bounds[:-1]
        is_useful = np.logical_or.reduceat(self.lacking[made.gold], firsts)
        is_faulty = self.relabelled[made.gold] | (self.prior.answers(made) != made.gold)
        kept = np.flatnonzero(is_useful & ~np.logical_or.reduceat(is_faulty, firsts))
        return made.take(kept) if len(kept) else None

    def source_sample(self, target: Dataset, seed: int) -> Dataset | None:
        return self._sequences(target, _SAMPLE_TOKENS, Draws(seed), is_unseen=True)

    def _sequences(
        self, target: Dataset, n_tokens: int, draws: Draws, is_unseen: bool
    ) -> Dataset | None:
        walk = self._walk(draws(n_tokens, 2))
        is_edge = walk == len(self.means.counts)
        bounds = np.unique(np.flatnonzero(is_edge) - np.arange(is_edge.sum()))
        if len(bounds) < 2:
            return None
        return self._drawn(target, walk[~is_edge][: bounds[-1]], bounds, draws, is_unseen)

    def _walk(self, numbers: Reals) -> Ids:
        """Return tags that start at the edge, and return to it between sequences.

        A long sequence would seldom be tagged rightly throughout, so a tag that can end one also
        does so at random.
        """
        edge = len(self.means.counts)
        follows = self.means.follows
        if follows is None:
            return np.zeros(0, np.int32)
        starts = follows.starts.tolist()
        next_tags = follows.labels.tolist()
        totals = np.append(0, np.cumsum(follows.values)).tolist()

        walk = [edge]
        for number, chance in numbers.tolist():
            first, end = starts[walk[-1]], starts[walk[-1] + 1]
            if first == end or (next_tags[end - 1] == edge and chance * _LONGEST < 1):
                walk.append(edge)
                continue
            point = totals[first] + number * (totals[end] - totals[first])
            walk.append(next_tags[bisect_right(totals, point, first, end) - 1])
        return np.array(walk, np.int32)
