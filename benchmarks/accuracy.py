"""Scores on real corpora with no options at all: each domain alone, both together, and adapted.

It exits with status 1 if an adapted model falls short of the manual's score.
"""

import itertools
from pathlib import Path

from corpora import CROSSNER, Corpora, column_means, command_line, only
from measure import run

# (source, target, target examples or None for all, the manual's score after adapting)
PAIRS = [
    ("pos/general", "pos/craft", 100, 93.9),
    ("pos/general", "pos/craft", None, 96.9),
    ("ner-ko/news", "ner-ko/sports", 100, 78.2),
    ("ner-en/conll2003-nomisc", "ner-en/btc", 500, 62.3),
    ("sentiment-5k/books", "sentiment-5k/kitchen", 100, 82.8),
    ("sentiment-5k/books", "sentiment-5k/kitchen", None, 86.0),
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
        for source, target, size, stated in PAIRS:
            adapted = self.row(source, target, size)[-1]
            self.require_stated(adapted, stated, f"{target}, {size or 'all'}")

    def crossner(self) -> None:
        rows = [self.row("ner-en/conll2003", target, None) for target in CROSSNER]
        means = column_means(rows)
        print(f"{'crossner, mean':<33}", *(f"{x:8.2f}" for x in means))
        self.require_stated(means[-1], 52.1, "crossner")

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
            score = self.score(self.model, KITCHEN)
            print(f"  {' '.join(order)}: {score:.2f} at {shares}")
            self.require_stated(score, 87.8, f"the priors {' '.join(order)}")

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
            print(f"  {name}: alone {alone:.2f}, adapted {adapted:.2f}")
            self.require(adapted >= alone - 2.5, f"a skewed target, from {name}")

    def rare_type(self) -> None:
        """Adapt news to 1,000 sentences of WNUT-17 in which only the groups are marked."""
        target = "ner-en/wnut17"
        marked = only({"group"}, self.sentences(target, "train")[:1000])
        prior = self.source_model("ner-en/conll2003")
        run(["ssvm-adapt", "--prior", prior, self.as_columns("groups", marked), self.model])

        before = self.score(prior, target)
        after = self.score(self.model, target)
        groups = self.scores_by_type(self.model, self.file(target))["group"]["f1"]
        print(f"\nOnly groups marked: F1 {before:.2f} -> {after:.2f}, and {groups:.2f} on groups")
        self.require(after >= before - 2.5, "only groups marked")


JOBS = ("pairs", "crossner", "reviews", "rare_type")

if __name__ == "__main__":
    arguments = command_line(__doc__, "accuracy", JOBS).parse_args()
    scorer = Scorer(arguments.data, arguments.work, arguments.split)
    scorer.run_jobs(arguments.jobs)
