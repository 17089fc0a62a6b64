"""Scores and costs with an encoder and no other option, on one thread, beside fine-tuning.

It exits with status 1 if a score falls short of the manual's.
"""

import json
import statistics
from pathlib import Path
from typing import NamedTuple

from corpora import CROSSNER, MINILM, NOISE, Corpora, command_line
from measure import Measure, run, script

TAGGER = "dslim/bert-base-NER"
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
CPU = "Runtime in cpu-seconds:"
F1 = "Entity F1 on test set:"


class Row(NamedTuple):
    f1: float
    cpu_seconds: float  # of the whole ssvm-adapt process
    mib: float
    solving: float  # searching and fitting, as a share of that process's time
    tokens_per_second: float  # in the whole ssvm-classify process


class Bench(Corpora):
    def __init__(self, data: Path, work: Path, split: str, fine_tunes: bool) -> None:
        super().__init__(data, work, split)
        self.fine_tunes = fine_tunes
        self.model = work / "encoder.model"

    def _run(self, program: str, *arguments: object) -> tuple[Measure, dict]:
        """Run a command on one thread, and return its --json record too."""
        path = self.work / "report.json"
        done = run([program, "--threads", 1, "--json", path, *arguments])
        return done, json.loads(path.read_text())

    def _adapt(self, target: str, size: int | None, *options: object) -> Row:
        adapted, record = self._run("ssvm-adapt", *options, self.sample(target, size), self.model)
        seconds = record["seconds"]
        tagged, record = self._run("ssvm-classify", self.file(target), self.model)

        row = Row(
            f1=tagged.value(F1),
            cpu_seconds=adapted.value(CPU),
            mib=adapted.mib,
            solving=(seconds["search"] + seconds["fit"]) / seconds["total"],
            tokens_per_second=record["tokens"] / tagged.value(CPU),
        )
        print(f"{target:<28}{size or 'all':>5}", *(f"{x:9.2f}" for x in row), flush=True)
        return row

    def _add_encoder(self, encoder: str, source: str, target: str, size: int | None = None) -> Row:
        return self._adapt(target, size, "--prior", self.source_model(source), "--encoder", encoder)

    def _fine_tune(self, target: str, size: int | None, ours: Row) -> float:
        files = self.sample(target, size), self.file(target)
        theirs = run(script("finetune.py", "--threads", 1, *files)).report()
        ratio = theirs["cpu_seconds"] / ours.cpu_seconds
        numbers = f"{theirs['f1']:9.2f} {theirs['cpu_seconds']:9.2f}"
        print(f"{'  fine-tuned':<33} {numbers}  {ratio:.0f} times as long", flush=True)
        return theirs["f1"]

    def tagger(self) -> None:
        scores = []
        for target in CROSSNER:
            row = self._adapt(target, None, "--prior", TAGGER)
            scores.append(row.f1)
            if self.fine_tunes:
                self._fine_tune(target, None, row)
        print(f"{'  mean':<33} {statistics.mean(scores):9.2f}")
        self.require_stated(statistics.mean(scores), 69.1, f"CrossNER from {TAGGER}")

    def minilm(self) -> None:
        rows = [self._add_encoder(MINILM, "ner-en/conll2003", target) for target in CROSSNER]
        mean = statistics.mean(row.f1 for row in rows)
        print(f"{'  mean':<33} {mean:9.2f}")
        self.require_stated(mean, 58.9, "CrossNER with MiniLM")

    def tweets(self) -> None:
        self._add_encoder(MINILM, "ner-en/conll2003-nomisc", "ner-en/btc", 500)

    def korean(self) -> None:
        self._add_encoder(MULTILINGUAL, "ner-ko/news", "ner-ko/sports", 100)

    def long(self) -> None:
        """Score the same 1,000 tokens at the start of a sequence of 3,000, and at its end."""
        target = "ner-en/crossner-ai"
        run(["ssvm-adapt", "--prior", TAGGER, self.file(target, "train"), self.model])

        tokens = [line for line in self.text(target).split("\n") if line.strip()]
        sequence = self.write("long.conll", tokens[:2000] + tokens[:1000])
        tagged = self.work / "long.out"
        run(["ssvm-classify", sequence, self.model, tagged])

        def f1(lines: list[bytes]) -> float:
            sequence.write_bytes(b"".join(lines))
            return run(["ssvm-eval", "--conlleval", sequence]).value("FB1:")

        lines = tagged.read_bytes().splitlines(keepends=True)
        start = f1(lines[:1000])
        end = f1(lines[2000:])
        print(f"3,000 tokens: F1 {start:.2f} at the start and {end:.2f} at the end")

    def _gain_over_untouched(self, name: str, train: list[str], test: list[str]) -> float:
        """Compare adapting with the library's own answers, whose names are paired in its favour."""
        from transformers import pipeline

        few = self.write("few.tsv", train)
        scored = self.write("scored.tsv", test)
        run(["ssvm-adapt", "--threads", 1, "--prior", CLASSIFIER, few, self.model])
        ours = run(["ssvm-classify", "--threads", 1, scored, self.model])
        after = ours.value("Accuracy on test set:")

        texts, labels = zip(*(line.rsplit("\t", 1) for line in test), strict=True)
        answers = pipeline("text-classification", CLASSIFIER)(list(texts), batch_size=16)
        agreement = statistics.mean(
            (answer["label"] == "POSITIVE") == (label == labels[0])
            for answer, label in zip(answers, labels, strict=True)
        )
        before = 100 * max(agreement, 1 - agreement)
        print(f"{name:<28}{len(train):>5} {after:9.2f}  accuracy, against {before:.2f} untouched")
        return after - before

    def _by_topic(self, split: str, size: int) -> list[str]:
        return [
            line.rpartition("\t")[0] + f"\t{topic}"
            for topic in ("restaurants", "phones")
            for line in self.examples(f"texts/{topic}", split)[:size]
        ]

    def classifier(self) -> None:
        """Adapt to sentiment, which the prior knows, and to a question that it cannot answer."""
        corpus = "texts/restaurants"
        train = self.examples(corpus, "train")[:40]
        known = self._gain_over_untouched(corpus, train, self.examples(corpus))

        train = self._by_topic("train", 20)
        test = self._by_topic(self.split, 200)
        new = self._gain_over_untouched("restaurant or phone", train, test)
        self.require(known >= -NOISE, "a task that the classifier knows")
        self.require(new >= 10, "a task that is new to the classifier")

    def curve(self) -> None:
        target = "ner-en/crossner-ai"
        rows = {size: self._adapt(target, size, "--prior", TAGGER) for size in (25, 50, 100)}
        lines = {"ssvm-adapt": [row.f1 for row in rows.values()]}
        if self.fine_tunes:
            scores = [self._fine_tune(target, size, row) for size, row in rows.items()]
            lines["fine-tuned at 1e-4"] = scores
        plot(self.work / "encoders.png", tuple(rows), lines)


def plot(path: Path, sizes: tuple[int, ...], lines: dict[str, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), dpi=100, layout="constrained")
    axes = figure.subplots()
    for (name, scores), style in zip(lines.items(), ("o-C1", "s--k"), strict=False):
        axes.plot(sizes, scores, style, label=name)
    axes.set(title=f"CrossNER ai, from {TAGGER}", xticks=sizes)
    axes.set(xlabel="labelled sentences", ylabel="entity F1")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Software": None})


if __name__ == "__main__":
    jobs = ["tagger", "minilm", "tweets", "korean", "long", "classifier"]
    parser = command_line(__doc__, "accuracy")
    parser.add_argument("--jobs", nargs="+", choices=[*jobs, "curve"], default=jobs)
    parser.add_argument("--finetune", action="store_true", help="run the baseline: over an hour")
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.work, arguments.split, arguments.finetune)

    headings = "F1", "CPU s", "MiB", "solving", "tokens/s"
    print(f"{'target':<28}{'size':>5}", *(f"{x:>9}" for x in headings))
    for job in arguments.jobs:
        print(f"{job}:", flush=True)
        getattr(bench, job)()
    bench.exit_if_missed()
