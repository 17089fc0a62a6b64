from collections.abc import Sequence

from ..features.macros import Rule

class CompiledTemplate:
    n_rules: int
    n_columns: int
    def __init__(self, rules: Sequence[Rule], folds: bool) -> None: ...
