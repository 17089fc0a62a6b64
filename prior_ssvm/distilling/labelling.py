"""Gets a teacher's answers, here or on a cluster, and keeps them so that none is paid for twice."""

import glob
import io
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np

from ..data.dataset import Offsets
from ..data.schema import Schema
from ..features.runtime import encoding
from ..system.cluster import Cluster
from ..system.errors import DataError
from ..system.output import open_output, write_text
from ..training.config import Config
from .examples import n_words
from .pile import key_of
from .teacher import Answers, Teacher

_BATCH = 4_000  # words
_WINDOW = 64_000  # words


class Work:
    """A folder with a file for each batch of answers, and one that says whose they are."""

    def __init__(self, folder: str, teacher: str, pile: str) -> None:
        """Open the folder, or make it. `teacher` and `pile` are digests."""
        self._folder = folder
        if os.path.isfile(folder):
            raise DataError("--work needs a folder, and this is a file", folder)
        os.makedirs(folder, exist_ok=True)

        origin = os.path.join(folder, "origin.txt")
        lines = {"teacher": f"teacher\t{teacher}\n", "pile": f"pile\t{pile}\n"}
        if not os.path.exists(origin):
            if self._answer_files():
                cause = "this folder holds answers, but has lost the origin.txt that says whose"
                raise DataError(cause, folder, remedy="give --work a new one")
            write_text(origin, "".join(lines.values()))

        with open(origin, encoding="utf-8", errors="replace") as file:
            found = list(file)
        for name, line in lines.items():
            if line not in found:
                cause = f"this folder holds the work of another {name}"
                raise DataError(cause, folder, remedy="give --work a new one")

    def _answer_files(self) -> list[str]:
        return sorted(glob.glob("answers-*.npz", root_dir=self._folder))

    def kept(self) -> Iterator[Answers]:
        """Yield the saved answers. The examples of a damaged file are labelled again."""
        for name in self._answer_files():
            damage = suppress(BadZipFile, EOFError, KeyError, ValueError)
            with damage, np.load(os.path.join(self._folder, name)) as arrays:
                yield Answers(*(arrays[field] for field in Answers._fields))

    def keep(self, answers: Answers) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, **answers._asdict())
        with open_output(os.path.join(self._folder, f"answers-{answers.keys[0]:016x}.npz")) as file:
            file.write(buffer.getvalue())


def _batches(examples: list[bytes], schema: Schema) -> Iterator[list[bytes]]:
    """Sort each window of examples, since an encoder is quickest on those of one length.

    The windows start small, to keep what is done by any moment close to a fair sample.
    """
    sizes = np.array([n_words(each, schema) for each in examples], int)
    totals = np.cumsum(sizes)
    first = 0
    window = _BATCH // 4
    while first < len(examples):
        end = int(np.searchsorted(totals, totals[first] + window)) + 1
        order = first + np.argsort(sizes[first:end], kind="stable")
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes[order]) // _BATCH)) + 1
        for batch in np.split(order, cuts):
            yield [examples[i] for i in batch]
        first = end
        window = min(2 * window, _WINDOW)


def _answer_remotely(shared: tuple[Teacher, str | None], examples: list[bytes]) -> Answers:
    """Go by the wall clock, since a worker's other threads would count in its CPU time."""
    teacher, device = shared
    with encoding(device, 1):
        return teacher.answer(examples, 1, time.perf_counter)


class _Stopped(Exception):
    pass


def label(
    teacher: Teacher,
    groups: Sequence[list[bytes]],
    work: Work | None,
    cluster: Cluster | None,
    config: Config,
    should_stop: Callable[[], bool],
    report: Callable[[int, int], None],
) -> tuple[Answers | None, list[Offsets]]:
    """Return the answers, and for each group its examples' places among them.

    An example that a stop left unlabelled has the place −1. `report` gets the number of words that
    are done, and that of all.
    """
    schema = teacher.model.schema
    parts = list(work.kept()) if work else []
    done = {key for part in parts for key in part.keys.tolist()}
    keys = [list(map(key_of, each)) for each in groups]

    batches: list[list[bytes]] = []
    for own, examples in zip(keys, groups, strict=True):
        left = {key: x for key, x in zip(own, examples, strict=True) if key not in done}
        batches += _batches(list(left.values()), schema)
    sizes = [sum(n_words(x, schema) for x in batch) for batch in batches]
    totals = np.cumsum([0, *sizes]).tolist()

    def check(*_: int) -> None:
        if should_stop():
            raise _Stopped

    with suppress(_Stopped), encoding(config.device, config.threads, progress=check):
        found = (teacher.answer(batch, config.threads) for batch in batches)
        if cluster:
            found = cluster.map(_answer_remotely, (teacher, config.device), batches, check)
        report(0, totals[-1])
        for total, answers in zip(totals[1:], found, strict=True):
            parts.append(answers)
            if work:
                work.keep(answers)
            report(total, totals[-1])
            check()

    whole = Answers.joined(parts) if parts else None
    places = {key: i for i, key in enumerate(whole.keys.tolist() if whole else ())}
    return whole, [np.array([places.get(key, -1) for key in own], int) for own in keys]
