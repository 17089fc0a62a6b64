"""Feeds mutated data, templates and models to the product. Anything but a clean refusal fails.

usage: mutate.py SECONDS_FOR_EACH_TARGET [SEED]
"""

import random
import sys
import tempfile
import time
import warnings
from pathlib import Path

import prior_ssvm
from prior_ssvm.data import blocks
from prior_ssvm.data.formats.registry import FORMATS
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.evaluation.scored_files import read_conlleval_input
from prior_ssvm.inference.tagging import FileTagger, TaggingOptions
from prior_ssvm.system.errors import OptionError

ROOT = Path(__file__).resolve().parents[2]
FIXTURES, SAMPLES = ROOT / "tests/fixtures", ROOT / "data_formats/samples"
PIECES = [
    *(bytes([byte]) for byte in b"\t\n\r :#\\[]%,-+.e0_>|*\x00\xff"),
    *"qid: cost: sid: @weight: -DOCSTART- \ufeff İ 한 \U0001f600 \\x0a %x[".encode().split(),
    *b",lower ,shape ,suffix2 1e38 1e-320 nan [end] [weights]".split(b" "),
    b"\n\n",
    b"9" * 20,
    b"9" * 900,
    b"4294967296",
]


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at = rng.randint(0, min(len(data), rng.choice([400, len(data)])))
        span, other = slice(at, at + rng.choice([0, 1, 1, 3, 40])), rng.randint(0, len(data))
        data[span] = rng.choice(
            [
                b"",
                rng.choice(PIECES),
                rng.choice(PIECES),
                data[other : other + 30],
                rng.randbytes(1),
            ]
        )
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.1 else data)


def tag(model, path, rng):
    searching = model._model.KIND != "kernel" and rng.random() < 0.5
    options = TaggingOptions(3, True) if searching else TaggingOptions()
    FileTagger(model._model, str(path), ReadOptions(), options).run(len, int)


def data_target(path, seed_file, rng):
    data = prior_ssvm.read(
        path,
        format=rng.choice([*FORMATS, *[None] * 20]),
        encoding=rng.choice(["cp949", "utf-16", *[None] * 20]),
    )
    if data._dataset.schema.structure == "multiclass" and rng.random() < 0.3:
        model = prior_ssvm.train_kernel(data, kernel="rbf", C=1)
    else:
        model = prior_ssvm.train(data, max_passes=2, solver=rng.choice(["n-slack", "1-slack"]))
    model.save(f"{path}.model")
    try:
        loaded = prior_ssvm.load(f"{path}.model")
    except prior_ssvm.DataError as error:
        raise AssertionError("a saved model must load") from error
    tag(loaded, rng.choice([path, seed_file]), rng)


def template_target(path, seed_file, rng):
    prior_ssvm.train(FIXTURES / "interop/conll.test", template=path, max_passes=1).save(
        f"{path}.model"
    )
    prior_ssvm.load(f"{path}.model")


def model_target(path, seed_file, rng):
    tests = [
        seed_file.with_suffix(".test"),
        *(FIXTURES / f"interop/{name}.test" for name in ("seq", "multi")),
    ]
    model = prior_ssvm.load(path)
    model.save(f"{path}.model")
    tag(model, tests[0] if tests[0].exists() else rng.choice(tests[1:]), rng)


def scores_target(path, seed_file, rng):
    read_conlleval_input(str(path), ReadOptions(), rng.random() < 0.5).tags.score(True)


TARGETS = {
    data_target: [
        *(FIXTURES / "inputs").glob("*.[cd]*"),
        *SAMPLES.glob("*"),
        FIXTURES / "interop/crfsuite.train",
    ],
    template_target: [
        FIXTURES / "interop/crfpp.template",
        ROOT / "prior_ssvm/features/default.template",
    ],
    model_target: [*FIXTURES.glob("models/*/*.model"), *FIXTURES.glob("interop/*.model")],
    scores_target: [FIXTURES / "interop/conlleval-edge.in", FIXTURES / "interop/wapiti.pred"],
}


def fuzz(target, path, rng, keep_going):
    """Returns how many inputs were accepted and refused. The last input stays at path."""
    counts, block_bytes = [0, 0], blocks.BLOCK_BYTES
    try:
        while keep_going(sum(counts)):
            seed_file = rng.choice(sorted(TARGETS[target]))
            path.write_bytes(mutated(seed_file.read_bytes(), rng))
            blocks.BLOCK_BYTES = rng.choice([64, 512, block_bytes])
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", prior_ssvm.DataWarning)
                    target(path, seed_file, rng)
                counts[0] += 1
            except (prior_ssvm.DataError, OptionError):
                counts[1] += 1
    finally:
        blocks.BLOCK_BYTES = block_bytes
    return counts


if __name__ == "__main__":
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else random.randrange(10**6)
    scratch = Path(tempfile.mkdtemp()) / "input"
    print(
        f"seed {seed}, native modules from {Path(prior_ssvm.__file__).parent}; "
        f"a failing input stays at {scratch}"
    )
    for target in TARGETS:
        end = time.monotonic() + float(sys.argv[1])
        accepted, refused = fuzz(
            target, scratch, random.Random(seed), lambda _, end=end: time.monotonic() < end
        )
        print(f"{target.__name__}: {accepted} accepted, {refused} refused", flush=True)
