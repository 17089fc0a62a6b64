"""What adapting gains and what it keeps: new classes, rounds, one marked type, and many pairs.

It exits with status 1 if a job misses its bound.
"""

import itertools
import json
import random
import statistics
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from corpora import Corpora, column_means, command_line
from kept_lines import KeptLines
from measure import run
from spans import calibration_error

import prior_ssvm
from prior_ssvm import Model

NEWS = "ner-en/conll2003-nomisc"
TWEETS = "ner-en/btc"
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


class Joining(NamedTuple):
    """Accuracy on the old and the new classes: of the prior, of both files, and of adapting."""

    prior_old: float
    prior_new: float
    both_old: float
    both_new: float
    adapted_old: float
    adapted_new: float

    def show(self, name: str) -> None:
        layout = "{:<24}prior {:.1f} / {:.1f}   both {:.1f} / {:.1f}   adapted {:.1f} / {:.1f}"
        print(layout.format(name, *self), flush=True)


def documents(rows: Labelled, like: Model | None = None) -> prior_ssvm.Data:
    texts = [text for text, _ in rows]
    labels = [label for _, label in rows]
    return prior_ssvm.read(texts, labels, like=like, format="documents")


def join(source: Labelled, target: Labelled, old_test: Labelled, new_test: Labelled) -> Joining:
    prior = prior_ssvm.train(documents(source))
    both = prior_ssvm.train(documents(source + target))
    adapted = prior_ssvm.adapt(prior, documents(target, prior))
    scores = [
        100 * model.score(documents(test, model))
        for model in (prior, both, adapted)
        for test in (old_test, new_test)
    ]
    return Joining(*scores)


def split_by_class(rows: Labelled, new_classes: list[str]) -> tuple[Labelled, Labelled]:
    old = [(text, label) for text, label in rows if label not in new_classes]
    new = [(text, label) for text, label in rows if label in new_classes]
    return old, new


def is_gold(entity: dict, text: str, tags: list[str]) -> bool:
    """Tell whether the IOB2 tags mark an entity that was found in their words, joined by spaces."""
    first = text.count(" ", 0, entity["start"])
    end = first + entity["text"].count(" ") + 1
    inside = f"I-{entity['label']}"
    wanted = [f"B-{entity['label']}"] + [inside] * (end - first - 1)
    return tags[first:end] == wanted and tags[end : end + 1] != [inside]


def calibration_errors(
    model: Model, words: list[list[str]], gold: list[list[str]], new_type: str
) -> tuple[float, float]:
    """Return the calibration error of the old types' entities, and of the new type's."""
    old = []
    new = []
    for found, tags in zip(model.tag(prior_ssvm.read(words, like=model)), gold, strict=True):
        for entity in found["entities"]:
            judged = new if entity["label"] == new_type else old
            judged.append((entity["confidence"], is_gold(entity, found["text"], tags)))
    return calibration_error(old), calibration_error(new)


class Bench(Corpora):
    @cache  # noqa: B019
    def _prior(self, corpus: str) -> Model:
        return prior_ssvm.load(self.source_model(corpus))

    def _percent(self, model: Model, corpus: str) -> float:
        return 100 * model.score(self.file(corpus))

    def classes(self) -> None:
        print("Accuracy on the old classes / on the new")
        self._new_intents(n_new=5, n_samples=SAMPLES)
        self._new_intents(n_new=1, n_samples=2 * SAMPLES)
        self._third_class()

    def _intents(self, split: str) -> Labelled:
        records = map(json.loads, self.examples("intents/clinc", split))
        return [(record["text"], record["label"]) for record in records]

    def _new_intents(self, n_new: int, n_samples: int) -> None:
        train = self._intents("train")[:1500]
        test = self._intents(self.split)
        intents = sorted({label for _, label in train})
        rows = []
        for seed in range(n_samples):
            new = random.Random(seed).sample(intents, n_new)
            rows.append(join(*split_by_class(train, new), *split_by_class(test, new)))

        mean = Joining(*column_means(rows))
        mean.show(f"{150 - n_new} intents + {n_new}")
        self.require(mean.adapted_old >= mean.prior_old - 2.5, f"adding {n_new}, the old intents")
        self.require(mean.adapted_new >= mean.both_new - 3, f"adding {n_new}, the new intents")

    def _by_corpus(self, corpora: Sequence[str], split: str) -> Labelled:
        """Return texts whose class is the corpus that they came from."""
        return [
            (line.rpartition("\t")[0], corpus)
            for corpus in corpora
            for line in self.examples(corpus, split)
        ]

    def _third_class(self) -> None:
        source = self._by_corpus(TEXTS[:2], "train")
        third = self._by_corpus(TEXTS[2:], "train")
        tests = self._by_corpus(TEXTS[:2], self.split), self._by_corpus(TEXTS[2:], self.split)
        rows = [join(source, third[30 * n : 30 * (n + 1)], *tests) for n in range(SAMPLES)]

        mean = Joining(*column_means(rows))
        mean.show("phones, films + 30")
        self.require(mean.adapted_old >= 82 and mean.adapted_new >= 48, "adding a third class")

    def rounds(self) -> None:
        """Adapt to 400 tweets at once, and 20 at a time."""
        prior = prior_ssvm.train(self.sample(NEWS, 3000))
        rows = []
        for start in range(0, 400 * SAMPLES, 400):
            once = prior_ssvm.adapt(prior, self.sample(TWEETS, 400, start))
            in_turn = prior
            for first in range(start, start + 400, 20):
                in_turn = prior_ssvm.adapt(in_turn, self.sample(TWEETS, 20, first))
            models = prior, once, in_turn
            rows.append([self._percent(m, corpus) for m in models for corpus in (TWEETS, NEWS)])

        means = column_means(rows)
        layout = "prior {:.1f} / {:.1f}, once {:.1f} / {:.1f}, in turn {:.1f} / {:.1f}"
        print("\n20 rounds of 20 tweets, F1 on tweets / on news:", layout.format(*means))
        tweets_once, news_once, tweets_in_turn, news_in_turn = means[2:]
        holds = tweets_in_turn >= tweets_once - 2 and news_in_turn >= news_once - 2
        self.require(holds, "adapting in turn")

    def _words_and_tags(self, corpus: str, split: str) -> tuple[list[list[str]], list[list[str]]]:
        sentences = self.sentences(corpus, split)
        words = [[word for word, _ in sentence] for sentence in sentences]
        tags = [[tag for _, tag in sentence] for sentence in sentences]
        return words, tags

    def one_type(self) -> None:
        """Adapt to 1,000 sentences that the prior has not seen, in which only MISC is marked."""
        x, y = self._words_and_tags("ner-en/conll2003", "train")
        words, gold = self._words_and_tags("ner-en/conll2003", self.split)
        source = self.sample(NEWS, len(x) - 1000)
        marked = [[tag if tag[2:] == "MISC" else "O" for tag in tags] for tags in y[-1000:]]

        print("\nOnly MISC marked: F1 of all types, and calibration error of the old and of MISC")
        for kind in ("calibrated", "uncalibrated"):
            prior = prior_ssvm.train(source, calibrate=kind == "calibrated")
            model = prior_ssvm.adapt(prior, x[-1000:], marked)
            before = 100 * prior.score(words, gold)
            after = 100 * model.score(words, gold)
            old, new = calibration_errors(model, words, gold, "MISC")
            print(f"  {kind} prior {before:.2f}, adapted {after:.2f}; {old:.3f} and {new:.3f}")
            self.require(after >= before + 2.5, f"adding MISC to the {kind} prior")
            self.require(max(old, new) <= 0.1, f"confidences from the {kind} prior")

    def _gains(self, source: str, target: str, size: int, kept: KeptLines) -> Iterator[float]:
        """Yield each sample's gain over the source model on the target, and note its Kept line."""
        prior = self._prior(source)
        path = self.work / "adapted"
        for start in range(0, size * SAMPLES, size):
            sample = self.sample(target, size, start)
            result = run(["ssvm-adapt", "--prior", self.source_model(source), sample, path])
            model = prior_ssvm.load(path)

            if source not in REVIEWS or self.split == "test":  # the reviews have no dev files
                before, after = (self._percent(each, source) for each in (prior, model))
                kept.add(f"{source} to {target}", result, before, after)
            yield self._percent(model, target) - self._percent(prior, target)

    def pairs(self) -> None:
        gains = defaultdict(list)
        kept = KeptLines()
        for (source, target), size in itertools.product(PAIRS, (20, 100)):
            kind = "taggers" if ".conll" in self.file(target).suffixes else "classifiers"
            gains[kind, size].extend(self._gains(source, target, size, kept))

        print(f"\nThe adapted model against its source, on the target, over {len(PAIRS)} pairs")
        for (kind, size), each in gains.items():
            below = [-gain for gain in each if gain < 0]
            print(
                f"  {kind}, {size} examples: {statistics.mean(each):+.1f} on average; below in "
                f"{len(below)} of {len(each)}, by {statistics.mean(below or [0]):.1f} on average "
                f"and {max(below, default=0):.1f} at most"
            )
            most_lost = 3.5 if (kind, size) == ("classifiers", 20) else 2
            holds = statistics.mean(each) > 0 and min(each) >= -most_lost
            self.require(holds, f"{kind}, {size} examples: a mean gain, and no large loss")
        kept.report(self)


JOBS = ("classes", "rounds", "one_type", "pairs")

if __name__ == "__main__":
    arguments = command_line(__doc__, "forgetting", JOBS).parse_args()
    warnings.simplefilter("ignore", prior_ssvm.DataWarning)
    bench = Bench(arguments.data, arguments.work, arguments.split)
    bench.run_jobs(arguments.jobs)
