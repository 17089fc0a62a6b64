"""Turns names into digests, in every place where a model holds any from its training text.

Those are its features, the lists that two of its extractors keep, and its tokeniser's words.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._native.hiding import arranged
from .._native.names import Names
from ..data.conventions import Conventions, digests_in
from ..data.dataset import Flags
from ..data.schema import BIAS, Schema
from ..features.templates import feature_rules, rule_heads
from .base import BaseModel, Model

Test = Callable[[Names], Flags]


def heads_of(schema: Schema) -> Names:
    """Return the starts of names that a digest keeps, since they say only what kind it is."""
    heads = rule_heads(schema.template)
    for extractor in schema.extractors:
        heads.ids_of(Names(getattr(extractor, "HEADS", ())), True)
    return heads


def plain_names(model: BaseModel) -> tuple[Names, Names]:
    """Return the features and the tokeniser's words that a model spells out."""
    features = Names()
    lists = [each.names for each in model.schema.extractors if each.KIND == "ngrams"]
    for names in (model.features, *lists):
        features.ids_of(names.listed(np.flatnonzero(~names.is_digest())), True)

    conventions = model.schema.conventions
    words = Names(sorted(conventions.words | conventions.prefixes) if conventions else ())
    return features, words.take(np.flatnonzero(~words.is_digest()))


def without_listed(model: Model, is_secret_feature: Test, is_secret_word: Test) -> Model:
    """Return the model without the secret names that it only lists, and has no weights for."""
    extractors = []
    for extractor in model.schema.extractors:
        if extractor.KIND == "ngrams":
            ids = model.features.ids_of(extractor.names)
            is_used = np.append(model.used_features(), False)[ids]
            kept = np.flatnonzero(is_used | ~is_secret_feature(extractor.names))
            names = extractor.names.take(kept)
            extractor = replace(extractor, names=names, frequencies=extractor.frequencies[kept])
        extractors.append(extractor)

    conventions = model.schema.conventions
    if conventions:
        words = Names(sorted(conventions.words))
        conventions = conventions._replace(
            words=frozenset(words.listed(np.flatnonzero(~is_secret_word(words))))
        )
    schema = replace(model.schema, extractors=tuple(extractors), conventions=conventions)
    return replace(model, schema=schema)


def spelt_out(model: Model, features: Names) -> Model:
    """Return the model with these features' names in place of any digests of them."""
    conventions = model.schema.conventions
    if conventions:
        conventions = conventions._replace(
            words=_without_twins(conventions.words), prefixes=_without_twins(conventions.prefixes)
        )
        model = replace(model, schema=replace(model.schema, conventions=conventions))
    if not model.features.n_digests:
        return model

    names = model.features.copy()
    names.reveal(features)
    return model.renumbered(names, np.arange(len(names), dtype=np.int32))


def _without_twins(words: frozenset[str]) -> frozenset[str]:
    """Leave out the digests of the words that are also listed plainly."""
    digests = digests_in(words)
    return frozenset(Names([*(words - digests), *digests]))  # Names keeps the first of two forms.


def with_digests(model: Model, features: Names, words: Names) -> Model:
    """Return the model with only these features and words spelt out.

    Its names get an order that tells nothing, and features that it has no use for are forgotten.
    """
    shown = features.copy()
    shown.ids_of(_own_names(model), True)

    used = np.flatnonzero(model.used_features())
    names, order = _arranged(model.features.listed(used), shown, heads_of(model.schema))
    return _with_hidden_schema(model.renumbered(names, used[order].astype(np.int32)), shown, words)


def _own_names(model: Any) -> Names:
    """Return the names that the model makes up itself, and those of any support vectors."""
    names = Names([BIAS])
    for rule in feature_rules(model.schema.template):
        if not rule.macros:
            names.add(rule.texts[0])
    for extractor in model.schema.extractors:
        for projection in getattr(extractor, "projections", ()):
            names.ids_of(Names(projection.names()), True)

    if model.KIND == "stacked":
        from .stacked import prediction_features

        names.ids_of(Names(prediction_features(model.source)), True)
    if model.KIND == "kernel":
        names.ids_of(model.features.listed(np.flatnonzero(model.vector_features())), True)
    return names


def _arranged(names: Any, shown: Names, heads: Names) -> tuple[Names, np.ndarray]:
    """Return the names in their final forms and order, and the old id of each."""
    if names.n_digests:
        names = Names(names)
        names.reveal(shown)
    return arranged(names, shown.ids_of(names) < 0, heads)


def _with_hidden_schema(model: Any, features: Names, words: Names) -> Any:
    schema = model.schema
    heads = heads_of(schema)
    extractors = tuple(_hidden_extractor(each, features, heads) for each in schema.extractors)
    conventions = _hidden_conventions(schema.conventions, words) if schema.conventions else None
    schema = replace(schema, extractors=extractors, conventions=conventions)

    model = replace(model, schema=schema, hides_rare_names=True)
    if getattr(model, "source", None) is not None:
        model = replace(model, source=_with_hidden_schema(model.source, features, words))
    return model


def _hidden_extractor(extractor: Any, shown: Names, heads: Names) -> Any:
    if extractor.KIND == "ngrams":
        names, order = _arranged(extractor.names, shown, heads)
        return replace(extractor, names=names, frequencies=extractor.frequencies[order])
    if extractor.KIND == "standardisation":
        names, order = _arranged(Names(row[0] for row in extractor.columns), shown, heads)
        rows = zip(names, order.tolist(), strict=True)
        return replace(extractor, columns=tuple((x, *extractor.columns[i][1:]) for x, i in rows))
    return extractor


def _hidden_conventions(conventions: Conventions, common: Names) -> Conventions:
    """Spell out the common words, their prefixes, and what every tokeniser lists anyway."""
    shown = common.copy()
    shown.ids_of(Names(Conventions().words), True)
    shown.ids_of(Names(conventions.clitics), True)
    shown.ids_of(Names(clitic.replace("'", "’") for clitic in conventions.clitics), True)
    if conventions.prefixes:
        hyphenated = (word.lower().partition("-") for word in common)
        shown.ids_of(Names(start + hyphen for start, hyphen, _ in hyphenated if hyphen), True)

    def hidden(listed: frozenset[str]) -> frozenset[str]:
        return frozenset(_arranged(Names(sorted(listed)), shown, Names())[0])

    return conventions._replace(
        words=hidden(conventions.words), prefixes=hidden(conventions.prefixes)
    )
