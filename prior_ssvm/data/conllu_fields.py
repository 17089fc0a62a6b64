"""CoNLL-U's fields, and the keys within them, for reading labels and for writing them."""

import re

from . import limits
from .headings import CONLLU_FIELDS
from .schema import Schema

LIST_FIELDS = ("feats", "misc")  # lists of KEY=VALUE, in which `_` is the empty list


def conllu_headings(head: list[str]) -> tuple[str, ...]:
    """Return the fields that a file's first lines declare, or else the usual ten."""
    for line in head[:20]:
        if found := re.fullmatch(r"#\s*global\.columns\s*=\s*(\S.*)", line):
            return tuple(found[1].lower().split()[: limits.COLUMNS])
    return CONLLU_FIELDS


def pairs_in(cell: str) -> dict[str, str]:
    items = (item.partition("=") for item in cell.split("|"))
    return {key: value for key, _, value in items if value}


def named_fields(choice: str) -> list[tuple[str, str]]:
    """Return the name of each field that --label-column lists, and any key within it."""
    fields = []
    for part in choice.split(","):
        name, _, key = part.strip().partition(":")
        if name.lower() in LIST_FIELDS:
            fields.append((name.lower(), key))
        else:
            fields.append((part.strip(), ""))  # a declared field may have a colon in its name
    return fields


def label_fields(schema: Schema) -> list[tuple[str, str]]:
    """Return the fields and keys that a model's labels belong in."""
    if schema.label_field:
        return named_fields(schema.label_field)
    return [(CONLLU_FIELDS[schema.conllu_label - 1] if schema.conllu_label else "upos", "")]


def with_label(cell: str, name: str, key: str, label: str) -> str:
    """Return a field's new text. Its other keys stay, and FEATS keeps them in order."""
    if not key:
        return label

    items = [item for item in cell.strip().split("|") if item not in ("", "_")]
    place = next((n for n, item in enumerate(items) if item.partition("=")[0] == key), len(items))
    if label != "_" or f"{key}=_" in items:
        items[place : place + 1] = [f"{key}={label}"]
    else:
        del items[place : place + 1]

    if name == "feats":
        items.sort(key=str.lower)
    return "|".join(items) or "_"
