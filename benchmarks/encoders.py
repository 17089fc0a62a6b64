"""Scores and costs with an encoder and no other option, on one thread, beside fine-tuning."""

import json
import statistics
from pathlib import Path
from typing import NamedTuple

from corpora import CROSSNER, Corpora, command_line
from measure import run, script

TAGGER = "dslim/bert-base-NER"
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MINI = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
CPU, F1 = "Runtime in cpu-seconds:", "Entity F1 on test set:"


class Row(NamedTuple):
    f1: float
    cpu_seconds: float  # of the whole ssvm-adapt process
    mib: float
    solving: float  # searching and fitting, as a share of that process's time
    tokens_per_second: float  # in the whole ssvm-classify process


class Bench:
    def __init__(self, corpora: Corpora, fine_tunes: bool) -> None:
        self.corpora, self.fine_tunes = corpora, fine_tunes
        self.model, self.report = corpora.work / "encoder.model", corpora.work / "report.json"

    def classify(self, path: Path) -> tuple[float, float]:
        done = run(["ssvm-classify", "--threads", 1, "--json", self.report, path, self.model])
        return done.value(F1), json.loads(self.report.read_text())["tokens"] / done.value(CPU)

    def adapt(self, target: str, size: int | None, *options: object) -> Row:
        files = self.corpora.sample(target, size), self.model
        done = run(["ssvm-adapt", "--threads", 1, "--json", self.report, *options, *files])
        seconds = json.loads(self.report.read_text())["seconds"]
        f1, speed = self.classify(self.corpora.file(target))
        solving = (seconds["search"] + seconds["fit"]) / seconds["total"]
        row = Row(f1, done.value(CPU), done.mib, solving, speed)
        print(f"{target:<28}{size or 'all':>5}", *(f"{x:9.2f}" for x in row), flush=True)
        return row

    def add(self, encoder: str, source: str, target: str, size: int | None = None) -> Row:
        prior = self.corpora.source_model(source)
        return self.adapt(target, size, "--prior", prior, "--encoder", encoder)

    def fine_tune(self, target: str, size: int | None, ours: Row) -> float:
        files = self.corpora.sample(target, size), self.corpora.file(target)
        theirs = run(script("finetune.py", "--threads", 1, *files)).report()
        ratio = theirs["cpu_seconds"] / ours.cpu_seconds
        numbers = f"{theirs['f1']:9.2f} {theirs['cpu_seconds']:9.2f}"
        print(f"{'  fine-tuned':<33} {numbers}  {ratio:.0f} times as long", flush=True)
        return theirs["f1"]

    def tagger(self) -> None:
        scores = []
        for target in CROSSNER:
            scores.append((row := self.adapt(target, None, "--prior", TAGGER)).f1)
            if self.fine_tunes:
                self.fine_tune(target, None, row)
        print(f"{'  mean':<33} {statistics.mean(scores):9.2f}")

    def minilm(self) -> None:
        rows = [self.add(MINI, "ner-en/conll2003", each) for each in CROSSNER]
        print(f"{'  mean':<33} {statistics.mean(row.f1 for row in rows):9.2f}")

    def tweets(self) -> None:
        self.add(MINI, "ner-en/conll2003-nomisc", "ner-en/btc", 500)

    def korean(self) -> None:
        self.add(MULTILINGUAL, "ner-ko/news", "ner-ko/sports", 100)

    def long(self) -> None:
        """The same 1,000 tokens stand at the start of a sequence of 3,000, and at its end."""
        corpora, target = self.corpora, "ner-en/crossner-ai"
        run(["ssvm-adapt", "--prior", TAGGER, corpora.sample(target, None), self.model])
        lines = [line for line in corpora.text(target).encode().splitlines(True) if line.strip()]
        path, tagged = corpora.work / "long.conll", corpora.work / "long.out"
        path.write_bytes(b"".join([*lines[:2000], *lines[:1000]]))
        run(["ssvm-classify", path, self.model, tagged])
        scores, lines = [], tagged.read_bytes().splitlines(True)
        for part in (lines[:1000], lines[2000:]):
            path.write_bytes(b"".join(part))
            scores.append(run(["ssvm-eval", "--conlleval", path]).value("FB1:"))
        print(f"3,000 tokens: F1 {scores[0]:.2f} at the start and {scores[1]:.2f} at the end")

    def _beside_untouched(self, name: str, train: list[str], test: list[str]) -> float:
        """The gain over the library's own answers, with their two names paired in its favour."""
        from transformers import pipeline

        files = self.corpora.write("few.tsv", train), self.corpora.write("scored.tsv", test)
        run(["ssvm-adapt", "--threads", 1, "--prior", CLASSIFIER, files[0], self.model])
        ours = run(["ssvm-classify", "--threads", 1, files[1], self.model])
        texts, labels = zip(*(line.rsplit("\t", 1) for line in test), strict=True)
        answers = pipeline("text-classification", CLASSIFIER)(list(texts), batch_size=16)
        pairs = zip(answers, labels, strict=True)
        same = statistics.mean((x["label"] == "POSITIVE") == (y == labels[0]) for x, y in pairs)
        before, after = 100 * max(same, 1 - same), ours.value("Accuracy on test set:")
        print(f"{name:<28}{len(train):>5} {after:9.2f}  accuracy, against {before:.2f} untouched")
        return after - before

    def classifier(self) -> None:
        """Sentiment, which the prior knows, and then a question that it cannot answer."""

        def topics(split: str | None, size: int) -> list[str]:
            return [
                line.rpartition("\t")[0] + f"\t{topic}"
                for topic in ("restaurants", "phones")
                for line in self.corpora.examples(f"texts/{topic}", split)[:size]
            ]

        train, test = (self.corpora.examples("texts/restaurants", x) for x in ("train", None))
        kept = self._beside_untouched("texts/restaurants", train[:40], test)
        gain = self._beside_untouched("restaurant or phone", topics("train", 20), topics(None, 200))
        if kept < -0.5 or gain < 10:
            raise SystemExit("the first may lose only half a point, and the second must gain ten")

    def curve(self) -> None:
        target, sizes = "ner-en/crossner-ai", (25, 50, 100)
        rows = [self.adapt(target, size, "--prior", TAGGER) for size in sizes]
        lines = {"ssvm-adapt": [row.f1 for row in rows]}
        if self.fine_tunes:
            lines["fine-tuned at 1e-4"] = list(
                map(self.fine_tune, [target] * len(sizes), sizes, rows)
            )
        plot(self.corpora.work / "encoders.png", sizes, lines)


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
    bench = Bench(Corpora(arguments.data, arguments.work, arguments.split), arguments.finetune)
    headings = "F1", "CPU s", "MiB", "solving", "tokens/s"
    print(f"{'target':<28}{'size':>5}", *(f"{x:>9}" for x in headings))
    for job in arguments.jobs:
        print(f"{job}:", flush=True)
        getattr(bench, job)()
