from ..data.dataset import Ids, Offsets
from .names import Names
from .template import CompiledTemplate

class Expander:
    cells: Names
    def __init__(self, template: CompiledTemplate, features: Names, grow: bool) -> None: ...
    def expand(self, cells: Ids, bounds: Offsets) -> Ids: ...
