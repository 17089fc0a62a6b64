"""Adapts a CRFsuite POS model with 100 sentences, beside the same from a source model of ours."""

import sys
from pathlib import Path

from corpora import command_line
from measure import run, script
from peers import crfsuite_sentences

SENTENCES = 100
ITERATIONS = 60  # of L-BFGS; the rest are CRFsuite's defaults


def train_crf(data: Path, model: Path) -> None:
    import pycrfsuite

    trainer = pycrfsuite.Trainer("lbfgs", {"max_iterations": ITERATIONS}, verbose=False)
    for features, labels in crfsuite_sentences(str(data)):
        trainer.append(features, labels)
    trainer.train(str(model))


def differing_tags(crf: Path, test: Path, predictions: Path) -> tuple[int, int]:
    """Count the tags on which python-crfsuite and ssvm-classify differ, and all of them."""
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(crf))
    theirs = [tag for features, _ in crfsuite_sentences(str(test)) for tag in tagger.tag(features)]
    run(["ssvm-classify", test, crf, predictions])
    ours = predictions.read_text().split()
    return sum(a != b for a, b in zip(ours, theirs, strict=True)), len(ours)


def score(test: Path, model: Path) -> float:
    return run(["ssvm-classify", test, model]).value("Accuracy on test set:")


def main() -> None:
    arguments, _ = command_line(__doc__, "crf-prior").parse_known_args()
    work = arguments.work
    source = work / "general.train.crf"
    target = work / "target.crf"
    test = work / f"craft.{arguments.split}.crf"

    crf = work / "crf"
    if not crf.exists():
        names = ("general.train", "craft.train", "craft.dev", "craft.test")
        inputs = [f"{name}={arguments.data}/pos/{name}.conll.gz" for name in names]
        run(script("featurize.py", work, *inputs))
        train_crf(source, crf)
    sentences = (work / "craft.train.crf").read_text().split("\n\n")
    target.write_text("\n\n".join([*sentences[:SENTENCES], ""]))
    own = work / "own"
    run(["ssvm-learn", "--format", "crfsuite", source, own])

    def train_and_score(*command: object) -> float:
        run([*command, "--format", "crfsuite", target, work / "model"])
        return score(test, work / "model")

    scores = {
        "the CRF as it is": score(test, crf),
        "the target alone": train_and_score("ssvm-learn"),
        "the CRF, adapted": train_and_score("ssvm-adapt", "--prior", crf),
        "our source model, adapted": train_and_score("ssvm-adapt", "--prior", own),
    }
    differing, n_tokens = differing_tags(crf, test, work / "tags")
    print(f"general to craft with {SENTENCES} sentences, accuracy on {arguments.split}:")
    for name, value in scores.items():
        print(f"  {name:<28}{value:6.2f}")
    print(f"  tags unlike CRFsuite's own: {differing} of {n_tokens:,}")

    unadapted, alone, adapted, ours = scores.values()
    if adapted <= max(unadapted, alone) or adapted < ours - 1 or differing > n_tokens / 10_000:
        sys.exit("the CRF prior falls short")


if __name__ == "__main__":
    main()
