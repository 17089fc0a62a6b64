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
    """Return a config's value without what chooses code or names a file, at any depth."""
    if isinstance(value, list):
        return list(map(_described, value))
    if not isinstance(value, dict):
        return value
    if value.get("quantization_config"):
        raise ValueError("its weights are quantised, which needs code from elsewhere")

    kept = {}
    for key, item in value.items():
        names_file = isinstance(item, str) and _ADDRESS.search(item)
        if not (names_file or _CODE_CHOICE.search(key)):
            kept[key] = item if key == "id2label" else _described(item)  # Labels are only text.
    return kept


def load_config(checkpoint: Checkpoint) -> Any:
    given = checkpoint.json("config.json")
    family = given.get("model_type")
    if family not in transformers.CONFIG_MAPPING:
        if "auto_map" in given:
            raise ValueError("it needs code of its own, which is never run")
        raise ValueError(f"this release of transformers has no model_type {family!r}")

    settings = _described(given) | {"transformers_version": given.get("transformers_version")}
    return transformers.CONFIG_MAPPING[family].from_dict(settings, name_or_path=checkpoint.folder)


def load_tokenizer(checkpoint: Checkpoint, config: Any) -> Any:
    if not checkpoint.files(("tokenizer.json", "vocab.*", "*.model")):
        raise ValueError("it has no tokenizer; save that in the same folder")
    for file in ("config.json", "tokenizer_config.json"):  # Any class that they name gets to load.
        name = checkpoint.json(file).get("tokenizer_class")
        if name and not _TOKENIZER.search(name):
            raise ValueError(f"its {file} names {name!r}, which is no tokenizer")

    return transformers.AutoTokenizer.from_pretrained(
        checkpoint.folder,
        config=config,
        split_special_tokens=True,  # [SEP] in a text is only text
        trust_remote_code=False,
        local_files_only=True,
    )


def _network_class(config: Any, head: str | None) -> Any:
    for name in config.architectures or ():
        if name.endswith("EncoderModel"):  # the encoder of a T5 or the like, saved alone
            saved = getattr(transformers, name, None)
            if saved is not None and saved.config_class is type(config):
                return saved

    auto_class = _HEADS[head] if head else transformers.AutoModel
    found = auto_class._model_mapping.get(type(config), None)
    if isinstance(found, tuple):
        found = found[0]
    if found is None or found.main_input_name != "input_ids":
        raise ValueError(f"a {config.model_type} network of this kind does not read text")
    return found


def _network(checkpoint: Checkpoint, config: Any, head: str | None) -> Any:
    """Build the network from the files of weights that the digest covers."""
    weights = {}
    for path in checkpoint.weights():
        weights.update(load_file(path))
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
        network = network.get_encoder()
        missing = [key for key in missing if "encoder." in key]

    if missing:  # they would be drawn at random
        raise ValueError(f"its weights lack {min(missing)}")
    return network.eval()


def load_network(checkpoint: Checkpoint, config: Any) -> tuple[Any, str | None]:
    """Return the network, and the kind of input that its head labels."""
    head = checkpoint.head_input
    if head != "documents":
        return _network(checkpoint, config, head), head

    with suppress(ValueError):
        return _network(checkpoint, config, head), head
    # A classifier whose head is of its own design still has a body.
    return _network(checkpoint, config, None), None


def spaces_words(checkpoint: Checkpoint, config: Any, tokenizer: Any) -> bool:
    """Tell whether the network was trained with a space before each word, as in running text.

    A tagger was trained on split words, which get a space only if its tokenizer adds one. But
    before transformers 5, no tokenizer of a family such as RoBERTa's would take them without.
    """
    is_old = str(config.transformers_version or "4") < "5"
    has_family = type(tokenizer) is not transformers.TokenizersBackend
    return checkpoint.head_input != "columns" or (is_old and has_family)
