from .names import Names
from .table import Table

class FeatureSums:
    def __init__(self, features: Names, table: Table) -> None: ...
