"""The compiled readers against simple Python twins, and round trips of hostile text."""

import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import INTEROP, text, write
from template_oracle import shape

import prior_ssvm
from prior_ssvm._native import svmlight, weight_text
from prior_ssvm._native.names import Names
from prior_ssvm._native.text import LineError
from prior_ssvm.data.options import ReadOptions
from prior_ssvm.features.reader import FeatureReader
from prior_ssvm.features.templates import Template

HOSTILE = st.text(
    st.one_of(
        st.sampled_from("\\[]#:=\t\r \x1a\x7f\x85\u2028\ufeff%xİßΣ한"), st.characters(codec="utf-8")
    ),
    min_size=1,
    max_size=6,
)
# Quotes, full-width forms, skin tones and selectors have plain forms, which are tested apart.
FOLDED = [
    (0x02BC, 0x02BC),
    (0x2018, 0x201F),
    (0xFF01, 0xFF5E),
    (0x1F3FB, 0x1F3FF),
    (0xFE0E, 0xFE0F),
]
LEFT_OUT = ["\ufeff", *(chr(code) for first, last in FOLDED for code in range(first, last + 1))]
WORD = st.text(
    st.one_of(
        st.sampled_from("aB3-İΣ한\u0301#:\\\xa0"),
        st.characters(codec="utf-8", min_codepoint=33, exclude_characters=LEFT_OUT),
    ),
    min_size=1,
    max_size=7,
)
NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"


def nfc(word):
    return unicodedata.normalize("NFC", word)


def named_rows(data):
    values = np.ones(len(data.ids)) if data.values is None else data.values
    pairs = [(data.features[i], value) for i, value in zip(data.ids, values, strict=True)]
    return [pairs[a:b] for a, b in zip(data.starts, data.starts[1:], strict=False)]


def twin_svmlight_row(items):
    """index: value, or None if the row is bad."""
    row = {}
    for item in items:
        found = re.fullmatch(rf"([0-9]+):({NUMBER})", item)
        if (
            not found
            or int(found[1]) in row
            or int(found[1]) >= 2**64
            or abs(float(found[2])) > 1e38
        ):
            return None
        row[int(found[1])] = float(found[2])
    return [(str(index), value) for index, value in sorted(row.items()) if value]


ITEM = st.one_of(
    st.builds("{}:{!r}".format, st.integers(0, 2**64 + 5), st.floats()),
    st.builds(
        "{}:{}".format,
        st.integers(0, 9),
        st.from_regex(r"-?[0-9]{0,25}\.?[0-9]{0,25}(e-?[0-9]{1,2})?", fullmatch=True),
    ),
    st.text("0123456789:.-+e,", min_size=1, max_size=6),
)


@given(st.lists(ITEM, max_size=4), st.sampled_from([" ", "\t", "  "]))
def test_svmlight_rows_match_the_twin(items, separator):
    line, expected = (separator.join(["1", *items]) + "\n").encode(), twin_svmlight_row(items)
    if expected is None:
        with pytest.raises(LineError):
            svmlight.Block(line)
        return
    block, names = svmlight.Block(line), Names()
    ids = svmlight.IndexNumbering(names, True).ids(block)
    assert [(names[i], value) for i, value in zip(ids, block.values(), strict=True)] == expected


def twin_shape(word):
    return re.sub(r"(?s)(.)\1+", r"\1", "".join(map(shape, word)))


def column_sentences(width):
    tokens = st.lists(st.tuples(*[WORD] * width), min_size=1, max_size=4)
    return st.lists(tokens, min_size=1, max_size=3)


@given(st.integers(2, 4).flatmap(column_sentences))
def test_columns_and_templates_match_the_twin(sentences):
    # A first row of words above columns of numbers would be a header.
    sentences = [[("0",) * len(sentences[0][0])], *sentences]
    rules = ["Ua:%x[0,0,lower,prefix2]", "Ub:%x[-2,0,shape]/%x[1,*]", "Uc:%x[0,1,suffix3]"]
    blocks = ("".join("\t".join(row) + "\tX\n" for row in rows) for rows in sentences)
    write("data", "\n".join(blocks))
    template = Template.parse(enumerate(rules), None)
    data, expected = (
        FeatureReader(
            "data", ReadOptions(format="conll", template=template), template=template
        ).read(),
        [],
    )
    for rows in sentences:
        for t, (word, *extras) in enumerate(rows):
            before = twin_shape(nfc(rows[t - 2][0])) if t >= 2 else f"_B{t - 2}"
            after = map(nfc, rows[t + 1][1:]) if t + 1 < len(rows) else ["_B+1"] * len(extras)
            lower = "".join(c.lower()[0] for c in nfc(word))
            expected.append(
                [
                    (f"Ua:{lower[:2]}", 1),
                    *((f"U{column}.b:{before}/{cell}", 1) for column, cell in enumerate(after, 1)),
                    (f"Uc:{nfc(extras[0])[-3:]}", 1),
                ]
            )
    assert named_rows(data) == expected
    assert np.diff(data.bounds).tolist() == [len(rows) for rows in sentences]


@given(st.lists(st.lists(st.tuples(WORD, st.floats(0.01, 9)), max_size=3), min_size=1, max_size=3))
def test_crfsuite_attributes_match_the_twin(tokens):
    def escaped(name):
        return name.replace("\\", "\\\\").replace(":", "\\:")

    write(
        "data",
        "".join(
            "X" + "".join(f"\t{escaped(name)}:{value!r}" for name, value in row) + "\n"
            for row in tokens
        ),
    )
    found = named_rows(FeatureReader("data", ReadOptions(format="crfsuite")).read())
    assert found == [[(nfc(name), value) for name, value in row] for row in tokens]


@given(
    st.lists(
        st.tuples(HOSTILE, st.floats(allow_nan=False, allow_infinity=False)),
        min_size=1,
        unique_by=lambda pair: pair[0],
    )
)
def test_names_and_weights_read_back_exactly(entries):
    rows, values = Names(name for name, _ in entries), np.array([value for _, value in entries])
    n = len(entries)
    lines = weight_text.write(
        rows, rows, np.arange(n + 1), np.arange(n, dtype=np.int32), values, 0, n
    )
    assert [float(line.split(b"\t")[2]) for line in lines.split(b"\n")[:-1]] == values.tolist()
    read_rows, _, _, read_values, _ = weight_text.read(lines, rows, False)
    assert read_values.tolist() == values.tolist()
    assert list(read_rows) == list(rows)


@given(st.lists(st.tuples(HOSTILE, HOSTILE.filter(str.strip)), min_size=1, max_size=4))
def test_models_with_hostile_tokens_and_labels_round_trip(pairs):
    x, y = (
        [[*(word.replace("\n", "") for word, _ in pairs), "end"]],
        [[*(label for _, label in pairs), "the end"]],
    )
    model = prior_ssvm.train(x, y, C=10)
    model.save("first")
    loaded = prior_ssvm.load("first")
    loaded.save("second")
    assert text("first") == text("second")
    assert loaded.labels == model.labels and loaded.predict(x) == model.predict(x)


@pytest.mark.parametrize("column", range(4))
def test_the_built_in_template_reads_every_column(ssvm, column):
    def token(label):
        return (
            "\t".join(label.lower() if c == column else "same" for c in range(4)) + f"\t{label}\n"
        )

    write("data", "\n".join(map(token, "AABBAB")))
    ssvm("learn", "-c", 100, "--label-column", 5, "data", "model")
    assert ssvm("classify", "data", "model").value("Accuracy on test set:") == 100


def test_templates_expand_as_in_crfpp():
    data = prior_ssvm.read(INTEROP / "conll.train", template=INTEROP / "crfpp.template")
    listed = text(INTEROP / "crfpp.model.txt").split("\n\n")[3].splitlines()
    assert set(data._dataset.features) == {line.split(" ", 1)[1] for line in listed} - {"B"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("U:%x[0,2]", "no column 2"),
        ("U:%x[9,0]", "outside"),
        ("U:%x[0,0,upper]", "unknown function"),
        ("B01:%x[0,2]", "no column 2"),
        ("X:%x[0,0]", "starts with U"),
        ("U:%x[0,0", "not a macro"),
        ("U:%t[0,0]", "takes a regex"),
    ],
)
def test_bad_templates_are_refused_by_line(ssvm, line, cause):
    write("template", f"# fine\nU0:%x[0,0]\n{line}\n")
    message = ssvm(
        "learn", "--template", "template", INTEROP / "conll.train", "model", status=1
    ).err
    assert message.startswith("template:3: ") and cause in message
