"""A template's features and a name's digest, spelt out slowly, with none of the product's code."""

import base64
import itertools
import re

from hypothesis import strategies as st

MASK = 2**64 - 1
VARIANTS = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **{chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)},
    **dict.fromkeys("🏻🏼🏽🏾🏿\ufe0e\ufe0f", ""),
}


def folded(text):
    first = VARIANTS.get(text[:1]) or text[:1]
    return first + "".join(VARIANTS.get(character, character) for character in text[1:])


def siphash(message):
    """SipHash-2-4 under the key 00 01 ... 0f, as its paper gives it."""
    key = bytes(range(16))
    halves = int.from_bytes(key[:8], "little"), int.from_bytes(key[8:], "little")
    constants = b"somepseudorandomlygeneratedbytes"
    v = [halves[i % 2] ^ int.from_bytes(constants[8 * i : 8 * i + 8], "big") for i in range(4)]

    def rotated(word, bits):
        return (word << bits | word >> 64 - bits) & MASK

    def rounds(count):
        for _ in range(count):
            for a, b, bits in ((0, 1, 13), (2, 3, 16), (0, 3, 21), (2, 1, 17)):
                v[a] = (v[a] + v[b]) & MASK
                v[b] = rotated(v[b], bits) ^ v[a]
                if b == 1:
                    v[a] = rotated(v[a], 32)

    padded = message + bytes(7 - len(message) % 8) + bytes([len(message) % 256])
    for at in range(0, len(padded), 8):
        word = int.from_bytes(padded[at : at + 8], "little")
        v[3] ^= word
        rounds(2)
        v[0] ^= word
    v[2] ^= 0xFF
    rounds(4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def digest(name):
    """As a model file spells it, after the name's head."""
    fingerprint = 0
    for byte in name.encode():
        fingerprint = (fingerprint * 0x243F6A8885A308D + byte + 1) % (2**61 - 1)
    value = siphash(fingerprint.to_bytes(8, "little"))
    return "\\#" + base64.urlsafe_b64encode(value.to_bytes(8, "big")).decode().rstrip("=")


def shape(character):
    if character.isupper():
        return "A"
    if character.isdigit():
        return "0"
    return "a" if character.isalpha() else character


def applied(function, cell):
    if function == "lower":
        return "".join(character.lower()[0] for character in cell)
    if function == "shape":
        return "".join(key for key, _ in itertools.groupby(map(shape, cell)))
    count = int(function[6:])
    return cell[:count] if function.startswith("prefix") else cell[-count:]


def crfpp_macro(arguments, rows, t):
    row, column, *functions = arguments.split(",")
    at = t + int(row)
    if at < 0:
        return f"_B{at}"
    if at >= len(rows):
        return f"_B+{at - len(rows) + 1}"

    cell = rows[at][int(column)]
    for function in functions:
        cell = applied(function, cell)
    return cell


# Some of Wapiti's expressions, each with what it finds in a cell's bytes.
EXPRESSIONS = {
    ".?.?$": lambda cell: cell[-2:],
    "^.": lambda cell: cell[:1] or None,
    r"^\u": lambda cell: cell[:1] if cell[:1].isupper() else None,
}


def wapiti_command(letter, arguments, rows, t):
    row, column, *expression = arguments.split(",")
    if not row.startswith("@"):
        at = t + int(row)
    elif int(row[1:]) < 0:
        at = len(rows) + int(row[1:])
    else:
        at = int(row[1:]) - 1

    if 0 <= at < len(rows):
        cell = rows[at][int(column)].encode()
    else:
        side, distance = ("-", -at) if at < 0 else ("+", at - len(rows) + 1)
        cell = f"_x{side}{distance if distance < 5 else '#'}".encode()

    if expression:
        found = EXPRESSIONS[expression[0].strip('"')](cell)
        if letter in "tT":
            return "false" if found is None else "true"
        cell = found or b""
    return (cell.lower() if letter.isupper() else cell).decode(errors="backslashreplace")


def names_at(template, rows, t):
    """The feature that each line gives token t of a sentence, which is a list of rows of cells."""

    def name(line):
        if line[0] == "U":
            return re.sub(r"%x\[(.*?)\]", lambda x: crfpp_macro(x[1], rows, t), line)
        return re.sub(r"%(.)\[(.*?)\]", lambda x: wapiti_command(x[1], x[2], rows, t), line)

    return [name(line) for line in template]


# Few letters make names that two lines share, or that one line spells in two ways.
_LITERALS = st.text("a|é", max_size=2)
CELLS = (
    st.text("aA|1", max_size=3)
    | st.text("aZ9-ßİǅΣ٣²한😀\t\n\\#_B+", max_size=6)
    | st.text(st.characters(codec="utf-8"), max_size=4)
    | st.text("aN’“Ａｂ．👍🏽\ufe0f", max_size=4)
    | st.sampled_from(["_B-1", "_x+1", "é" * 40, "Long" * 150])
)
_FUNCTIONS = st.sampled_from(["lower", "shape", "prefix1", "prefix3", "suffix1", "suffix2"])


@st.composite
def _lines(draw, n_columns):
    is_wapiti = draw(st.booleans())
    line = ("u" if is_wapiti else "U") + draw(_LITERALS)
    for _ in range(draw(st.integers(0, 3))):
        row = draw(st.integers(-1, 1) | st.integers(-8, 8))
        place = f"{row},{draw(st.integers(0, n_columns - 1))}"
        if is_wapiti:
            letter = draw(st.sampled_from("xXtTmM"))
            anchor = draw(st.sampled_from(["", "", "@"]))
            expression = "" if letter in "xX" else f',"{draw(st.sampled_from([*EXPRESSIONS]))}"'
            line += f"%{letter}[{anchor}{place}{expression}]"
        else:
            line += f"%x[{','.join([place, *draw(st.lists(_FUNCTIONS, max_size=3))])}]"
        line += draw(_LITERALS)
    return line


@st.composite
def templates_and_sentences(draw):
    n_columns = draw(st.integers(1, 3))
    template = draw(st.lists(_lines(n_columns), min_size=1, max_size=6))
    cells = st.sampled_from(draw(st.lists(CELLS, min_size=1, max_size=6)))
    rows = st.lists(cells, min_size=n_columns, max_size=n_columns)
    sentences = draw(st.lists(st.lists(rows, min_size=1, max_size=7), min_size=1, max_size=3))
    return tuple(template), sentences
