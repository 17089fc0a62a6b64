"""What the library raises and warns about. The commands print these without a traceback.

A command, or a call from Python, gathers its warnings, so as to give each kind once.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TypeVar

Result = TypeVar("Result")

_MOST_PLACES = 5  # the lines, and the other files, that a warning names


class DataError(ValueError):
    """Bad data or a bad model. It prints as `FILE:LINE: cause; remedy`, less what is not known."""

    def __init__(
        self, cause: str, path: str | None = None, line: int | None = None, *, remedy: str = ""
    ) -> None:
        if remedy:
            cause = f"{cause}; {remedy}"
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line
        self.remedy = remedy

    def __str__(self) -> str:
        return locate(self.cause, self.path, self.line)


class EncodingError(DataError):
    """Bytes that are no text in the file's encoding."""


class OutOfTime(DataError):
    """A time limit that left too little for a model."""


class OptionError(ValueError):
    """Options that are out of range, or that do not go together."""


class DataWarning(UserWarning):
    """Input that was accepted, but that may not mean what its author thinks."""


def locate(cause: str, path: str | None, line: int | None) -> str:
    if path is None:
        return cause
    return f"{path}: {cause}" if line is None else f"{path}:{line}: {cause}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Join the first few names, and count the rest."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


class _Occurrences:
    """Where one kind of warning has arisen. Reading a file again adds nothing."""

    def __init__(self, cause: str, remedy: str) -> None:
        self._cause = cause
        self._remedy = remedy
        self._names: dict[str, None] = {}
        self.counts: dict[str | None, int] = {}  # by file
        self._first_lines: dict[str | None, list[int]] = {}

    def add(self, path: str | None, line: int | None, count: int, names: Iterable[str]) -> None:
        lines = self._first_lines.setdefault(path, [])
        if line is not None and line not in lines and len(lines) < _MOST_PLACES:
            lines.append(line)
        self.counts[path] = max(self.counts.get(path, 0), count)
        self._names.update(dict.fromkeys(names))

    def message(self) -> str:
        (path, lines), *others = self._first_lines.items()
        text = self._cause
        if self._names:
            text += f": {listed(list(self._names))}"

        extent = []
        if (total := sum(self.counts.values())) > len(self.counts):
            extent.append(f"{total:,} in all")
        if len(lines) > 1:
            extent.append(f"first at lines {', '.join(map(str, sorted(lines)))}")
        if places := [f"{other}:{min(own)}" if own else other for other, own in others if other]:
            extent.append(f"also in {listed(places, _MOST_PLACES)}")
        if extent:
            text += f" ({', '.join(extent)})"

        if self._remedy:
            text += f"; {self._remedy}"
        return locate(text, path, lines[0] if lines else None)


class _Gathering:
    def __init__(self) -> None:
        self.lock = Lock()
        self.waiting: dict[str, _Occurrences] = {}  # by kind
        self.given: set[tuple[str, str | None]] = set()  # each kind with its files
        self.censors: dict[str | None, Callable[[str], str]] = {}  # by file

    def give(self, kinds: Iterable[str]) -> None:
        for kind in kinds:
            with self.lock:
                found = self.waiting.pop(kind, None)
                if found is None:  # Another thread has given it.
                    continue
                self.given.update((kind, path) for path in found.counts)
            warnings.warn(found.message(), DataWarning, stacklevel=_callers_level())


_GATHERING: ContextVar[_Gathering | None] = ContextVar("gathering", default=None)


def _callers_level() -> int:
    """Return the stack level of the user's own line, for Python to show beside a warning."""
    level = 1
    frame = sys._getframe(1)
    own = ("prior_ssvm", "contextlib")
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in own:
        frame = frame.f_back
        level += 1
    return level


def warn(
    cause: str,
    path: str | None = None,
    line: int | None = None,
    *,
    remedy: str = "",
    names: Iterable[str] = (),
    kind: str = "",
    count: int = 1,
    at_once: bool = False,
) -> None:
    """Warn as `FILE:LINE: cause: names (count and places); remedy`, once for each kind.

    Warnings with one cause are of one kind, and their names are pooled. A cause that varies needs
    a `kind`, and the first stands for all. `count` is the number so far in this file. `at_once` is
    for a warning that is of use only before the work ends.
    """
    gathering = _GATHERING.get()
    if gathering is None:
        gathering = _Gathering()
        at_once = True

    kind = kind or cause
    if line is not None and (censor := gathering.censors.get(path)):
        cause = censor(cause)
        remedy = censor(remedy)
        names = map(censor, names)

    with gathering.lock:
        if (kind, path) in gathering.given:
            return
        if kind not in gathering.waiting:
            gathering.waiting[kind] = _Occurrences(cause, remedy)
        gathering.waiting[kind].add(path, line, count, names)
    if at_once:
        gathering.give([kind])


def give_warnings() -> None:
    """Give the warnings so far, as is due before long work."""
    if gathering := _GATHERING.get():
        gathering.give(list(gathering.waiting))


def censor_warnings(path: str, censor: Callable[[str], str]) -> None:
    """Pass all further warnings about this file's lines through a function."""
    gathering = _GATHERING.get()
    assert gathering is not None
    gathering.censors[path] = censor


@contextmanager
def _gathering_in(gathering: _Gathering | None) -> Iterator[None]:
    token = _GATHERING.set(gathering)
    try:
        yield
    finally:
        _GATHERING.reset(token)


@contextmanager
def gathered_warnings() -> Iterator[None]:
    """Hold warnings until the outermost such block ends. It is a decorator too."""
    if _GATHERING.get():
        yield
        return

    gathering = _Gathering()
    token = _GATHERING.set(gathering)
    try:
        yield
    finally:
        _GATHERING.reset(token)
        gathering.give(list(gathering.waiting))


@contextmanager
def ignored_warnings() -> Iterator[None]:
    """Drop warnings, but for those that are given at once."""
    with _gathering_in(_Gathering()):
        yield


def sharing_warnings(work: Callable[[], Result]) -> Callable[[], Result]:
    """Return work for another thread, whose warnings join this one's."""
    return _gathering_in(_GATHERING.get())(work)
