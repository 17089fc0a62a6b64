"""What the timed jobs share: their inputs, and running them beside another installation."""

import math
import os
from pathlib import Path

from corpora import Corpora
from measure import Command, Measure, in_turn, run, script

TINY = Path(__file__).parents[1] / "data_formats/samples/sample.dat"
CORPORA = {
    "pos": (("pos/general", "train"), ("pos/ewt", "test")),
    "chunking": (("chunking/conll2000", "train"), ("chunking/conll2000", "test")),
}


def show(name: str, measure: Measure) -> None:
    note = objective(measure) if "pval=" in measure.output else ""
    print(f"  {name:<40}{measure.seconds:8.3f} s{measure.mib:7.0f} MiB  {note}", flush=True)


def ratio(claim: str, value: float) -> None:
    print(f"  -> {claim}: {value:.2f}", flush=True)


def elsewhere(command: Command, folder: Path) -> Command:
    """Return the command as the installation in that folder would run it."""
    return ["env", "-u", "PYTHONPATH", folder / str(command[0]), *command[1:]]


def objective(measure: Measure) -> str:
    dual, primal, passes = map(measure.value, ("dval=", "pval=", "iterations:"))
    return f"dual {dual:.2f}, primal {primal:.2f}, {passes:.0f} passes"


class Timer(Corpora):
    def __init__(self, data: Path, work: Path, repeats: int, against: Path | None) -> None:
        super().__init__(data, work)
        self.repeats = repeats
        self.against = against  # the folder of another installation's commands

    def check(self, claim: str, value: float, least: float = 0, most: float = math.inf) -> None:
        """Show a ratio, and hold it to the manual's, less a wide allowance for other machines."""
        ratio(claim, value)
        self.require(least <= value <= most, f"{claim}: {value:.2f}")

    def featurised(self, corpus: str) -> Path:
        """Return the folder with a corpus's features for us and for CRFsuite, made once."""
        folder = self.work / corpus
        if not (folder / "labels.txt").exists():
            train, test = (self.file(*name) for name in CORPORA[corpus])
            run(script("featurize.py", folder, f"train={train}", f"test={test}"))
        return folder

    def generated(self, name: str, kind: str, *arguments: object) -> Path:
        """Return a file of generate.py's, made once."""
        path = self.work / name
        if not path.exists():
            run(script("generate.py", kind, f"{path}.part", *arguments))
            os.replace(f"{path}.part", path)
        return path

    def learn(self, data: Path, model: str, *options: object, c: float = 1000) -> Command:
        return ["ssvm-learn", "-c", c, "-e", 0.1, *options, data, self.work / model]

    def timed(self, commands: dict[str, Command], repeats: int | None = None) -> list[Measure]:
        """Time and show the commands, beside the other installation's, and return our measures.

        The other installation goes first, so that the files which are left are ours.
        """
        others = {
            f"{name} (other)": elsewhere(command, self.against)
            for name, command in commands.items()
            if self.against and str(command[0]).startswith(("ssvm-learn", "ssvm-kernel"))
        }
        results = in_turn(others | commands, repeats or self.repeats)

        for name in commands:
            show(name, results[name])
            if other := results.get(f"{name} (other)"):
                slower = other.seconds / results[name].seconds
                show(f"  the other, {slower:.2f} times as long", other)
                ratio("our memory / the other's", results[name].mib / other.mib)
        return [results[name] for name in commands]
