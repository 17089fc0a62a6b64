"""Jobs that could be far slower than a plain one, each timed beside its plain counterpart."""

import random
import shlex
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from corpora import MINILM
from measure import Command, run
from timing import Timer, elsewhere, ratio, show

NEWS = "ner-en/conll2003"
AI = "ner-en/crossner-ai"


class Corners(Timer):
    """The docstring of each job is the title that speed.py prints for it."""

    def search(self) -> None:
        """Defaults: adapting a model of CLINC's 150 intents to 400 texts"""
        texts = random.Random(0).sample(self.examples("intents/clinc", "dev"), 400)
        adapt = ["ssvm-adapt", "--prior", self.source_model("intents/clinc")]
        adapt += [self.write("intents.jsonl", texts), self.work / "intents.model"]
        chosen = shlex.split(run(adapt).output.partition("Using: ")[2].partition(" (")[0])
        whole, fit = self.timed({"with the search": adapt, "its choice alone": [*adapt, *chosen]})
        ratio("CPU seconds, with the search / one fit", whole.cpu_seconds / fit.cpu_seconds)

    def objectives(self) -> None:
        """Defaults on crossner-ai's 100 sentences, under each objective"""
        learn = ["ssvm-learn", self.file(AI, "train"), self.work / "objective.model"]
        plain, slack, squared = self.timed(
            {options or "plain": [*learn, *options.split()] for options in ("", "-o 1", "-p 2")}
        )
        ratio("-o 1 / plain", slack.seconds / plain.seconds)
        ratio("-p 2 / plain", squared.seconds / plain.seconds)

    def _texts(self) -> list[str]:
        return [" ".join(word for word, _ in each) for each in self.sentences(NEWS, "dev")]

    def gazetteer(self) -> None:
        """Tagging 5 sentences with a gazetteer of 500,000 generated phrases"""
        rng = random.Random(0)
        words = sorted(set(" ".join(self._texts()).split()))
        phrases = (
            " ".join(rng.choices(words, k=2 + n % 2)) + f"\tT{n % 3}" for n in range(500_000)
        )
        listed = ["--gazetteer", self.write("phrases.tsv", phrases)]

        variants = [("with it", listed, None), ("without", [], None)]
        if self.against:
            variants.append(("with it (other)", listed, self.against))
        commands = {}
        for n, (name, options, folder) in enumerate(variants):
            model = self.work / f"gazetteer{n}.model"
            learn = ["ssvm-learn", *options, self.file(AI, "train"), model]
            tag = ["ssvm-classify", self.sample(NEWS, 5), model, self.work / "out"]
            run(elsewhere(learn, folder) if folder else learn)
            commands[name] = elsewhere(tag, folder) if folder else tag

        ours, *others = self.timed(commands)
        for name, other in zip(list(commands)[1:], others, strict=True):
            ratio(f"with it / {name}", ours.seconds / other.seconds)

    @cached_property
    def _encoder_model(self) -> Path:
        model = self.work / "encoder.model"
        run(["ssvm-learn", "-c", 10, "--encoder", MINILM, self.sample(AI, 20), model])
        return model

    def _encoding(self, name: str, lines: list[str]) -> Command:
        files = self.write(name, lines), self._encoder_model, self.work / "out"
        return ["ssvm-classify", "--threads", 2, "--format", "text", *files]

    def busy(self) -> None:
        """Tagging 3,250 sentences with MiniLM on two threads, alone and beside two busy loops"""
        tag = self._encoding("texts.txt", self._texts())
        alone = run(tag)
        loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
        try:
            beside = run(tag)
        finally:
            for loop in loops:
                loop.kill()
                loop.wait()

        show("alone", alone)
        show("beside them", beside)
        ratio("CPU seconds, beside them / alone", beside.cpu_seconds / alone.cpu_seconds)

    def line(self) -> None:
        """Tagging a million characters with MiniLM, as one line and as short ones"""
        text = "\n".join(self._texts() * 4)[:1_000_000]
        texts = {"one line": text.replace("\n", " "), "short lines": text}
        commands = {name: self._encoding(name, [text]) for name, text in texts.items()}
        one, many = self.timed(commands, repeats=1)
        ratio("memory, one line / short lines", one.mib / many.mib)
