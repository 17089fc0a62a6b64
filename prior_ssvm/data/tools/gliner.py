"""GLiNER's training data, whose spans count tokens and include the last.

{"tokenized_text": ["Mirra", "Oak", "left"], "ner": [[0, 1, "PER"]]}
"""

from itertools import accumulate

from ..sources.records import Fields
from .tool import Answered, Tool


class Gliner(Tool):
    NAME = "GLiNER"

    @staticmethod
    def recognises(record: Fields) -> bool:
        return "tokenized_text" in record and isinstance(record.get("ner"), list)

    def read(self, record: Fields) -> Answered:
        words = record.get("tokenized_text")
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise ValueError('the field "tokenized_text" is missing, or is not a list of words')

        starts = [0, *accumulate(len(word) + 1 for word in words)]
        given = record.get("ner")
        spans = []
        for span in given if isinstance(given, list) else [given]:
            match span:
                case [int(first), int(last), label] if 0 <= first <= last < len(words):
                    spans.append([starts[first], starts[last + 1] - 1, label])
                case _:
                    raise ValueError(
                        f"expected a span's first and last token among {len(words)}, counted from "
                        f"0, and its label; found {str(span)[:60]}"
                    )
        return Answered({"text": " ".join(words), "tokens": words}, {"ner": spans})
