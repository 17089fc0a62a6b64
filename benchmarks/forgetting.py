"""What adapting gains and what it keeps: new classes, rounds, one marked type, and many pairs.

It exits with status 1 if a job misses its bound.
"""

import itertools
import json
import random
import statistics
import sys
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from corpora import Corpora, command_line
from raw_text import calibration_error

import prior_ssvm
from prior_ssvm import Model

NEWS, TWEETS = "ner-en/conll2003-nomisc", "ner-en/btc"
TEXTS = [f"texts/{name}" for name in ("phones", "films", "restaurants")]
REVIEWS = [f"sentiment-5k/{name}" for name in ("books", "dvd", "electronics")]
PAIRS = [
    (NEWS, TWEETS),
    (TWEETS, NEWS),
    ("pos/ewt", "pos/craft"),
    ("pos/craft", "pos/gum"),
    ("ner-ko/news", "ner-ko/sports"),
    ("ner-ko/klue-wikitree", "ner-ko/klue-nsmc"),
    *((source, "sentiment-5k/kitchen") for source in REVIEWS),
    *itertools.permutations(TEXTS, 2),
]
SAMPLES = 3
Labelled = list[tuple[str, str]]


def documents(rows: Labelled, like: Model | None = None) -> prior_ssvm.Data:
    return prior_ssvm.read(*map(list, zip(*rows, strict=True)), like=like, format="documents")


def means(rows: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.mean(column) for column in zip(*rows, strict=True)]


class Bench(Corpora):
    misses: list[str]

    def require(self, holds: bool, bound: str) -> None:
        if not holds:
            self.misses.append(bound)

    @cache  # noqa: B019
    def prior(self, corpus: str) -> Model:
        return prior_ssvm.load(self.source_model(corpus))

    def percent(self, model: Model, corpus: str) -> float:
        return 100 * model.score(self.file(corpus))

    def joining(self, source: Labelled, target: Labelled, *tests: Labelled) -> list[float]:
        """On the old classes and the new: the prior, a model of both files, and the adapted."""
        prior = prior_ssvm.train(documents(source))
        both = prior_ssvm.train(documents(source + target))
        models = prior, both, prior_ssvm.adapt(prior, documents(target, prior))
        return [100 * m.score(documents(rows, m)) for m in models for rows in tests]

    def classes(self) -> None:
        def intents(split: str | None) -> Labelled:
            records = map(json.loads, self.examples("intents/clinc", split))
            return [(record["text"], record["label"]) for record in records]

        def domain(corpus: str, split: str | None) -> Labelled:
            return [(line.rpartition("\t")[0], corpus) for line in self.examples(corpus, split)]

        layout = "{:<24}prior {:.1f} / {:.1f}   both {:.1f} / {:.1f}   adapted {:.1f} / {:.1f}"
        print("Accuracy on the old classes / on the new")
        train, test = intents("train")[:1500], intents(None)
        for n_new, n_samples in ((5, SAMPLES), (1, 2 * SAMPLES)):
            rows = []
            for seed in range(n_samples):
                new = random.Random(seed).sample(sorted({label for _, label in train}), n_new)
                parts = itertools.product((train, test), (False, True))
                rows.append(self.joining(*([x for x in d if (x[1] in new) == s] for d, s in parts)))
            before, _, _, both, old, added = row = means(rows)
            print(layout.format(f"{150 - n_new} intents + {n_new}", *row), flush=True)
            self.require(old >= before - 2.5 and added >= both, f"adding {n_new} to the intents")
        source, old_test = (domain(TEXTS[0], x) + domain(TEXTS[1], x) for x in ("train", None))
        third, new_test = domain(TEXTS[2], "train"), domain(TEXTS[2], None)
        targets = (third[30 * n :][:30] for n in range(SAMPLES))
        row = means([self.joining(source, target, old_test, new_test) for target in targets])
        print(layout.format("phones, films + 30", *row))
        self.require(row[4] >= 75 and row[5] >= 45, "adding a third class")

    def rounds(self) -> None:
        prior, rows = prior_ssvm.train(self.sample(NEWS, 3000)), []
        for start in range(0, 400 * SAMPLES, 400):
            once, model = prior_ssvm.adapt(prior, self.sample(TWEETS, 400, start)), prior
            for first in range(start, start + 400, 20):
                model = prior_ssvm.adapt(model, self.sample(TWEETS, 20, first))
            rows.append([self.percent(m, x) for m in (prior, once, model) for x in (TWEETS, NEWS)])
        row, layout = (
            means(rows),
            "prior {:.1f} / {:.1f}, once {:.1f} / {:.1f}, in turn {:.1f} / {:.1f}",
        )
        print("\n20 rounds of 20 tweets, F1 on tweets / on news:", layout.format(*row))
        self.require(row[4] >= row[2] - 3.5 and row[5] >= row[3] - 2, "adapting in turn")
        adapted = prior_ssvm.adapt(self.prior(NEWS), self.sample(TWEETS, 500))
        before, after = (self.percent(model, NEWS) for model in (self.prior(NEWS), adapted))
        print(
            f"500 tweets from all of the news, F1 on news: {before:.2f} before, {after:.2f} after"
        )
        self.require(after >= 81, "news after 500 tweets")

    def one_type(self) -> None:
        """Only MISC is marked in 1,000 sentences that the prior has not seen."""
        x, y = self.tagged("ner-en/conll2003", "train")
        words, gold = self.tagged("ner-en/conll2003", None)
        marked = [[tag if tag[2:] == "MISC" else "O" for tag in tags] for tags in y[-1000:]]
        print("\nOnly MISC marked: F1 of all types, and calibration error of the old and of MISC")
        for calibrate in (True, False):
            prior = prior_ssvm.train(self.sample(NEWS, len(x) - 1000), calibrate=calibrate)
            model = prior_ssvm.adapt(prior, x[-1000:], marked, complete_types=["MISC"])
            judged = defaultdict(list)
            for found, tags in zip(
                model.tag(prior_ssvm.read(words, like=model)), gold, strict=True
            ):
                for entity in found["entities"]:
                    first = found["text"].count(" ", 0, entity["start"])
                    end, kind = first + entity["text"].count(" ") + 1, entity["label"]
                    wanted = [f"B-{kind}", *[f"I-{kind}"] * (end - first - 1)]
                    right = tags[first:end] == wanted and tags[end : end + 1] != [f"I-{kind}"]
                    judged[kind == "MISC"].append((entity["confidence"], right))
            errors = [calibration_error(judged[is_new]) for is_new in (False, True)]
            scores = (100 * m.score(words, gold) for m in (prior, model))
            kind = "calibrated" if calibrate else "uncalibrated"
            print(
                "  {} prior {:.2f}, adapted {:.2f}; {:.3f} and {:.3f}".format(
                    kind, *scores, *errors
                )
            )
            self.require(max(errors) <= 0.1, f"confidences from the {kind} prior")
        plain = prior_ssvm.adapt(prior, x[-1000:], marked)
        print(f"  without --complete-types {100 * plain.score(words, gold):.2f}")

    def tagged(self, corpus: str, split: str | None) -> tuple[list[list[str]], list[list[str]]]:
        sentences = self.sentences(corpus, split)
        return [[w for w, _ in s] for s in sentences], [[tag for _, tag in s] for s in sentences]

    def pairs(self) -> None:
        gains = defaultdict(list)
        for source, target in PAIRS:
            prior = self.prior(source)
            test = prior_ssvm.read(self.file(target), like=prior)
            for size, n in itertools.product((20, 100), range(SAMPLES)):
                model = prior_ssvm.adapt(prior, self.sample(target, size, n * size))
                kind = "taggers" if ".conll" in self.file(target).suffixes else "classifiers"
                gains[kind, size].append(100 * (model.score(test) - prior.score(test)))
        print(f"\nThe adapted model against its source, on the target, over {len(PAIRS)} pairs")
        for (kind, size), each in gains.items():
            below = [-gain for gain in each if gain < 0]
            print(
                f"  {kind}, {size} examples: {statistics.mean(each):+.1f} on average; below in "
                f"{len(below)} of {len(each)}, by {statistics.mean(below or [0]):.1f} on average "
                f"and {max(below, default=0):.1f} at most"
            )


JOBS = ("classes", "rounds", "one_type", "pairs")

if __name__ == "__main__":
    arguments = command_line(__doc__, "forgetting", JOBS).parse_args()
    warnings.simplefilter("ignore", prior_ssvm.DataWarning)
    bench = Bench(arguments.data, arguments.work, arguments.split)
    bench.misses = []
    for job in arguments.jobs:
        getattr(bench, job)()
    if bench.misses:
        sys.exit(f"short of its bound: {'; '.join(bench.misses)}")
