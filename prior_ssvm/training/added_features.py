"""Gives a run's data the features that its options ask for: gazetteers, vectors, an encoder.

A prior that was trained without them has zero weights for them.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..adaptation.tagger import Tagger, head_as_model, require_head
from ..data.dataset import Dataset
from ..data.schema import INPUT_KINDS
from ..features.extractors import Extractor
from ..features.featuriser import conformed, with_bias
from ..system.errors import OptionError, warn
from .config import Config
from .inputs import Inputs

if TYPE_CHECKING:
    from ..features.encoder import Encoder
    from ..features.pieces import Network


def _of_kind(data: Dataset, kind: str) -> list:
    return [each for each in data.schema.extractors if kind == each.KIND]


def _with(data: Dataset, extractor: Extractor) -> Dataset:
    return conformed(data, replace(data.schema, extractors=(*data.schema.extractors, extractor)))


def _with_lists(config: Config, data: Dataset) -> Dataset:
    if config.vectors:
        from ..features.word_vectors import Vectors, open_vectors

        file = open_vectors(config.vectors)
        if all(each.digest != file.digest for each in _of_kind(data, Vectors.KIND)):
            data = _with(data, Vectors.fitted(file, data))
    if config.gazetteer:
        from ..features.gazetteer import Gazetteer

        gazetteer = Gazetteer.from_files(config.gazetteer)
        if not gazetteer.occurs_in(data):
            cause = "none of its phrases occurs in the training data, so nothing is learnt of them"
            warn(cause, ", ".join(config.gazetteer))
        data = _with(data, gazetteer)
    return data


def _with_encoder(transformer: "Network", data: Dataset) -> tuple["Encoder", Dataset]:
    from ..features.encoder import Encoder

    present = _of_kind(data, Encoder.KIND)
    for encoder in present:
        if encoder.digest == transformer.digest:
            return encoder, data
    if present:
        cause = f"the prior's encoder is {present[0].name}; the model will need both, and run both"
        warn(cause, transformer.checkpoint.name)
    encoder, data = Encoder.fitted(transformer, data)
    schema = replace(data.schema, extractors=(*data.schema.extractors, encoder))
    return encoder, replace(data, schema=schema)


def with_added_features(config: Config, inputs: Inputs) -> Inputs:
    """All that can be refused is opened before anything is encoded."""
    target, priors = inputs.target, list(inputs.priors)
    taggers = {k: prior for k, prior in enumerate(priors) if isinstance(prior, Tagger)}
    given = [name for name in ("encoder", "vectors", "gazetteer") if getattr(config, name)]
    if config.device not in (None, "cpu", "auto") and not (
        config.encoder or taggers or _of_kind(target, "encoder")
    ):
        raise OptionError("--device is where an encoder runs, and this run has none")
    if not (given or taggers):
        return inputs
    if target.words is None:
        option = f"--{given[0]}" if given else "a transformer as --prior"
        raise OptionError(f"{option} needs words; the data has {INPUT_KINDS[target.schema.input]}")
    target = _with_lists(config, target)
    if config.encoder or taggers:
        from ..features.encoder import open_encoder

        bodies = {k: open_encoder(*tagger.checkpoint[:2]) for k, tagger in taggers.items()}
        for k, body in bodies.items():
            require_head(taggers[k], body.labels, target)
        others = [open_encoder(config.encoder)] if config.encoder else []
        encoders = []
        for transformer in (*bodies.values(), *others):
            encoder, target = _with_encoder(transformer, target)
            encoders.append(encoder)
        if target.schema.structure.is_sequence:  # for a head's constants, and those of seeds
            target = with_bias(target)
        for (k, tagger), encoder in zip(taggers.items(), encoders, strict=False):
            priors[k] = head_as_model(tagger, encoder, target, config.transitions != 0)
    source, dev = (each and conformed(each, target.schema) for each in (inputs.source, inputs.dev))
    return Inputs(target, tuple(priors), source, dev)
