"""Linear chains under a loss that adds up over tokens, in native code.

Ψ counts feature × label and label × label. Multiclass is the case of one token and no
transitions, so it runs on the same code.
"""

from .._native import decoding
from .._native.n_slack import WorkingSets
from .._native.stop import Stop
from .._native.table import Table
from .problem import CuttingPlanes
from .table_problem import TableProblem

_PACKED_VALUES = 1 << 24  # of more, a solver keeps no packed copy, and trades time for memory


class ChainProblem(TableProblem):
    def risk(self, weights: Table, stop: Stop) -> float:
        _, violations = decoding.most_violated(weights, self._corpus, self._threads, stop)
        return self._mean(violations)

    def cutting_planes(self) -> CuttingPlanes:
        from .._native.cuts import ChainPlanes  # the default solver starts sooner without it

        return ChainPlanes(self._w0, self._corpus, self._shares, self._threads, self._streams)

    def working_sets(self, c: float, seed: int, stop: Stop) -> WorkingSets:
        return WorkingSets(
            self._w0,
            self._corpus,
            budgets=c * self._shares,
            loss=self._loss,
            norm=self._norm,
            seed=seed,
            threads=self._threads,
            stop=stop,
            streams=self._streams,
        )

    @property
    def _streams(self) -> bool:
        return self._corpus.n_sparse_values > _PACKED_VALUES
