"""The commands' entry points. Each imports only what it needs: batch jobs start them often."""

import gc
import importlib
import os
import sys

_STREAMS = ("stdin", "stdout", "stderr")
_BLAS_THREADS = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def _stand_in_for_closed_streams() -> None:
    """Otherwise the next file to be opened would take a stream's descriptor. Messages are
    dropped, but the descriptor is open the wrong way, so that using it as `-` still fails."""
    closed = [n for n, name in enumerate(_STREAMS) if getattr(sys, name) is None]
    for descriptor in closed:
        os.dup2(os.open(os.devnull, os.O_RDONLY if descriptor else os.O_WRONLY), descriptor)
    for descriptor in closed:
        setattr(sys, _STREAMS[descriptor], open(os.devnull, "r+", encoding="utf-8"))  # noqa: SIM115


def _run(module: str) -> None:
    _stand_in_for_closed_streams()
    # All parallel work runs on our own threads, which --threads counts. BLAS reads this on import.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    gc.disable()
    try:
        command = importlib.import_module(f"{__name__}.{module}").command
    except KeyboardInterrupt:
        sys.exit(130)
    gc.freeze()  # modules never become garbage, so collections and the exit can skip them
    gc.set_threshold(50_000)  # Readers hold a batch of rows, which frequent passes would revisit.
    gc.enable()
    command()


def learn() -> None:
    _run("learn_command")


def adapt() -> None:
    _run("adapt_command")


def distill() -> None:
    _run("distill_command")


def classify() -> None:
    # A thread that needs the GIL between two native loops would wait for as long as a chunk takes.
    sys.setswitchinterval(0.0005)
    _run("classify_command")


def evaluate() -> None:
    _run("eval_command")


def compare() -> None:
    _run("compare_command")


def inspect() -> None:
    _run("inspect_command")


def kernel() -> None:
    _run("kernel_command")
