"""What a checkpoint's own files say of its text, its shards and its head."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import stand_in
from support import ROOT, settings, write

import prior_ssvm
from prior_ssvm.features.checkpoint import find_checkpoint

TEXTS = [f"{word} {'And So On ' * n}".strip() for n in range(6) for word in ("Fine", "Poor")]
CLASSES = [each[:4] for each in TEXTS]


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return stand_in.install(monkeypatch)


@pytest.mark.parametrize("file", ["sentence_bert_config.json", "sentence_roberta_config.json"])
def test_a_sentence_encoder_gets_lower_case_rows_of_its_own_length(encoded, file):
    stand_in.folder("body", specials=True)
    write(f"body/{file}", json.dumps({"do_lower_case": True, "max_seq_length": 10}))
    prior_ssvm.train(TEXTS, CLASSES, C=100, encoder="body").save("model")
    assert max(map(len, encoded)) == 10
    assert settings("model", "encoder.2")["lower-case"] == "yes"

    Path("body", file).unlink()  # The model keeps to its own record.
    encoded.clear()
    prior_ssvm.load("model").predict(["FINE Day"])
    np.testing.assert_array_equal(encoded, [[1, *stand_in.pieces_of("fine day"), 2]])


def sharded(*indexed):
    stand_in.folder("body")
    Path("body/model.safetensors").unlink()
    places = {f"weight{n}": name for n, name in enumerate(indexed)}
    write("body/model.safetensors.index.json", json.dumps({"weight_map": places}))


def test_the_index_decides_which_shards_are_loaded_and_digested():
    own = ["model-00001-of-00002.safetensors", "rest.safetensors"]
    sharded(*own)
    for name in own:
        write(f"body/{name}", name)
    digest = find_checkpoint("body").digest()

    write("body/model-00003-of-00003.safetensors", "left from an earlier save")
    assert [Path(path).name for path in find_checkpoint("body").weights()] == own
    assert find_checkpoint("body").digest() == digest
    write("body/rest.safetensors", "changed")
    assert find_checkpoint("body").digest() != digest


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ("model-00002-of-00002.safetensors", "it lacks model-00002-of-00002.safetensors"),
        ("shard.bin", "pickled weights are never loaded"),
        ("../model.safetensors", "no safetensors file beside it"),
    ],
)
def test_an_index_that_names_no_shard_of_its_folder_is_refused(shard, cause):
    sharded("model-00001-of-00002.safetensors", shard)
    write("body/model-00001-of-00002.safetensors", "weights")
    with pytest.raises(prior_ssvm.DataError, match=cause):
        find_checkpoint("body")


def test_a_regression_head_is_no_prior_and_no_teacher_but_still_encodes():
    head = stand_in.folder("head", ["Fine", "Poor"], task="Sequence", problem_type="regression")
    with pytest.raises(prior_ssvm.DataError, match="trained for regression"):
        prior_ssvm.adapt(head, TEXTS, CLASSES, C=1)
    with pytest.raises(prior_ssvm.DataError, match="trained for regression"):
        prior_ssvm.distill(head, TEXTS, C=1)
    assert prior_ssvm.train(TEXTS, CLASSES, C=1000, encoder=head).predict(TEXTS) == CLASSES


def test_a_frozen_model_that_lowers_its_text_opens_whole_and_gives_its_old_output():
    shutil.copytree(ROOT / "tests/fixtures/models/1/pooled", "frozen")
    model = prior_ssvm.load("frozen/lowered.model")
    wanted = np.loadtxt("frozen/lowered.scores")
    np.testing.assert_allclose(model.decision_function(TEXTS), wanted, atol=1e-3)
    model.save("again")
    assert settings("again", "encoder.2")["lower-case"] == "yes"
