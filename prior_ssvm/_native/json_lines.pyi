import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Ids, Offsets, Reals
from .names import Names

class Fields: ...

class Encoded(Fields):
    def __init__(self, text: bytes, starts: Ids) -> None: ...

class Texts(Encoded): ...

class Classes(Fields):
    def __init__(self, names: Names, labels: Ids, confidences: Reals) -> None: ...

class Entities(Fields):
    def __init__(
        self,
        firsts: Offsets,
        offsets: Ids,
        names: Names,
        types: Ids,
        confidences: Reals | None,
        text: bytes | None,
        quoted: Ids | None,
        is_ruled: NDArray[np.uint8] | None = ...,
    ) -> None: ...

def json_lines(given: Fields, classes: Classes | None, entities: Entities | None) -> bytes: ...
