"""Runs the product and its peers in turn, and prints medians, ratios and peak memory.

Our time is always the whole process. The inputs are made once, and kept in --work.
With --against, training and tagging are also run from another installation, such as an old release.
"""

import argparse
import filecmp
import shutil
import sys
from itertools import takewhile
from pathlib import Path

from corners import Corners
from measure import Command, Measure, in_turn, run, script
from tagging import Tagging
from timing import CORPORA, TINY, elsewhere, ratio, show


class Jobs(Corners, Tagging):
    """The docstring of each job is the title that is printed for it."""

    def accuracy(self, test: Path, model: str) -> float:
        return run(["ssvm-classify", test, self.work / model]).value("Accuracy on test set:")

    def _tagger(self, corpus: str, others: dict[str, Command]) -> list[Measure]:
        """Train beside CRFsuite. Return its measure, and then those of the other commands."""
        folder = self.featurised(corpus)
        train = self.learn(folder / "train.dat", f"{corpus}.model")
        crfsuite = script("peers.py", "crfsuite_train", folder / "train.crf", folder / "crf")
        ours, *rest = self.timed(
            {"ssvm-learn": train, "python-crfsuite train()": crfsuite} | others
        )
        if shutil.which("svm_hmm_learn"):  # minutes a run, so once
            hmm = ["svm_hmm_learn", "-c", 1000, "-e", 0.1, folder / "train.dat", folder / "hmm"]
            show("svm_hmm_learn", run(hmm))

        peer = run(script("peers.py", "crfsuite_tag", folder / "test.crf", folder / "crf")).report()
        self.check("trains times faster than CRFsuite", rest[0].seconds / ours.seconds, least=3)
        ratio("test accuracy", self.accuracy(folder / "test.dat", f"{corpus}.model"))
        ratio("CRFsuite's", peer["accuracy"])
        return rest

    def pos(self) -> None:
        """POS tagging, -c 1000 -e 0.1"""
        raw = self.learn(self.file(*CORPORA["pos"][0]), "raw.model")
        self._tagger("pos", {"from the raw column file": raw})

    def columns(self) -> None:
        """POS tagging from the raw column file, -c 1000 -e 0.1, on one thread"""
        train = self.learn(self.file(*CORPORA["pos"][0]), "raw.model", "--threads", 1)
        self.timed({"ssvm-learn --threads 1": train})

    def chunking(self) -> None:
        """Chunking, -c 1000 -e 0.1"""
        paper = self.learn(self.featurised("chunking") / "train.dat", "paper.model", "-w", 4, c=100)
        peer, slow = self._tagger("chunking", {"-w 4 -c 100": paper})
        self.check("-w 4 / CRFsuite", slow.seconds / peer.seconds, most=1.6)

    def _on_one_thread_and_two(self, program: str, *arguments: object) -> None:
        """Find the serial share s. By Amdahl's law, two threads take (1 + s) / 2 of one's time."""
        models = [self.work / f"threads{n}.model" for n in (1, 2)]
        one, two = self.timed(
            {
                f"{program} --threads {n}": [program, "--threads", n, *arguments, model]
                for n, model in enumerate(models, 1)
            }
        )
        ratio("one thread / two", one.seconds / two.seconds)
        ratio("serial share, in percent", 100 * (2 * two.seconds / one.seconds - 1))
        self.require(filecmp.cmp(*models, shallow=False), "the same model on one thread and on two")

    def threads(self) -> None:
        """POS tagging and then chunking, -c 1000 -e 0.1, on one thread and on two"""
        for corpus in CORPORA:
            train = self.featurised(corpus) / "train.dat"
            self._on_one_thread_and_two("ssvm-learn", "-c", 1000, train)

    def adapt(self) -> None:
        """Defaults: ssvm-learn on conll2003, then ssvm-adapt to crossner-science"""
        science = "ner-en/crossner-science"
        target = self.file(science, "train")
        prior = self.work / "source.model"
        model = self.work / "target.model"
        commands = {
            "ssvm-learn": ["ssvm-learn", self.file("ner-en/conll2003", "train"), prior],
            "ssvm-adapt": ["ssvm-adapt", "--prior", prior, target, model],
        }

        def compare(commands: dict[str, Command]) -> None:
            results = in_turn(commands, self.repeats)
            for name, result in results.items():
                show(name, result)
            trained, adapted = results.values()
            ratio("adapting / training the source", adapted.seconds / trained.seconds)
            ratio("test F1", self.score(model, science))

        if self.against:  # Each installation adapts a prior of its own.
            compare({f"{name} (other)": elsewhere(x, self.against) for name, x in commands.items()})
        compare(commands)
        self._on_one_thread_and_two("ssvm-adapt", "--prior", prior, target)

    def documents(self) -> None:
        """700 sentences of POS, apart and joined, -c 100 -e 0.1"""
        raw = self.file(*CORPORA["pos"][0])
        commands = {}
        for n in (700, 50, 1):
            path = self.generated(f"joined-{n}.conll", "join", raw, 700, n)
            commands[f"sequences: {n}"] = self.learn(path, "joined.model", c=100)
        apart, fifty, _ = self.timed(commands)
        ratio("50 documents / the sentences", fifty.seconds / apart.seconds)

    def dense(self) -> None:
        """Dense blocks: 7,000 generated tokens, 768 columns, 3 views, 35 labels, one thread"""
        print(run(script("dense.py")).output, end="")

    def classify(self) -> None:
        """Tagging with the POS model"""
        folder = self.featurised("pos")
        run(self.learn(folder / "train.dat", "pos.model"))
        run(self.learn(TINY, "tiny.model", c=10))
        if not (folder / "crf").exists():
            run(script("peers.py", "crfsuite_train", folder / "train.crf", folder / "crf"))

        long = self.generated("pos10.dat", "repeat", folder / "train.dat", 10)
        model = self.work / "pos.model"
        out = self.work / "out"
        peer_tags = script("peers.py", "crfsuite_tag", folder / "train.crf", folder / "crf")
        ours, peer, longer = self.timed(
            {
                "ssvm-classify, its training file": [
                    "ssvm-classify",
                    folder / "train.dat",
                    model,
                    out,
                ],
                "python-crfsuite tag()": peer_tags,
                "ssvm-classify, 10 times as long": ["ssvm-classify", long, model, out],
            }
        )
        ratio("times faster than CRFsuite", peer.seconds / ours.seconds)
        self.check("memory, long / short", longer.mib / ours.mib, most=1.2)

        sentence = self.work / "sentence.dat"
        with open(folder / "test.dat", encoding="utf-8") as file:
            sentence.write_text("".join(takewhile(lambda line: " qid:1 " in line, file)))
        one, tiny = self.timed(
            {
                "ssvm-classify, one sentence": ["ssvm-classify", sentence, model, out],
                "a tiny file and model": ["ssvm-classify", TINY, self.work / "tiny.model", out],
            },
            3 * self.repeats,
        )
        ratio("one sentence / the tiny job", one.seconds / tiny.seconds)

    def multiclass(self) -> None:
        """USPS digits repeated 10 times, against LIBLINEAR -s 4 -c 0.01"""
        path = self.generated("usps10.dat", "repeat", self.file("digits/usps", "train"), 10)
        with open(path, "rb") as file:
            c = sum(1 for _ in file)  # C = 100 n c
        peers = {
            "liblinear-official, reading included": script(
                "peers.py", "liblinear_train", path, "-s 4 -c 0.01"
            )
        }
        if program := shutil.which("liblinear-train"):
            peers["liblinear-train"] = [program, "-s", 4, "-c", 0.01, path, self.work / "liblinear"]

        # At this ε our dual passes the one at which LIBLINEAR stops, as the last line shows.
        train = self.learn(path, "usps.model", "-e", 0.002, c=c)
        ours, *others = self.timed({"ssvm-learn -e 0.002": train} | peers)

        report = others[0].report()
        print(f"  liblinear-official's train() alone: {report['train_seconds']:.3f} s")
        solver = run(script("dense.py", path, c, 0.002)).value("solver:")
        print(f"  our solver alone, on one thread: {solver:.3f} s")
        ratio("its solver / ours", report["train_seconds"] / solver)
        ratio("the quickest LIBLINEAR / ours", min(each.seconds for each in others) / ours.seconds)
        theirs = -100 * others[0].value("Objective value =")
        ratio("our dual over LIBLINEAR's, in percent", ours.value("dval=") / theirs)

    def intents(self) -> None:
        """Defaults on CLINC's 150 intents, against fastText, each on one thread"""
        train, test = (self.file("intents/clinc", part) for part in ("train", "test"))
        model = self.work / "intents.model"
        ours, peer = self.timed(
            {
                "ssvm-learn": ["ssvm-learn", "--threads", 1, train, model],
                "fastText train_supervised()": script(
                    "peers.py", "fasttext_train", train, test, self.work
                ),
            }
        )
        self.check("trains times faster than fastText", peer.seconds / ours.seconds, least=1.5)
        ratio("test accuracy", self.accuracy(test, model.name))
        ratio("fastText's", peer.report()["accuracy"])

    def kernel(self) -> None:
        """USPS digits, -t 2 -g 0.008 -c 10"""
        train, test = (
            self.generated(f"usps.{part}", "repeat", self.file("digits/usps", part), 1)
            for part in ("train", "test")
        )
        options = "-t 2 -g 0.008 -c 10"
        ours = self.work / "kernel.model"
        theirs = self.work / "libsvm"

        trained, peer_trained, used, peer_used = self.timed(
            {
                "ssvm-kernel": ["ssvm-kernel", *options.split(), train, ours],
                "libsvm-official svm_train()": script(
                    "peers.py", "libsvm_train", train, options, theirs
                ),
                "ssvm-classify": ["ssvm-classify", test, ours, self.work / "out"],
                "libsvm-official svm_predict()": script("peers.py", "libsvm_predict", test, theirs),
            }
        )

        print(
            f"  accuracy {used.value('Accuracy on test set:'):.2f}; "
            f"LIBSVM's {peer_used.report()['accuracy']:.2f}"
        )
        ratio("trains times faster", peer_trained.seconds / trained.seconds)
        ratio("predicts times faster", peer_used.seconds / used.seconds)

    def startup(self) -> None:
        """A tiny job"""
        imports = [sys.executable, "-c", "import numpy, click"]
        ours, floor = self.timed(
            {
                "ssvm-learn": self.learn(TINY, "tiny.model", c=10),
                "import numpy, click": imports,
            },
            10 * self.repeats,
        )
        ratio("ours / the imports", ours.seconds / floor.seconds)

    def growth(self) -> None:
        """POS, and POS repeated 10 times at the same C/n"""
        train = self.featurised("pos") / "train.dat"
        long = self.generated("pos10.dat", "repeat", train, 10)
        once, tenfold = self.timed(
            {
                "once": self.learn(train, "big.model"),
                "10 times": self.learn(long, "big.model", c=10000),
            }
        )
        ratio("time", tenfold.seconds / once.seconds)
        ratio("memory", tenfold.mib / once.mib)

    def _generated_job(self, sentences: int, labels: int) -> None:
        path = self.generated(f"zipf-{sentences}-{labels}.conll", "zipf", sentences, labels)
        command = self.learn(path, "big.model", c=sentences / 20)
        (result,) = self.timed({f"{sentences:,} sentences, {labels} labels": command}, 1)
        print(f"    {result.output.splitlines()[0].split(', ', 2)[2]}")

    def large(self) -> None:
        """Generated corpora with a Zipf vocabulary, built-in template, C = n/20, one run each"""
        for sentences in (10_527, 105_265):
            self._generated_job(sentences, 31)

    def labels(self) -> None:
        """The same with 500 labels"""
        self._generated_job(12_000, 500)


JOBS = (
    *("pos", "columns", "chunking", "threads", "adapt", "documents", "classify"),
    *("entities", "confidences", "parts_of_speech", "tagging_threads", "sentence", "few_lines"),
    *("multiclass", "intents", "dense", "kernel", "startup", "growth", "large", "labels"),
    *("search", "objectives", "gazetteer", "busy", "line"),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "jobs", nargs="*", metavar="job", help=f"of {', '.join(JOBS)}; default: all"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    parser.add_argument("--against", type=Path, help="the folder of the other's commands")
    arguments = parser.parse_intermixed_args()
    if not set(arguments.jobs) <= set(JOBS):
        parser.error(f"the jobs are {', '.join(JOBS)}")

    jobs = Jobs(arguments.data, arguments.work, arguments.repeats, arguments.against)
    for name in arguments.jobs or JOBS:
        job = getattr(jobs, name)
        print(job.__doc__, flush=True)
        job()
    jobs.exit_if_missed()
