from collections.abc import Iterable

from ..data.dataset import Flags, Ids, Offsets
from .character_kinds import Characters
from .names import Names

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
        lines: bool,
        unspaced_stops: bool,
    ) -> None: ...
    def run(
        self, characters: Characters, lengths: Iterable[int] | None, may_be_tokenised: bool
    ) -> tuple[Ids, Offsets, Ids, Ids, Flags]: ...
