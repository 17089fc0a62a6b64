"""Builds a tokenizer and a network from a checkpoint's files, which may come from anyone.

Left to itself, transformers lets a config name other weights, pickles among them, and code on the
Hub. So it never chooses the weights, and it gets only the settings that describe the network.
"""

import re
from contextlib import suppress
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from .checkpoint import Checkpoint

_CODE_CHOICE = re.compile(r"_implementation|^auto_map$|^fusion_config$")
_ADDRESS = re.compile(r"[./\\]")  # which the name of a file, a module or a repository needs
_TOKENIZER = re.compile(r"(Tokenizer|TokenizerFast|Backend)$")
_HEADS = {
    "columns": transformers.AutoModelForTokenClassification,
    "documents": transformers.AutoModelForSequenceClassification,
}


def _described(value: Any) -> Any:
    """At every depth, without what chooses code or names a file. Labels are only text."""
    if isinstance(value, list):
        return list(map(_described, value))
    if not isinstance(value, dict):
        return value
    if value.get("quantization_config"):
        raise ValueError("its weights are quantised, which needs code from elsewhere")
    return {
        key: each if key == "id2label" else _described(each)
        for key, each in value.items()
        if not (_CODE_CHOICE.search(key) or (isinstance(each, str) and _ADDRESS.search(each)))
    }


def load_config(checkpoint: Checkpoint) -> Any:
    given = checkpoint.json("config.json")
    if (family := given.get("model_type")) not in transformers.CONFIG_MAPPING:
        if "auto_map" in given:
            raise ValueError("it needs code of its own, which is never run")
        raise ValueError(f"this release of transformers has no model_type {family!r}")
    settings = _described(given) | {"transformers_version": given.get("transformers_version")}
    return transformers.CONFIG_MAPPING[family].from_dict(settings, name_or_path=checkpoint.folder)


def load_tokenizer(checkpoint: Checkpoint, config: Any) -> Any:
    """[SEP] in a text is only text."""
    if not checkpoint.files(("tokenizer.json", "vocab.*", "*.model")):
        raise ValueError("it has no tokenizer; save that in the same folder")
    for file in ("config.json", "tokenizer_config.json"):  # any class that they name gets to load
        if not _TOKENIZER.search(name := checkpoint.json(file).get("tokenizer_class") or "Backend"):
            raise ValueError(f"its {file} names {name!r}, which is no tokenizer")
    return transformers.AutoTokenizer.from_pretrained(
        checkpoint.folder,
        config=config,
        split_special_tokens=True,
        trust_remote_code=False,
        local_files_only=True,
    )


def _network_class(config: Any, head: str | None) -> Any:
    for name in config.architectures or ():  # the encoder of a T5 or the like, saved alone
        saved = name.endswith("EncoderModel") and getattr(transformers, name, None)
        if saved and saved.config_class is type(config):
            return saved
    found = _HEADS.get(head or "", transformers.AutoModel)._model_mapping.get(type(config), None)
    found = found[0] if isinstance(found, tuple) else found
    if found is None or found.main_input_name != "input_ids":
        raise ValueError(f"a {config.model_type} network of this kind does not read text")
    return found


def _network(checkpoint: Checkpoint, config: Any, head: str | None) -> Any:
    """Its weights are the files that the digest covers."""
    weights = {key: x for path in checkpoint.weights() for key, x in load_file(path).items()}
    network, report = _network_class(config, head).from_pretrained(
        None,
        config=config,
        state_dict=weights,
        dtype=torch.float32,
        use_kernels=False,  # they come from the Hub
        output_loading_info=True,
    )
    missing = report["missing_keys"]
    if head != "documents":
        missing = [key for key in missing if "pooler" not in key]
    elif network.config.pad_token_id is None:  # a decoder's classifier asks for one
        network.config.pad_token_id = -1
    if not head and network.config.is_encoder_decoder:
        network, missing = network.get_encoder(), [key for key in missing if "encoder." in key]
    if missing:  # they would be drawn at random
        raise ValueError(f"its weights lack {min(missing)}")
    return network.eval()


def load_network(checkpoint: Checkpoint, config: Any) -> tuple[Any, str | None]:
    """With what its head reads. A classifier whose head is of its own design still has a body."""
    if (head := checkpoint.head_input) == "documents":
        with suppress(ValueError):
            return _network(checkpoint, config, head), head
        head = None
    return _network(checkpoint, config, head), head


def spaces_words(checkpoint: Checkpoint, config: Any, tokenizer: Any) -> bool:
    """Whether the network was trained with a space before each word, as in running text.

    A tagger was trained on split words, which get a space only if its tokenizer adds one. But
    before transformers 5, no tokenizer of a family such as RoBERTa's would take them without.
    """
    is_old = str(config.transformers_version or "4") < "5"
    has_family = type(tokenizer) is not transformers.TokenizersBackend
    return checkpoint.head_input != "columns" or (is_old and has_family)
