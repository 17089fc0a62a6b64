"""With PyTorch, and with MiniLM from the Hub. `make test-encoder` runs these."""

import numpy as np
import pytest
import torch
import transformers
from support import sentences, settings, shell, text, write
from tiny import SPORTS, TEST, WORDS, change_config, saved

import prior_ssvm
from prior_ssvm.features import eight_bit
from prior_ssvm.features.checkpoint import find_checkpoint
from prior_ssvm.features.encoder import Encoder, open_network
from prior_ssvm.features.pieces import encode
from prior_ssvm.features.words import tokens_of

MINI = "sentence-transformers/all-MiniLM-L6-v2"
HEAD = ["O", "B-PER", "I-PER", "B-MISC"]
TEXTS = ["Mirra couldn't reach Fenby.", "The match was lost", "so " * 130 + "late", "No way!"]
WIDE = {"hidden_size": 256, "intermediate_size": 256}  # enough for 8-bit products


def opened(name):
    return open_network(find_checkpoint(name))


def encoded(name, examples, labels=None, **changes):
    """As a new model would have it."""
    network, data = opened(name), prior_ssvm.read(examples, labels)._dataset
    procedure = Encoder.fitted(network, data)[0].procedure._replace(**changes)
    return encode(network, tokens_of(data), [(1, 2)], procedure, None)


def by_the_library(name, words, kind=transformers.AutoModel, space=True):
    """The way that the documentation of transformers gives, one sentence at a time."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=space)
    batch, model = (
        tokenizer(words, is_split_into_words=True, return_tensors="pt"),
        kind.from_pretrained(name),
    )
    model = model.get_encoder() if type(model) is transformers.T5Model else model
    with torch.no_grad():
        output = model(batch["input_ids"], output_hidden_states=True)
    states = (output.hidden_states[1] + output.hidden_states[2])[0].numpy() / 2
    own = [np.equal(batch.word_ids(), w) for w in range(len(words))]
    return np.array([states[each].mean(axis=0) for each in own]), output, np.argmax(own, axis=1)


# ConvBERT and FNet mix padding into their rows.
@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2", "t5", "convbert", "fnet"])
def test_rows_are_the_librarys_for_each_family(kind):
    saved(kind)
    examples = [(WORDS * 3)[:n] for n in range(10, 20)]
    wanted = [by_the_library("tiny", words)[0] for words in examples]
    np.testing.assert_allclose(encoded("tiny", examples).means[0], np.vstack(wanted), atol=1e-4)
    assert opened("tiny").ignores_padding == (kind not in ("convbert", "fnet"))


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_windows_fit_a_short_table_of_positions(kind):
    assert len(encoded(saved(kind, max_position_embeddings=20), [WORDS * 30]).means[0]) == 210


def test_minilm_is_close_to_the_librarys_whatever_the_batch():
    alone = encoded(MINI, [WORDS], precision="int8").means[0]
    wanted = by_the_library(MINI, WORDS)[0]
    assert np.linalg.norm(alone - wanted) < 0.05 * np.linalg.norm(wanted)
    examples = [(WORDS * 5)[:n] for n in range(15, 25)]
    apart = [encoded(MINI, [words], precision="int8").means[0] for words in examples]
    together = encoded(MINI, examples, precision="int8").means[0]
    np.testing.assert_allclose(together, np.vstack(apart), atol=1e-5)


def test_a_word_without_pieces_shifts_no_other():
    rows = encoded(MINI, [["\u00ad", "Paris", "\u200b", "is", "big"]]).means[0]
    np.testing.assert_array_equal(rows, encoded(MINI, [["🜲", "Paris", "🜲", "is", "big"]]).means[0])


def test_a_tokenizer_of_no_family_still_sees_spaces_before_words():
    plain = transformers.AutoTokenizer.from_pretrained(saved("gpt2"))
    backend = transformers.PreTrainedTokenizerFast(tokenizer_object=plain.backend_tokenizer)
    backend.save_pretrained("tiny")
    wanted = plain(" ".join(["", *WORDS]))["input_ids"]
    assert opened("tiny").spaces_words
    assert np.concatenate(opened("tiny").pieces([f" {x}" for x in WORDS])).tolist() == wanted


def test_a_long_document_is_not_cut_short():
    assert len(opened(MINI).pieces(["the end " * 400])[0]) == 800


def test_a_special_token_in_a_text_is_only_text():
    assert len(opened(MINI).pieces(["[SEP]"])[0]) > 1


def test_the_encoder_of_a_t5_may_be_saved_alone():
    wanted = by_the_library(saved("t5"), WORDS)[0]
    transformers.T5EncoderModel.from_pretrained("tiny").save_pretrained("alone")
    transformers.AutoTokenizer.from_pretrained("tiny").save_pretrained("alone")
    np.testing.assert_allclose(encoded("alone", [WORDS]).means[0], wanted, atol=1e-4)


def test_a_classifier_with_a_head_of_its_own_design_is_only_an_encoder():
    wanted = by_the_library(saved("bert"), WORDS)[0]
    change_config(architectures=["BertForTwoStepSequenceClassification"])
    np.testing.assert_allclose(encoded("tiny", [WORDS]).means[0], wanted, atol=1e-4)
    with pytest.raises(prior_ssvm.DataError, match="it has no head"):
        prior_ssvm.adapt("tiny", TEXTS, list("abab"))


def test_minilms_sentence_vector_is_its_own():
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINI)
    model, found = (
        transformers.AutoModel.from_pretrained(MINI),
        encoded(MINI, TEXTS, list("abab")).pooled,
    )
    for each, row in zip(TEXTS, found, strict=True):
        wanted = model(**tokenizer(each, return_tensors="pt")).last_hidden_state[0].mean(0).detach()
        assert (
            np.linalg.norm(row) == pytest.approx(1) and row @ wanted.numpy() > 0.995 * wanted.norm()
        )


@pytest.mark.parametrize("kind", ["bert", "roberta", "gpt2", "bart"])
def test_a_classifiers_head_is_the_prior(kind):
    names = {0: "b", 1: "N/A"}
    more = {"decoder_layers": 1, "decoder_attention_heads": 2} if kind == "bart" else {}
    saved(kind, "ForSequenceClassification", id2label=names, initializer_range=0.5, **more)
    tokenizer = transformers.AutoTokenizer.from_pretrained("tiny")
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained("tiny")
    logits = [theirs(tokenizer(x, return_tensors="pt")["input_ids"]).logits[0] for x in TEXTS]
    logits = torch.stack(logits).detach().numpy()[:, ::-1]
    texts = [*TEXTS, "No way?"]  # a batch of two
    scores = prior_ssvm.adapt("tiny", texts, [*"bbbb", "N/A"], C=1e-12).decision_function(TEXTS)
    np.testing.assert_allclose(scores / abs(scores).max(), logits / abs(logits).max(), atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "way"),
    [("bert", "own"), ("t5", "own"), *(("roberta", x) for x in ("own", "spaced", "old", "plain"))],
)
def test_a_taggers_head_is_the_prior_on_words_cut_as_it_was_trained(kind, way):
    saved(kind, "ForTokenClassification", id2label=dict(enumerate(HEAD)), initializer_range=0.5)
    tokenizer = transformers.AutoTokenizer.from_pretrained("tiny", add_prefix_space=way == "spaced")
    if way == "plain":  # as ModernBERT's is
        tokenizer = transformers.TokenizersBackend(tokenizer_object=tokenizer.backend_tokenizer)
    if kind == "roberta":
        tokenizer.save_pretrained("tiny")
    if way in ("old", "plain"):
        change_config(transformers_version="4.48.0")
    head, space = transformers.AutoModelForTokenClassification, way in ("spaced", "old")
    _, output, firsts = by_the_library("tiny", WORDS, head, space or kind == "t5")
    prior_ssvm.adapt("tiny", SPORTS, C=1e-9).save("model")
    model, logits = prior_ssvm.load("model"), output.logits[0].numpy()[firsts]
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


def test_eight_bits_stay_near_the_exact_product():
    torch.manual_seed(0)
    model, rows = torch.nn.Sequential(torch.nn.Linear(256, 300)), torch.randn(3, 7, 256)
    rows[0, 0] *= 1000  # one large token must not cost the others their digits
    with torch.inference_mode():
        exact = model(rows)
        if not eight_bit.allow_eight_bits(model):
            pytest.skip("needs a CPU with VNNI")
        eight_bit.IN_EIGHT_BITS.set(False)
        assert model(rows).equal(exact)
        eight_bit.IN_EIGHT_BITS.set(True)
        errors = (model(rows) - exact).norm(dim=2) / exact.norm(dim=2)
    assert ((errors > 0) & (errors < 0.02)).all()


def test_a_network_with_outlying_columns_stays_in_floats(ssvm):
    if not opened(saved("bert", initializer_range=0.1, **WIDE)).has_eight_bits:
        pytest.skip("needs a CPU with VNNI")
    ssvm("learn", "-c", 1, "--encoder", "tiny", SPORTS, "model")
    assert settings("model", "encoder.1")["precision"] == "int8"
    model = transformers.AutoModel.from_pretrained("tiny")
    model.embeddings.LayerNorm.bias.data[0] = 300  # as RoBERTa has, it takes the others' digits
    for name, weights in model.encoder.layer[0].attention.self.named_parameters():
        if name.endswith("weight"):
            weights.data[:, 0] = 0
    model.save_pretrained("tiny")
    ssvm("learn", "-c", 1, "--encoder", "tiny", SPORTS, "model")
    assert settings("model", "encoder.1")["precision"] == "float32"


def test_a_pytorch_without_the_private_product_runs_in_floats(ssvm, monkeypatch):
    monkeypatch.delattr(torch, "_int_mm")
    ssvm("learn", "-c", 1, "--encoder", saved("bert", **WIDE), SPORTS, "model")
    assert settings("model", "encoder.1")["precision"] == "float32"
    write("rounded", text("model").replace("float32", "int8"))
    assert prior_ssvm.load("rounded").predict(TEST) == prior_ssvm.load("model").predict(TEST)


def test_an_error_while_other_threads_encode_ends_cleanly():
    prior_ssvm.train(SPORTS, C=1, encoder=saved("bert")).save("model")
    script = """
from prior_ssvm import DataError, cli
from prior_ssvm.features.runtime import Runtime
def report(self, done, total, path):
    if done: raise DataError("out of time")
Runtime.report = report
cli.classify()
"""
    write("script.py", script)
    ended = shell(f"python script.py --threads 2 {TEST} model")
    assert (ended.returncode, ended.stderr) == (1, "out of time\n")


def test_a_forked_process_tags_after_its_parent_has():
    prior_ssvm.train(SPORTS, C=1, encoder=saved("bert", **WIDE)).save("model")
    script = f"""
import multiprocessing, torch, prior_ssvm
torch.set_num_threads(2)
model = prior_ssvm.load("model")
def tag(_): return model.predict("{SPORTS}")
wanted = tag(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(tag, [1, 2]).get(120) == [wanted] * 2, torch.get_num_threads())
"""
    write("script.py", script)
    ended = shell("python script.py")
    assert (ended.stdout, ended.stderr) == ("True 2\n", "")
