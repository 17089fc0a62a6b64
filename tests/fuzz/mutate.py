"""Feeds mutated files to every parser, in this process. Anything but a clean refusal fails.

usage: mutate.py INPUTS_IN_ALL [SEED [TARGET...]]
"""

import os
import random
import sys
import tempfile
import time
import warnings
from pathlib import Path

from fuzz_targets import TARGETS

import prior_ssvm
from prior_ssvm.data import blocks
from prior_ssvm.system.errors import OptionError

PIECES = [
    *(bytes([byte]) for byte in b"\t\n\r :#\\[]{}%,;\"'/-+.e01_<>|*@=O\x00\x02\xff"),
    *"qid: cost: sid: @weight: -DOCSTART- \ufeff İ 한 \U0001f600 \\x0a %x[".encode().split(),
    *"B- e\u0301 ² ٣".encode().split(),
    *b",lower ,shape ,suffix2 1e38 1e-320 nan [end] [weights] null \\ud800 word".split(b" "),
    b"\n\n",
    b"9" * 20,
    b"9" * 900,
    b"4294967296",
    b"\xff\xff\xff\x7f",
]


def mutated(data, rng):
    is_text = b"\0" not in data
    data, below = bytearray(data), lambda n: int(rng.random() * n)
    for _ in range((1, 1, 1, 2, 2, 4, 12)[below(7)]):
        at = below(min(len(data), 400 if below(2) else len(data)) + 1)
        kind, other = below(6), below(len(data) + 1)
        if kind == 5:  # every occurrence, which changes a whole column or separator
            data = data.replace(data[at : at + 1] or b"\n", PIECES[below(40)])
            continue
        piece = (
            (b"", data[other : other + 30], rng.randbytes(1))[kind]
            if kind < 3
            else rng.choice(PIECES)
        )
        data[at : at + (0, 1, 1, 3, 40)[below(5)]] = piece
    data = data if below(10) else data[: below(len(data) + 1)]
    # Bad bytes are refused before any parser sees them.
    return data.decode(errors="ignore").encode() if is_text and below(10) else bytes(data)


def fuzz(name, path, rng, count):
    """Returns how many inputs were accepted and refused. The last input stays at path."""
    target, n_refused, block_bytes = TARGETS[name], 0, blocks.BLOCK_BYTES
    try:
        with warnings.catch_warnings(), open(path, "wb", buffering=0) as file:
            warnings.simplefilter("ignore", prior_ssvm.DataWarning)
            for _ in range(count):
                seed, content = rng.choice(target.seeds)
                data = mutated(content, rng)
                file.truncate(os.pwrite(file.fileno(), data, 0))
                blocks.BLOCK_BYTES = rng.choice([64, 512, 4096])
                try:
                    target.run(data, path, seed, rng)
                except (prior_ssvm.DataError, OptionError):
                    n_refused += 1
    finally:
        blocks.BLOCK_BYTES = block_bytes
    return count - n_refused, n_refused


def main(n_inputs, seed=None, *names):
    seed = random.randrange(10**6) if seed is None else int(seed)
    scratch = Path(tempfile.mkdtemp(dir="/dev/shm" if os.path.isdir("/dev/shm") else None))
    print(f"seed {seed}, {Path(prior_ssvm.__file__).parent}; a failing input stays in {scratch}")
    shares, total = {name: TARGETS[name].share for name in names or TARGETS}, 0
    for name, share in shares.items():
        count, started = -(-int(n_inputs) * share // sum(shares.values())), time.process_time()
        accepted, refused = fuzz(name, scratch / "input", random.Random(seed), count)
        seconds, total = time.process_time() - started, total + count
        print(f"{name}: {accepted:,} accepted, {refused:,} refused, {seconds:.1f} s", flush=True)
    print(f"{total:,} inputs in {time.process_time():.0f} CPU seconds")
    for path in scratch.iterdir():
        path.unlink()
    scratch.rmdir()


if __name__ == "__main__":
    main(*sys.argv[1:])
