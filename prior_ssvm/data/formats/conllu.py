"""CoNLL-U files: ten fields, of which the word gives the features and one other the label."""

import re
from dataclasses import replace

from ...system.errors import DataError, OptionError
from .column_layout import CONLLU_LAYOUT, column_index
from .conll import ConllParser
from .parser import share

_FORM, _UPOS, _OPTIONAL_FIELDS = 1, 3, (5, 9)
_WORD_LINE = r"[0-9]+(?:[-.][0-9]+)?(?:\t[^\t]*){9}\s*"


class ConlluParser(ConllParser):
    @staticmethod
    def recognises(lines: list[str], expected_input: str | None) -> bool:
        return share(lines, lambda line: re.fullmatch(_WORD_LINE, line)) > 0.6

    def _settle_columns(self) -> None:
        choice, path = self.reading.options.label_column, self.reading.path
        self._layout, self._feature_columns = CONLLU_LAYOUT, [_FORM]
        if self.schema.n_columns > 1:
            raise DataError(
                f"the model reads {self.schema.n_columns} columns, but CoNLL-U gives only the word",
                path,
            )
        if choice not in (None, "none"):
            field = column_index(str(choice), CONLLU_LAYOUT.n_columns, path)
            if field <= _FORM:
                raise OptionError("--label-column: a CoNLL-U label is in field 3 to 10")
            self.schema = replace(self.schema, conllu_label=None if field == _UPOS else field + 1)
        self._field = (self.schema.conllu_label or _UPOS + 1) - 1
        self._label = None if choice == "none" else self._field

    def diagnose_labels(self, n_labels: int) -> str | None:
        return None

    def canonical_label(self, spelling: str) -> str:
        """CoNLL-U's `_` means no label, except in FEATS and MISC, where it is a value."""
        if spelling == "_" and self._field not in _OPTIONAL_FIELDS:
            return ""
        return super().canonical_label(spelling)
