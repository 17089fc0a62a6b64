"""The records that sources/brat.py makes of a folder."""

from ..sources.records import Fields
from .tool import Answered, Tool


class Brat(Tool):
    NAME = "brat"
    ANNOTATES = True
    OWN_FIELDS = frozenset({"entities"})

    knows_answers = True

    def read(self, record: Fields) -> Answered:
        if "entities" not in record:
            return Answered(record, {}, "it has no .ann file")
        return Answered(self._data_in(record), {"entities": record["entities"]})
