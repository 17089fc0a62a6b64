"""Scores on real corpora with no options at all: each domain alone, both together, and adapted."""

import argparse
import gzip
import itertools
import statistics
from pathlib import Path

from measure import run

# (source, target, target examples or None for all)
PAIRS = [
    ("pos/general", "pos/craft", 100),
    ("pos/general", "pos/craft", None),
    ("ner-ko/news", "ner-ko/sports", 100),
    ("ner-ko/news", "ner-ko/sports", None),
    ("ner-en/conll2003-nomisc", "ner-en/btc", 500),
    ("sentiment-5k/books", "sentiment-5k/kitchen", 100),
    ("sentiment-5k/books", "sentiment-5k/kitchen", None),
]
REVIEWS, KITCHEN = ("books", "dvd", "electronics"), "sentiment-5k/kitchen"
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

    def lines(self, corpus: str) -> list[bytes]:
        return gzip.decompress(self.file(corpus, "train").read_bytes()).splitlines(True)

    def sample(self, corpus: str, size: int | None) -> Path:
        whole, path = self.file(corpus, "train"), self.work / "sample"
        if size and ".conll" in whole.name:
            path.write_bytes(b"\n\n".join(self.sentences(corpus)[:size]))
        elif size:
            path.write_bytes(b"".join(self.lines(corpus)[:size]))
        return path if size else whole

    def row(self, source: str, target: str, size: int | None) -> list[float]:
        """It leaves the adapted model in place."""
        train, prior = self.sample(target, size), self.source_model(source)
        model, scores = self.work / "model", [self.score(prior, target)]
        for command in (
            ["ssvm-learn"],
            ["ssvm-adapt", "--method", "all", "--source", self.file(source, "train")],
            ["ssvm-adapt", "--prior", prior],
        ):
            seconds = run([*command, train, model]).seconds
            scores.append(self.score(model, target))
        growth = model.stat().st_size / prior.stat().st_size
        numbers = (f"{x:8.2f}" for x in [*scores, seconds, growth])
        print(f"{target:<28}{size or 'all':>5}", *numbers, flush=True)
        return scores

    def pairs(self) -> None:
        names = ("source", "target", "all", "adapted", "seconds", "growth")
        print(f"{'target':<28}{'size':>5}", *(f"{x:>8}" for x in names))
        for source, target, size in PAIRS:
            self.row(source, target, size)
            if target.endswith("btc"):
                before, after = (
                    self.score(model, source)
                    for model in (self.source_model(source), self.work / "model")
                )
                print(f"  on the source's own domain: {before:.2f} before, {after:.2f} after")

    def crossner(self) -> None:
        rows = [self.row("ner-en/conll2003", f"ner-en/crossner-{x}", None) for x in CROSSNER]
        means = [statistics.mean(column) for column in zip(*rows, strict=True)]
        print(f"{'crossner, mean':<33}", *(f"{x:8.2f}" for x in means))

    def reviews(self) -> None:
        """Several priors, and a skewed target."""
        priors = {name: self.source_model(f"sentiment-5k/{name}") for name in REVIEWS}
        model, train = self.work / "model", self.sample(KITCHEN, 100)
        print("\n100 kitchen reviews, with three priors")
        for order in itertools.permutations(priors):
            result = run(["ssvm-adapt", *(f"--prior={priors[x]}" for x in order), train, model])
            shares = result.output.rpartition("--prior-weights ")[2].split()[0]
            print(f"  {' '.join(order)}: {self.score(model, KITCHEN):.2f} at {shares}")
        lines = self.lines(KITCHEN)
        good, bad = ([x for x in lines if x.startswith(sign)] for sign in (b"+", b"-"))
        train.write_bytes(b"".join(good[:380] + bad[:20]))
        print("380 positive and 20 negative kitchen reviews")
        for name, prior in priors.items():
            scores = [self.score(prior, KITCHEN)]
            for options in ([], ["--class-weight", "balanced"]):
                run(["ssvm-adapt", "--prior", prior, *options, train, model])
                scores.append(self.score(model, KITCHEN))
            print("  {}: alone {:.2f}, adapted {:.2f}, balanced {:.2f}".format(name, *scores))

    def partial(self) -> None:
        self.partial_labels("ner-en/conll2003-nomisc", "ner-en/conll2003", "MISC")
        self.partial_labels("ner-en/conll2003", "ner-en/wnut17", "group")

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


JOBS = ("pairs", "crossner", "reviews", "partial")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="tune on dev only")
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    arguments = parser.parse_args()
    scorer = Scorer(arguments.data, arguments.work, arguments.split)
    for job in arguments.jobs:
        getattr(scorer, job)()
