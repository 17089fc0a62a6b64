"""What headers call their columns, and how options name them."""

import re
from collections.abc import Sequence

from ..system.errors import DataError, OptionError
from .options import ReadOptions

CONLLU_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

# These match a heading as plain_heading gives it. A label's may suit any example, a token, or a
# whole row: a file of tokens may note each one's topic, and a file of texts each one's tags.
ANY_LABEL_HEADINGS = r"labels?|class|category|target"
TAG_HEADINGS = (
    rf"{ANY_LABEL_HEADINGS}|([a-z]+[-_ ]?)?(tags?|labels?)|[ux]?pos|ner?|chunks?|entity|bio|iob2?|"
    r"gold|pred(icted|iction)?"
)
CLASS_HEADINGS = rf"{ANY_LABEL_HEADINGS}|y|outcome|species|sentiment|polarity|topic|intent|accept"
LABEL_HEADINGS = f"{TAG_HEADINGS}|{CLASS_HEADINGS}"
WORD_HEADINGS = r"words?|tokens?|forms?|wordform|text|terms?|morphemes?|chars?|characters?"
TEXT_WORDS = (
    *("text", "sentence", "review", "document", "content", "body", "message"),
    *("tweet", "comment", "utterance", "phrase", "title"),
)
TEXT_HEADINGS = rf"(\w+[ _])?({'|'.join(TEXT_WORDS)})"
# These head the text of some tables, and in others a remark on it or on its class.
WEAKER_TEXT_WORDS = (
    *("note", "report", "transcript", "description", "narrative", "summary", "abstract"),
    *("question", "query", "subject", "headline"),
)
WEAKER_TEXT_HEADINGS = rf"(\w+[ _])?({'|'.join(WEAKER_TEXT_WORDS)})s?"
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


def is_given(heading: str) -> bool:
    """Tell a field in which our output keeps a record's former answer. Only an option reads it."""
    return heading.startswith("given_")


def repeats_header(cells: Sequence[str], headings: Sequence[str]) -> bool:
    """Tell whether a row is the header again, as where files were joined.

    A single word, or a row of numbers, may equal the headings by chance.
    """
    if len(headings) < 2 or len(cells) < len(headings) or cells[0].strip() != headings[0]:
        return False
    own = [cell.strip() for cell in cells]
    is_equal = own[: len(headings)] == list(headings) and not any(own[len(headings) :])
    return is_equal and any(map(str.isalpha, "".join(headings)))


def named_headings(options: ReadOptions) -> set[str]:
    """Return the names in these options that only a header can give a meaning."""
    choices = [options.word_column, options.sentence_column, *options.ignored]
    choices += (options.label_column or "").split(",")
    names = {plain_heading(choice) for choice in choices if choice}
    return {name for name in names if not re.fullmatch(r"none|[-0-9]+", name)}


def column_index(
    choice: str,
    n_columns: int,
    path: str,
    headings: Sequence[str] = (),
    option: str = "--label-column",
) -> int:
    """Return the place, from 0, of the column that an option names."""
    if re.fullmatch(r"-?[1-9][0-9]{0,8}", choice):
        number = int(choice)
        if abs(number) > n_columns:
            role = option.strip("-").partition("-")[0]
            purpose = "to ignore" if role == "ignore" else f"for the {role}"
            cause = f"there is no column {choice} {purpose}: the file has {n_columns}"
            raise DataError(cause, path)
        return number - 1 if number > 0 else n_columns + number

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
    """Return the places of the columns to ignore.

    Unless is_strict, a heading may be a number, and a column may be meant for another file.
    """
    places: list[int] = []
    for choice in sorted(options.ignored - {"none"}):
        if choice in headings and not is_strict:
            places.append(headings.index(choice))
            continue

        ends = choice.split("-") if re.fullmatch("[0-9]+-[0-9]+", choice) else [choice]
        try:
            found = [column_index(x, n_columns, path, headings, "--ignore-columns") for x in ends]
        except (DataError, OptionError):
            if is_strict:
                raise
        else:
            places += range(min(found), max(found) + 1)
    return places
