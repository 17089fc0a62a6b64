"""The one way from examples to predictions, for the commands and for Python alike."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from .._native.names import Names
from ..data.blocks import Block
from ..data.dataset import Dataset, Ids, Offsets
from ..data.examples import Examples, Fields, Matches
from ..data.rules import merged
from ..data.schema import Schema
from ..data.tokens import Tokens
from ..features.featuriser import Featuriser, completed, expanded, unexpanded
from ..models.base import BaseModel
from ..models.findings import Findings
from ..models.linear import LinearModel
from .findings import findings_in, findings_of, sampling_step
from .options import TaggingOptions
from .parts import schema_to_read
from .predictions import Decisions, Explanation, Predictions, Wanted
from .structures import decoder_of
from .structures.base import Batch

if TYPE_CHECKING:
    from ..data.formats.text import TextCutter
    from ..data.rule_matcher import RuleMatcher
    from .leaning import Leaner
    from .ruling import Ruler

_NO_OPTIONS = TaggingOptions()
_DECISIONS = Wanted()


class _Workspace:
    """What takes longer to make than to tag a sentence, and serves one thread at a time.

    After a `with` block that raises nothing, it joins the idle ones.
    """

    def __init__(self, schema: Schema, features: Names, idle: list["_Workspace"]) -> None:
        self.schema = schema
        self._features = features
        self._idle = idle

    def __enter__(self) -> "_Workspace":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self._idle.append(self)

    @cached_property
    def featuriser(self) -> Featuriser:
        return Featuriser(self.schema, self._features, False)

    @cached_property
    def cutter(self) -> "TextCutter":
        from ..data.formats.text import TextCutter

        return TextCutter(self.schema)


_IDLE_WORKSPACES: WeakKeyDictionary[BaseModel, list[_Workspace]] = WeakKeyDictionary()


def matcher_for(model: BaseModel, options: TaggingOptions = _NO_OPTIONS) -> "RuleMatcher | None":
    """Return what a reader needs to cut texts for a Predictor, if there are any rules."""
    rules = merged(model.rules, options.rules)
    if not rules:
        return None
    from ..data.rule_matcher import RuleMatcher

    return RuleMatcher(rules)


class Predictor:
    """A model, and what is asked of it. It is cheap to make, and threads may share it.

    It never looks at an example's gold labels. `path` names the input in messages.
    """

    def __init__(
        self,
        model: BaseModel,
        options: TaggingOptions = _NO_OPTIONS,
        wanted: Wanted = _DECISIONS,
        path: str | None = None,
    ) -> None:
        options.check(model)
        rules = merged(model.rules, options.rules)
        if options.declines or options.explain:
            wanted = wanted._replace(decisions=True, confidences=True)
        elif rules and not wanted.decisions:
            wanted = wanted._replace(decisions=True, confidences=False)
        self.model = model
        self._options = options
        self._wanted = wanted
        self._path = path
        self._decoder = decoder_of(model.schema.structure)(model, options, wanted)

        self._rejecter = self._decoder.rejecter(options.reject) if options.reject else None

        self._ruler: Ruler | None = None
        if rules:
            from . import ruling

            assert isinstance(model, LinearModel)
            self._ruler = ruling.Ruler(model, rules, self._decoder)

        self._leaner: Leaner | None = None
        if options.recall is not None:
            from . import leaning

            assert isinstance(model, LinearModel)
            self._leaner = leaning.Leaner(model, options)

    @property
    def reads_texts(self) -> bool:
        """Tell whether an answer depends on the whole of its text, and not only on the tokens."""
        return self._ruler is not None or self._leaner is not None

    def __reduce__(self) -> tuple:
        """Send a cluster's worker only what it needs to make its own."""
        return Predictor, (self.model, self._options, self._wanted, self._path)

    def cut(
        self, texts: Sequence[str], lines: Sequence[int], records: Sequence[Fields] | None = None
    ) -> Examples:
        """Return texts as examples, in the tokens and sentences that the model expects."""
        with self._workspace() as workspace:
            passages = workspace.cutter.check_and_cut(texts, self._path, lines)
        return self._in_sequences(Examples.of_texts(passages, lines, records))

    def cut_lines(self, block: Block) -> Examples:
        """Do the same for the lines of a block."""
        with self._workspace() as workspace:
            passages = workspace.cutter.cut_lines(block, self._path)
        lines = range(block.first_line, block.first_line + block.n_lines)
        return self._in_sequences(Examples.of_texts(passages, lines))

    def _in_sequences(self, examples: Examples) -> Examples:
        if self._ruler:
            examples = self._ruler.matcher.matched(examples, self._path, may_cut=True)

        structure = self.model.schema.structure
        if structure.keeps_texts_whole:
            return examples.text_by_text()
        return examples if structure.is_sequence else examples.token_by_token()

    def predict(self, examples: Examples, pins: Ids | None = None, threads: int = 1) -> Predictions:
        """Answer examples. Features that they list are numbered by their names, or the model's."""
        passages = examples.running_text() if self.reads_texts else None

        def answer(data: Dataset) -> Predictions:
            lines = examples.token_lines
            return self._answer(Batch(data, pins, lines, threads, passages, examples.matches))

        if self.model.scores_by_word and isinstance(examples.content, Tokens):
            return answer(self._unexpanded(examples.content, examples.bounds))
        with self._workspace() as workspace:  # The data's words stay in the featuriser's table.
            return answer(self._featurised(examples, workspace))

    def predict_data(
        self,
        data: Dataset,
        pins: Ids | None = None,
        threads: int = 1,
        matches: Matches | None = None,
    ) -> Predictions:
        """Answer examples that have their features already, and perhaps their rules' matches."""
        passages = None
        if self.reads_texts and data.words:
            from ..data.tokeniser import Passages

            passages = Passages.of_words(data.words.texts(), data.bounds)
        return self._answer(Batch(data, pins, None, threads, passages, matches))

    def _workspace(self) -> _Workspace:
        idle = _IDLE_WORKSPACES.setdefault(self.model, [])
        try:
            return idle.pop()
        except IndexError:
            return _Workspace(self.model.plain_schema, self.model.features, idle)

    def _unexpanded(self, tokens: Tokens, bounds: Offsets) -> Dataset:
        # Explanations name features as the text spells them, and so need a table of their own.
        grows = self._options.explain
        features = Names() if grows else self.model.features
        data = unexpanded(tokens, bounds, self.model.plain_schema, features, self._path)
        return self._completed(data, grows)

    def _featurised(self, examples: Examples, workspace: _Workspace) -> Dataset:
        content = examples.content
        bounds = examples.bounds
        schema = self.model.plain_schema
        features = examples.names
        if self._options.explain and isinstance(content, Tokens):
            features = Names()
        grows = features is not None
        if features is None:
            features = self.model.features

        words = None
        if isinstance(content, Tokens):
            featuriser = Featuriser(schema, features, True) if grows else workspace.featuriser
            content, words = featuriser.apply(content, bounds)
        content.ids[content.ids < 0] = len(features)
        data = Dataset(schema, features, *content, bounds, path=self._path, words=words)
        return self._completed(data, grows)

    def _completed(self, data: Dataset, grows: bool) -> Dataset:
        return completed(data, schema_to_read(self.model.schema, self._options.explain), grows)

    def _answer(self, batch: Batch) -> Predictions:
        given = batch
        if self._ruler:
            batch = self._ruler.pinned(batch, self._path)
        unleant = batch
        if self._leaner:
            is_ruled = self._ruler.entity_tokens(batch) if self._ruler else None
            batch = self._leaner.leant(batch, is_ruled)

        data = batch.data.numbered_by(self.model.features)
        predictions = self._decoder.decode(batch._replace(data=data))
        if self._leaner and predictions.spans is not None:
            predictions.spans = self._leaner.with_true_confidences(predictions.spans, unleant)
        if self._wanted.findings and self.model.calibration and data.n_tokens:
            predictions.findings = self._findings(given, predictions)
        if data.unexpanded is None:
            predictions.n_features = len(data.ids)
            predictions.n_known_features = int(np.count_nonzero(data.ids < len(data.features)))
        if self._options.explain:
            batch = batch._replace(data=expanded(batch.data))

        if self._rejecter:
            predictions.rejected = self._rejecter.rejects(data)
        if predictions.classes is not None:
            predictions.classes = self._reviewed(predictions.classes, batch, predictions)
        if predictions.spans is not None:
            predictions.spans = self._reviewed(predictions.spans, batch, predictions)
        if self._options.explain:
            predictions.near_misses = self._decoder.near_misses(batch, predictions)

        if self._ruler:
            self._ruler.impose(batch, predictions)
        if self._options.declines:
            predictions.sure_labels = self._decoder.sure_labels(predictions)
        return predictions

    def _findings(self, batch: Batch, predictions: Predictions) -> Findings:
        """Use the answers if they are the model's own and have confidences, or else a sample."""
        is_steered = self.reads_texts or batch.pins is not None
        if self._wanted.decisions and self._wanted.confidences and not is_steered:
            return findings_in(predictions)
        step = 1 if batch.lines is None else sampling_step(batch.lines)
        return findings_of(self.model, batch.data, step)

    def _reviewed(self, found: Decisions, batch: Batch, predictions: Predictions) -> Decisions:
        """Leave out the decisions that the options decline, and explain the rest."""
        if predictions.rejected is not None:
            sequences = predictions.bounds.searchsorted(found.firsts, "right") - 1
            found = replace(found, kept=found.kept & ~predictions.rejected[sequences])

        least = self._options.min_confidence
        if least is not None and found.confidences is not None:
            found = replace(found, kept=found.kept & (found.confidences >= least))

        if self._options.explain:
            given = iter(self._decoder.explain(batch, predictions, found.only_kept()))
            explanations: list[Explanation | None]
            explanations = [next(given) if kept else None for kept in found.kept.tolist()]
            found = replace(found, explanations=explanations)
        return found
