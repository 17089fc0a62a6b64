from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from .names import Names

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

LONGEST_WORD: int
LONGEST_CLITIC: int
LONGEST_PREFIX: int
LONGEST_TOKEN: int
LONGEST_SENTENCE: int

class Segmenter:
    def __init__(
        self,
        joins: Names,
        prefixes: Names,
        clitics: Names,
        words: Names,
        characters: bool,
        urls: bool,
        cuts_before: bool,
        cuts_after: bool,
        whole_tokens: int,
    ) -> None: ...
    def run(
        self,
        text: bytes,
        kinds: NDArray[np.uint8],
        starts: NDArray[np.int64],
        may_be_tokenised: bool,
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]]: ...
