"""Gives a run's data the features that its options ask for: gazetteers, vectors, an encoder.

A prior that was trained without them has zero weights for them.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..adaptation.heads import head_as_model, require_head
from ..data.dataset import Dataset
from ..data.schema import INPUT_KINDS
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


def _with_encoder(network: "Network", data: Dataset, needs_head: bool) -> tuple["Encoder", Dataset]:
    from ..features.encoder import Encoder

    present = _of_kind(data, Encoder.KIND)
    for encoder in present:
        if encoder.digest == network.digest and (not needs_head or "head" in dict(encoder.blocks)):
            return encoder, data
    if present:
        cause = f"the prior's encoder is {present[0].name}; the model will need both, and run both"
        warn(cause, network.checkpoint.name)
    encoder, data = Encoder.fitted(network, data)
    schema = replace(data.schema, extractors=(*data.schema.extractors, encoder))
    return encoder, replace(data, schema=schema)


def _in_floats(data: Dataset) -> Dataset:
    """A prior's encoder ran so too, and the model is to say so."""
    own = (
        e.with_precision("float32") if e.KIND == "encoder" else e for e in data.schema.extractors
    )
    return replace(data, schema=replace(data.schema, extractors=tuple(own)))


def with_added_features(config: Config, inputs: Inputs) -> Inputs:
    """Each prior that is a transformer becomes a model. All that can be refused is opened before
    anything is encoded."""
    if config.device == FLOAT_CPU:
        source, dev = (each and _in_floats(each) for each in (inputs.source, inputs.dev))
        inputs = Inputs(_in_floats(inputs.target), inputs.priors, source, dev)
    target, priors = inputs.target, list(inputs.priors)
    heads = {k: prior for k, prior in enumerate(priors) if isinstance(prior, Checkpoint)}
    if heads and target.schema.structure.has_own_search:
        cause = f"a transformer cannot be the prior of a {target.schema.structure} model"
        raise OptionError(f"{cause}; use it as --encoder")
    given = [name for name in ("encoder", "vectors", "gazetteer") if getattr(config, name)]
    if config.device not in (*CPUS, "auto") and not (
        config.encoder or heads or _of_kind(target, "encoder")
    ):
        raise OptionError("--device is where an encoder runs, and this run has none")
    if not (given or heads):
        return inputs
    if target.words is None:
        option = f"--{given[0]}" if given else "a transformer as --prior"
        raise OptionError(f"{option} needs words; the data has {INPUT_KINDS[target.schema.input]}")
    target = _with_lists(config, target)
    if config.encoder or heads:
        from ..features.encoder import open_network

        bodies = {k: open_network(checkpoint) for k, checkpoint in heads.items()}
        for body in bodies.values():
            require_head(body.checkpoint, body.labels, target)
        other = config.encoder and open_network(find_checkpoint(config.encoder))
        encoders = {}
        for k, body in bodies.items():
            encoders[k], target = _with_encoder(body, target, True)
        if other:
            _, target = _with_encoder(other, target, False)
        if heads or target.schema.structure.is_sequence:  # for a head's constants, and seeds'
            target = with_bias(target)
        for k, encoder in encoders.items():
            priors[k] = head_as_model(
                encoder,
                target,
                config.transitions != 0,
                dict(config.label_map),
                config.unknown_label,
            )
    source, dev = (each and conformed(each, target.schema) for each in (inputs.source, inputs.dev))
    return Inputs(target, tuple(priors), source, dev)
