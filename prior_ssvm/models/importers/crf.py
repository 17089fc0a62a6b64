"""Our models from the weights of conditional random fields."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._native.names import Names
from ...data import limits
from ...data.dataset import Offsets, Reals, label_order
from ...data.schema import Schema
from ...data.structures import CHAIN
from ...data.tags.schemes import SCHEMES, legal_paths, marks_entities, split_tag
from ...features import templates
from ...system.errors import DataError, warn
from ..linear import LinearModel
from ..weights import History, Weights, check_size

Entries = tuple[Offsets, Offsets, Reals]  # (place in the names, label or pair of labels, weight)
_RECODING = "if the model is in another encoding, convert its text form to UTF-8, as with iconv"


def damaged(cause: str, path: str, line: int | None = None) -> DataError:
    return DataError(f"the model is cut off or damaged: {cause}", path, line)


def as_written(data: bytes) -> bytes:
    """A text model with its program's line ends. Spaces after the first line are no name's."""
    data = re.sub(rb"\r+\n", b"\n", data) if b"\n" in data else data.replace(b"\r", b"\n")
    return re.sub(rb"(?<![ \t])[ \t]+\n", b"\n", data) if re.match(rb".*[ \t]\n", data) else data


def check_weights(values: Reals, path: str) -> None:
    if not (np.abs(values) <= 1e38).all():
        raise damaged("a weight is not a number within ±1e38", path)


def _plain(text: str) -> str:
    """As our readers give it. The peers keep the carriage return of a Windows file."""
    return unicodedata.normalize("NFC", text.rstrip("\r"))


def _texts(names: Sequence[bytes], what: str, path: str) -> list[str]:
    try:
        return [_plain(name.decode()) for name in names]
    except UnicodeDecodeError:
        raise DataError(f"its {what} are not UTF-8; {_RECODING}", path) from None


def checked_labels(names: Sequence[bytes], path: str) -> list[str]:
    if not 0 < len(names) <= CHAIN.most_labels:
        raise damaged(f"it has {len(names):,} labels", path)
    labels = _texts(names, "labels", path)
    if len(set(labels)) < len(labels) or not all(labels):
        raise damaged("a label is empty or repeated", path)
    return labels


def template_schema(names: Sequence[bytes], first_line: int | None, path: str) -> Schema:
    """The peers do not record how many columns their data had, only how many they read."""
    numbered = enumerate(_texts(names, "templates", path), first_line or 0)
    try:
        template = templates.Template.parse(numbered, path)
        n_columns = templates.columns_read(template.lines)
        lines = template.for_columns(min(max(n_columns, 1), limits.COLUMNS))
    except DataError as error:
        raise DataError(error.cause, path, first_line and error.line) from None
    return Schema("columns", CHAIN, max(n_columns, 1), lines, more_columns=True)


def _features(names: Sequence[bytes], may_be_cut: bool, path: str) -> tuple[Names, Offsets]:
    """The names as data will spell them, and the row of each.

    Of several that become one, a name that is spelt so already is kept. The others get −1.
    """
    texts = [name.decode(errors="backslashreplace") for name in names]
    whole = "\n".join([*texts, ""])
    if not may_be_cut and (extra := whole.count("\\x") - b"\n".join(names).count(b"\\x")):
        warn(
            f"{extra:,} bytes in feature names are not UTF-8, and match no data; {_RECODING}", path
        )
    if len(set(names)) < len(names):
        raise damaged("a feature is listed twice", path)
    is_plain = "\r\n" not in whole and unicodedata.is_normalized("NFC", whole)
    if is_plain and len(features := Names(texts)) == len(texts):
        return features, np.arange(len(texts))
    plain, features, rows = list(map(_plain, texts)), Names(), np.full(len(texts), -1)
    for i in sorted(range(len(texts)), key=lambda i: plain[i] != texts[i]):
        if features.get(plain[i]) < 0:
            rows[i] = features.add(plain[i])
    return features, rows


def _scheme(labels: Sequence[str], weights: Weights) -> str | None:
    """The narrowest that has these prefixes.

    IOB1 keeps B for an entity that follows its like, as IOE1 keeps E. The sign of that is that
    few features speak for the prefix, and that the steps which the scheme forbids weigh less.
    """
    if not marks_entities(labels):
        return None
    prefixes = np.array([split_tag(label)[0] for label in labels])
    used = set(prefixes) & set("".join(SCHEMES.values()))
    wide = (name for name in SCHEMES if name not in ("iob1", "ioe1", "io"))
    scheme = min(wide, key=lambda name: (len(used - set(SCHEMES[name])), len(set(SCHEMES[name]))))
    if scheme not in ("iob2", "ioe2"):
        return scheme
    sparing = scheme.replace("2", "1")
    support = np.bincount(weights.labels, np.maximum(weights.values, 0), len(labels))
    if support[prefixes == scheme[2].upper()].sum() > 0.4 * support[prefixes == "I"].sum():
        return scheme
    steps = np.zeros((len(labels),) * 2) if weights.transitions is None else weights.transitions
    forbidden = [steps[~legal_paths(labels, name)[1]].sum() for name in (scheme, sparing)]
    return sparing if forbidden[1] <= forbidden[0] else scheme


def crf_model(
    program: str,
    path: str,
    schema: Schema,
    labels: Sequence[str],
    names: Sequence[bytes],
    entries: Entries,
    transitions: Reals | None,
    pair_entries: Entries | None = None,
) -> LinearModel:
    """The weights stay as they are. A pair of labels is previous · K + label."""
    k, ordered = len(labels), label_order(labels)
    may_be_cut = any("%m" in line.lower() for line in schema.template)
    features, rows = _features(names, may_be_cut, path)
    places = Names(ordered).ids_of(Names(labels)).astype(np.int64)

    def table(given: Entries, columns: Offsets) -> Weights:
        kept = rows[given[0]] >= 0
        owners, taken, values = given[0][kept], given[1][kept], given[2][kept]
        shape = len(features), len(columns)
        return Weights.from_entries(shape, rows[owners], columns[taken], values)

    history = None
    if pair_entries:
        check_size(k, 1, path)
        history = History(pairs=table(pair_entries, np.add.outer(places * k, places).ravel()))
    if transitions is not None:
        transitions = transitions[np.ix_(np.argsort(places), np.argsort(places))]
    weights = replace(table(entries, places), transitions=transitions, history=history)
    return LinearModel(
        schema=schema,
        labels=ordered,
        features=features,
        scheme=_scheme(ordered, weights),
        weights=weights,
        loss_scale=CHAIN.loss,
        margin=0.0,
        record={"imported-from": program},
    )


def block_sizes(names: Sequence[bytes], k: int) -> tuple[Offsets, Offsets]:
    """How many weights each feature of a template has for labels, and how many for pairs."""
    kinds = np.array(names, "S1")
    return k * np.isin(kinds, [b"U", b"u", b"*"]), k * k * np.isin(kinds, [b"B", b"b", b"*"])


def template_model(
    program: str,
    path: str,
    schema: Schema,
    labels: Sequence[str],
    names: Sequence[bytes],
    indices: Offsets,
    values: Reals,
) -> LinearModel:
    """From one vector of weights, with a block for each name in turn: by label, then by pair."""
    check_weights(values, path)
    k = len(labels)
    by_label, by_pair = block_sizes(names, k)
    ends = np.cumsum(by_label + by_pair)
    if len(indices) and not 0 <= indices.min() <= indices.max() < (ends[-1] if len(ends) else 0):
        raise damaged("a weight belongs to no feature", path)
    owners = np.searchsorted(ends, indices, "right")
    columns = indices - (ends - by_label - by_pair)[owners]
    single = columns < by_label[owners]
    columns[~single] -= by_label[owners[~single]]
    paired, transitions = ~single, None
    # A line without macros gives one feature to every token, whose pairs are the transitions.
    if plain := [line.encode() for line in templates.transition_lines(schema.template)]:
        edges = np.zeros(k * k)
        repeats = np.array([plain.count(name.rstrip(b"\r")) for name in names], int)[owners]
        np.add.at(edges, columns[paired], (values * repeats)[paired])
        paired, transitions = paired & (repeats == 0), edges.reshape(k, k)
    entries, pairs = ((owners[part], columns[part], values[part]) for part in (single, paired))
    has_pairs = templates.pair_lines(schema.template)
    return crf_model(
        program, path, schema, labels, names, entries, transitions, pairs if has_pairs else None
    )
