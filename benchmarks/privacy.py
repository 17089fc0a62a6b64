"""How much of the personal data in MEDDOCAN's training notes can be read off their model.

An entity can be read if the model's names spell out its words in any letter case, whole or as a
chain of pairs. The notes' personal data is synthetic.
"""

import json
import re
import sys

from corpora import Corpora, command_line
from measure import run

NOTES = "clinical/meddocan"
KINDS = {"ids": ("ID_",), "addresses": ("CALLE", "CORREO_ELECTRONICO")}
MOST_FOUND = 1  # percent
Words = tuple[str, ...]


def secrets(notes: list[str]) -> dict[str, set[str]]:
    """Return the distinct texts of each kind."""
    found: dict[str, set[str]] = {kind: set() for kind in KINDS}
    for note in map(json.loads, notes):
        for start, end, label in note["entities"]:
            for kind, labels in KINDS.items():
                if label.startswith(labels):
                    found[kind].add(note["text"][start:end].lower())
    return found


def words_of(text: str) -> Words:
    return tuple(re.findall(r"\w+", text.lower()))


def readable_runs(model: str) -> set[Words]:
    """Return every run of words in a name or a setting."""
    runs: set[Words] = set()
    names = {re.sub(r"(\t[^\t]*)?\t[-+.e0-9]+$", "", line) for line in model.split("\n")}
    for name in names:
        words = words_of(re.sub(r"^U[^:]*:|\\#.*", "", name))
        for first in range(len(words)):
            runs.update(
                words[first:end] for end in range(first + 1, min(len(words), first + 12) + 1)
            )
    return runs


def can_be_read(secret: str, runs: set[Words]) -> bool:
    """Tell whether the secret is there whole, or as a chain of pairs of words."""
    words = words_of(secret)
    pairs = [words[i : i + 2] for i in range(len(words) - 1)]
    return words in runs or (bool(pairs) and all(pair in runs for pair in pairs))


if __name__ == "__main__":
    arguments = command_line(__doc__, "privacy").parse_args()
    corpora = Corpora(arguments.data, arguments.work)
    known = secrets(corpora.examples(NOTES, "train"))
    model = corpora.work / "model"

    for options in (["--keep-words", "--no-safeguards"], []):
        run(["ssvm-learn", *options, corpora.file(NOTES, "train"), model])
        runs = readable_runs(model.read_text("utf-8"))
        print(" ".join(options) or "no options")
        shares = []
        for kind, texts in known.items():
            shares.append(100 * sum(can_be_read(text, runs) for text in texts) / len(texts))
            print(f"  {shares[-1]:.2f}% of {len(texts):,} {kind} can be read")
    if max(shares) >= MOST_FOUND:
        sys.exit(f"with no options, under {MOST_FOUND}% may be")
