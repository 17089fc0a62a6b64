"""Reads a source into Datasets with all of their features."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..data.dataset import Dataset, Offsets
from ..data.examples import Examples, Sparse
from ..data.reader import Chunk, Reader
from ..data.structures import JOINT
from ..data.tokens import Tokens, Words
from ..system.errors import DataError, OptionError
from .featuriser import CellKeeper, Featuriser, completed, with_own_extractors, with_template
from .templates import Template, pair_lines


class FeatureReader(Reader):
    """Takes Reader's arguments, and a template in place of the model's or the built-in one.

    If expands is unset, read() leaves the template unexpanded, for a model that scores by word.
    """

    def __init__(
        self, *arguments: Any, template: Template | None = None, expands: bool = True, **more: Any
    ) -> None:
        super().__init__(*arguments, **more)
        if template and self.schema.input != "columns":
            raise OptionError(f"--template is for column files; {self.path} is {self.format}")
        self.schema = with_template(self.schema, template)
        if self._answers and pair_lines(self.schema.template):  # which only a chain can weigh
            self._answers.may_choose = False

        self._featuriser: Featuriser | CellKeeper = CellKeeper()
        if expands:
            self._featuriser = Featuriser(self.schema, self._reading.features, self._reading.grow)

    def _featurise(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words | None]:
        return self._featuriser.apply(tokens, bounds)

    def _dataset(self, examples: Examples) -> Dataset:
        data = super()._dataset(examples)
        model = self._reading.model_schema
        return completed(data, model, self._reading.grow) if model else data

    def read(self, observe: Callable[[Chunk], object] | None = None) -> Dataset:
        data = self._with_tokeniser(super().read(observe))
        if self._reading.model_schema and data.schema.structure is not JOINT:
            return data
        return with_own_extractors(data)  # A flat prior has not given joint data all of its own.

    def _joined(self, observe: Callable[[Chunk], object] | None) -> Dataset:
        data = super()._joined(observe)
        if isinstance(self._featuriser, CellKeeper):
            return replace(data, unexpanded=self._featuriser.cells())
        return data

    def _with_tokeniser(self, data: Dataset) -> Dataset:
        """Record how the texts were cut, which the parser may have learnt as it read them."""
        own = self.parser.schema
        schema = replace(
            data.schema,
            conventions=own.conventions or data.schema.conventions,
            is_cut_by_conventions=own.is_cut_by_conventions,
        )
        return replace(data, schema=schema)

    def _check_features(self, data: Dataset) -> None:
        if data.schema.input == "strings" and self._reading.needs_labels and not len(data.ids):
            cause = "no example has a feature, as every string is shorter than --kmer"
            raise DataError(cause, self.path)
