"""How a corpus was tokenised, and how a model file records that."""

from typing import NamedTuple

from .._native.names import Digest

MAY_BE_DIGESTS = ("prefixes", "words")  # the lists that are taken from the training text
FROM_SPANS = ("lines", "unspaced_stops")  # which tokens cannot show; written only if set
APOSTROPHES = ("whole", "before", "after", "apart")  # O'Neil, O 'Neil, O' Neil, O ' Neil
_PREFIX = "tokeniser-"


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CLITICS = "'s n't 're 've 'll 'd 'm"


class Conventions(NamedTuple):
    """The defaults are close to the Penn Treebank's, with tweets' @ and # kept on their words.

    joins lists the signs that stay on their neighbours, with a for a letter and 0 for a digit:
    a-a inside a word, @a before one, 0% after one, and .. for a run of one sign. The full stop
    stays on an initial with A., on U.S. with a.a., and before a word in lower case with a._a.
    """

    joins: frozenset[str] = _set(
        "a-a a-0 0-a 0-0 a.a a.0 0.a 0.0 0,0 0:0 0/0 a&a a@a 0@a @a @0 #a °a .0 .. -- `` '' A. a.a."
    )
    prefixes: frozenset[str] = frozenset()  # such as anti-, kept on where other hyphens are cut
    clitics: frozenset[str] = _set(_CLITICS)  # cut from the end of a word
    apostrophes: str = "whole"  # where any other word is cut
    words: frozenset[str] = _set(  # kept whole, though the joins would cut them
        f"{_CLITICS} {_CLITICS.replace(chr(39), '’')} Mr. Mrs. Ms. Dr. Prof. St. Jr. Sr. Inc. "
        "Corp. Ltd. Co. vs. etc. :) :( :-) :-( ;) ;-)"
    )
    urls: bool = True  # kept whole
    characters: bool = False  # each is a token
    whole_tokens: int = 0  # a line of up to so many tokens is not split into sentences
    lines: bool = False  # each line break ends a sentence, and not only a blank line
    unspaced_stops: bool = False  # a stop between lower case and a capital is cut, as in Dr.Ana

    def as_settings(self) -> dict[str, str]:
        """Return the lines of a model's [tokeniser] section."""
        settings = {}
        for name, value in self._asdict().items():
            if name in FROM_SPANS and not value:
                continue
            digests = digests_in(value) if name in MAY_BE_DIGESTS else frozenset()
            settings[setting_name(name)] = _spelt(value - digests if digests else value)
            if digests:
                digits = frozenset(digest.removeprefix("\\#") for digest in digests)
                settings[setting_name(f"{name}_digests")] = _spelt(digits)
        return settings


def digests_in(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if isinstance(word, Digest))


def _spelt(value: object) -> str:
    if isinstance(value, frozenset):
        return " ".join(sorted(value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def setting_name(name: str) -> str:
    return _PREFIX + name.replace("_", "-")
