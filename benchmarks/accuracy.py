"""Scores on real corpora with no options at all: each domain alone, both together, and adapted."""

import itertools
from pathlib import Path

from corpora import CROSSNER, Corpora, column_means, command_line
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
REVIEWS = ("books", "dvd", "electronics")
KITCHEN = "sentiment-5k/kitchen"


class Scorer(Corpora):
    @property
    def model(self) -> Path:
        """The model that was trained last."""
        return self.work / "model"

    def row(self, source: str, target: str, size: int | None) -> list[float]:
        """Print and return the scores of the source model, and of three ways of training."""
        train = self.sample(target, size)
        prior = self.source_model(source)
        scores = [self.score(prior, target)]
        for command in (
            ["ssvm-learn"],
            ["ssvm-adapt", "--method", "all", "--source", self.file(source, "train")],
            ["ssvm-adapt", "--prior", prior],
        ):
            seconds = run([*command, train, self.model]).seconds
            scores.append(self.score(self.model, target))

        growth = self.model.stat().st_size / prior.stat().st_size
        numbers = (f"{x:8.2f}" for x in [*scores, seconds, growth])
        print(f"{target:<28}{size or 'all':>5}", *numbers, flush=True)
        return scores

    def pairs(self) -> None:
        names = ("source", "target", "all", "adapted", "seconds", "growth")
        print(f"{'target':<28}{'size':>5}", *(f"{x:>8}" for x in names))
        for source, target, size in PAIRS:
            self.row(source, target, size)
            if target.endswith("btc"):
                before = self.score(self.source_model(source), source)
                after = self.score(self.model, source)
                print(f"  on the source's own domain: {before:.2f} before, {after:.2f} after")

    def crossner(self) -> None:
        rows = [self.row("ner-en/conll2003", target, None) for target in CROSSNER]
        print(f"{'crossner, mean':<33}", *(f"{x:8.2f}" for x in column_means(rows)))

    def reviews(self) -> None:
        priors = {name: self.source_model(f"sentiment-5k/{name}") for name in REVIEWS}
        self._several_priors(priors)
        self._skewed_target(priors)

    def _several_priors(self, priors: dict[str, Path]) -> None:
        print("\n100 kitchen reviews, with three priors")
        train = self.sample(KITCHEN, 100)
        for order in itertools.permutations(priors):
            options = [f"--prior={priors[name]}" for name in order]
            output = run(["ssvm-adapt", *options, train, self.model]).output
            shares = output.rpartition("--prior-weights ")[2].split()[0]
            print(f"  {' '.join(order)}: {self.score(self.model, KITCHEN):.2f} at {shares}")

    def _skewed_target(self, priors: dict[str, Path]) -> None:
        print("380 positive and 20 negative kitchen reviews")
        lines = self.examples(KITCHEN, "train")
        positive = [line for line in lines if line.startswith("+")]
        negative = [line for line in lines if line.startswith("-")]
        train = self.write("skewed.dat", positive[:380] + negative[:20])

        for name, prior in priors.items():
            alone = self.score(prior, KITCHEN)
            run(["ssvm-adapt", "--prior", prior, train, self.model])
            adapted = self.score(self.model, KITCHEN)
            run(["ssvm-adapt", "--prior", prior, "--class-weight", "balanced", train, self.model])
            balanced = self.score(self.model, KITCHEN)
            print(f"  {name}: alone {alone:.2f}, adapted {adapted:.2f}, balanced {balanced:.2f}")

    def partial(self) -> None:
        self._partial_labels("ner-en/conll2003-nomisc", "ner-en/conll2003", "MISC")
        self._partial_labels("ner-en/conll2003", "ner-en/wnut17", "group")

    def _partial_labels(self, source: str, target: str, kind: str) -> None:
        """Adapt to 1,000 sentences in which only one entity type is marked."""
        prior = self.source_model(source)
        print(f"\n{source} to {target}, with only {kind} marked")
        print(f"  source-only: {self.score(prior, target):.2f}")

        options_by_filler = {"O": [], "?": ["--unknown-label", "?", "--complete-types", kind]}
        for filler, options in options_by_filler.items():
            train = self._with_one_type(target, kind, filler)
            run(["ssvm-adapt", "--prior", prior, *options, train, self.model])
            of_kind = self._f1_of_type(target, kind)
            overall = self.score(self.model, target)
            print(f"  the rest marked {filler}: F1 {overall:.2f}, and {of_kind} on {kind}")

    def _with_one_type(self, corpus: str, kind: str, filler: str) -> Path:
        lines = []
        for line in "\n".join(self.examples(corpus, "train")[:1000]).split("\n"):
            word, tab, tag = line.rpartition("\t")
            lines.append(f"{word}\t{filler}" if tab and tag[2:] != kind else line)
        return self.write("partial.conll", lines)

    def _f1_of_type(self, corpus: str, kind: str) -> str:
        predictions = self.work / "predictions"
        run(["ssvm-classify", self.file(corpus), self.model, predictions])
        report = run(["ssvm-eval", predictions]).output.splitlines()
        return next(line for line in report if line.startswith(f"{kind} ")).split()[3]


JOBS = ("pairs", "crossner", "reviews", "partial")

if __name__ == "__main__":
    arguments = command_line(__doc__, "accuracy", JOBS).parse_args()
    scorer = Scorer(arguments.data, arguments.work, arguments.split)
    for job in arguments.jobs:
        getattr(scorer, job)()
