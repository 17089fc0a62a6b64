"""brat's standoff files: each text in NAME.txt, and its entities in NAME.ann.

T1<TAB>PER 0 5<TAB>Mirra
T2<TAB>LOC 14 17;18 23<TAB>Oak Mills
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...system.errors import DataError
from ..blocks import read_blocks, whole_text
from ..offsets import UNITS, places_in
from .records import Fields, Records, file_name

_ENTITY = re.compile(
    r"T\S*[\t ]+(\S+) ((?:[0-9]{1,12} [0-9]{1,12}; ?)*[0-9]{1,12} [0-9]{1,12})(?:[\t ](.*))?"
)
# These are relations, events, attributes, modifiers, normalisations, notes and equivalences.
_OTHER = re.compile(r"([REAMN#]\S*[0-9]\S*|\*|#)[\t ]")
_MARK = "\ufeff"

Extent = tuple[int, int]


class _Entity(NamedTuple):
    line: int
    label: str
    fragments: list[Extent]
    quoted: str


def open_brat(folder: str, files: Sequence[str], encoding: str | None) -> Records:
    """Open the texts among some files. One that has no annotations has no "entities"."""
    texts = _by_stem(files, ".txt")
    annotations = _by_stem(files, ".ann")
    for stem, path in annotations.items():
        if stem not in texts:
            raise DataError(f"its text, {os.path.basename(stem)}.txt, is missing", path)

    def records() -> Iterator[tuple[int, Fields]]:
        for number, (stem, path) in enumerate(texts.items(), 1):
            marked = whole_text(path, encoding)
            record: Fields = {"file": file_name(path, folder), "text": marked.removeprefix(_MARK)}
            if stem in annotations:
                record["entities"] = _spans(annotations[stem], marked, encoding)
            yield number, record

    source = Records(folder, records())
    source.files = list(texts.values())
    return source


def _by_stem(files: Sequence[str], suffix: str) -> dict[str, str]:
    return {path[: -len(suffix)]: path for path in files if path.lower().endswith(suffix)}


def _entities(path: str, encoding: str | None) -> list[_Entity]:
    entities: list[_Entity] = []
    may_go_on = False  # A quote or a note has the line breaks of its text.
    is_in_entity = False
    for block in read_blocks(path, encoding):
        for number, line in enumerate(block.lines(), block.first_line):
            if found := _ENTITY.fullmatch(line):
                pairs = (part.split() for part in found[2].split(";"))
                fragments = [(int(start), int(end)) for start, end in pairs]
                entities.append(_Entity(number, found[1], fragments, found[3] or ""))
                may_go_on = is_in_entity = True
            elif _OTHER.match(line):
                may_go_on = line.startswith("#")
                is_in_entity = False
            elif line.strip() and (not may_go_on or re.match(r"T[0-9]+\s", line)):
                cause = f"expected an entity such as 'T1\\tPER 0 5\\tMirra', found {line[:60]!r}"
                raise DataError(cause, path, number)
            elif is_in_entity:
                entities[-1] = entities[-1]._replace(quoted=f"{entities[-1].quoted} {line}")
    return entities


def _spans(path: str, marked: str, encoding: str | None) -> list[Fields]:
    """Return the spans in the text less its byte-order mark. A broken entity gives several."""
    text = marked.removeprefix(_MARK)
    spans = []
    for entity in _placed(_entities(path, encoding), marked, path):
        extents = _joined(entity.fragments, text)
        spans += [{"start": start, "end": end, "label": entity.label} for start, end in extents]
    return spans


def _placed(entities: list[_Entity], marked: str, path: str) -> list[_Entity]:
    """Return the entities in the one way of counting under which all cover what they quote.

    brat counts a byte-order mark, and its versions differ on CR LF. Either may have been added or
    removed since.
    """
    text = marked.removeprefix(_MARK)
    shifts = (1, 0) if marked.startswith(_MARK) else (0, 1)
    furthest: _Entity | None = None
    for unit in UNITS:
        place = places_in(text, unit)
        for shift in shifts:
            moved = [_moved(entity, place, shift) for entity in entities]
            misfit = next((x for x in moved if not _fits(x, text)), None)
            if misfit is None:
                return moved
            if furthest is None or misfit.line > furthest.line:
                furthest = misfit

    assert furthest is not None
    covered = " ".join(text[start:end] for start, end in furthest.fragments)
    cause = f"the entity says {furthest.quoted[:60]!r}, but its offsets cover {covered[:60]!r}"
    raise DataError(cause, path, furthest.line, remedy="was the text changed after it was marked?")


def _moved(entity: _Entity, place: Callable[[int], int], shift: int) -> _Entity:
    fragments = [(place(max(0, a - shift)), place(b - shift)) for a, b in entity.fragments]
    return entity._replace(fragments=fragments)


def _fits(entity: _Entity, text: str) -> bool:
    if not all(start <= end <= len(text) for start, end in entity.fragments):
        return False
    covered = "".join("".join(text[start:end].split()) for start, end in entity.fragments)
    quoted = "".join(entity.quoted.split()).removeprefix(_MARK)
    return covered == quoted or bool(covered and not quoted)


def _joined(fragments: list[Extent], text: str) -> list[Extent]:
    """Join fragments with only space between them. brat cuts an entity at each line break."""
    extents: list[Extent] = []
    for start, end in sorted(fragments):
        if not text[start:end].strip():
            continue
        if extents and not text[extents[-1][1] : start].strip():
            extents[-1] = extents[-1][0], max(end, extents[-1][1])
        else:
            extents.append((start, end))
    return extents
