"""A frozen transformer's view of each token, as blocks of dense features.

words     the mean of the upper layers, over a word's pieces
sentence  a sentence encoder's own vector for a document
context   the mean of the lower layers over the words around it, which tells the topic
head      a tagger's scores at a word's first piece, or a classifier's

The model file's [encoder.N] has the name, revision and digest, and every choice that changes the
rows. Each [encoder.N.BLOCK] is a Projection.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ..data.dataset import Dataset, gather, offsets_of
from ..data.sections import Sections, Settings, number_within, one_of, settings_section
from ..system.errors import DataError
from .checkpoint import Checkpoint, find_checkpoint
from .extractors import beside_model
from .pieces import Network, Procedure, encode, prompt_pieces
from .pooling import Pooling, TextSettings, declared_pooling, declared_text_settings
from .projection import OWN_ROW, WITH_NEIGHBOURS, Matrix, Projection, sparse_square_norm
from .runtime import FLOAT_CPU, current_runtime, encoding
from .words import Text, tokens_of

# Each block's squared norm, as a share of the sparse features'.
# Each block's squared norm, over that of the sparse features.
_SHARES = {"words": 1.0, "sentence": 1.0, "context": 0.5, "head": 0.1}
_REACH = 40  # words on each side, that make a context
_USUAL_ROW = 128  # pieces; taggers are trained on little more
_TOLERATED_ERROR = 0.125  # of 8-bit products, over a feature's deviation
# That error is measured on a sample of this size.
_SAMPLE_EXAMPLES = 16
_SAMPLE_WORDS = 20  # of each example
_SAMPLE_CHARACTERS = 100  # of each word


def open_network(checkpoint: Checkpoint) -> Network:
    from .transformer import load_transformer

    return load_transformer(checkpoint)


def _context_means(rows: Matrix, text: Text, reach: int) -> Matrix:
    """Return the mean of the rows within reach of each, in its own example."""
    from scipy.sparse import csr_array

    places = np.arange(len(rows))
    owners = text.owners
    firsts = np.maximum(places - reach, text.bounds[owners])
    ends = np.minimum(places + reach + 1, text.bounds[owners + 1])

    _, neighbours = gather(np.column_stack([firsts, ends]).ravel(), 2 * places)
    counts = ends - firsts
    shares = np.repeat(1 / counts.astype(np.float32), counts)
    return csr_array((shares, neighbours, offsets_of(counts)), (len(rows), len(rows))) @ rows


def _procedure(network: Network, input: str, declared: TextSettings) -> Procedure:
    """Return the way to give text to a network as it got it in training."""
    is_document = input == "documents"
    pooling = declared_pooling(network.checkpoint) if is_document else None
    if pooling and declared.lower_case:
        pooling = pooling._replace(prompt=pooling.prompt.lower())

    longest = network.longest
    if declared.longest is not None:
        longest = min(longest, declared.longest)
    is_classifier = is_document and network.head_input == "documents"
    if not (pooling or is_classifier):
        longest = min(longest, _USUAL_ROW)
    window = longest - _count_other_pieces(network, pooling)
    if window < 1:
        raise DataError("its rows have no room for any text", network.checkpoint.name)

    if is_document:
        space = pooling is not None and pooling.prompt.endswith(" ")
    else:
        space = network.spaces_words
    return Procedure(window, space, "float32", pooling)


def _count_other_pieces(network: Network, pooling: Pooling | None) -> int:
    """Count the pieces of a row that are not the text's own."""
    return len(network.opening + prompt_pieces(network, pooling) + network.closing)


def _text_for(network: Network, data: Dataset) -> Text:
    """Return the tokens. A network with a head gets them as typed, and so keeps its answers."""
    return tokens_of(data, may_fold=network.head_input != data.schema.input)


def _sample(text: Text) -> Text:
    n_examples = len(text.bounds) - 1
    chosen = np.unique(np.linspace(0, n_examples - 1, _SAMPLE_EXAMPLES).astype(int))
    examples = [text.ids[text.bounds[i] : text.bounds[i + 1]][:_SAMPLE_WORDS] for i in chosen]
    words = [text.distinct[i][:_SAMPLE_CHARACTERS] for i in np.concatenate(examples)]
    bounds = offsets_of(np.array([len(each) for each in examples]))
    return Text(words, np.arange(len(words), dtype=np.int32), bounds)


@dataclass(frozen=True)
class Encoder:
    """The extractor that a model records: which transformer, how it runs, and its blocks."""

    KIND: ClassVar[str] = "encoder"

    name: str = field(compare=False)
    revision: str | None = field(compare=False)
    digest: str
    layers: tuple[int, ...]  # 0 is the embedding layer
    procedure: Procedure
    context_layers: tuple[int, ...]  # none for no context
    reach: int
    blocks: tuple[tuple[str, Projection], ...] = ()
    lower_case: bool = False

    @classmethod
    def fitted(cls, network: Network, data: Dataset) -> tuple["Encoder", Dataset]:
        """Return an encoder that is standardised on the data, and the data with its features.

        The data is encoded only this once.
        """
        middle = network.n_layers // 2
        is_chain = data.schema.structure.is_sequence
        text = _text_for(network, data)
        declared = declared_text_settings(network.checkpoint)
        encoder = cls(
            name=network.checkpoint.name,
            revision=network.checkpoint.revision,
            digest=network.digest,
            layers=tuple(range(middle + 1, network.n_layers + 1)),
            procedure=_procedure(network, data.schema.input, declared),
            context_layers=tuple(range(middle + 1)) if is_chain else (),
            reach=_REACH if is_chain else 0,
            lower_case=declared.lower_case,
        )

        may_round = network.has_eight_bits and current_runtime().device != FLOAT_CPU
        if may_round and encoder.rounding_error(network, _sample(text)) <= _TOLERATED_ERROR:
            encoder = encoder.with_precision("int8")

        matrices = encoder._matrices(network, text, data.path)
        if network.head_input != data.schema.input:
            matrices.pop("head", None)

        blocks = []
        for kind, rows in matrices.items():
            views = WITH_NEIGHBOURS if is_chain and kind == "words" else OWN_ROW
            size = _SHARES[kind] * sparse_square_norm(data)
            blocks.append((kind, Projection.fitted(rows, size, views, encoder.digest + kind)))
        encoder = replace(encoder, blocks=tuple(blocks))
        return encoder, encoder._attached(replace(data, features=data.features.copy()), matrices)

    def with_precision(self, precision: str) -> "Encoder":
        return replace(self, procedure=self.procedure._replace(precision=precision))

    def rounding_error(self, network: Network, text: Text) -> float:
        """Return the error of 8-bit products, in deviations: the worst block's median column."""
        runtime = current_runtime()
        with encoding(runtime.device, runtime.threads):  # it shows no progress
            exact = self.with_precision("float32")._matrices(network, text)
            rounded = self.with_precision("int8")._matrices(network, text)

        errors = []
        for kind, rows in exact.items():
            shares = np.square(rounded[kind] - rows).mean(axis=0) / (rows.var(axis=0) + 1e-30)
            errors.append(float(np.median(shares)) ** 0.5)
        return max(errors)

    def network(self) -> Network:
        """Open the transformer, which must be the one that the model was trained with."""
        try:
            checkpoint = find_checkpoint(self.name, self.revision, self.digest)
            network = open_network(checkpoint) if checkpoint.digest() == self.digest else None
        except DataError as error:
            if error.path != self.name:
                raise
            raise DataError(f"the model needs this encoder: {error.cause}", self.name) from None
        if network is None:
            cause = "this is not the encoder that the model was trained with: its files differ"
            raise DataError(f"{cause}; restore them, or train again", self.name)

        longest = self.procedure.window + _count_other_pieces(network, self.procedure.pooling)
        if longest > network.longest or max(self.layers + self.context_layers) > network.n_layers:
            raise DataError("the model asks for layers or a window that it lacks", self.name)
        return network

    def _matrices(self, network: Network, text: Text, path: str | None = None) -> dict[str, Matrix]:
        """Return the rows of each block that the network gives, before they are standardised."""
        if self.lower_case:
            text = text._replace(distinct=[word.lower() for word in text.distinct])
        groups = [layers for layers in (self.layers, self.context_layers) if layers]
        means, scores, pooled = encode(network, text, groups, self.procedure, path)

        matrices = {"words": means[0], "sentence": pooled}
        if self.context_layers:
            matrices["context"] = _context_means(means[1], text, self.reach)
        matrices["head"] = scores
        return {kind: rows for kind, rows in matrices.items() if rows.shape[1]}

    def _attached(self, data: Dataset, matrices: dict[str, Matrix], grow: bool = True) -> Dataset:
        for kind, projection in self.blocks:
            if kind not in matrices or matrices[kind].shape[1] != projection.width:
                raise DataError(f"its {kind} do not have the width that the model has", self.name)
            data = projection.attach(data, projection.standardise(matrices[kind]), grow)
        return data

    def added_to(self, data: Dataset, grow: bool) -> Dataset:
        network = self.network()
        matrices = self._matrices(network, _text_for(network, data), data.path)
        return self._attached(data, matrices, grow)

    def sections(self, name: str) -> Iterator[bytes]:
        window, space, precision, pooling = self.procedure
        yield settings_section(
            name,
            {
                "name": self.name,
                "revision": self.revision,
                "digest": self.digest,
                "layers": " ".join(map(str, self.layers)),
                "window": window,
                "space": None if space else "no",
                "lower-case": "yes" if self.lower_case else None,
                "precision": precision,
                **(pooling.settings() if pooling else {}),
                "context-layers": " ".join(map(str, self.context_layers)) or None,
                "reach": self.reach or None,
            },
        )
        for kind, projection in self.blocks:
            yield from projection.sections(f"{name}.{kind}")

    @property
    def projections(self) -> list[Projection]:
        return [projection for _, projection in self.blocks]

    def describe(self) -> str:
        revision = f" at {self.revision}" if self.revision else ""
        n_features = sum(each.width * len(each.views) for each in self.projections)
        return f"{self.name}{revision}, {n_features:,} features, {self.digest}"


def _layers(text: str) -> tuple[int, ...]:
    return tuple(map(number_within(int, 0, 1000), text.split(" ")))


def _read_procedure(settings: Settings) -> Procedure:
    return Procedure(
        window=settings.required("window", number_within(int, 1, 100_000)),
        space=not settings.optional("space", one_of("no")),
        precision=settings.optional("precision", one_of("int8", "float32")),
        pooling=Pooling.read(settings),
    )


def read(sections: Sections, name: str) -> Encoder:
    settings = sections.settings(name)
    recorded = settings.required("name", str)
    revision = settings.optional("revision", str)
    found = beside_model(recorded, sections.path)
    kinds = [kind for kind in _SHARES if kind == "words" or f"{name}.{kind}" in sections]

    encoder = Encoder(
        name=found,
        revision=revision if found == recorded else None,
        digest=settings.required("digest", str),
        layers=settings.required("layers", _layers),
        procedure=_read_procedure(settings),
        context_layers=settings.optional("context-layers", _layers) or (),
        reach=settings.optional("reach", number_within(int, 1, 1000)) or 0,
        blocks=tuple((kind, Projection.read(sections, f"{name}.{kind}")) for kind in kinds),
        lower_case=bool(settings.optional("lower-case", one_of("yes"))),
    )
    settings.finish()
    return encoder
