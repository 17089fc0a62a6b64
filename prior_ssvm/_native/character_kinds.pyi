from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

class Kind(IntEnum):
    SPACE = 1
    LOWER = 2
    UPPER = 3
    CASELESS = 4
    DIGIT = 5
    UNSPACED = 6
    APOSTROPHE = 7
    TERMINAL = 8
    CLOSING = 9
    SYMBOL = 10
    WITHIN = 11

IRREGULAR: int

class Characters:
    def __init__(self, text: bytes, table: NDArray[np.uint8]) -> None: ...
    def unknown_codes(self) -> set[int]: ...
    def kind_bytes(self) -> bytes: ...
    def irregular_words(self) -> bytes: ...
    def mark_clusters(self, lengths: NDArray[np.int32]) -> None: ...
