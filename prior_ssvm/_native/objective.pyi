from .corpus import Corpus

class Objective:
    def __init__(
        self, corpus: Corpus, paired: Corpus, rescales_slack: bool, squared: bool
    ) -> None: ...
