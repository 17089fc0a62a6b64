"""Runs the product and its peers in turn, and prints medians, ratios and peak memory.

Our time is always the whole process. The inputs are made once, and kept in --work.
"""

import argparse
import filecmp
import os
import shutil
import sys
from pathlib import Path

from measure import Command, Measure, in_turn, run, script

CORPORA = {
    "pos": ("pos/general.train.conll.gz", "pos/ewt.test.conll.gz"),
    "chunking": ("chunking/conll2000.train.conll.gz", "chunking/conll2000.test.conll.gz"),
}


def show(name: str, measure: Measure, note: str = "") -> None:
    print(f"  {name:<40}{measure.seconds:8.3f} s{measure.mib:7.0f} MiB  {note}", flush=True)


def judge(claim: str, value: float, low: float = 0, high: float = float("inf")) -> None:
    goal = f"at least {low:g}" if low else f"at most {high:g}"
    print(
        f"  -> {claim}: {value:.2f} (goal: {goal}) {'met' if low <= value <= high else 'MISSED'}",
        flush=True,
    )


def objective(measure: Measure) -> str:
    dual, primal, passes = map(measure.value, ("dval=", "pval=", "iterations:"))
    return f"dual {dual:.2f}, primal {primal:.2f}, {passes:.0f} passes"


class Jobs:
    def __init__(self, data: Path, work: Path, repeats: int) -> None:
        self.data, self.work, self.repeats = data, work, repeats
        work.mkdir(parents=True, exist_ok=True)

    def featurised(self, corpus: str) -> Path:
        folder = self.work / corpus
        if not (folder / "labels.txt").exists():
            train, test = (self.data / name for name in CORPORA[corpus])
            run(script("featurize.py", folder, f"train={train}", f"test={test}"))
        return folder

    def generated(self, name: str, kind: str, *arguments: object) -> Path:
        path = self.work / name
        if not path.exists():
            run(script("generate.py", kind, f"{path}.part", *arguments))
            os.replace(f"{path}.part", path)
        return path

    def learn(self, data: Path, model: str, *options: object, c: float = 1000) -> Command:
        return ["ssvm-learn", "-c", c, "-e", 0.1, *options, data, self.work / model]

    def accuracy(self, test: Path, model: str) -> float:
        return run(["ssvm-classify", test, self.work / model]).value("Accuracy on test set:")

    def _tagger(
        self, corpus: str, others: dict[str, Command], speedup: float, accuracy: float
    ) -> dict[str, Measure]:
        folder = self.featurised(corpus)
        commands = {
            "ssvm-learn": self.learn(folder / "train.dat", f"{corpus}.model"),
            "python-crfsuite train()": script(
                "peers.py", "crfsuite_train", folder / "train.crf", folder / "crf"
            ),
        }
        results = in_turn(commands | others, self.repeats)
        if shutil.which("svm_hmm_learn"):  # minutes a run, so once
            results["svm_hmm_learn"] = run(
                ["svm_hmm_learn", "-c", 1000, "-e", 0.1, folder / "train.dat", folder / "hmm"]
            )
        peer = run(script("peers.py", "crfsuite_tag", folder / "test.crf", folder / "crf")).report()
        for name, result in results.items():
            show(
                name,
                result,
                objective(result)
                if "pval=" in result.output
                else f"accuracy {peer['accuracy']:.2f}",
            )
        ours = results["ssvm-learn"].seconds
        judge(
            "times faster than CRFsuite", results["python-crfsuite train()"].seconds / ours, speedup
        )
        judge("test accuracy", self.accuracy(folder / "test.dat", f"{corpus}.model"), accuracy)
        return results

    def pos(self) -> None:
        """POS tagging, -c 1000 -e 0.1"""
        train, raw = self.featurised("pos") / "train.dat", self.data / CORPORA["pos"][0]
        target = self.data / "pos/craft.train.conll.gz"
        others = {
            "--threads 1": self.learn(train, "one.model", "--threads", 1),
            "--threads 2": self.learn(train, "two.model", "--threads", 2),
            "from the raw column file": self.learn(raw, "raw.model"),
            "ssvm-adapt -c 100, craft.train": [
                "ssvm-adapt",
                "--prior",
                self.work / "raw.model",
                "-c",
                100,
                target,
                self.work / "craft.model",
            ],
        }
        results = self._tagger("pos", others, 8, 94.3)
        one, two, from_raw, adapted = (results[name].seconds for name in others)
        judge("peak MiB", results["ssvm-learn"].mib, high=215)
        judge("raw / featurised", from_raw / results["ssvm-learn"].seconds, high=1.3)
        judge("adapting / training the source", adapted / from_raw, high=0.5)
        judge("one thread / two", one / two, 1.5)
        judge(
            "their models are identical",
            filecmp.cmp(self.work / "one.model", self.work / "two.model", False),
            1,
        )

    def chunking(self) -> None:
        """Chunking, -c 1000 -e 0.1"""
        paper = self.learn(self.featurised("chunking") / "train.dat", "paper.model", "-w", 4, c=100)
        results = self._tagger("chunking", {"-w 4 -c 100": paper}, 4, 95.9)
        judge(
            "-w 4 / CRFsuite",
            results["-w 4 -c 100"].seconds / results["python-crfsuite train()"].seconds,
            high=5,
        )

    def classify(self) -> None:
        """Tagging the POS training file"""
        folder = self.featurised("pos")
        run(self.learn(folder / "train.dat", "pos.model"))
        if not (folder / "crf").exists():
            run(script("peers.py", "crfsuite_train", folder / "train.crf", folder / "crf"))
        long, rest = (
            self.generated("pos10.dat", "repeat", folder / "train.dat", 10),
            (self.work / "pos.model", self.work / "out"),
        )
        results = in_turn(
            {
                "ssvm-classify": ["ssvm-classify", folder / "train.dat", *rest],
                "python-crfsuite tag()": script(
                    "peers.py", "crfsuite_tag", folder / "train.crf", folder / "crf"
                ),
                "ssvm-classify, 10 times as long": ["ssvm-classify", long, *rest],
            },
            self.repeats,
        )
        ours, peer, longer = self._shown(results)
        judge("times faster than CRFsuite", peer.seconds / ours.seconds, 3)
        judge("memory, long / short", longer.mib / ours.mib, high=1.1)

    def _shown(self, results: dict[str, Measure]) -> list[Measure]:
        for name, result in results.items():
            show(name, result, objective(result) if "pval=" in result.output else "")
        return list(results.values())

    def multiclass(self) -> None:
        """USPS digits repeated 10 times, against LIBLINEAR -s 4 -c 0.01"""
        path = self.generated("usps10.dat", "repeat", self.data / "digits/usps.train.dat.gz", 10)
        with open(path, "rb") as file:
            c = sum(1 for _ in file)  # C = 100 n c
        peers = {
            "liblinear-official, reading included": script(
                "peers.py", "liblinear_train", path, "-s 4 -c 0.01"
            )
        }
        if program := shutil.which("liblinear-train"):
            peers["liblinear-train"] = [program, "-s", 4, "-c", 0.01, path, self.work / "liblinear"]
        # At this ε our dual passes the one at which LIBLINEAR stops, as the last line checks.
        ours, *others = self._shown(
            in_turn(
                {"ssvm-learn -e 0.002": self.learn(path, "usps.model", "-e", 0.002, c=c)} | peers,
                self.repeats,
            )
        )
        print(f"  liblinear-official's train() alone: {others[0].report()['train_seconds']:.3f} s")
        judge(
            "times faster than the quickest LIBLINEAR",
            min(other.seconds for other in others) / ours.seconds,
            1,
        )
        judge(
            "our dual over LIBLINEAR's, in percent",
            ours.value("dval=") / (-100 * others[0].value("Objective value =")),
            100,
        )

    def kernel(self) -> None:
        """USPS digits, -t 2 -g 0.008 -c 10"""
        train, test = (
            self.generated(f"usps.{part}", "repeat", self.data / f"digits/usps.{part}.dat.gz", 1)
            for part in ("train", "test")
        )
        options, ours, theirs = (
            "-t 2 -g 0.008 -c 10",
            self.work / "kernel.model",
            self.work / "libsvm",
        )
        trained, peer_trained, used, peer_used = self._shown(
            in_turn(
                {
                    "ssvm-kernel": ["ssvm-kernel", *options.split(), train, ours],
                    "libsvm-official svm_train()": script(
                        "peers.py", "libsvm_train", train, options, theirs
                    ),
                    "ssvm-classify": ["ssvm-classify", test, ours, self.work / "out"],
                    "libsvm-official svm_predict()": script(
                        "peers.py", "libsvm_predict", test, theirs
                    ),
                },
                self.repeats,
            )
        )
        print(
            f"  accuracy {used.value('Accuracy on test set:'):.2f}; "
            f"LIBSVM's {peer_used.report()['accuracy']:.2f}"
        )
        judge("trains times faster", peer_trained.seconds / trained.seconds, 1.5)
        judge("predicts times faster", peer_used.seconds / used.seconds, 3)

    def startup(self) -> None:
        """A tiny job"""
        tiny = Path(__file__).parents[1] / "data_formats/samples/sample.dat"
        imports = [sys.executable, "-c", "import numpy, click"]
        ours, floor = self._shown(
            in_turn(
                {
                    "ssvm-learn": self.learn(tiny, "tiny.model", c=10),
                    "import numpy, click": imports,
                },
                10 * self.repeats,
            )
        )
        judge("ours / the imports", ours.seconds / floor.seconds, high=1.5)

    def growth(self) -> None:
        """POS, and POS repeated 10 times at the same C/n"""
        train = self.featurised("pos") / "train.dat"
        long = self.generated("pos10.dat", "repeat", train, 10)
        once, tenfold = self._shown(
            in_turn(
                {
                    "once": self.learn(train, "big.model"),
                    "10 times": self.learn(long, "big.model", c=10000),
                },
                self.repeats,
            )
        )
        judge("time", tenfold.seconds / once.seconds, high=12)
        judge("memory", tenfold.mib / once.mib, high=12)

    def large(self) -> None:
        """Generated corpora with a Zipf vocabulary, built-in template, C = n/20, one run each"""
        for sentences, labels in ((10_527, 31), (105_265, 31), (12_000, 500)):
            path = self.generated(f"zipf-{sentences}-{labels}.conll", "zipf", sentences, labels)
            result = run(self.learn(path, "big.model", c=sentences / 20))
            show(f"{sentences:,} sentences, {labels} labels", result, objective(result))
            print(f"    {result.output.splitlines()[0].split(', ', 2)[2]}")


JOBS = ("pos", "chunking", "classify", "multiclass", "kernel", "startup", "growth", "large")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "jobs", nargs="*", metavar="job", help=f"of {', '.join(JOBS)}; default: all"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", type=Path, default=Path("build/bench"))
    arguments = parser.parse_intermixed_args()
    if not set(arguments.jobs) <= set(JOBS):
        parser.error(f"the jobs are {', '.join(JOBS)}")
    jobs = Jobs(arguments.data, arguments.work, arguments.repeats)
    for job in (getattr(jobs, name) for name in arguments.jobs or JOBS):
        print(job.__doc__, flush=True)
        job()
