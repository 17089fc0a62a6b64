"""What headers call their columns, and how options name them."""

import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from ...system.errors import DataError, OptionError
from ..options import ReadOptions

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# These match a heading as plain_heading gives it. A label's may suit any example, a token, or a
# whole row: a file of tokens may note each one's topic, and a file of texts each one's tags.
_ANY_LABEL = r"labels?|class|category|target"
TAG_HEADINGS = (
    rf"{_ANY_LABEL}|([a-z]+[-_ ]?)?(tags?|labels?)|[ux]?pos|ner?|chunks?|entity|bio|iob2?|gold|"
    r"pred(icted|iction)?"
)
CLASS_HEADINGS = rf"{_ANY_LABEL}|y|outcome|species|sentiment|polarity|topic|intent|accept"
LABEL_HEADINGS = f"{TAG_HEADINGS}|{CLASS_HEADINGS}"
WORD_HEADINGS = r"words?|tokens?|forms?|wordform|text|terms?|morphemes?|chars?|characters?"
TEXT_HEADINGS = (
    r"(\w+[ _])?"
    r"(text|sentence|review|document|content|body|message|tweet|comment|utterance|phrase|title)"
)
SENTENCE_HEADINGS = (
    r"(sent(ence)?|seq(uence)?|doc(ument)?|utt(erance)?|tweet|article)"
    r"[-_ .]?(#|id|idx|index|no\.?|num|number)?"
)
TOKEN_TABLE_HEADINGS = r"words?|tokens?|forms?|sent(ence)?[-_ .]?(#|id|idx|no\.?|num|number)"
ROW_HEADINGS = r"id|index|row|unnamed: 0|[a-z]+[_ ]id"
NOTE_HEADINGS = r"annotator([-_ ]?(id|name))?|notes?|comments?|confidence|score|timestamp"


def plain_heading(cell: str) -> str:
    return cell.lstrip("#").strip().lower() or cell.strip()


def is_heading(cell: str, pattern: str) -> bool:
    return bool(cell) and bool(re.fullmatch(pattern, plain_heading(cell)))


def named_headings(options: ReadOptions) -> set[str]:
    """The names in these options that only a header can give a meaning."""
    choices = [options.label_column, options.word_column, options.sentence_column]
    choices += options.ignored
    names = {plain_heading(choice) for choice in choices if choice}
    names = {name for name in names if not re.fullmatch(r"none|[-0-9]+", name)}
    return set(map(plain_heading, options.header)) or names


def column_index(
    choice: str,
    n_columns: int,
    path: str,
    headings: Sequence[str] = (),
    option: str = "--label-column",
) -> int:
    """The place, from 0, of the column that an option names."""
    if re.fullmatch(r"-?[1-9][0-9]{0,8}", choice):
        if abs(int(choice)) > n_columns:
            role = option.strip("-").partition("-")[0]
            purpose = "to ignore" if role == "ignore" else f"for the {role}"
            cause = f"there is no column {choice} {purpose}: the file has {n_columns}"
            raise DataError(cause, path)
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
    options: ReadOptions, n_columns: int, path: str, headings: Sequence[str], is_strict: bool
) -> list[int]:
    """Unless is_strict, a heading may be a number, and a column may be in another file."""
    places: list[int] = []
    for choice in sorted(options.ignored - {"none"}):
        if choice in headings and not is_strict:
            places.append(headings.index(choice))
        else:
            with nullcontext() if is_strict else suppress(DataError, OptionError):
                ends = choice.split("-") if re.fullmatch("[0-9]+-[0-9]+", choice) else [choice]
                at = [column_index(x, n_columns, path, headings, "--ignore-columns") for x in ends]
                places += range(min(at), max(at) + 1)
    return places
