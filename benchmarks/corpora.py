"""What the benchmarks share: finding a corpus, sampling it, and training a source model once.

A corpus is named as in docs/study.md, such as "ner-en/btc".
"""

import argparse
import gzip
import json
import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from measure import run

CROSSNER = [f"ner-en/crossner-{x}" for x in ("ai", "literature", "music", "politics", "science")]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
NOISE = 1  # points by which a score may fall short of the manual's
Sentence = list[tuple[str, str]]


class Corpora:
    """A folder of corpora, a folder to work in, and the split that is scored."""

    def __init__(self, data: Path, work: Path, split: str = "test") -> None:
        self.data = data
        self.work = work
        self.split = split
        self._missed: list[str] = []
        self._sources: dict[str, Path] = {}
        work.mkdir(parents=True, exist_ok=True)

    def file(self, corpus: str, split: str | None = None) -> Path:
        """Return the path of a split, by default the one that is scored."""
        stem = f"{corpus}.{split or self.split}"
        for path in self.data.glob(f"{stem}.*.gz"):
            return path
        raise SystemExit(f"{self.data} has no {stem}.*.gz")

    def text(self, corpus: str, split: str | None = None) -> str:
        return gzip.decompress(self.file(corpus, split).read_bytes()).decode()

    def examples(self, corpus: str, split: str | None = None) -> list[str]:
        """Return each line, or each sentence of a column file, ready for write()."""
        text = self.text(corpus, split).strip("\n")
        if ".conll" in self.file(corpus, split).suffixes:
            return [f"{sentence}\n" for sentence in text.split("\n\n")]
        return text.split("\n")

    def sentences(self, corpus: str, split: str | None = None) -> list[Sentence]:
        """Return a column file's words and tags."""
        return [
            [(line.partition("\t")[0], line.rpartition("\t")[2]) for line in text[:-1].split("\n")]
            for text in self.examples(corpus, split)
        ]

    def write(self, name: str, lines: Iterable[str]) -> Path:
        path = self.work / name.replace("/", "-")
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        return path

    def as_columns(self, name: str, sentences: Iterable[Sentence]) -> Path:
        lines = ("".join(f"{word}\t{tag}\n" for word, tag in each) for each in sentences)
        return self.write(f"{name}.conll", lines)

    def sample(self, corpus: str, size: int | None, start: int = 0) -> Path:
        """Write so many training examples to a file, or return the whole file for None."""
        whole = self.file(corpus, "train")
        if size is None:
            return whole
        name = f"{corpus}-{start}-{size}{whole.suffixes[-2]}"
        return self.write(name, self.examples(corpus, "train")[start : start + size])

    def source_model(self, corpus: str) -> Path:
        """Train with no options, once in each run so that the model is never an older build's."""
        if corpus not in self._sources:
            self._sources[corpus] = self.work / f"{corpus.replace('/', '-')}.model"
            run(["ssvm-learn", self.file(corpus, "train"), self._sources[corpus]])
        return self._sources[corpus]

    def score(self, model: Path, corpus: str, *options: object) -> float:
        """Return F1 where the command gives one, or else accuracy."""
        result = run(["ssvm-classify", *options, self.file(corpus), model])
        measure = "F1" if "F1 on test set:" in result.output else "Accuracy"
        return result.value(f"{measure} on test set:")

    def scores_by_type(self, model: Path, test: Path) -> dict[str, dict[str, float]]:
        """Return the counts and scores of each entity type or label."""
        record = self.work / "scores.json"
        run(["ssvm-classify", "--json", record, test, model])
        return json.loads(record.read_text("utf-8"))["scores"]["by_type"]

    def require(self, holds: bool, claim: str) -> None:
        """Note a claim that does not hold, and let the other jobs run."""
        if not holds:
            self._missed.append(claim)

    def require_stated(self, score: float, stated: float, job: str) -> None:
        """Require about the score that the manual states, which is that of the test file."""
        if self.split == "test":
            self.require(score >= stated - NOISE, f"{job}: {score:.2f} for the manual's {stated}")

    def run_jobs(self, jobs: Iterable[str]) -> None:
        """Run the methods of those names, and fail if any missed a bound."""
        for job in jobs:
            getattr(self, job)()
        self.exit_if_missed()

    def exit_if_missed(self) -> None:
        if self._missed:
            sys.exit("\n".join(f"MISSED {claim}" for claim in self._missed))


def only(kinds: set[str], sentences: Iterable[Sentence]) -> list[Sentence]:
    """Unmark every entity but those of these types."""
    return [[(w, tag if tag[2:] in kinds else "O") for w, tag in each] for each in sentences]


def column_means(rows: Iterable[Iterable[float]]) -> list[float]:
    return [statistics.mean(column) for column in zip(*rows, strict=True)]


def command_line(
    description: str | None, work: str, jobs: Sequence[str] = ()
) -> argparse.ArgumentParser:
    """Return a parser for the arguments of Corpora, and --jobs if there are any."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--work", type=Path, default=Path("build", work))
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    if jobs:
        parser.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    return parser
