"""doccano. Its editor counts in UTF-16 units, and it exports whatever fields it was given.

{"id": 1, "text": "Mirra left", "label": [[0, 5, "PER"]], "Comments": []}
"""

from collections.abc import Hashable, Sequence

from ..offsets import UTF_16
from ..sources.records import Fields
from .tool import Annotation, Answered, Tool, objects_in


class Doccano(Tool):
    NAME = "doccano"
    ANNOTATES = True
    REPEATS_TASKS = True  # where the files of several annotators were joined
    UNIT = UTF_16
    OWN_FIELDS = frozenset({"label", "entities", "relations", "cats", "Comments"})

    def __init__(self, sample: list[Fields], model_labels: Sequence[str] = ()) -> None:
        self._asks_intents = any(record.get("cats") for record in sample)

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

        if self._asks_intents and not (record.get("cats") or record.get("entities")):
            return Answered(self._data_in(record), {}, "nobody has annotated it")

        keys = ["label"] if is_usual else ["entities", "cats"]
        return Answered(self._data_in(record), {key: record[key] for key in keys if key in record})

    def task_of(self, record: Fields) -> Hashable | None:
        return (repr(record["id"]), repr(record.get("text"))) if "id" in record else None

    def _combined(self, annotations: list[Annotation]) -> Answered:
        # Each annotator's file has every text, also those that they never reached.
        marked = [each for each in annotations if any(each.found.answers.values())]
        return super()._combined(marked or annotations)
