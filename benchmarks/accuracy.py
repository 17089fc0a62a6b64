"""Scores on real corpora with no options at all: source-only, target-only and adapted."""

import argparse
import gzip
import statistics
from pathlib import Path

from measure import run

# (source, target, target examples or None for all, the least score expected)
PAIRS = [
    ("pos/general", "pos/craft", 100, 94.2),
    ("pos/general", "pos/craft", None, 96.8),
    ("ner-ko/news", "ner-ko/sports", 100, 76.5),
    ("ner-ko/news", "ner-ko/sports", None, 84.3),
    ("ner-en/conll2003-nomisc", "ner-en/btc", 500, 59.5),
    ("sentiment-5k/books", "sentiment-5k/kitchen", None, 84.5),
]
CROSSNER = ("ai", "literature", "music", "politics", "science")


class Scorer:
    def __init__(self, data: Path, work: Path, split: str) -> None:
        self.data, self.work, self.split = data, work, split
        self._sources: dict[str, Path] = {}
        work.mkdir(parents=True, exist_ok=True)

    def file(self, corpus: str, split: str) -> Path:
        return next(self.data.glob(f"{corpus}.{split}.*.gz"))

    def sentences(self, corpus: str) -> list[bytes]:
        return gzip.decompress(self.file(corpus, "train").read_bytes()).strip().split(b"\n\n")

    def source_model(self, corpus: str) -> Path:
        if corpus not in self._sources:
            self._sources[corpus] = self.work / f"{corpus.replace('/', '-')}.model"
            run(["ssvm-learn", self.file(corpus, "train"), self._sources[corpus]])
        return self._sources[corpus]

    def score(self, model: Path, corpus: str) -> float:
        result = run(["ssvm-classify", self.file(corpus, self.split), model])
        return result.value(
            f"{'Entity F1' if 'Entity F1' in result.output else 'Accuracy'} on test set:"
        )

    def row(self, source: str, target: str, size: int | None) -> list[float]:
        train, prior, model = (
            self.file(target, "train"),
            self.source_model(source),
            self.work / "model",
        )
        if size:
            train = self.work / "sample.conll"
            train.write_bytes(b"\n\n".join(self.sentences(target)[:size]))
        scores = [self.score(prior, target)]
        plain = ["--prior-scale", 1, "--no-seed-labels"]
        for command in (
            ["ssvm-learn"],
            ["ssvm-adapt", "--prior", prior, *plain],
            ["ssvm-adapt", "--prior", prior],
        ):
            seconds = run([*command, train, model]).seconds
            scores.append(self.score(model, target))
        print(
            f"{target:<28}{size or 'all':>5}",
            *(f"{x:8.2f}" for x in [*scores, seconds]),
            end="",
            flush=True,
        )
        return scores

    def partial_labels(self, source: str, target: str, kind: str) -> None:
        """Only one entity type is marked in 1,000 target sentences; the rest is ? or O."""
        prior, path, model = (
            self.source_model(source),
            self.work / "partial.conll",
            self.work / "model",
        )
        print(
            f"\n{source} to {target}, with only {kind} marked\n"
            f"  source-only: {self.score(prior, target):.2f}"
        )
        for filler, options in (
            ("O", []),
            ("?", ["--unknown-label", "?", "--complete-types", kind]),
        ):
            lines = b"\n\n".join(self.sentences(target)[:1000]).decode().split("\n")
            rows = (line.rpartition("\t") for line in lines)
            path.write_text(
                "".join(
                    f"{word}{tab}{tag if tag[2:] == kind or not tab else filler}\n"
                    for word, tab, tag in rows
                ),
                "utf-8",
            )
            run(["ssvm-adapt", "--prior", prior, *options, path, model])
            predictions = self.work / "predictions"
            run(["ssvm-classify", self.file(target, self.split), model, predictions])
            own = next(
                line
                for line in run(["ssvm-eval", predictions]).output.splitlines()
                if line.startswith(f"{kind} ")
            )
            print(
                f"  the rest marked {filler}: F1 {self.score(model, target):.2f}, "
                f"and {own.split()[3]} on {kind}"
            )


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    arguments = parser.parse_args()
    scorer = Scorer(arguments.data, arguments.work, arguments.split)
    print(
        f"{'target':<28}{'size':>5}",
        *(f"{x:>8}" for x in ("source", "target", "plain", "adapted", "seconds")),
    )
    for source, target, size, goal in PAIRS:
        scores = scorer.row(source, target, size)
        print(
            f"  test goal {goal}: {verdict(scores[3] >= goal)}; "
            f"beats both: {verdict(scores[3] > max(scores[:2]))}"
        )
    rows = []
    for domain in CROSSNER:
        rows.append(scorer.row("ner-en/conll2003", f"ner-en/crossner-{domain}", None))
        print()
    means = [statistics.mean(column) for column in zip(*rows, strict=True)]
    print(f"{'crossner, mean':<33}", *(f"{x:8.2f}" for x in means), end="")
    print(f"  test goal 48.0, and 1.0 over plain: {verdict(means[3] >= max(48, means[2] + 1))}")
    scorer.partial_labels("ner-en/conll2003-nomisc", "ner-en/conll2003", "MISC")
    scorer.partial_labels("ner-en/conll2003", "ner-en/wnut17", "group")
