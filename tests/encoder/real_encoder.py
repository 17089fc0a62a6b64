"""With PyTorch, and with MiniLM from the Hub. `make test-encoder` runs these."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from support import DEMO, sentences, settings, shell, text, write

import prior_ssvm
from prior_ssvm.features import transformer
from prior_ssvm.features.encoder import open_encoder
from prior_ssvm.features.pieces import encode
from prior_ssvm.features.words import tokens_of

MINI = "sentence-transformers/all-MiniLM-L6-v2"
SPORTS, TEST = DEMO / "sports.conll", DEMO / "sports-test.conll"
WORDS = ["Mirra", "couldn't", "reach", "Fenby-on-Sea", ",", "naïvely", "."]
HEAD = ["O", "B-PER", "I-PER", "B-MISC"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def encoded(name, examples):
    network = open_encoder(name)
    words = tokens_of(prior_ssvm.read(examples)._dataset)
    return encode(network, words, [(1, 2)], network.window, None)[0]


def by_the_library(name, words, kind=transformers.AutoModel):
    """The way that the documentation of transformers gives, one sentence at a time."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    batch, model = (
        tokenizer(words, is_split_into_words=True, return_tensors="pt"),
        kind.from_pretrained(name),
    )
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    with torch.no_grad():
        output = model(batch["input_ids"], output_hidden_states=True)
    states = (output.hidden_states[1] + output.hidden_states[2])[0].numpy() / 2
    own = [np.equal(batch.word_ids(), w) for w in range(len(words))]
    return np.array([states[each].mean(axis=0) for each in own]), output, np.argmax(own, axis=1)


def saved(kind, name="tiny", **more):
    """A small model with random weights, and a tokenizer of its family."""
    empty = {"bert": "Bert", "roberta": "Roberta", "gpt2": "GPT2", "t5": "T5"}[kind]
    tokenizer = getattr(transformers, f"{empty}Tokenizer")()
    tokenizer = tokenizer.train_new_from_iterator([text(SPORTS), " ".join(WORDS)], 400)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES | more)
    head = transformers.AutoModelForTokenClassification if "id2label" in more else None
    (head or transformers.AutoModel).from_config(config).save_pretrained(name)
    tokenizer.save_pretrained(name)
    return name


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2", "t5"])
def test_rows_are_the_librarys_for_each_family(kind):
    rows = encoded(saved(kind), [WORDS * 2, WORDS])[0][-len(WORDS) :]
    np.testing.assert_allclose(rows, by_the_library("tiny", WORDS)[0], atol=1e-4)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_windows_fit_a_short_table_of_positions(kind):
    assert len(encoded(saved(kind, max_position_embeddings=20), [WORDS * 30])[0]) == 210


def test_minilm_is_close_to_the_librarys_whatever_the_batch():
    alone, wanted = encoded(MINI, [WORDS])[0], by_the_library(MINI, WORDS)[0]
    assert np.linalg.norm(alone - wanted) < 0.05 * np.linalg.norm(wanted)
    beside = encoded(MINI, [WORDS * 5, WORDS])[0][-len(WORDS) :]
    assert np.linalg.norm(alone - beside) < 0.02 * np.linalg.norm(alone)


def test_a_word_without_pieces_shifts_no_other():
    rows = encoded(MINI, [["\u00ad", "Paris", "\u200b", "is", "big"]])[0]
    np.testing.assert_array_equal(rows, encoded(MINI, [["🜲", "Paris", "🜲", "is", "big"]])[0])


def test_a_tokenizer_of_no_family_still_sees_spaces_before_words():
    plain = transformers.AutoTokenizer.from_pretrained(saved("gpt2"))
    backend = transformers.PreTrainedTokenizerFast(tokenizer_object=plain.backend_tokenizer)
    backend.save_pretrained("tiny")
    wanted = plain(" ".join(["", *WORDS]))["input_ids"]
    assert np.concatenate(open_encoder("tiny").pieces(WORDS)).tolist() == wanted


def test_a_long_document_is_not_cut_short():
    assert len(open_encoder(MINI).pieces(["the end " * 400])[0]) == 800


def test_a_special_token_in_a_text_is_only_text():
    assert len(open_encoder(MINI).pieces(["[SEP]"])[0]) > 1


def test_a_taggers_head_is_the_prior():
    saved("bert", id2label=dict(enumerate(HEAD)), initializer_range=0.5)
    _, output, firsts = by_the_library("tiny", WORDS, transformers.AutoModelForTokenClassification)
    model, logits = prior_ssvm.adapt("tiny", SPORTS, C=1e-9), output.logits[0].numpy()[firsts]
    scores = model.decision_function([WORDS])[:, [model.labels.index(x) for x in HEAD]]
    np.testing.assert_allclose(scores / scores.max(), logits / logits.max(), atol=1e-3)


def test_minilm_helps_and_tags_a_long_sequence_to_its_end(ssvm, news_model):
    write("few", "\n\n".join(text(SPORTS).split("\n\n")[:12]) + "\n")
    ssvm("adapt", "--prior", news_model, "few", "plain")
    ssvm("adapt", "--prior", news_model, "--encoder", MINI, "--device", "auto", "few", "model")
    recorded = settings("model", "encoder.1")
    assert recorded["name"] == MINI and len(recorded["revision"]) == 40
    plain, better = (ssvm("classify", TEST, each) for each in ("plain", "model"))
    assert better.value("Entity F1 on test set:") > plain.value("Entity F1 on test set:")
    words, tags = (np.concatenate(each[:30]) for each in sentences(TEST))
    repeats = 1 + 3000 // len(words)
    found = prior_ssvm.load("model").predict([np.tile(words, repeats).tolist()])[0]
    right = (np.reshape(found, (repeats, -1)) == tags).mean(axis=1)
    assert right[0] > (tags == "O").mean() and right[-1] > right[0] - 0.02
    offline = shell(f"HF_HUB_OFFLINE=1 ssvm-classify {TEST} model")
    assert offline.stderr == "" and offline.stdout.split("Runtime")[0] in better.out


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_refused(ssvm):
    options = "--encoder", saved("bert"), SPORTS, "model"
    assert "use --device cpu" in ssvm("learn", "--device", "cuda", *options, status=1).err
    assert "cuda:N" in ssvm("learn", "--device", "gpu", *options, status=2).err


def damage_weights():
    write("tiny/model.safetensors", Path("tiny/model.safetensors").read_bytes()[:999])


def change_config(**changes):
    write("tiny/config.json", json.dumps(json.loads(text("tiny/config.json")) | changes))


def ask_for_code():
    write("tiny/own.py", "open('ran', 'w')\n")
    change_config(model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (damage_weights, "not usable as a text encoder"),
        (lambda: change_config(num_hidden_layers=3), "its weights lack encoder.layer.2"),
        (lambda: Path("tiny/tokenizer.json").unlink(), "it has no tokenizer"),
        (ask_for_code, "code of its own, which is never run"),
    ],
)
def test_an_unusable_folder_gets_one_line(ssvm, capfd, damage, message):
    saved("bert")
    damage()
    capfd.readouterr()
    err = ssvm("learn", "-v", 0, "--encoder", "tiny", SPORTS, "model", status=1).err
    assert err.startswith(f"{Path.cwd()}/tiny: ") and message in err and err.count("\n") == 1
    assert not Path("ran").exists()


def test_eight_bits_stay_near_the_exact_product():
    torch.manual_seed(0)
    model, rows = torch.nn.Sequential(torch.nn.Linear(256, 300)), torch.randn(3, 7, 256)
    rows[0, 0] *= 1000  # one large token must not cost the others their digits
    with torch.inference_mode():
        exact = model(rows)
        transformer.use_eight_bits(model)
        assert ((model(rows) - exact).norm(dim=2) < 0.02 * exact.norm(dim=2)).all()


def test_a_name_that_cannot_be_fetched_gets_both_readings():
    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    command = f"HF_HOME=cache ssvm-adapt --prior owner/name {SPORTS} model"
    with HTTPServer(("127.0.0.1", 0), Empty) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        unknown = shell(f"HF_ENDPOINT=http://127.0.0.1:{hub.server_port} {command}")
        hub.shutdown()
    offline = shell(f"HF_HUB_OFFLINE=1 {command}")
    for ended, remedy in ((unknown, "check its spelling"), (offline, "check the network")):
        assert ended.returncode == 1 and ended.stderr.count("\n") == 1 and remedy in ended.stderr
        assert ended.stderr.startswith("owner/name: there is no such file or folder, and ")
