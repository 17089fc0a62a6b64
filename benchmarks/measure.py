"""Times whole processes. This one stays small, since a child's peak memory starts at its own."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
Command = list[object]


class Measure(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float
    output: str

    def value(self, after: str) -> float:
        """Return the number that follows some text in the output."""
        return float(self.output.split(after, 1)[1].split()[0].rstrip("%,"))

    def report(self) -> dict[str, float]:
        """Return the JSON that a peer printed last."""
        return json.loads(self.output.splitlines()[-1])


def script(name: str, *arguments: object) -> Command:
    """Return the command that runs a script of this folder."""
    return [sys.executable, HERE / name, *arguments]


def run(command: Command) -> Measure:
    """Run a command and measure it, or exit with its output if it fails."""
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)

        output.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read()}")
        mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Measure(seconds, usage.ru_utime + usage.ru_stime, mib, output.read())


def in_turn(commands: dict[str, Command], repeats: int) -> dict[str, Measure]:
    """Return the medians of alternating runs, so that a busy spell slows all alike.

    For a peer in peers.py, the time is that of the call that it reports.
    """
    runs: dict[str, list[Measure]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            result = run(command)
            if HERE / "peers.py" in command:
                result = result._replace(seconds=result.report()["seconds"])
            runs[name].append(result)

    return {
        name: Measure(
            statistics.median(r.seconds for r in results),
            statistics.median(r.cpu_seconds for r in results),
            statistics.median(r.mib for r in results),
            results[-1].output,
        )
        for name, results in runs.items()
    }
