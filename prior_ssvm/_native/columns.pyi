from collections.abc import Callable

from ..data.dataset import Flags, Ids, Offsets
from .names import Names

COMMENT: str
BREAK: str
AS_IT_IS: str

def split(
    text: bytes,
    n_columns: int,
    tabs: bool,
    conllu: bool,
    header: bytes,
    document_markers: bool,
    conlleval_markers: bool,
    preamble: int,
    judge: Callable[[bytes, int], str | list[tuple[int, int]]],
) -> tuple[Ids, Offsets, Flags, Offsets]: ...
def number_cells(text: bytes, spans: Ids, names: Names) -> Ids: ...
