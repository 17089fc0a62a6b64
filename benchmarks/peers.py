"""Runs one peer and prints, as JSON, the time of its central call alone."""

import gzip
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path


def crfsuite_sentences(path: str) -> Iterator[tuple[list[list[str]], list[str]]]:
    rows: list[list[str]] = []
    with open(path, encoding="utf-8") as file:
        for line in file:
            if line.strip():
                rows.append(line.rstrip("\n").split("\t"))
            elif rows:
                yield [row[1:] for row in rows], [row[0] for row in rows]
                rows = []


def crfsuite_train(path: str, model: str) -> dict[str, float]:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("ap", {"max_iterations": 10, "epsilon": 0}, verbose=False)
    for features, labels in crfsuite_sentences(path):
        trainer.append(features, labels)
    started = time.perf_counter()
    trainer.train(model)
    return {"seconds": time.perf_counter() - started}


def crfsuite_tag(path: str, model: str) -> dict[str, float]:
    """Take the CPU time of tagging alone, of features that are already in CRFsuite's own form."""
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(model)

    seconds = 0.0
    n_right = n_tokens = 0
    for features, gold in crfsuite_sentences(path):
        items = pycrfsuite.ItemSequence(features)
        started = time.process_time()
        tags = tagger.tag(items)
        seconds += time.process_time() - started
        n_right += sum(tag == label for tag, label in zip(tags, gold, strict=True))
        n_tokens += len(gold)
    return {"seconds": seconds, "accuracy": 100 * n_right / n_tokens}


def liblinear_train(path: str, options: str) -> dict[str, float]:
    """Time reading and training, as we are timed. train_seconds leaves out the reading."""
    from liblinear import liblinearutil

    started = time.perf_counter()
    problem = liblinearutil.problem(*liblinearutil.svm_read_problem(path, return_scipy=True))
    read = time.perf_counter()
    liblinearutil.train(problem, options)
    return {"seconds": time.perf_counter() - started, "train_seconds": time.perf_counter() - read}


def libsvm_train(path: str, options: str, model: str) -> dict[str, float]:
    from libsvm import svmutil

    problem = svmutil.svm_problem(*svmutil.svm_read_problem(path, return_scipy=True))
    started = time.perf_counter()
    trained = svmutil.svm_train(problem, f"{options} -q")
    seconds = time.perf_counter() - started
    svmutil.svm_save_model(model, trained)
    return {"seconds": seconds}


def libsvm_predict(path: str, model: str) -> dict[str, float]:
    from libsvm import svmutil

    labels, rows = svmutil.svm_read_problem(path, return_scipy=True)
    trained = svmutil.svm_load_model(model)
    started = time.perf_counter()
    accuracy = svmutil.svm_predict(labels, rows, trained, "-q")[1][0]
    return {"seconds": time.perf_counter() - started, "accuracy": accuracy}


def fasttext_train(train: str, test: str, folder: str) -> dict[str, float]:
    """Train with the settings of fastText's tutorial, since its defaults stop far too soon."""
    import fasttext

    def converted(path: str, name: str) -> str:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            lines = [f"__label__{x['label']} {x['text']}\n" for x in map(json.loads, file)]
        Path(folder, name).write_text("".join(lines), "utf-8")
        return str(Path(folder, name))

    given = converted(train, "fasttext.train")
    started = time.perf_counter()
    model = fasttext.train_supervised(given, lr=1.0, epoch=25, wordNgrams=2, thread=1, verbose=0)
    seconds = time.perf_counter() - started
    return {"seconds": seconds, "accuracy": 100 * model.test(converted(test, "fasttext.test"))[1]}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
