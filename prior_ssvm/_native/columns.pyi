from ..data.dataset import Flags, Ids, Offsets
from .names import Names

def split(
    text: bytes,
    n_columns: int,
    tabs: bool,
    conllu: bool,
    header: bytes,
    document_markers: bool,
    conlleval_markers: bool,
) -> tuple[Ids, Offsets, Flags, Offsets]: ...
def number_cells(text: bytes, spans: Ids, names: Names) -> Ids: ...
