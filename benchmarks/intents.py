"""Sets of labels, few examples a class and "none of these", beside LinearSVC and SetFit.

Times are the CPU seconds of whole processes that train and test, on one thread. It exits with
status 1 if a score falls short of the manual's.
"""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from corpora import MINILM, Corpora, command_line
from measure import run, script

BANKING = "intents/nlupp-banking"
CLINC = "intents/clinc"
NONE = "intents/clinc-none"
N_INTENTS = 150  # each run of so many lines of CLINC has every class once


class Texts(NamedTuple):
    texts: list[str]
    labels: list

    @classmethod
    def read(cls, path: str) -> "Texts":
        records = [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
        return cls([record["text"] for record in records], [record["label"] for record in records])


def linear_svc(train: Texts, test: Texts) -> float:
    """Return the micro F1 of one against all, on tf-idf of words, pairs of words and characters."""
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
    flags = MultiLabelBinarizer().fit(train.labels + test.labels).transform
    model = make_pipeline(features, OneVsRestClassifier(LinearSVC()))
    model.fit(train.texts, flags(train.labels))
    return f1_score(flags(test.labels), model.predict(test.texts), average="micro")


def setfit(train: Texts, test: Texts) -> float:
    """Return the accuracy of SetFit with the library's defaults."""
    from tempfile import TemporaryDirectory

    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(MINILM)
    data = Dataset.from_dict({"text": train.texts, "label": train.labels})
    with TemporaryDirectory() as folder:
        arguments = TrainingArguments(folder, save_strategy="no", report_to="none")
        Trainer(model, arguments, train_dataset=data).train()

    pairs = zip(model.predict(test.texts), test.labels, strict=True)
    return sum(answer == label for answer, label in pairs) / len(test.labels)


def about_cards(lines: list[str]) -> list[str]:
    labels = [json.loads(line)["label"] for line in lines]
    return [
        x for x, label in zip(lines, labels, strict=True) if "card" in label or "credit" in label
    ]


class Bench(Corpora):
    def _compare(
        self,
        name: str,
        train: Path,
        test: Path,
        *options: object,
        stated: float,
        peer: str | None = None,
    ) -> None:
        """Print our score and time, and then the peer's if there is one."""
        model = self.work / "model"
        learn = run(["ssvm-learn", "--threads", 1, *options, train, model])
        classify = run(["ssvm-classify", "--threads", 1, test, model])
        measure = "Micro F1" if "Micro F1" in classify.output else "Accuracy"
        seconds = learn.cpu_seconds + classify.cpu_seconds
        ours = classify.value(f"{measure} on test set:")
        self.require_stated(ours, stated, name)
        results = [(ours, seconds)]

        if peer:
            theirs = run(script("intents.py", "--peer", peer, train, test))
            results.append((theirs.value("score:"), theirs.cpu_seconds))
        print(f"{name:<40}", *(f"{score:9.2f} {time:8.2f}" for score, time in results), flush=True)

    def multilabel(self) -> None:
        print(f"\n{'NLU++ banking, micro F1':<40}      ours  seconds LinearSVC  seconds")
        test = self.write("test", self.examples(BANKING))
        lines = self.examples(BANKING, "train")
        for size, plain, encoded in ((len(lines), 87.8, 89.5), (200, 75.7, 78.4)):
            train = self.write("train", lines[:size])
            name = f"{size} examples"
            self._compare(name, train, test, stated=plain, peer="linear_svc")
            self._compare(f"{name}, MiniLM", train, test, "--encoder", MINILM, stated=encoded)

    def few(self) -> None:
        print(f"\n{'CLINC, accuracy':<40}      ours  seconds")
        encoder = "--encoder", MINILM
        for name, size, options, stated in (
            ("1 a class, MiniLM, no name prior", 1, (*encoder, "--no-name-prior"), 63.2),
            ("1 a class, MiniLM", 1, encoder, 79.9),
            ("10 a class", 10, (), 82.1),
            ("10 a class, MiniLM", 10, encoder, 92.2),
        ):
            train = self.sample(CLINC, size * N_INTENTS)
            self._compare(name, train, self.file(CLINC), *options, stated=stated)
            if size > 1:
                self._show_rejected(CLINC)
                self._show_rejected(NONE)

    def _show_rejected(self, corpus: str) -> None:
        result = run(["ssvm-classify", "--reject", 0.05, self.file(corpus), self.work / "model"])
        rejected = 100 - result.value("Coverage on test set:")
        print(f"  --reject 0.05 rejects {rejected:.2f}% of {corpus}", flush=True)

    def setfit(self) -> None:
        """Compare on a few classes only, since SetFit trains on every pair of examples."""
        lines = about_cards(self.examples(CLINC, "train")[: 10 * N_INTENTS])
        train = self.write("train", lines)
        test = self.write("test", about_cards(self.examples(CLINC)))

        print(f"\n{'CLINC, accuracy':<40}      ours  seconds    SetFit  seconds")
        name = f"{len(lines) // 10} classes, 10 a class, MiniLM"
        self._compare(name, train, test, "--encoder", MINILM, stated=96.3, peer="setfit")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    if sys.argv[1:2] == ["--peer"]:
        peer = {"linear_svc": linear_svc, "setfit": setfit}[sys.argv[2]]
        print(f"score: {100 * peer(*map(Texts.read, sys.argv[3:]))}")
        sys.exit()

    arguments = command_line(__doc__, "intents", ("multilabel", "few", "setfit")).parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split)
    bench.run_jobs(arguments.jobs)
