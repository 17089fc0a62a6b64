"""Reads a file into Datasets with all of their features."""

from collections.abc import Iterator

from .._native.names import Names
from ..data.blocks import Block
from ..data.dataset import Dataset, Offsets
from ..data.examples import Examples, Sparse
from ..data.options import ReadOptions
from ..data.reader import Reader
from ..data.schema import Schema
from ..data.tokens import Tokens, Words
from ..system.errors import OptionError, warn
from .featuriser import Featuriser, completed, with_own_extractors, with_template
from .templates import Template


class FeatureReader(Reader):
    """Takes Reader's arguments, and a template in place of the model's or the built-in one."""

    def __init__(
        self,
        path: str,
        options: ReadOptions,
        schema: Schema | None = None,
        model_labels: tuple[str, ...] = (),
        features: Names | None = None,
        needs_labels: bool = True,
        unknown_label: str | None = None,
        blocks: Iterator[Block] | None = None,
        template: Template | None = None,
    ) -> None:
        super().__init__(
            path, options, schema, model_labels, features, needs_labels, unknown_label, blocks
        )
        if template and self.schema.input != "columns":
            raise OptionError(f"--template is for column files; {self.path} is {self.format}")
        self.schema = with_template(self.schema, template)
        self._featuriser = Featuriser(self.schema, self._reading.features, self._reading.grow)

    def _featurise(self, tokens: Tokens, bounds: Offsets) -> tuple[Sparse, Words | None]:
        return self._featuriser.apply(tokens, bounds)

    def _dataset(self, rows: Examples) -> Dataset:
        data, like = super()._dataset(rows), self._reading.model_schema
        return completed(data, like, self._reading.grow) if like else data

    def read(self) -> Dataset:
        data = super().read()
        return data if self._reading.model_schema else with_own_extractors(data)

    def _check_features(self, data: Dataset) -> None:
        if not len(data.ids) and data.schema.input != "documents":
            shorter = "; is every string shorter than --kmer?" * (data.schema.input == "strings")
            warn(f"no example has a feature{shorter}", self.path)
