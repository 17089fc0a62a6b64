from ..data.dataset import Ids, Offsets, Reals
from .names import Names

def text_heads(text: bytes, starts: Ids) -> bytes: ...
def entity_lists(
    firsts: Offsets,
    spans: Ids,
    names: Names,
    labels: Ids,
    text: bytes | None,
    byte_spans: Ids | None,
    confidences: Reals | None,
) -> bytes: ...
