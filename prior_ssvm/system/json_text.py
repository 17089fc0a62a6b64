"""JSON that every parser accepts, and that cannot steer a terminal."""

import json
import re

# JSON allows these as they are, but terminals or Python's splitlines() act on them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_JSON = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity|NaN')
_SPELLINGS = {"Infinity": "1e999", "NaN": "null"}
_on_one_line = json.JSONEncoder(ensure_ascii=False).encode


def json_text(value: object, indent: int | None = None) -> str:
    """Return a value as JSON. NaN becomes null, and an infinity a number that overflows."""
    text = json.dumps(value, ensure_ascii=False, indent=indent) if indent else _on_one_line(value)
    if "Infinity" in text or "NaN" in text:
        text = _NOT_JSON.sub(lambda found: _SPELLINGS.get(found[0], found[0]), text)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
