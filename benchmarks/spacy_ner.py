"""Trains spaCy's default NER, untuned, and prints its score and speed as JSON.

spacy_ner.py TRAIN TEST RAW

It uses the vectors of en_core_web_lg if that is installed.
"""

import json
import random
import sys
import time
from pathlib import Path

import spacy
from spacy.tokens import Doc
from spacy.training import Example

VECTORS = "en_core_web_lg"
EPOCHS = 30
BATCH = 8
DROPOUT = 0.2


def examples(nlp: spacy.Language, path: str) -> list[Example]:
    found = []
    for sentence in Path(path).read_text("utf-8").strip("\n").split("\n\n"):
        words, tags = zip(*(line.split("\t") for line in sentence.split("\n")), strict=True)
        found.append(Example(Doc(nlp.vocab, words), Doc(nlp.vocab, words, ents=list(tags))))
    return found


def trained(path: str) -> spacy.Language:
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    has_vectors = spacy.util.is_package(VECTORS)
    if has_vectors:
        nlp.vocab.vectors = spacy.load(VECTORS, vocab=nlp.vocab).vocab.vectors
    nlp.add_pipe("ner", config={"model": {"tok2vec": {"pretrained_vectors": has_vectors or None}}})

    known = examples(nlp, path)
    optimiser = nlp.initialize(lambda: known)
    for _ in range(EPOCHS):
        random.shuffle(known)
        for batch in spacy.util.minibatch(known, BATCH):
            nlp.update(batch, drop=DROPOUT, sgd=optimiser)
    return nlp


def tokens_per_second(nlp: spacy.Language, path: str) -> float:
    started = time.process_time()
    lines = Path(path).read_text("utf-8").splitlines()
    for _ in nlp.pipe(lines, batch_size=256):
        pass
    return sum(len(line.split()) for line in lines) / (time.process_time() - started)


def main(train: str, test: str, raw: str) -> None:
    nlp = trained(train)
    f1 = 100 * nlp.evaluate(examples(nlp, test))["ents_f"]
    speed = tokens_per_second(nlp, raw)
    print(json.dumps({"f1": f1, "speed": speed, "vectors": nlp.vocab.vectors.shape[0]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
