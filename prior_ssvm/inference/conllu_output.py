"""Tagged sentences as CoNLL-U, for text that did not come in it."""

import re
import unicodedata
from itertools import count

from ..data.dataset import Ids, Offsets
from ..data.formats.conllu import label_fields, with_label
from ..data.tables.headings import CONLLU_FIELDS
from ..data.tokeniser import Passages
from ..models.base import BaseModel
from ..system.errors import OptionError

_UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def _fields_of(model: BaseModel) -> list[tuple[str, str]]:
    """Those that it was trained on, or else the one that such labels belong in."""
    schema = model.schema
    if schema.label_field or schema.conllu_label or set(model.labels) <= set(_UPOS.split()):
        return [
            x if x[0] in CONLLU_FIELDS else ("misc", x[0].upper()) for x in label_fields(schema)
        ]
    return [("misc", "NER") if model.scheme else ("xpos", "")]


class ConlluWriter:
    def __init__(self, model: BaseModel) -> None:
        if model.schema.input != "columns":
            raise OptionError("--output-format conllu needs a model that tags words")
        self._labels, self._fields, self._numbers = (
            (*model.labels, "_"),
            _fields_of(model),
            count(1),
        )

    def _line(self, number: int, word: str, label: str, is_joined: bool) -> str:
        cells = dict.fromkeys(CONLLU_FIELDS, "_") | {"id": str(number), "form": word}
        cells["misc"] = "SpaceAfter=No" if is_joined else "_"
        for (name, key), value in zip(
            self._fields, label.split(" ", len(self._fields) - 1), strict=False
        ):
            value = re.sub(r"[\s|]" if key else r"\s", "_", value)
            cells[name] = with_label(cells[name], name, key, value)
        return "\t".join(cells.values()) + "\n"

    def text(self, passages: Passages, bounds: Offsets, labels: Ids) -> bytes:
        words = [" ".join(word.split()) or "_" for word in passages.words()]
        spans, owners, lines = passages.spans, passages.owners, []
        joins = [*((spans[1:, 0] == spans[:-1, 1]) & (owners[1:] == owners[:-1])).tolist(), False]
        for first, end in zip(bounds.tolist(), bounds[1:].tolist(), strict=False):
            tokens = range(first, end)
            text = "".join(words[t] + " " * (not joins[t]) for t in tokens).rstrip()
            lines.append(f"# sent_id = {next(self._numbers)}\n# text = {text}\n")
            lines += (
                self._line(t - first + 1, words[t], self._labels[labels[t]], joins[t])
                for t in tokens
            )
            lines.append("\n")
        return unicodedata.normalize("NFC", "".join(lines)).encode()
