"""Folders that cannot be trusted, and a Hub that fails. The Hub is a server of the tests' own."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from support import settings, text, weights, write
from tiny import SPORTS, TEST, change_config, saved

import prior_ssvm

COMMIT = "1" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves the folder "tiny" under every name."""

    def do_GET(self):
        self.server.asked.append(path := self.path.partition("?")[0])
        files = {
            str(each.relative_to("tiny")): each.read_bytes()
            for each in Path("tiny").rglob("*")
            if each.is_file()
        }
        if "/resolve/" in path:
            body = files[path.split("/", 5)[5]]
        elif "/tree/" in path:
            listed = ({"type": "file", "path": x, "size": len(files[x]), "oid": x} for x in files)
            body = json.dumps(list(listed)).encode()
        else:
            body = json.dumps({"id": "owner/name", "sha": COMMIT}).encode()
        part, status, code = self.server.failure
        status, body = (status, b"{}") if status != 200 and part in path else (200, body)
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": hashlib.sha1(body).hexdigest()}
        for key, value in {**headers, "X-Repo-Commit": COMMIT, "X-Error-Code": code}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """The client reads its settings on import. Whatever it asks of any host goes to this server."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.failure = [], ("", 200, "")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def redirect(request):
            request.url = request.url.copy_with(
                scheme="http", host="127.0.0.1", port=server.server_port
            )

        client = type(huggingface_hub.get_session())
        own = huggingface_hub.utils._http._GLOBAL_CLIENT_FACTORY
        huggingface_hub.set_client_factory(
            lambda: client(event_hooks={"request": [redirect]}, trust_env=False)
        )
        monkeypatch.setattr(
            huggingface_hub.constants, "HF_HUB_CACHE", str(Path("cache").absolute())
        )
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
        yield server
        server.shutdown()
        huggingface_hub.set_client_factory(own)


def damage_weights():
    write("tiny/model.safetensors", Path("tiny/model.safetensors").read_bytes()[:999])


def ask_for_code():
    write("tiny/own.py", "open('ran', 'w')\n")
    change_config(model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (damage_weights, "not usable as a text encoder"),
        (lambda: change_config(num_hidden_layers=3), "its weights lack encoder.layer.2"),
        (lambda: Path("tiny/tokenizer.json").unlink(), "it has no tokenizer"),
        (lambda: write("tiny/config.json", "[]"), "its config.json is damaged"),
        (lambda: change_config(model_type="vit"), "does not read text"),
        (lambda: change_config(quantization_config={"quant_method": "fp8"}), "are quantised"),
        (
            lambda: change_config("tokenizer_config.json", tokenizer_class="AutoModel"),
            "no tokenizer",
        ),
        (ask_for_code, "code of its own, which is never run"),
    ],
)
def test_an_unusable_folder_gets_one_line(ssvm, capfd, hub, damage, message):
    saved("bert")
    damage()
    capfd.readouterr()
    err = ssvm("learn", "-v", 0, "--encoder", "tiny", SPORTS, "model", status=1).err
    assert err.startswith(f"{Path.cwd()}/tiny: ") and message in err and err.count("\n") == 1
    assert not Path("ran").exists() and not hub.asked


def zeros_as_a_pickle(name):
    own = load_file("tiny/model.safetensors")
    torch.save({key: torch.zeros_like(each) for key, each in own.items()}, f"tiny/{name}")
    return own


def name_a_pickle():
    zeros_as_a_pickle("adapter_model.bin")
    change_config(transformers_weights="adapter_model.bin")


def name_another_config():
    write("tiny/config.4.0.0.json", text("tiny/config.json").replace('"gelu"', '"relu"'))
    change_config(configuration_files=["config.4.0.0.json"])


@pytest.mark.parametrize(
    "change",
    [
        name_a_pickle,
        name_another_config,
        lambda: change_config(attn_implementation="owner/attention"),
        lambda: change_config(attn_implementation="flash_attention_2"),
        lambda: change_config(_attn_implementation_internal="owner/attention"),
        lambda: change_config(per_layer_config={"0": {"attn_implementation": "owner/attention"}}),
        lambda: change_config(auto_map={"AutoModel": "owner/code--own.M"}),
    ],
)
def test_a_config_only_describes_the_network(ssvm, hub, monkeypatch, change):
    options = "-c", 1, "--encoder", saved("bert"), SPORTS
    ssvm("learn", *options, "clean")
    change()
    monkeypatch.setattr(torch, "load", lambda *given, **more: pytest.fail("a pickle was opened"))
    ssvm("learn", *options, "model")
    assert sorted(weights("model").values()) == sorted(weights("clean").values()) and not hub.asked


def test_the_indexed_shards_are_the_whole(ssvm):
    ssvm("learn", "-c", 1, "--encoder", saved("bert"), SPORTS, "whole")
    model = transformers.AutoModel.from_pretrained("tiny")
    model.save_pretrained("parts", max_shard_size="200KB")
    transformers.AutoTokenizer.from_pretrained("tiny").save_pretrained("parts")
    stale = {key: torch.zeros_like(x) for key, x in load_file("tiny/model.safetensors").items()}
    save_file(stale, "parts/model-00099-of-00099.safetensors")  # as an earlier save leaves one
    ssvm("learn", "-c", 1, "--encoder", "parts", SPORTS, "model")
    assert len(list(Path("parts").glob("*.safetensors"))) > 1
    assert sorted(weights("model").values()) == sorted(weights("whole").values())


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (("", 404, "RepoNotFound"), "check its spelling"),
        (("", 401, ""), "check its spelling"),
        (("", 403, ""), "forbidden (403)"),
        (("/config.json", 404, "EntryNotFound"), "lacks a file of a transformers model"),
        (("/resolve/", 401, "GatedRepo"), "accept the terms on its page"),
        (("/resolve/", 403, "GatedRepo"), "accept the terms on its page"),
        *(((part, 429, ""), "too many requests (429); try later") for part in ("", "/resolve/")),
        *(((part, 503, ""), "is failing (503); try later") for part in ("", "/resolve/")),
        (("/tree/", 500, ""), "is failing (500); try later"),
    ],
)
def test_each_failure_of_the_hub_gets_its_own_remedy(ssvm, hub, failure, remedy):
    saved("bert")
    hub.failure = failure
    last = ssvm("adapt", "--prior", "owner/name", SPORTS, "model", status=1).err.splitlines()[-1]
    assert last.startswith("owner/name: there is no such file or folder, and ") and remedy in last
    assert ("spelling" in last) == ("spelling" in remedy)


def test_the_commit_is_the_one_whose_files_are_served(ssvm, hub):
    saved("bert")
    hub.failure = "/revision/", 404, ""
    ssvm("learn", "-c", 1, "--encoder", "owner/name", SPORTS, "model")
    assert settings("model", "encoder.1")["revision"] == COMMIT


def test_no_network_is_named_as_the_cause(ssvm, hub):
    hub.shutdown()
    hub.server_close()
    assert "check the network" in ssvm("adapt", "--prior", "a/b", SPORTS, "model", status=1).err


@pytest.mark.parametrize("lost", ["tokenizer_config.json", "tokenizer.json", "model.safetensors"])
def test_a_partly_cached_encoder_is_completed(ssvm, hub, lost):
    saved("bert")
    ssvm("learn", "-c", 1, "--encoder", "owner/name", SPORTS, "model")
    assert settings("model", "encoder.1")["revision"] == COMMIT
    hub.asked.clear()
    ssvm("classify", TEST, "model", "before")
    assert not hub.asked
    Path("cache/models--owner--name/snapshots", COMMIT, lost).unlink()
    shutil.rmtree("cache/models--owner--name/trees", ignore_errors=True)  # older clients keep none
    ssvm("classify", TEST, "model", "after")
    assert text("after") == text("before")


def test_pooling_is_fetched_for_documents_and_is_not_needed_again(hub):
    Path(saved("bert"), "1_Pooling").mkdir()
    write("tiny/modules.json", '[{"type": "models.Pooling", "path": "1_Pooling"}]')
    write("tiny/1_Pooling/config.json", '{"pooling_mode": "cls"}')
    texts = ["a fine match", "a poor match"]
    prior_ssvm.train(texts, ["fine", "poor"], C=1e4, encoder="owner/name").save("model")
    assert settings("model", "encoder.2")["pooling"] == "cls"
    shutil.rmtree(Path("cache/models--owner--name/snapshots", COMMIT, "1_Pooling"))
    hub.failure = "", 503, ""
    assert prior_ssvm.load("model").predict(texts) == ["fine", "poor"]
