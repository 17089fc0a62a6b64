"""doccano. Its editor counts in UTF-16 units, and it exports whatever fields it was given.

{"id": 1, "text": "Mirra left", "label": [[0, 5, "PER"]], "Comments": []}
"""

from .offsets import UTF_16, offsets_in
from .tool import Answered, Fields, Suggestion, Tool, objects_in


class Doccano(Tool):
    NAME, UNIT = "doccano", UTF_16
    OWN_FIELDS = frozenset({"label", "entities", "relations", "cats", "Comments"})

    @staticmethod
    def recognises(record: Fields) -> bool:
        lists = (isinstance(record.get(key), list) for key in ("label", "entities"))
        return isinstance(record.get("Comments"), list) and any(lists)

    def read(self, record: Fields) -> Answered:
        """Projects with relations or intents put the spans in "entities"; the rest in "label"."""
        spans = objects_in(record.get("entities"))
        has_relations = "relations" in record and all("start_offset" in x for x in spans)
        has_intents = isinstance(record.get("cats"), list)
        is_usual = "label" in record and not (has_relations or has_intents)
        keys = ("label",) if is_usual else ("entities", "cats")
        fields = {key: value for key, value in record.items() if key not in self.OWN_FIELDS}
        return Answered(fields, {key: record[key] for key in keys if key in record})

    @staticmethod
    def write(suggestion: Suggestion) -> Fields:
        """With the field that marks an export, which tells the unit if this is read as it is."""
        units = offsets_in(suggestion.fields["text"], UTF_16)
        spans = [
            [units[x["start"]], units[x["end"]], x["label"]] for x in suggestion.entities or ()
        ]
        return suggestion.fields | {"label": spans or suggestion.classes, "Comments": []}
