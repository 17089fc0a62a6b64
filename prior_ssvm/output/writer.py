"""What the writers of all output formats have in common."""

from collections.abc import Callable
from typing import NamedTuple

from ..data.dataset import Offsets
from ..data.examples import Examples
from ..inference.options import TaggingOptions
from ..inference.predictions import Predictions, Wanted
from ..models.base import BaseModel
from ..system.errors import DataError


class Job(NamedTuple):
    """What a writer knows before the first examples come."""

    model: BaseModel
    options: TaggingOptions
    path: str  # of the input
    input_format: str
    shows_gold: bool = True
    is_awaited: bool = False  # another program may be waiting for each answer


class Writer:
    """One output format. The constructor refuses the options that it has no place for.

    text() or answers() spells out a batch, and write() is then given those bytes in order.
    """

    def __init__(self, job: Job, send: Callable[[bytes], object]) -> None:
        self._job = job
        self._send = send

    @property
    def wanted(self) -> Wanted:
        """Return what the Predictor must work out."""
        return Wanted(decisions=True)

    @property
    def keeps_count(self) -> bool:
        """Tell whether a batch's text depends on earlier ones. If not, any thread may make it."""
        return False

    @property
    def answers_every_record(self) -> bool:
        """Tell whether the format has a place for a record that lacks the file's gold labels."""
        return True

    def answers(self, examples: Examples, predictions: Predictions) -> list[bytes]:
        """Return each example's own lines, for --least-sure to choose from."""
        raise NotImplementedError

    def answer_offsets(self, examples: Examples) -> Offsets:
        """Return the offsets of the tokens that each of those answers covers."""
        return examples.firsts

    def text(self, examples: Examples, predictions: Predictions) -> bytes:
        """Return the lines of a whole batch."""
        return b"".join(self.answers(examples, predictions))

    def fault(self, error: DataError) -> bytes:
        """Return what stands in the place of the answer to a bad line."""
        return f"# error: {describe_fault(error)}\n".encode()

    def write(self, text: bytes) -> None:
        self._send(text)

    def finish(self) -> None:
        """Write whatever follows the last answer."""


def describe_fault(error: DataError) -> str:
    """Return the line's number and the cause, in printable characters on one line."""
    cause = "".join(x if x.isprintable() else ascii(x)[1:-1] for x in error.cause)
    return f"line {error.line}: {cause}"
