"""A student beside its teacher, a plain model and spaCy, on one thread and with no other options.

The first few training examples are the labelled ones, and the rest are the pile.
"""

import gzip
import os
import random
import resource
import statistics
from pathlib import Path

from corpora import CROSSNER, Corpora, command_line
from encoders import MINI, TAGGER
from measure import Measure, run, script

RECIPE = "--prior", "dslim/bert-large-NER", "--encoder", "sentence-transformers/all-mpnet-base-v2"
COPIES = 20  # of a pile's text, that make a large file
MILLIONS = 2  # of tokens, in the job that measures memory


def timed(name: str, *arguments: object) -> tuple[Measure, float]:
    """With the CPU seconds of the whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run([f"ssvm-{name}", "--threads", 1, *arguments])
    return done, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


class Bench:
    def __init__(self, corpora: Corpora) -> None:
        self.corpora, self.failures = corpora, []
        self.models = {x: corpora.work / f"{x}.model" for x in ("plain", "teacher", "student")}

    def expect(self, name: str, value: float, least: float = -1e9, most: float = 1e9) -> None:
        holds = least <= value <= most
        print(f"  {name}: {value:,.2f}{'' if holds else '  FAILS'}", flush=True)
        self.failures += [name] * (not holds)

    def _score(self, model: Path, corpus: str) -> float:
        done = timed("classify", self.corpora.file(corpus), model)[0]
        return done.value(f"{'F1' if 'F1 on test' in done.output else 'Accuracy'} on test set:")

    def _distil(self, corpus: str, size: int, least: float, *teaching: object) -> dict[str, float]:
        corpora, (plain, teacher, student) = self.corpora, self.models.values()
        self.few, self.pile = corpora.sample(corpus, size), corpora.sample(corpus, 10**9, size)
        timed("learn", self.few, plain)
        timed(*teaching, self.few, teacher)
        done, self.seconds = timed("distill", "--labelled", self.few, teacher, self.pile, student)
        print(done.output.partition("Using:")[0], end="")
        scores = {name: self._score(model, corpus) for name, model in self.models.items()}
        print(" ", ", ".join(f"{name} {score:.2f}" for name, score in scores.items()))
        self.expect("student less teacher", scores["student"] - scores["teacher"], least)
        return scores

    def _teachers_seconds(self) -> float:
        seconds = timed("classify", self.pile, self.models["teacher"], os.devnull)[1]
        print(f"  CPU seconds: {self.seconds:.1f} to distil, {seconds:.1f} to tag the pile")
        self.expect("distilling over tagging the pile", self.seconds / seconds, most=1.15)
        return seconds

    def _texts(self, corpus: str) -> list[str]:
        sentences = self.corpora.sentences(corpus, "train")[200:]
        return [" ".join(word for word, _ in sentence) for sentence in sentences]

    def _spacy(self, corpus: str) -> dict[str, float]:
        test = self.corpora.work / "test.conll"
        test.write_bytes(gzip.decompress(self.corpora.file(corpus).read_bytes()))
        raw = self.corpora.write("raw.txt", self._texts(corpus))
        found = run(script("spacy_ner.py", self.few, test, raw)).report()
        print(f"  spaCy {found['f1']:.2f}, with {found['vectors']:,} word vectors", flush=True)
        return found

    def bc5cdr(self) -> None:
        corpus = "ner-en/bc5cdr"
        scores = self._distil(corpus, 200, 1.5, "adapt", "--prior", TAGGER)
        texts, theirs = self._texts(corpus), self._spacy(corpus)
        n_tokens, large = (
            sum(len(x.split()) for x in texts),
            self.corpora.write("raw.txt", texts * COPIES),
        )
        speeds = {"teacher": n_tokens / self._teachers_seconds(), "spaCy": theirs["speed"]}
        for name in ("plain", "student"):
            command = "classify", "--format", "text", large, self.models[name], os.devnull
            speeds[name] = (
                COPIES * n_tokens / statistics.median(timed(*command)[1] for _ in range(3))
            )
        print("  tokens a CPU second:", ", ".join(f"{x} {n:,.0f}" for x, n in speeds.items()))
        self.expect(
            "student's speed over the teacher's", speeds["student"] / speeds["teacher"], 800
        )
        self.expect("student's speed over spaCy's", speeds["student"] / speeds["spaCy"], 25)
        plot(self.corpora.work / "distilling.png", speeds, scores | {"spaCy": theirs["f1"]})

    def btc(self) -> None:
        self._distil("ner-en/btc", 200, -1, "adapt", "--prior", TAGGER, "--label-map", "MISC=O")
        self._spacy("ner-en/btc")

    def clinc(self) -> None:
        self._distil("intents/clinc", 1500, -1.2, "learn", "--encoder", MINI)
        self._teachers_seconds()

    def memory(self) -> None:
        """The pile joins the halves of sentences from several corpora, so that few repeat."""
        corpora, rng, lines, n_tokens = self.corpora, random.Random(0), [], 0
        names = "ner-en/conll2003", "ner-en/bc5cdr", "ner-en/btc", "pos/general", "pos/craft-large"
        texts = [text for name in names for text in self._texts(name)]
        while n_tokens < MILLIONS * 1e6:
            first, second = (rng.choice(texts).split() for _ in range(2))
            lines.append(" ".join(words := first[: len(first) // 2] + second[len(second) // 2 :]))
            n_tokens += len(words)
        pile, (_, teacher, student) = corpora.write("large.txt", lines), self.models.values()
        timed("learn", "--calibrate", corpora.file(names[0], "train"), teacher)
        done, seconds = timed("distill", teacher, pile, student)
        print(f"{done.output.partition('Using:')[0]}  CPU seconds: {seconds:.1f}")
        self.expect("peak MiB", done.mib, most=2048)

    def recipe(self) -> None:
        scores, teacher = [], self.models["teacher"]
        for corpus in CROSSNER:
            seconds = timed("adapt", *RECIPE, self.corpora.sample(corpus, None), teacher)[1]
            scores.append(self._score(teacher, corpus))
            print(f"  {corpus}: {scores[-1]:.2f}, after {seconds:.0f} CPU seconds", flush=True)
        self.expect("mean F1", statistics.mean(scores), 71)


def plot(path: Path, speeds: dict[str, float], scores: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    titles = {"plain": "plain model", "teacher": "BERT teacher"}
    for name, score in scores.items():
        place, colour = (speeds[name], score), "C1" if name == "student" else "dimgrey"
        axes.plot(*place, "o", color=colour, markersize=8)
        text = f"{titles.get(name, name)}: {score:.1f}"
        axes.annotate(text, place, (0, 9), textcoords="offset points", ha="center")
    axes.set(title="Chemicals and diseases (BC5CDR), from 200 labelled sentences", xscale="log")
    axes.set(xlabel="tokens tagged in a CPU second", ylabel="entity F1")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.18, 0.2)
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Software": None})


if __name__ == "__main__":
    jobs = ["memory", "clinc", "bc5cdr", "btc", "recipe"]
    arguments = command_line(__doc__, "distilling", jobs).parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for spaCy
    bench = Bench(Corpora(arguments.data, arguments.work, arguments.split))
    for job in arguments.jobs:
        print(f"{job}:", flush=True)
        getattr(bench, job)()
    if bench.failures:
        raise SystemExit(f"out of bounds: {'; '.join(bench.failures)}")
