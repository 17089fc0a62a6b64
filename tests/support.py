"""Paths and small helpers that the tests share."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
INTEROP = ROOT / "tests/fixtures/interop"
INPUTS = ROOT / "tests/fixtures/inputs"
DEMO = ROOT / "data_formats/demo"
SAMPLES = ROOT / "data_formats/samples"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


class Finished(NamedTuple):
    out: str
    err: str

    def value(self, after):
        return float(self.out.split(after, 1)[1].split()[0].rstrip("%,;"))


def _default_signals():
    """A script that starts the tests in the background, or under nohup, has them ignore some."""
    for name in ("INT", "TERM", "HUP", "XCPU", "USR1", "USR2", "PIPE"):
        signal.signal(getattr(signal, f"SIG{name}"), signal.SIG_DFL)


@contextmanager
def started(arguments, **options):
    """A process in a group of its own, of which nothing outlives the block."""
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        list(map(str, arguments)),
        env=ENVIRONMENT,
        text=True,
        start_new_session=True,
        preexec_fn=_default_signals,
        **pipes | options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def shell(script):
    with started(["bash", "-c", script]) as process:
        out, err = process.communicate(timeout=120)
    return subprocess.CompletedProcess(script, process.returncode, out, err)


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def text(path):
    return Path(path).read_bytes().decode()


def section(path, name):
    """The lines of a model's section, read without the product's code."""
    lines = text(path).split("\n")
    rest = lines[lines.index(f"[{name}]") + 1 :]
    return rest[: next(i for i, line in enumerate(rest) if line.startswith("["))]


def model_lines(content):
    """In any order. Older models keep their tokeniser's settings under another heading."""
    return sorted(line for line in content.split("\n")[1:] if line != "[tokeniser]")


def weights(path, name="weights"):
    rows = (line.split("\t") for line in section(path, name))
    return {(row, column): float(value) for row, column, value in rows}


def settings(path, name="training"):
    return dict(line.split("\t") for line in section(path, name))


def assert_close(one, other, tolerance):
    assert one or other
    for key in {*one, *other}:
        assert abs(one.get(key, 0) - other.get(key, 0)) <= tolerance, key


def first_fields(path):
    return [line.split()[0] for line in text(path).splitlines()]


def sentences(path):
    """(tokens, labels) of a tab-separated file."""
    blocks = [
        [line.split("\t") for line in block.split("\n")]
        for block in text(path).strip().split("\n\n")
    ]
    return [[row[0] for row in block] for block in blocks], [
        [row[-1] for row in block] for block in blocks
    ]


def svmlight_text(x, y, lengths=None, costs=None):
    examples = np.repeat(
        np.arange(len(y) if lengths is None else len(lengths)), 1 if lengths is None else lengths
    )
    lines = []
    for row, label, example in zip(x, y, examples, strict=True):
        words = [str(label), *([] if lengths is None else [f"qid:{example}"])]
        words += [] if costs is None else [f"cost:{costs[example]}"]
        lines.append(" ".join(words + [f"{j + 1}:{float(v)!r}" for j, v in enumerate(row) if v]))
    return "\n".join(lines) + "\n"


def model_text(emissions, transitions=None, structure="chain", loss=1):
    """A model written by hand: labels and features are numbered from 1."""
    lines = ["prior_ssvm model 1", "[model]", "kind\tlinear", f"structure\t{structure}"]
    lines += ["input\tindices", "normalisation\tnone", f"loss-scale\t{loss}", "[labels]"]
    lines += [str(k + 1) for k in range(emissions.shape[1])]
    for name, matrix in (("transitions", transitions), ("weights", emissions)):
        if matrix is not None:
            lines += [
                f"[{name}]",
                *(f"{i + 1}\t{j + 1}\t{float(v)!r}" for (i, j), v in np.ndenumerate(matrix)),
            ]
    return "\n".join([*lines, "[end]\n"])


def zipf_corpus(n_sentences, n_labels, seed=0):
    """Column text that is large enough to reach the sparse tables and the threads."""
    rng, lines = np.random.default_rng(seed), []
    for _ in range(n_sentences):
        for word in rng.zipf(1.3, rng.integers(1, 20)) % 5000:
            lines.append(f"w{word}\tT{(word + (rng.random() < 0.2)) % n_labels}\n")
        lines.append("\n")
    return "".join(lines)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def unseen_sports_test():
    """Write the demo's test sentences that are in neither of its training files."""
    seen = {*text(DEMO / "news.conll").split("\n\n"), *text(DEMO / "sports.conll").split("\n\n")}
    blocks = text(DEMO / "sports-test.conll").split("\n\n")
    return write("unseen.conll", "\n\n".join(block for block in blocks if block not in seen))
