"""Our JSON lines as the suggestions that an annotation tool imports."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise

from ..data.tokeniser import Passages
from ..data.tools.records import TOOLS, WRITERS
from ..data.tools.tool import Fields, Suggestion
from ..models.base import BaseModel
from ..system.json_text import json_text

# An export would hand these back beside the corrections, where they could pass for answers.
_STALE = {"confidence", "margin", "explanation", "labels"}.union(*(x.OWN_FIELDS for x in TOOLS))


def _passed_on(found: Fields) -> Fields:
    """Plain values, such as an id, and Prodigy's "meta"."""
    return {
        key: value
        for key, value in found.items()
        if key not in _STALE and not key.startswith("_") and not re.search("[.-](sugg|resp)", key)
        if key == "meta" or not isinstance(value, list | dict)
    }


class Suggester:
    def __init__(self, name: str, model: BaseModel) -> None:
        self._tool = WRITERS[name]
        self._classes = model.labels if model.schema.input == "documents" else ()

    def lines(self, items: list[bytes], passages: Passages) -> list[bytes]:
        """A blank text has nothing to correct, and gives an empty line."""
        spans, lines = passages.spans.tolist(), []
        for item, (first, end) in zip(items, pairwise(passages.firsts.tolist()), strict=True):
            found = json.loads(item)
            entities, classes, sure = map(found.get, ("entities", "label", "confidence"))
            if not self._classes:
                classes, sure = [], None
            elif isinstance(classes, list):
                entities, sure = None, min(sure or (), default=None)
            else:
                entities, classes = None, [classes] * (classes is not None)
            given = _passed_on(found), spans[first:end], entities, classes, sure, self._classes
            is_blank = not found["text"].strip()
            lines.append(
                b"" if is_blank else json_text(self._tool.write(Suggestion(*given))).encode()
            )
        return lines

    @contextmanager
    def framing(self, write: Callable[[bytes], object]) -> Iterator[Callable[[bytes], object]]:
        """Gives a writer of those lines, which drops the empty ones and may make an array."""
        n_written = 0

        def write_lines(text: bytes) -> None:
            nonlocal n_written
            lines = list(filter(None, text.split(b"\n")))
            if self._tool.WRITES_ARRAY:
                write(b",\n".join([b""] * bool(n_written) + lines))
            else:
                write(b"\n".join([*lines, b""]))
            n_written += len(lines)

        write(b"[\n" * self._tool.WRITES_ARRAY)
        yield write_lines
        write(b"\n]\n" * self._tool.WRITES_ARRAY)
