"""Small networks with random weights, saved as a user's would be."""

import json

import torch
import transformers
from support import DEMO, text, write

SPORTS, TEST = DEMO / "sports.conll", DEMO / "sports-test.conll"
WORDS = ["Mirra", "couldn't", "reach", "Fenby-on-Sea", ",", "naïvely", "."]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
TOKENIZERS = {"roberta": "Roberta", "bart": "Roberta", "gpt2": "GPT2", "t5": "T5"}


def saved(kind, task="", name="tiny", **more):
    """With a tokenizer of its family. A task is such as ForTokenClassification."""
    tokenizer = getattr(transformers, f"{TOKENIZERS.get(kind, 'Bert')}Tokenizer")()
    tokenizer = tokenizer.train_new_from_iterator([text(SPORTS), " ".join(WORDS)], 400)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES | more)
    getattr(transformers, f"AutoModel{task}").from_config(config).save_pretrained(name)
    tokenizer.save_pretrained(name)
    return name


def change_config(file="config.json", **changes):
    write(f"tiny/{file}", json.dumps(json.loads(text(f"tiny/{file}")) | changes))
