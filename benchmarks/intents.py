"""Sets of labels, few examples a class and "none of these", beside LinearSVC and SetFit.

Times are the CPU seconds of whole processes that train and test, on one thread.
"""

import json
import os
import sys
from pathlib import Path

from corpora import Corpora, command_line
from measure import Command, Measure, run, script

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BANKING, CLINC, NONE = "intents/nlupp-banking", "intents/clinc", "intents/clinc-none"
N_INTENTS = 150  # each run of so many lines of CLINC has every class once


def texts_and_labels(path: str) -> tuple[list[str], list]:
    records = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
    return [record["text"] for record in records], [record["label"] for record in records]


def linear_svc(train: tuple[list[str], list], test: tuple[list[str], list]) -> float:
    """One against all, on tf-idf of words, pairs of words and characters."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True),
    )
    flags = MultiLabelBinarizer().fit(train[1] + test[1]).transform
    model = make_pipeline(features, OneVsRestClassifier(LinearSVC())).fit(train[0], flags(train[1]))
    return f1_score(flags(test[1]), model.predict(test[0]), average="micro")


def setfit(train: tuple[list[str], list], test: tuple[list[str], list]) -> float:
    """With the library's defaults."""
    from tempfile import TemporaryDirectory

    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model, data = SetFitModel.from_pretrained(MINILM), {"text": train[0], "label": train[1]}
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, save_strategy="no", report_to="none")
        Trainer(model, arguments, train_dataset=Dataset.from_dict(data)).train()
    return sum(a == b for a, b in zip(model.predict(test[0]), test[1], strict=True)) / len(test[1])


def in_cpu_seconds(command: Command) -> Measure:
    before, result = sum(os.times()[2:4]), run(command)
    return result._replace(seconds=sum(os.times()[2:4]) - before)


class Bench(Corpora):
    def commands(self, train: Path, test: Path, *options: object) -> list[Command]:
        model = self.work / "model"
        return [
            ["ssvm-learn", "--threads", 1, *options, train, model],
            ["ssvm-classify", "--threads", 1, test, model],
        ]

    def compare(self, name: str, commands: list[Command]) -> None:
        learn, classify, *peers = map(in_cpu_seconds, commands)
        measure = "Micro F1" if "Micro F1" in classify.output else "Accuracy"
        rows = [(classify.value(f"{measure} on test set:"), learn.seconds + classify.seconds)]
        rows += [(peer.value("score:"), peer.seconds) for peer in peers]
        print(f"{name:<40}", *(f"{score:9.2f} {time:8.2f}" for score, time in rows), flush=True)

    def multilabel(self) -> None:
        print(f"\n{'NLU++ banking, micro F1':<40}      ours  seconds LinearSVC  seconds")
        test, lines = self.write("test", self.examples(BANKING)), self.examples(BANKING, "train")
        for size in (len(lines), 200):
            train = self.write("train", lines[:size])
            peer = script("intents.py", "--peer", "linear_svc", train, test)
            self.compare(f"{size} examples", [*self.commands(train, test), peer])
            self.compare("  with MiniLM", self.commands(train, test, "--encoder", MINILM))

    def few(self) -> None:
        print(f"\n{'CLINC, accuracy':<40}      ours  seconds")
        encoder = "--encoder", MINILM
        for name, size, options in (
            ("1 a class, MiniLM, no name prior", 1, (*encoder, "--no-name-prior")),
            ("1 a class, MiniLM", 1, encoder),
            ("10 a class", 10, ()),
            ("10 a class, MiniLM", 10, encoder),
        ):
            commands = self.commands(
                self.sample(CLINC, size * N_INTENTS), self.file(CLINC), *options
            )
            self.compare(name, commands)
            for corpus in (CLINC, NONE) if size > 1 else ():
                result = run(
                    ["ssvm-classify", "--reject", 0.05, self.file(corpus), self.work / "model"]
                )
                rejected = 100 - result.value("Coverage on test set:")
                print(f"  --reject 0.05 rejects {rejected:.2f}% of {corpus}", flush=True)

    def setfit(self) -> None:
        """It trains on every pair of examples, so only the classes of cards and credit are used."""

        def chosen(lines: list[str]) -> list[str]:
            labels = (json.loads(line)["label"] for line in lines)
            return [x for x, y in zip(lines, labels, strict=True) if "card" in y or "credit" in y]

        lines = chosen(self.examples(CLINC, "train")[: 10 * N_INTENTS])
        train, test = self.write("train", lines), self.write("test", chosen(self.examples(CLINC)))
        print(f"\n{'CLINC, accuracy':<40}      ours  seconds    SetFit  seconds")
        peer = script("intents.py", "--peer", "setfit", train, test)
        commands = [*self.commands(train, test, "--encoder", MINILM), peer]
        self.compare(f"{len(lines) // 10} classes, 10 a class, MiniLM", commands)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    if sys.argv[1:2] == ["--peer"]:
        peer = {"linear_svc": linear_svc, "setfit": setfit}[sys.argv[2]]
        print(f"score: {100 * peer(*map(texts_and_labels, sys.argv[3:]))}")
        sys.exit()
    arguments = command_line(__doc__, "intents", ("multilabel", "few", "setfit")).parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    for job in arguments.jobs:
        getattr(bench, job)()
