"""A student beside its teacher, a plain model and spaCy, on one thread and with no other options.

The first few training examples are the labelled ones, and the rest are the pile.
"""

import gzip
import math
import os
import random
from pathlib import Path
from typing import NamedTuple

from corpora import MINILM, Corpora, command_line
from encoders import TAGGER
from measure import Measure, in_turn, run, script

REPEATS = 15  # of a plain model's tagging, which takes less time than its start-up
MILLIONS = 2  # of tokens, in the job that measures memory


def ssvm(name: str, *arguments: object) -> Measure:
    return run([f"ssvm-{name}", "--threads", 1, *arguments])


class Distilled(NamedTuple):
    labelled: Path
    pile: Path
    cpu_seconds: float
    scores: dict[str, float]  # of the plain model, the teacher and the student


class Bench(Corpora):
    def _model(self, role: str) -> Path:
        return self.work / f"{role}.model"

    def _check(
        self, name: str, value: float, least: float = -math.inf, most: float = math.inf
    ) -> None:
        holds = least <= value <= most
        print(f"  {name}: {value:,.2f}{'' if holds else '  FAILS'}", flush=True)
        self.require(holds, name)

    def _score(self, role: str, corpus: str) -> float:
        return self.score(self._model(role), corpus, "--threads", 1)

    def _distil(self, corpus: str, size: int, least_gain: float, *teaching: object) -> Distilled:
        """Train a plain model and a teacher on `size` examples, and a student on the rest too."""
        labelled = self.sample(corpus, size)
        pile = self.sample(corpus, 10**9, start=size)
        teacher = self._model("teacher")
        ssvm("learn", labelled, self._model("plain"))
        ssvm(*teaching, labelled, teacher)
        done = ssvm("distill", "--labelled", labelled, teacher, pile, self._model("student"))
        print(done.output.partition("Using:")[0], end="")

        scores = {role: self._score(role, corpus) for role in ("plain", "teacher", "student")}
        print(" ", ", ".join(f"{role} {score:.2f}" for role, score in scores.items()))
        self._check("student less teacher", scores["student"] - scores["teacher"], least_gain)
        return Distilled(labelled, pile, done.cpu_seconds, scores)

    def _compare_times(self, job: Distilled, seconds: float) -> None:
        """Take the teacher's time to tag the pile, which distilling should barely exceed."""
        print(f"  CPU seconds: {job.cpu_seconds:.1f} to distil, {seconds:.1f} to tag the pile")
        self._check("distilling over tagging the pile", job.cpu_seconds / seconds, most=1.8)

    def _texts(self, corpus: str) -> list[str]:
        sentences = self.sentences(corpus, "train")[200:]
        return [" ".join(word for word, _ in sentence) for sentence in sentences]

    def _spacy(self, corpus: str, labelled: Path) -> dict[str, float]:
        test = self.work / "test.conll"
        test.write_bytes(gzip.decompress(self.file(corpus).read_bytes()))
        raw = self.write("raw.txt", self._texts(corpus))
        found = run(script("spacy_ner.py", labelled, test, raw)).report()
        print(f"  spaCy {found['f1']:.2f}, with {found['vectors']:,} word vectors", flush=True)
        return found

    def _tagging_seconds(self, role: str, texts: list[str], repeats: int) -> float:
        """Return the CPU time to tag raw text, less that for three sentences."""
        tag = ["ssvm-classify", "--threads", 1, "--format", "text"]
        commands = {
            name: [*tag, self.write(name, lines), self._model(role), os.devnull]
            for name, lines in (("raw.txt", texts), ("few.txt", texts[:3]))
        }
        whole, start = in_turn(commands, repeats).values()
        return whole.cpu_seconds - start.cpu_seconds

    def bc5cdr(self) -> None:
        corpus = "ner-en/bc5cdr"
        # The teacher would otherwise keep BERT's own types, which this corpus never marks.
        job = self._distil(corpus, 200, -2, "adapt", "--prior", TAGGER, "--complete-types", "all")
        spacy = self._spacy(corpus, job.labelled)

        texts = self._texts(corpus)
        seconds = {
            role: self._tagging_seconds(role, texts, REPEATS) for role in ("plain", "student")
        }
        seconds["teacher"] = self._tagging_seconds("teacher", texts, 1)
        self._compare_times(job, seconds["teacher"])

        n_tokens = sum(len(text.split()) for text in texts)
        speeds = {role: n_tokens / seconds[role] for role in seconds} | {"spaCy": spacy["speed"]}
        print("  tokens a CPU second:", ", ".join(f"{x} {n:,.0f}" for x, n in speeds.items()))
        student = speeds["student"]
        self._check("student's speed over the teacher's", student / speeds["teacher"], least=800)
        self._check("student's speed over spaCy's", student / speeds["spaCy"], least=25)
        plot(self.work / "distilling.png", speeds, job.scores | {"spaCy": spacy["f1"]})

    def btc(self) -> None:
        corpus = "ner-en/btc"
        job = self._distil(corpus, 200, -4, "adapt", "--prior", TAGGER, "--label-map", "MISC=O")
        self._spacy(corpus, job.labelled)

    def clinc(self) -> None:
        job = self._distil("intents/clinc", 1500, -2, "learn", "--encoder", MINILM)
        tagged = ssvm("classify", job.pile, self._model("teacher"), os.devnull)
        self._compare_times(job, tagged.cpu_seconds)

    def _large_pile(self) -> Path:
        """Join the halves of sentences from several corpora, so that few repeat."""
        names = "ner-en/conll2003", "ner-en/bc5cdr", "ner-en/btc", "pos/general", "pos/craft-large"
        texts = [text for name in names for text in self._texts(name)]

        rng = random.Random(0)
        lines = []
        n_tokens = 0
        while n_tokens < MILLIONS * 1e6:
            first = rng.choice(texts).split()
            second = rng.choice(texts).split()
            words = first[: len(first) // 2] + second[len(second) // 2 :]
            lines.append(" ".join(words))
            n_tokens += len(words)
        return self.write("large.txt", lines)

    def memory(self) -> None:
        teacher = self._model("teacher")
        ssvm("learn", "--calibrate", self.file("ner-en/conll2003", "train"), teacher)
        done = ssvm("distill", teacher, self._large_pile(), self._model("student"))
        print(f"{done.output.partition('Using:')[0]}  CPU seconds: {done.cpu_seconds:.1f}")
        self._check("peak MiB", done.mib, most=2048)


def plot(path: Path, speeds: dict[str, float], scores: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    titles = {"plain": "plain model", "teacher": "BERT teacher"}
    for name, score in scores.items():
        place = speeds[name], score
        axes.plot(*place, "o", color="C1" if name == "student" else "dimgrey", markersize=8)
        text = f"{titles.get(name, name)}: {score:.1f}"
        axes.annotate(text, place, (0, 9), textcoords="offset points", ha="center")

    axes.set(title="Chemicals and diseases (BC5CDR), from 200 labelled sentences", xscale="log")
    axes.set(xlabel="tokens tagged in a CPU second", ylabel="entity F1")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.18, 0.2)
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Software": None})


if __name__ == "__main__":
    jobs = ["memory", "clinc", "bc5cdr", "btc"]
    arguments = command_line(__doc__, "distilling", jobs).parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for spaCy
    bench = Bench(arguments.data, arguments.work, arguments.split)
    for job in arguments.jobs:
        print(f"{job}:", flush=True)
        getattr(bench, job)()
    bench.exit_if_missed()
