"""doccano. Its editor counts in UTF-16 units, and it exports whatever fields it was given.

{"id": 1, "text": "Mirra left", "label": [[0, 5, "PER"]], "Comments": []}
"""

from ..sources.records import Fields
from .offsets import UTF_16
from .tool import Answered, Tool, objects_in


class Doccano(Tool):
    NAME = "doccano"
    ANNOTATES = True
    UNIT = UTF_16
    OWN_FIELDS = frozenset({"label", "entities", "relations", "cats", "Comments"})

    @staticmethod
    def recognises(record: Fields) -> bool:
        has_answers = any(isinstance(record.get(key), list) for key in ("label", "entities"))
        return has_answers and isinstance(record.get("Comments"), list)

    def read(self, record: Fields) -> Answered:
        # Projects with relations or intents put the spans in "entities", and the rest in "label".
        spans = objects_in(record.get("entities"))
        has_relations = "relations" in record and all("start_offset" in span for span in spans)
        has_intents = isinstance(record.get("cats"), list)
        is_usual = "label" in record and not (has_relations or has_intents)

        keys = ["label"] if is_usual else ["entities", "cats"]
        return Answered(self._data_in(record), {key: record[key] for key in keys if key in record})
