"""Several priors as one: on common features and labels, w0 = Σ ρ_k w_k."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.dataset import Dataset, Ids, Reals
from ..data.schema import Expected, Schema
from ..data.structures import CHAIN, JOINT, STRUCTURES
from ..data.tags.schemes import Tagset
from ..models.base import BaseModel
from ..models.prior_weights import PriorWeights, pooled_labels
from ..system.errors import DataError

_MOST_TOKENS = 20_000  # to fit the shares on
_RIDGE = 4.0  # on the shares of scores of unit size; it evens out priors that say the same


def _name(template_line: str) -> str:
    return template_line.partition("%")[0]


def _input_to_lift(priors: Sequence[BaseModel], asked: str | None) -> Expected | None:
    """Return the input of a joint or nested model that is to start from flat priors.

    A tagger beside a classifier can only make a joint one.
    """
    taggers = [prior for prior in priors if prior.schema.structure is CHAIN]
    classifiers = [prior for prior in priors if prior.schema.input == "documents"]
    structure = STRUCTURES.get(asked or "", JOINT if taggers and classifiers else CHAIN)
    if not structure.has_own_search or len(taggers) + len(classifiers) < len(priors):
        return None

    schema = taggers[0].schema if taggers else Schema("columns", CHAIN, 1)
    ngrams = [x for prior in classifiers for x in prior.schema.extractors if x.KIND == "ngrams"]
    schema = replace(schema, structure=structure, extractors=(*schema.extractors, *ngrams[:1]))
    types = Tagset(taggers[0].labels).types if taggers else []
    return Expected(schema, structure.labels_of_types(types))


def common_input(given: Sequence[object], structure: str | None = None) -> Expected | None:
    """How to read the target, so that it gets the features of every prior. One that is
    a transformer asks nothing of it."""
    priors = [prior for prior in given if isinstance(prior, BaseModel)]
    if not priors:
        return None
    if lifted := _input_to_lift(priors, structure):
        return lifted
    schema = priors[0].schema
    for prior in priors[1:]:
        own, named = prior.schema, {_name(line): line for line in schema.template}
        lines = [line for line in own.template if line not in schema.template]
        kinds = [(s.input, s.structure, s.n_columns, s.kmer) for s in (own, schema)]
        if kinds[0] != kinds[1]:
            raise DataError(f"it reads another kind of input than {priors[0].path}", prior.path)
        for line in lines:
            if _name(line) in named:
                cause = f"its template line {line!r} clashes with an earlier prior's"
                raise DataError(f"{cause} {named[_name(line)]!r}", prior.path)
        theirs, ours = ([e for e in s.extractors if e.KIND != "ngrams"] for s in (own, schema))
        if theirs and ours not in ([], theirs):  # n-grams differ only a little, in their idf
            raise DataError(
                "its encoder, vectors or gazetteer are not an earlier prior's", prior.path
            )
        schema = replace(
            schema,
            template=(*schema.template, *lines),
            bias=schema.bias or own.bias,
            extractors=(*schema.extractors, *(() if ours else theirs)),
        )
    return Expected(schema, pooled_labels(priors))


def mixed(w0: PriorWeights, data: Dataset, given: tuple[float, ...]) -> PriorWeights:
    """With the shares that are given, or else with those that suit the data."""
    n = len(w0.priors)
    if given or n == 1:
        return replace(w0, shares=given or (1.0,))
    gold = data.labelled_by(w0.known).gold
    alone = (replace(w0, shares=tuple(row)).source_model(data) for row in np.eye(n).tolist())
    if gold.ndim == 2:  # each label of a set is a choice between two classes
        pairs = [np.outer(one.scores(data), [0, 1]) for one in alone]
        return replace(w0, shares=fitted_shares(pairs, gold.ravel().astype(np.int32)))
    if not (used := (gold >= 0) & data.is_known).any():
        return replace(w0, shares=equal_shares(n))
    return replace(w0, shares=fitted_shares([one.scores(data)[used] for one in alone], gold[used]))


def equal_shares(n: int) -> tuple[float, ...]:
    return (round(1 / n, 2),) * n


def fitted_shares(scores: Sequence[Reals], gold: Ids) -> tuple[float, ...]:
    """ρ, from each prior's [token, label] scores on examples that none of them has seen.

    It minimises the log loss of softmax(Σ ρ_k scores_k) over ρ ≥ 0, by Newton steps on one ρ at a
    time. A prior that adds nothing to the others gets none. The shares add up to 1.
    """
    step = 1 + len(gold) // _MOST_TOKENS
    stack, gold = np.stack([each[::step] for each in scores]), gold[::step]
    stack -= stack.mean(axis=2, keepdims=True)
    sizes = np.sqrt(np.square(stack).mean(axis=(1, 2))) + 1e-300
    stack /= sizes[:, None, None]
    right = stack[:, np.arange(len(gold)), gold].sum(axis=1)
    shares, total = np.zeros(len(stack)), np.zeros(stack.shape[1:])
    for _ in range(30):
        before = shares.copy()
        for k, own in enumerate(stack):
            odds = np.exp(total - total.max(axis=1, keepdims=True))
            odds /= odds.sum(axis=1, keepdims=True)
            mean = (odds * own).sum(axis=1)
            slope = mean.sum() - right[k] + _RIDGE * shares[k]
            curvature = (odds * np.square(own)).sum() - np.square(mean).sum() + _RIDGE
            change = max(-shares[k], float(np.clip(-slope / curvature, -0.5, 0.5)))
            shares[k] += change
            total += change * own
        if np.abs(shares - before).max() < 1e-3:
            break
    shares /= sizes
    return tuple(np.round(shares / (shares.sum() or 1), 2).tolist())
