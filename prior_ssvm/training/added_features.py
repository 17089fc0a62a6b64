"""Gives a run's data the features that its options ask for: gazetteers, vectors, an encoder.

A prior that was trained without them has zero weights for them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from .._native.folding import folded
from ..adaptation.heads import head_as_model, require_head
from ..data.dataset import Dataset
from ..data.schema import INPUT_KINDS, Schema
from ..features.checkpoint import Checkpoint, find_checkpoint
from ..features.extractors import Extractor
from ..features.featuriser import conformed, with_bias
from ..features.runtime import CPUS, FLOAT_CPU
from ..system.errors import OptionError, warn
from .config import Config
from .inputs import Inputs

if TYPE_CHECKING:
    from ..features.encoder import Encoder
    from ..features.pieces import Network


def with_added_features(config: Config, inputs: Inputs) -> Inputs:
    """Return the inputs with the added features, and each transformer among the priors as a model.

    All that can be refused is opened before anything is encoded.
    """
    if config.device == FLOAT_CPU:
        inputs = Inputs(
            target=_in_floats(inputs.target),
            priors=inputs.priors,
            source=None if inputs.source is None else _in_floats(inputs.source),
            dev=None if inputs.dev is None else _in_floats(inputs.dev),
        )

    heads = {k: prior for k, prior in enumerate(inputs.priors) if isinstance(prior, Checkpoint)}
    options = [name for name in ("encoder", "vectors", "gazetteer") if getattr(config, name)]
    _check_options(config, inputs.target, options, bool(heads))
    if not (options or heads):
        return inputs

    target = _with_word_lists(config, inputs.target)
    priors = list(inputs.priors)
    if config.encoder or heads:
        target, encoders = _with_encoders(config, target, heads)
        has_transitions = config.transitions != 0
        for k, encoder in encoders.items():
            priors[k] = head_as_model(
                encoder, target, has_transitions, dict(config.label_map), config.unknown_label
            )

    source = None if inputs.source is None else conformed(inputs.source, target.schema)
    dev = None if inputs.dev is None else conformed(inputs.dev, target.schema)
    return Inputs(target, tuple(priors), source, dev)


def _check_options(config: Config, target: Dataset, options: list[str], has_heads: bool) -> None:
    if has_heads and target.schema.structure.has_own_search:
        cause = f"a transformer cannot be the prior of a {target.schema.structure} model"
        raise OptionError(f"{cause}; use it as --encoder")

    has_encoder = config.encoder or has_heads or _extractors_of_kind(target, "encoder")
    if config.device not in (*CPUS, "auto") and not has_encoder:
        raise OptionError("--device is where an encoder runs, and this run has none")

    if (options or has_heads) and target.words is None:
        option = f"--{options[0]}" if options else "a transformer as --prior"
        raise OptionError(f"{option} needs words; the data has {INPUT_KINDS[target.schema.input]}")


def _extractors_of_kind(data: Dataset, kind: str) -> list:
    return [each for each in data.schema.extractors if kind == each.KIND]


def _schema_with(data: Dataset, extractor: Extractor) -> Schema:
    return replace(data.schema, extractors=(*data.schema.extractors, extractor))


def _with_word_lists(config: Config, data: Dataset) -> Dataset:
    """Add the features of --vectors and --gazetteer."""
    if config.vectors:
        from ..features.vector_file import open_vectors
        from ..features.word_vectors import Vectors

        file = open_vectors(config.vectors)
        if all(each.digest != file.digest for each in _extractors_of_kind(data, Vectors.KIND)):
            data = conformed(data, _schema_with(data, Vectors.fitted(file, data)))

    if config.gazetteer:
        from ..features.gazetteer import Gazetteer

        gazetteer = Gazetteer.from_files(config.gazetteer)
        if data.schema.folds:
            gazetteer = Gazetteer.of(map(folded, gazetteer.entries))
        if not gazetteer.occurs_in(data):
            cause = "none of its phrases occurs in the training data, so nothing is learnt of them"
            warn(cause, ", ".join(config.gazetteer))
        data = conformed(data, _schema_with(data, gazetteer))
    return data


def _with_encoders(
    config: Config, target: Dataset, heads: Mapping[int, Checkpoint]
) -> tuple[Dataset, dict[int, "Encoder"]]:
    """Add the features of the transformers, and return the encoder of each that is a prior."""
    from ..features.encoder import open_network

    networks = {k: open_network(checkpoint) for k, checkpoint in heads.items()}
    for network in networks.values():
        require_head(network.checkpoint, network.labels, target)
    asked_for = open_network(find_checkpoint(config.encoder)) if config.encoder else None

    encoders = {}
    for k, network in networks.items():
        encoders[k], target = _with_encoder(network, target, needs_head=True)
    if asked_for is not None:
        _, target = _with_encoder(asked_for, target, needs_head=False)
    if heads or target.schema.structure.is_sequence:  # for a head's constants, and seeds'
        target = with_bias(target)
    return target, encoders


def _with_encoder(network: "Network", data: Dataset, needs_head: bool) -> tuple["Encoder", Dataset]:
    """Return the network's encoder, which is added to the data unless a prior brought it."""
    from ..features.encoder import Encoder

    present = _extractors_of_kind(data, Encoder.KIND)
    for encoder in present:
        if encoder.digest == network.digest and (not needs_head or "head" in dict(encoder.blocks)):
            return encoder, data
    if present:
        cause = f"the prior's encoder is {present[0].name}; the model will need both, and run both"
        warn(cause, network.checkpoint.name)

    encoder, data = Encoder.fitted(network, data)
    return encoder, replace(data, schema=_schema_with(data, encoder))


def _in_floats(data: Dataset) -> Dataset:
    """Record that a prior's encoder ran without 8-bit products, for the model to say so."""
    extractors = tuple(
        each.with_precision("float32") if each.KIND == "encoder" else each
        for each in data.schema.extractors
    )
    return replace(data, schema=replace(data.schema, extractors=extractors))
