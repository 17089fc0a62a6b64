"""Targets that could wreck a model, each adapted with no options, as a new user would.

It exits with status 1 if a job misses its bound.
"""

import json
import random
import statistics
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from corpora import MINILM, Corpora, Sentence, column_means, command_line, only
from kept_lines import KeptLines
from measure import run
from spans import calibration_error

NEWS = "ner-en/conll2003-nomisc"
SAMPLES = 3
Record = dict[str, Any]


def slot_tags(record: Record) -> Sentence:
    tagged = []
    start = 0
    for word in record["text"].split(" "):
        tag = "O"
        for first, end, kind in record["entities"]:
            if first <= start < end:
                tag = f"B-{kind}" if first == start else f"I-{kind}"
        if word:
            tagged.append((word, tag))
        start += len(word) + 1
    return tagged


class Bench(Corpora):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.kept = KeptLines()

    def records(self, corpus: str, split: str | None = None) -> list[Record]:
        return [json.loads(line) for line in self.examples(corpus, split)]

    def as_json(self, name: str, records: Iterable[Record]) -> Path:
        return self.write(f"{name}.jsonl", map(json.dumps, records))

    def learn(self, name: str, data: Path, *options: object) -> Path:
        run(["ssvm-learn", *options, data, self.work / name])
        return self.work / name

    def measure(self, model: Path, test: Path) -> float:
        result = run(["ssvm-classify", test, model])
        measure = "F1" if "F1 on test set:" in result.output else "Accuracy"
        return result.value(f"{measure} on test set:")

    def answers(self, model: Path, test: Path, *options: object) -> list[Record]:
        out = self.work / "answers"
        run(["ssvm-classify", "--output-format", "jsonl", *options, test, model, out])
        return [json.loads(line) for line in out.read_text("utf-8").splitlines()]

    def adapt(self, job: str, prior: Path, target: Path, old: Path, *options: object) -> Path:
        """Adapt, and note how the Kept line compares with the truth on the old domain's file."""
        model = self.work / "adapted"
        result = run(["ssvm-adapt", "--prior", prior, *options, target, model])
        self.kept.add(job, result, self.measure(prior, old), self.measure(model, old))
        return model

    def report(self, job: str, rows: list[list[float]]) -> None:
        """Each row has the old score before and after, then any new one retrained and adapted."""
        before, after, *new = column_means(rows)
        line = f"{job:<56} old {before:5.1f} -> {after:5.1f}"
        self.require(after >= before - 2.5, job)
        if new:
            line += f"   new {new[1]:5.1f}, retrained {new[0]:5.1f}"
            self.require(new[1] >= new[0] - 3, f"{job}, the new label")
        print(line, flush=True)

    def skew(self) -> None:
        job = "190 good and 10 bad reviews"
        prior = self.source_model("texts/phones")
        lines = self.examples("texts/restaurants", "train")
        good, bad = ([line for line in lines if line.endswith(sign)] for sign in "10")
        test = self.file("texts/restaurants")
        rows = []
        for n in range(SAMPLES):
            target = self.write("skewed.tsv", good[:190] + bad[10 * n : 10 * n + 10])
            model = self.adapt(job, prior, target, self.file("texts/phones"))
            rows.append([self.measure(prior, test), self.measure(model, test)])
        self.report(job, rows)

    def slots(self) -> None:
        train = self.records("intents/snips", "train")
        test = self.records("intents/snips")
        for size in (10, 100):
            job = f"one intent's slots, to six of {size} sentences"
            rows = []
            for intent in sorted({record["intent"] for record in test}):
                source = [slot_tags(r) for r in train[: 7 * size] if r["intent"] != intent]
                added = [slot_tags(r) for r in train[:70] if r["intent"] == intent]
                old = self.as_columns("old", (slot_tags(r) for r in test if r["intent"] != intent))
                new = self.as_columns("new", (slot_tags(r) for r in test if r["intent"] == intent))
                prior = self.learn("prior", self.as_columns("source", source))
                both = self.learn("both", self.as_columns("source", source + added))
                model = self.adapt(job, prior, self.as_columns("target", added), old)
                pairs = (prior, old), (model, old), (both, new), (model, new)
                rows.append([self.measure(*pair) for pair in pairs])
            self.report(job, rows)

    def _news(self) -> tuple[Path, list[Sentence]]:
        """Return a model of three types, and sentences with four that it never saw."""
        sentences = self.sentences("ner-en/conll2003", "train")
        n_source = len(sentences) - 500 * SAMPLES
        return self.learn("news", self.sample(NEWS, n_source)), sentences[n_source:]

    def one_type(self) -> None:
        job = "only MISC marked in 500 sentences"
        prior, unseen = self._news()
        test = self.sentences("ner-en/conll2003")
        rows = []
        for start in range(0, len(unseen), 500):
            target = self.as_columns("target", only({"MISC"}, unseen[start : start + 500]))
            model = self.work / "adapted"
            result = run(["ssvm-adapt", "--prior", prior, target, model])
            before, after = (self._f1(each, test, lambda x: x != "MISC") for each in (prior, model))
            self.kept.add(job, result, before, after)
            rows.append([before, after])
        self.report(job, rows)

    def _f1(self, model: Path, test: list[Sentence], is_counted: Callable[[str], bool]) -> float:
        types = self.scores_by_type(model, self.as_columns("test", test))
        rows = [row for name, row in types.items() if is_counted(name)]
        return 200 * sum(r["correct"] for r in rows) / sum(r["predicted"] + r["gold"] for r in rows)

    def tail(self) -> None:
        job = "the last four fifths not annotated"
        prior, unseen = self._news()
        sentences = only({"PER", "LOC", "ORG"}, unseen[:100]) + only(set(), unseen[100:500])
        command = ["ssvm-adapt", "--prior", prior, self.as_columns("target", sentences), prior]
        before = prior.read_bytes()
        status = subprocess.run(command, capture_output=True).returncode
        is_safe = status != 0 and prior.read_bytes() == before
        print(f"{job:<56} {'refused, with the old model intact' if is_safe else 'not refused'}")
        self.require(is_safe, job)

    def sets(self) -> None:
        """The target marks only a new label, but for one row that has an old one too."""
        job = "a new label, and one row with card (recall)"
        train = self.records("intents/nlupp-banking", "train")
        test = self.records("intents/nlupp-banking")
        rows = []
        for new in ("lost_stolen", "limits", "pin"):
            old = [r | {"label": [x for x in r["label"] if x != new]} for r in train[:1000]]
            source = [r for r, whole in zip(old, train, strict=False) if new not in whole["label"]]
            have = [r for r in train if new in r["label"]][:20]
            lack = [r for r in train[1000:] if new not in r["label"]][:20]
            added = [r | {"label": [new]} for r in have] + [r | {"label": []} for r in lack]
            added[0] = {"text": f"{added[0]['text']} for my card", "label": [new, "card"]}
            random.Random(0).shuffle(added)

            without = [r | {"label": [x for x in r["label"] if x != new]} for r in test]
            old_test = self.as_json(
                "old", (r for r, x in zip(without, test, strict=True) if r == x)
            )
            prior = self.learn("prior", self.as_json("source", source))
            both = self.learn("both", self.as_json("source", source + have + lack))
            model = self.adapt(job, prior, self.as_json("target", added), old_test)
            recalls = [self._label_score(each, test, "card", "recall") for each in (prior, model)]
            rows.append(
                recalls + [self._label_score(each, test, new, "f1") for each in (both, model)]
            )
        self.report(job, rows)

    def _label_score(self, model: Path, test: list[Record], label: str, measure: str) -> float:
        return self.scores_by_type(model, self.as_json("test", test))[label][measure]

    def _intents(self, seed: int) -> tuple[list[str], Callable[[str, Iterable[str]], Path]]:
        """Return the shuffled intents, and a writer of some of them from a split."""
        splits = {"train": self.records("intents/clinc", "train")[:1500]}
        splits["test"] = self.records("intents/clinc")
        labels = sorted({record["label"] for record in splits["train"]})
        random.Random(seed).shuffle(labels)

        def some(split: str, chosen: Iterable[str]) -> Path:
            wanted = set(chosen)
            records = [record for record in splits[split] if record["label"] in wanted]
            return self.as_json(f"{split}-{len(wanted)}", records)

        return labels, some

    def encoder(self) -> None:
        job = "a class and --encoder in one step"
        encoder = "--encoder", MINILM
        rows = []
        for seed in range(8):  # a class has only 30 test examples
            labels, some = self._intents(seed)
            old = some("test", labels[:20])
            new = some("test", labels[20:21])
            prior = self.learn("prior", some("train", labels[:20]))
            both = self.learn("both", some("train", labels[:21]), *encoder)
            model = self.adapt(job, prior, some("train", labels[20:21]), old, *encoder)
            pairs = (prior, old), (model, old), (both, new), (model, new)
            rows.append([self.measure(*pair) for pair in pairs])
        self.report(job, rows)

    def in_turn(self) -> None:
        """Add 20 classes to 10, one at a time."""
        rows = []
        strangers = self.as_json(
            "strangers", ({"text": r["text"]} for r in self.records("intents/clinc-none"))
        )
        for seed in range(SAMPLES):
            labels, some = self._intents(seed)
            model = self.learn("rounds", some("train", labels[:10]))
            for label in labels[10:30]:
                run(["ssvm-adapt", "--prior", model, some("train", [label]), model])
            both = self.learn("both", some("train", labels[:30]))
            test = some("test", labels[:30])
            rows.append([x for each in (model, both) for x in self._scope(each, test, strangers)])

        row = column_means(rows)
        layout = "accuracy {:.1f}, {:.1f}% caught, {:.1f}% lost, calibration error {:.3f}"
        print(f"{'20 classes in turn':<44}" + layout.format(*row[:4]))
        print(f"{'  trained at once':<44}" + layout.format(*row[4:]))
        accuracy, caught, lost, error = row[:4]
        self.require_stated(accuracy, 90.4, "20 classes in turn, accuracy")
        self.require(caught >= 38 and 2 <= lost <= 8, "20 classes in turn, --reject")
        self.require(error <= 0.08, "20 classes in turn, calibration")

    def _scope(self, model: Path, test: Path, strangers: Path) -> list[float]:
        def rejected(path: Path) -> float:
            answers = self.answers(model, path, "--reject", 0.05)
            return 100 * statistics.mean(answer["label"] is None for answer in answers)

        answers = self.answers(model, test)
        judged = [(x["confidence"], x["label"] == x["given_label"]) for x in answers]
        accuracy = 100 * statistics.mean(right for _, right in judged)
        return [accuracy, rejected(strangers), rejected(test), calibration_error(judged)]

    def corrections(self) -> None:
        """Adapt a tagger and a classifier to three examples that they get wrong."""
        for corpus, other in ((NEWS, "ner-en/btc"), (NEWS, NEWS), ("texts/phones", "texts/films")):
            job = f"three corrections from {other}"
            prior = self.source_model(corpus)
            wrong = self._mistakes(prior, other)
            n_right = 0
            rows = []
            for start in range(0, 3 * SAMPLES, 3):
                suffix = self.file(other).suffixes[-2]
                target = self.write(f"corrections{suffix}", wrong[start : start + 3])
                model = self.adapt(job, prior, target, self.file(corpus))
                n_right += (
                    run(["ssvm-classify", target, model]).value("Zero/one-error on test set:") == 0
                )
                rows.append([self.score(prior, corpus), self.score(model, corpus)])
            self.report(f"{job}: {n_right} of {SAMPLES}", rows)
            self.require(n_right == SAMPLES, job)

    def _mistakes(self, model: Path, corpus: str) -> list[str]:
        """Return dev examples that the model gets wrong, and that hold an entity if any can."""
        out = self.work / "answers"
        run(["ssvm-classify", self.file(corpus, "dev"), model, out])
        examples = self.examples(corpus, "dev")
        if ".conll" not in self.file(corpus).suffixes:
            answers = [line.split()[0] for line in out.read_text("utf-8").splitlines()]
            return [x for x, answer in zip(examples, answers, strict=True) if x[-1] != answer]
        blocks = out.read_text("utf-8").strip("\n").split("\n\n")
        rows = [[line.split("\t") for line in block.split("\n")] for block in blocks]
        is_wrong = [any(row[-1] != row[-2] for row in each) for each in rows]
        return [x for x, wrong in zip(examples, is_wrong, strict=True) if wrong and "\tB-" in x]

    def domains(self) -> None:
        """Adapt news to tweets, and to types that replace its own, with and without -c."""
        tweets = self.sample("ner-en/btc", 500)
        model = self.adapt("500 tweets", self.source_model(NEWS), tweets, self.file(NEWS))
        news = self.score(model, NEWS)
        own = self.score(model, "ner-en/btc")
        print(f"{'500 tweets':<44}news {news:.1f}, tweets {own:.1f}")
        self.require_stated(news, 82.7, "500 tweets, on news")
        self.require_stated(own, 62.3, "500 tweets, on tweets")

        prior = self.learn("news", self.file("ner-en/conll2003", "train"), "-c", 1000)
        old = self.file("ner-en/conll2003")
        self.adapt("music", prior, self.file("ner-en/crossner-music", "train"), old)
        self.adapt("500 tweets with -c", prior, tweets, old, "-c", 100)


JOBS = ("skew", "slots", "one_type", "tail", "sets", "encoder", "in_turn", "corrections", "domains")

if __name__ == "__main__":
    arguments = command_line(__doc__, "safety", JOBS).parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    for name in arguments.jobs:
        getattr(bench, name)()
    bench.kept.report(bench)
    bench.exit_if_missed()
