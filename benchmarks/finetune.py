"""What a user would do in our place: fine-tune a transformer on the target, with a new head.

AdamW warms up over a tenth of the steps and then decays linearly. A word's first piece carries its
label. The last line printed is JSON: the time from start-up to a trained model, and entity F1.
"""

import argparse
import gzip
import json
import random
import time

from seqeval.metrics import f1_score


def read(path, size=None):
    """Return the words and tags of a column file's first sentences."""
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")[:size]
    rows = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [([row[0] for row in block], [row[-1] for row in block]) for block in rows]


def encode(tokenizer, sentences):
    """Return a padded batch, and for each sentence the first piece of each word that has one."""
    batch = tokenizer(
        [words for words, _ in sentences],
        is_split_into_words=True,
        padding=True,
        truncation=True,
        return_tensors="pt",
    )

    firsts = [{} for _ in sentences]
    for row, places in enumerate(firsts):
        for piece, word in enumerate(batch.word_ids(row)):
            if word is not None:
                places.setdefault(word, piece)
    return batch, firsts


def train(arguments, sentences, labels):
    import torch
    import transformers

    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.encoder)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        arguments.encoder, num_labels=len(labels), ignore_mismatched_sizes=True
    ).train()
    model.classifier.reset_parameters()

    starts = range(0, len(sentences), arguments.batch)
    steps = arguments.epochs * len(starts)
    optimiser = torch.optim.AdamW(model.parameters(), arguments.rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)

    rng = random.Random(0)
    for _ in range(arguments.epochs):
        # Batches of about one length spare the baseline most of its padding.
        order = sorted(sentences, key=lambda sentence: len(sentence[0]) * rng.uniform(0.8, 1.2))
        for start in rng.sample(starts, len(starts)):
            some = order[start : start + arguments.batch]
            batch, firsts = encode(tokenizer, some)
            gold = torch.full_like(batch["input_ids"], -100)
            for row, (places, (_, tags)) in enumerate(zip(firsts, some, strict=True)):
                for word, piece in places.items():
                    gold[row, piece] = labels.index(tags[word])

            model(**batch, labels=gold).loss.backward()
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    return tokenizer, model.eval().requires_grad_(False)


def score(tokenizer, model, sentences, labels):
    sentences = sorted(sentences, key=lambda sentence: len(sentence[0]))
    predicted = []
    for start in range(0, len(sentences), 16):
        some = sentences[start : start + 16]
        batch, firsts = encode(tokenizer, some)
        best = model(**batch).logits.argmax(-1).tolist()
        for row, places, (words, _) in zip(best, firsts, some, strict=True):
            predicted.append(
                [labels[row[places[w]]] if w in places else "O" for w in range(len(words))]
            )
    return 100 * f1_score([tags for _, tags in sentences], predicted)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--encoder", default="dslim/bert-base-NER")
    parser.add_argument("--size", type=int, help="use only the first sentences")
    parser.add_argument("--rate", type=float, default=1e-4)
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()

    started = time.perf_counter()
    cpu = time.process_time()
    sentences = read(arguments.train, arguments.size)
    labels = sorted({tag for _, tags in sentences for tag in tags})
    trained = train(arguments, sentences, labels)
    times = {"seconds": time.perf_counter() - started, "cpu_seconds": time.process_time() - cpu}
    print(json.dumps(times | {"f1": score(*trained, read(arguments.test), labels)}))
