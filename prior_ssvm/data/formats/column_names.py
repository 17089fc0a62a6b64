"""What headers call their columns, and how options name them."""

import re
from collections.abc import Sequence

from ...system.errors import DataError, OptionError
from ..options import ReadOptions

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# These match a heading as plain_heading gives it.
WORD_HEADINGS = r"(words?|tokens?|forms?|wordform|text|terms?|morphemes?|chars?|characters?)"
LABEL_HEADINGS = (
    r"([a-z]+[-_ ]?)?(tags?|labels?)|[ux]?pos|ner?|chunks?|class|entity|bio|iob2?|gold|"
    r"pred(icted|iction)?|target|category"
)
SENTENCE_HEADINGS = (
    r"(sent(ence)?|seq(uence)?|doc(ument)?|utt(erance)?|tweet|article)"
    r"[-_ .]?(#|id|idx|index|no\.?|num|number)?"
)
NOTE_HEADINGS = r"annotator([-_ ]?(id|name))?|notes?|comments?|confidence|score|timestamp"
NUMBER = r"[-+−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_PLACE = r"-?[1-9][0-9]{0,8}"


def plain_heading(cell: str) -> str:
    return cell.lstrip("#").strip().lower() or cell.strip()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER, cell))


def named_headings(options: ReadOptions) -> set[str]:
    """The names in these options that only a header can give a meaning."""
    choices = [options.label_column, options.word_column, options.sentence_column]
    choices += (options.ignore_columns or "").split(",")
    names = {plain_heading(choice) for choice in choices if choice}
    return {name for name in names if not re.fullmatch(r"none|[-0-9]+", name)}


def column_index(
    choice: str,
    n_columns: int,
    path: str,
    headings: Sequence[str] = (),
    option: str = "--label-column",
) -> int:
    """The place, from 0, of the column that an option names."""
    if re.fullmatch(_PLACE, choice):
        if abs(int(choice)) > n_columns:
            role = option.strip("-").partition("-")[0]
            purpose = "to ignore" if role == "ignore" else f"for the {role}"
            raise DataError(
                f"there is no column {choice} {purpose}: the file has {n_columns}", path
            )
        return int(choice) - 1 if int(choice) > 0 else n_columns + int(choice)
    names = [plain_heading(heading) for heading in headings]
    if not names and n_columns == len(CONLLU_FIELDS):
        names = list(CONLLU_FIELDS)
    if names.count(plain_heading(choice)) == 1:
        return names.index(plain_heading(choice))
    known = f"one of {', '.join(headings)[:200]}" if headings else "a name in the file's header"
    raise OptionError(
        f"{option} {choice}: give a number from 1, or from -1 for the last column, or {known}, "
        "or for CoNLL-U a field such as xpos"
    )


def ignored_columns(
    options: ReadOptions, n_columns: int, path: str, headings: Sequence[str]
) -> list[int]:
    def index(choice: str) -> int:
        return column_index(choice, n_columns, path, headings, "--ignore-columns")

    places: list[int] = []
    for choice in map(str.strip, (options.ignore_columns or "none").split(",")):
        if span := re.fullmatch(r"([0-9]+)-([0-9]+)", choice):
            first, last = sorted(map(index, span.groups()))
            places += range(first, last + 1)
        elif choice != "none":
            places.append(index(choice))
    return places


def keeps_every_column(options: ReadOptions) -> bool:
    """Whether only the columns that the user names may be left out."""
    return bool(options.template) or "none" in (options.ignore_columns or "").split(",")
