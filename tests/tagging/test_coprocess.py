"""A bad line on a pipe gets an answer that says so, and the run goes on."""

import json
import os
from pathlib import Path

import pytest
from support import text, write

import prior_ssvm

GOOD = {"text": b"cold soup", "jsonl": b'{"text": "cold soup"}'}


@pytest.fixture
def serve(ssvm):
    prior_ssvm.train(["cold soup", "warm tea"], ["bad", "good"], C=1000).save("model")

    def run(form, lines, *options, output="-"):
        reading, writing = os.pipe()
        os.write(writing, b"\n".join([*lines, b""]))
        os.close(writing)
        try:
            arguments = "--format", form, *options, f"/dev/fd/{reading}", "model", output
            return ssvm("classify", *arguments, status=1)
        finally:
            os.close(reading)

    return run


@pytest.mark.parametrize(
    ("form", "bad", "cause"),
    [
        ("text", b"\xff", "not valid"),
        ("text", b"a\0b", "zero byte"),
        ("jsonl", b'{"text": "a', "broken JSON"),
        ("jsonl", b'{"txt": "a"}', '"text" is missing'),
        ("jsonl", b"[1]", "object"),
    ],
)
@pytest.mark.parametrize("first", [0, 1])
def test_each_bad_line_is_answered_in_its_place(serve, form, bad, cause, first):
    lines = [GOOD[form], bad, b"", bad, GOOD[form]][1 - first :]
    done = serve(form, lines, "--output-format", "jsonl")
    found = list(map(json.loads, done.out.splitlines()))

    assert len(found) == len(lines)
    for number, (line, answer) in enumerate(zip(lines, found, strict=True), 1):
        if line == bad:
            assert answer["line"] == number and cause in answer["error"]
        else:
            assert answer["label"] == ("bad" if line else None)
    assert f":{first + 1}: " in done.err and "the first of 2 bad lines" in done.err


@pytest.mark.parametrize("form", ["columns", "csv"])
def test_other_formats_get_a_comment(serve, form):
    done = serve("text", [GOOD["text"], b"\xff", GOOD["text"]], "--output-format", form)
    before, fault, after = done.out.splitlines()[-3:]
    assert before == after and "bad" in after
    assert fault.lstrip('"').startswith("# error: line 2: ")
    assert done.out.startswith("\ufeff") == (form == "csv")


def test_a_file_is_still_written_whole_or_not_at_all(serve):
    serve("text", [GOOD["text"], b"\xff"], output=write("old", "kept"))
    serve("text", [GOOD["text"], b"\xff"], output="new")
    assert text("old") == "kept" and not Path("new").exists()
