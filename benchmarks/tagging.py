"""Tagging jobs, beside CRFsuite and any other installation, which trains its own models.

The text is every distinct sentence of seven corpora: 1.35 million tokens, with 78,000 distinct
words. Start-up is the time for three sentences, and is taken off. Run alone as
`tagging.py MODEL TEXTS`, this times Model.tag.
"""

import filecmp
import gzip
import sys
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from measure import HERE, Command, in_turn, run, script
from timing import Timer, elsewhere, ratio, show

NEWS = "ner-en/conll2003-nomisc"
POS = "pos/general"
TEXTS = (
    *("pos/craft-large", "pos/ewt", "pos/gum", "chunking/conll2000"),
    *("ner-en/btc", "ner-en/wnut17", "ner-en/bc5cdr"),
)
_FEW = 3
_LEAST_LEAD = 3  # over CRFsuite


class Job(NamedTuple):
    folder: Path | None  # of another installation's commands
    model: Path
    threads: int


class Rate(NamedTuple):
    """Of a long job, less its start-up."""

    seconds: float
    cpu_seconds: float


class Tagging(Timer):
    @cached_property
    def _sentences(self) -> list[str]:
        """Each has a line feed after every word."""
        found = {}
        for corpus in TEXTS:
            for example in self.examples(corpus, "train"):
                lines = example[:-1].split("\n")
                found["".join(line.partition("\t")[0] + "\n" for line in lines)] = None
        return list(found)

    def _input(self, as_text: bool, count: int | None = None) -> Command:
        sentences = self._sentences[:count]
        if not as_text:
            return [self.write(f"tagging-{count}.conll", sentences)]
        lines = (sentence[:-1].replace("\n", " ") for sentence in sentences)
        return ["--format", "text", self.write(f"tagging-{count}.txt", lines)]

    @cached_property
    def _featurised_text(self) -> Path:
        """Return the folder with CRFsuite's features for the text and both corpora, made once."""
        folder = self.work / "tagging"
        if not (folder / "labels.txt").exists():
            text = self.work / "tagging.conll.gz"
            columns = "\n".join(sentence.replace("\n", "\tO\n") for sentence in self._sentences)
            text.write_bytes(gzip.compress(columns.encode(), 1))
            corpora = (f"{Path(x).name}={self.file(x, 'train')}" for x in (NEWS, POS))
            run(script("featurize.py", folder, *corpora, f"text={text}"))
        return folder

    def _crfsuite_seconds(self, corpus: str) -> float:
        """Time CRFsuite on the text. It takes long enough for one run to do."""
        folder = self._featurised_text
        train = folder / f"{Path(corpus).name}.crf"
        model = train.with_suffix(".model")
        if not model.exists():
            run(script("peers.py", "crfsuite_train", train, model))

        tagged = run(script("peers.py", "crfsuite_tag", folder / "text.crf", model))
        seconds = tagged.report()["seconds"]
        ratio("python-crfsuite tag(), millions of tokens a CPU second", self._millions / seconds)
        return seconds

    @property
    def _millions(self) -> float:
        return sum(sentence.count("\n") for sentence in self._sentences) / 1e6

    def _installations(self) -> dict[str, Path | None]:
        return {"ours": None, "the other": self.against} if self.against else {"ours": None}

    def _model(self, folder: Path | None, corpus: str, *options: object) -> Path:
        model = self.work / f"tagging-{'other' if folder else 'ours'}.model"
        run(_in(folder, ["ssvm-learn", *options, self.file(corpus, "train"), model]))
        return model

    def _rates(self, jobs: dict[str, Job], as_text: bool) -> list[Rate]:
        """Time each job on all of the text. Its answers are left in the file of its name."""
        inputs = {"": self._input(as_text), ", start-up": self._input(as_text, _FEW)}
        commands = {}
        for name, job in jobs.items():
            for kind, given in inputs.items():
                tag = ["ssvm-classify", "--threads", job.threads, *given, job.model]
                commands[name + kind] = _in(job.folder, [*tag, self.work / (name + kind)])
        results = in_turn(commands, 3 * self.repeats)

        rates = []
        for name in jobs:
            whole = results[name]
            start = results[f"{name}, start-up"]
            rate = Rate(whole.seconds - start.seconds, whole.cpu_seconds - start.cpu_seconds)
            show(name, whole)
            ratio(f"{name}, millions of tokens a CPU second", self._millions / rate.cpu_seconds)
            rates.append(rate)
        return rates

    def _compare(self, as_text: bool, corpus: str, *options: object) -> None:
        jobs = {
            name: Job(folder, self._model(folder, corpus, *options), 1)
            for name, folder in self._installations().items()
        }
        ours, *others = self._rates(jobs, as_text)
        for other in others:
            ratio("times faster than the other", other.cpu_seconds / ours.cpu_seconds)
        faster = self._crfsuite_seconds(corpus) / ours.cpu_seconds
        self.check("tags text times faster than CRFsuite", faster, least=_LEAST_LEAD)

    def entities(self) -> None:
        """Tagging entities, from raw text to JSON lines, on one thread"""
        self._compare(True, NEWS, "-c", 1000)

    def confidences(self) -> None:
        """The same with confidences"""
        self._compare(True, NEWS, "-c", 1000, "--calibrate")

    def parts_of_speech(self) -> None:
        """Tagging 49 parts of speech, from columns, on one thread"""
        self._compare(False, POS, "-c", 1000)

    def tagging_threads(self) -> None:
        """Tagging entities with confidences, on one thread and on two"""
        for name, folder in self._installations().items():
            model = self._model(folder, NEWS, "-c", 1000, "--calibrate")
            jobs = {f"{name}, --threads {n}": Job(folder, model, n) for n in (1, 2)}
            one, two = self._rates(jobs, True)
            ratio(f"{name}, one thread / two", one.seconds / two.seconds)
            is_same = filecmp.cmp(*(self.work / job for job in jobs), shallow=False)
            self.require(is_same, "the same answers on one thread and on two")

    def few_lines(self) -> None:
        """Tagging three sentences with the default POS model: the whole process"""
        given = self._input(False, _FEW)
        commands = {
            name: _in(
                folder, ["ssvm-classify", *given, self._model(folder, POS), self.work / "out"]
            )
            for name, folder in self._installations().items()
        }
        ours, *others = self.timed(commands, 5 * self.repeats)
        for other in others:
            ratio("our time / the other's", ours.seconds / other.seconds)
            ratio("our CPU time / the other's", ours.cpu_seconds / other.cpu_seconds)

    def sentence(self) -> None:
        """Model.tag with confidences: 1,000 sentences one by one, and 1,000 at once"""
        lines = (" ".join(word for word, _ in each) for each in self.sentences(NEWS, "dev")[:2001])
        texts = self.write("texts.txt", lines)
        commands = {}
        for name, folder in self._installations().items():
            model = self._model(folder, NEWS, "-c", 1000, "--calibrate")
            python = elsewhere(["python"], folder) if folder else [sys.executable]
            commands[name] = [*python, HERE / "tagging.py", model, texts]

        rounds = [[run(command) for command in commands.values()] for _ in range(self.repeats)]
        alone = []
        for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
            alone.append(min(each.value("alone") for each in runs))
            batched = min(each.value("batched") for each in runs)
            print(f"  {name}: a sentence takes {alone[-1]:.3f} ms, or {batched:.3f} in the batch")
        for other in alone[1:]:
            ratio("times faster than the other", other / alone[0])


def _in(folder: Path | None, command: Command) -> Command:
    return elsewhere(command, folder) if folder else command


def time_tagging(model_path: str, texts_path: str) -> None:
    """Print the CPU milliseconds for a sentence. Each is new to the model."""
    import prior_ssvm  # here, since the process that measures others must stay small

    model = prior_ssvm.load(model_path)
    with open(texts_path, encoding="utf-8") as file:
        first, *texts = file.read().splitlines()
    model.tag(first)

    for name, calls in (("alone", texts[::2]), ("batched", [texts[1::2]])):
        started = time.process_time()
        for call in calls:
            model.tag(call)
        print(name, 2000 * (time.process_time() - started) / len(texts))


if __name__ == "__main__":
    time_tagging(*sys.argv[1:])
