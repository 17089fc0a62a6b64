"""Works out how to read a target so that it gets the features of every prior."""

from collections.abc import Sequence
from dataclasses import replace

from ..data.schema import Expected, Schema
from ..data.structures import CHAIN, JOINT, STRUCTURES
from ..data.tags.schemes import Tagset
from ..models.base import BaseModel
from ..models.prior_weights import pooled_labels
from ..system.errors import DataError


def common_input(given: Sequence[object], structure: str | None = None) -> Expected | None:
    """Return what the priors expect of the target. A transformer expects nothing of it."""
    priors = [prior for prior in given if isinstance(prior, BaseModel)]
    if not priors:
        return None

    # A prior that does not fold characters may have weights for the forms that folding removes.
    folds = all(prior.schema.folds for prior in priors)
    if lifted := _input_to_lift(priors, structure):
        return lifted._replace(schema=replace(lifted.schema, folds=folds))

    schema = replace(priors[0].schema, folds=folds)
    for prior in priors[1:]:
        if _kind_of_input(prior.schema) != _kind_of_input(schema):
            raise DataError(f"it reads another kind of input than {priors[0].path}", prior.path)
        schema = replace(
            schema,
            template=(*schema.template, *_new_template_lines(prior, schema)),
            bias=schema.bias or prior.schema.bias,
            extractors=(*schema.extractors, *_new_extractors(prior, schema)),
        )
    return Expected(schema, pooled_labels(priors))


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


def _kind_of_input(schema: Schema) -> tuple:
    return schema.input, schema.structure, schema.n_columns, schema.kmer


def _new_template_lines(prior: BaseModel, earlier: Schema) -> list[str]:
    """Return the prior's lines that the earlier priors lack, unless their names are taken."""
    by_name = {_line_name(line): line for line in earlier.template}
    lines = [line for line in prior.schema.template if line not in earlier.template]
    for line in lines:
        if _line_name(line) in by_name:
            cause = f"its template line {line!r} clashes with an earlier prior's"
            raise DataError(f"{cause} {by_name[_line_name(line)]!r}", prior.path)
    return lines


def _line_name(template_line: str) -> str:
    return template_line.partition("%")[0]


def _new_extractors(prior: BaseModel, earlier: Schema) -> list:
    """Return the prior's extractors if the earlier priors have none, and refuse different ones.

    N-grams do not count, since they differ only a little, in their idf.
    """
    own = [each for each in prior.schema.extractors if each.KIND != "ngrams"]
    present = [each for each in earlier.extractors if each.KIND != "ngrams"]
    if not present:
        return own
    if own and own != present:
        raise DataError("its encoder, vectors or gazetteer are not an earlier prior's", prior.path)
    return []
