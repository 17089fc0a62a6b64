from .corpus import Corpus

class Constraints:
    def __init__(
        self, corpus: Corpus, paired: Corpus, rescales_slack: bool, squared: bool
    ) -> None: ...
