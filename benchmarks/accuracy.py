"""Scores on real corpora with no options at all: each domain alone, both together, and adapted."""

import itertools
import statistics

from corpora import CROSSNER, Corpora, command_line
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


class Scorer(Corpora):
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
        rows = [self.row("ner-en/conll2003", target, None) for target in CROSSNER]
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
        lines = self.examples(KITCHEN, "train")
        good, bad = ([x for x in lines if x.startswith(sign)] for sign in "+-")
        train = self.write("skewed.dat", good[:380] + bad[:20])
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
            lines = "\n".join(self.examples(target, "train")[:1000]).split("\n")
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
            run(["ssvm-classify", self.file(target), model, predictions])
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
    arguments = command_line(__doc__, "accuracy", JOBS).parse_args()
    scorer = Scorer(arguments.data, arguments.work, arguments.split)
    for job in arguments.jobs:
        getattr(scorer, job)()
