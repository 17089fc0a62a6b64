"""An encoder's precision, batches, pooling and prompt, with the stand-in for PyTorch."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import stand_in
from support import DEMO, ROOT, sentences, settings, text, write

import prior_ssvm
from prior_ssvm.features.checkpoint import find_checkpoint
from prior_ssvm.features.encoder import Encoder
from prior_ssvm.features.pieces import Procedure, encode
from prior_ssvm.features.pooling import Pooling, declared_pooling
from prior_ssvm.features.words import Text
from prior_ssvm.inference import parts

SPORTS, TEST = DEMO / "sports.conll", DEMO / "sports-test.conll"
TEXTS = [f"{word} {'and so on ' * n}".strip() for n in range(12) for word in ("fine", "poor")]


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return stand_in.install(monkeypatch)


@pytest.fixture
def runs(monkeypatch):
    """For each batch: whether it was in 8 bits, and each row's own length and padded one."""
    seen, run = [], stand_in.StandIn.run

    def watched(self, batches, groups, eight_bits):
        batches = list(batches)
        seen.extend((eight_bits, {(len(row), n) for row in rows}) for rows, n in batches)
        return run(self, batches, groups, eight_bits)

    monkeypatch.setattr(stand_in.StandIn, "run", watched)
    return seen


@pytest.mark.parametrize(
    ("rounding", "device", "precision"),
    [(0.01, "cpu", "int8"), (2, "cpu", "float32"), (0.01, "cpu-float32", "float32")],
)
def test_eight_bits_need_a_small_error_and_tagging_keeps_to_the_record(
    ssvm, runs, rounding, device, precision
):
    body = stand_in.folder("body", rounding=rounding)
    ssvm("learn", "-c", 1, "--encoder", body, "--device", device, SPORTS, "model")
    assert settings("model", "encoder.1")["precision"] == precision
    assert runs[-1][0] == (precision == "int8")
    for options, eight_bits in (([], precision == "int8"), (["--device", "cpu-float32"], False)):
        runs.clear()
        ssvm("classify", *options, TEST, "model")
        assert {each for each, _ in runs} == {eight_bits}
    ssvm("adapt", "-c", 1, "--prior", "model", "--device", "cpu-float32", "--dev", TEST, TEST, "m")
    assert settings("m", "encoder.1")["precision"] == "float32" and "[encoder.2]" not in text("m")


def test_padding_never_depends_on_the_batch(ssvm, runs):
    ssvm("learn", "-c", 1, "--encoder", stand_in.folder("body"), SPORTS, "model")
    ssvm("classify", TEST, "model")
    pairs = set().union(*(each for _, each in runs))
    assert len(pairs) == len(dict(pairs)) and all(own <= n < own * 1.125 for own, n in pairs)
    write("old", text("model").replace("precision\tfloat32\n", ""))
    runs.clear()
    ssvm("classify", TEST, "old")
    assert all(eight_bits for eight_bits, _ in runs)
    assert set().union(*(each for _, each in runs)) == pairs


@pytest.mark.parametrize(
    "options", [[], ["--margins"], ["--output-format", "columns", "--nbest", 2]]
)
def test_a_long_line_is_encoded_in_parts_with_the_same_result(ssvm, monkeypatch, options):
    ssvm("learn", "-c", 10, "--encoder", stand_in.folder("body"), SPORTS, "model")
    write("line", line := " ".join(" ".join(words) for words in sentences(TEST)[0][:40]))
    ssvm("classify", "--format", "text", *options, "line", "model", "whole")
    model, sizes, added_to = prior_ssvm.load("model"), [], Encoder.added_to
    wanted = model.tag(line, explain=True)["entities"]
    monkeypatch.setattr(parts, "_PART", 50)
    monkeypatch.setattr(Encoder, "added_to", lambda *x: sizes.append(x[1].n_tokens) or added_to(*x))
    ssvm("classify", "--format", "text", *options, "line", "model", "parts")
    assert text("parts") == text("whole")
    found = model.tag(line)["entities"]
    assert found and all(a.items() < b.items() for a, b in zip(found, wanted, strict=True))
    assert len(sizes) > 10 and max(sizes) < 80


def sentence_encoder(pooling, more=(), **prompts):
    stand_in.folder("body", specials=True)
    kinds = [("Transformer", ""), ("Pooling", "1_Pooling"), *((kind, "2_More") for kind in more)]
    modules = [{"type": f"sentence_transformers.models.{kind}", "path": at} for kind, at in kinds]
    Path("body/1_Pooling").mkdir(exist_ok=True)
    write("body/modules.json", json.dumps(modules))
    write("body/1_Pooling/config.json", json.dumps(pooling))
    write("body/config_sentence_transformers.json", json.dumps(prompts))
    return find_checkpoint("body")


@pytest.mark.parametrize(
    ("files", "prompts", "wanted"),
    [
        (({"pooling_mode_cls_token": True},), {}, Pooling(("cls",))),
        (
            ({"pooling_mode": "lasttoken"}, ["Normalize"]),
            {},
            Pooling(("lasttoken",), "", True, True),
        ),
        (
            ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},),
            {"prompts": {"query": "q: "}, "default_prompt_name": None},
            Pooling(("max", "mean")),
        ),
        (
            ({"pooling_mode": ["mean", "cls"], "include_prompt": False},),
            {"prompts": {"query": "q: ", "classification": "c: "}, "default_prompt_name": "query"},
            Pooling(("mean", "cls"), "q: ", False),
        ),
        (({"pooling_mode": "max"},), {"prompts": {"Classification": "c"}}, Pooling(("max",), "c")),
    ],
)
def test_the_declared_pooling_and_prompt_are_read(files, prompts, wanted):
    assert declared_pooling(sentence_encoder(*files, **prompts)) == wanted


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("modules.json", '[{"type": "Pooling", "path": "../elsewhere"}]'),
        ("modules.json", '[{"type": "Pooling", "path": "absent"}]'),
        ("modules.json", "[1]"),
        ("1_Pooling/config.json", "{"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}'),
        ("config_sentence_transformers.json", '{"prompts": {"classification": 1}}'),
    ],
)
def test_a_damaged_declaration_is_passed_over_aloud(file, content):
    found = sentence_encoder({"pooling_mode": "cls"})
    write(f"body/{file}", content)
    with pytest.warns(prior_ssvm.DataWarning, match="its own pooling is not used"):
        assert declared_pooling(found) is None


@pytest.mark.parametrize("pools_prompt", [True, False])
def test_each_pooling_covers_the_special_pieces_and_the_prompt(pools_prompt):
    modes = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")
    network = stand_in.StandIn(sentence_encoder({}), [])
    procedure = Procedure(20, True, "float32", Pooling(modes, "ask: ", pools_prompt))
    texts = Text(["a short text"], np.zeros(1, np.int32), np.arange(2))
    pooled = encode(network, texts, [(1,)], procedure, None).pooled[0]
    pieces = [1, *stand_in.pieces_of("ask:"), *stand_in.pieces_of("a short text"), 2]
    kept = list(enumerate(stand_in.layer(pieces, 4), 1))[0 if pools_prompt else 3 :]
    rows = [row for _, row in kept]
    weighted = sum(place * row for place, row in kept) / sum(place for place, _ in kept)
    total, n = sum(rows), len(rows)
    wanted = [rows[0], np.max(rows, 0), total / n, total / np.sqrt(n), weighted, rows[-1]]
    np.testing.assert_allclose(pooled, np.concatenate(wanted), atol=1e-5)


def test_a_model_keeps_the_pooling_that_it_was_trained_with(encoded):
    declared = {"prompts": {"classification": 'say "it":\n '}}
    sentence_encoder({"pooling_mode": "mean", "include_prompt": False}, ["Normalize"], **declared)
    model = prior_ssvm.train(TEXTS, [each[:4] for each in TEXTS], C=100, encoder="body")
    model.save("model")
    lead = [1, *stand_in.pieces_of('say "it":\n')]
    assert all(row[: len(lead)].tolist() == lead for row in encoded)
    assert "[encoder.2.sentence]" in text("model")
    wanted = model.decision_function(TEXTS)
    Path("body/modules.json").unlink()
    np.testing.assert_allclose(prior_ssvm.load("model").decision_function(TEXTS), wanted, atol=1e-4)


def test_words_get_no_prompt_and_no_sentence_block(ssvm):
    sentence_encoder({"pooling_mode": "cls"}, prompts={"classification": "c: "})
    ssvm("learn", "-c", 1, "--encoder", "body", SPORTS, "model")
    assert ".sentence]" not in text("model") and "prompt" not in settings("model", "encoder.1")


@pytest.mark.parametrize("name", ["pooled", "named"])
def test_a_frozen_model_of_documents_opens_whole_and_gives_its_old_output(ssvm, name):
    shutil.copytree(ROOT / "tests/fixtures/models/1/pooled", "frozen")
    model = prior_ssvm.load(f"frozen/{name}.model")
    wanted = np.loadtxt(f"frozen/{name}.scores")
    np.testing.assert_allclose(model.decision_function(TEXTS), wanted, atol=1e-3)
    model.save("again")
    again = text("again").replace(str(Path("frozen").absolute()), "/moved")
    assert sorted(again.split("\n")) == sorted(text(f"frozen/{name}.model").split("\n"))
